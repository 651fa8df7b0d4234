// Times and verifies every instance of a scan with a functor of its own, as ops_profiler would.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <stdexcept>

#include <ops/profile.hpp>
#include <ops/scan.hpp>

/// Keeps the value that is furthest from 0, with its sign.
struct Peak : ops::reduce::Add {
    template <class T>
    OPS_HOST_DEVICE void operator()(T& earlier, T later) const {
        if (std::fabs(later) > std::fabs(earlier)) earlier = later;
    }
};

void check(ops_verifier* v) {
    while (ops_next_line(v)) {
        const double* x = ops_values(v, "x");
        const double* y = ops_values(v, "y");
        double peak = 0;
        for (std::int64_t step = 0; step < ops_steps(v, "x"); ++step) {
            if (std::fabs(x[step]) > std::fabs(peak)) peak = x[step];
            ops_require(v, y[step] == peak);
        }
    }
}

int main() try {
    using namespace ops::profiler;
    const auto rows = layout_of(OPS_F32, {16, 1000});
    const Workload workload(subject_of<ops::DeviceScan<float, Peak>>(
        {{.name = "x", .tensor = rows, .steps = 1 << 1},
         {.name = "y", .tensor = rows, .steps = 1 << 1, .is_written = true}},
        [](const auto& scan, Slots slots) {
            return scan.MakeArgumentPointer(slots[0].tensor, slots[1].tensor, {.dim = 1});
        },
        {check}));

    for (const Measurement& each : measure(workload, {.verified_elements = 1 << 20})) {
        std::printf("%-14s %10.1f us  %s\n", each.instance.c_str(), each.seconds * 1e6,
                    each.wrong ? "wrong" : "right");
    }
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write the output");
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
