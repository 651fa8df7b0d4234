// A strategy is a kernel, a tile and their tuning. It makes an instance of any program.
#pragma once

#include <cstdint>
#include <string_view>

#include "ops/core/instance.hpp"
#include "ops/scan/tile/tiling.hpp"

namespace ops::detail {

struct ScanTuning {
    int threads;
    int items;          // consecutive steps that a thread holds
    int abreast = 32;   // lines that a tile takes side by side where memory runs across them
    int registers = 0;  // a budget per thread, or 0 to leave it to the compiler
};

template <class Kernel, class Program, int Abreast>
struct Strategy {
    using Problem = typename Program::Problem;

    static Estimate estimate(const Problem& problem) {
        const auto planned = Kernel::make_plan(problem, Abreast);
        const Tiling& tiling = planned.tiling;
        if (tiling.refusal != nullptr) return {tiling.refusal};
        if (tiling.groups * tiling.depth > INT32_MAX) return {"it needs 2^31 tiles or more"};
        return Kernel::estimate(planned);
    }

    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        return Kernel::run(Program::of(problem), Kernel::make_plan(problem, Abreast), workspace,
                           stream);
    }
};

template <class Program, template <class, class, int> class Kernel,
          template <class, int, int> class Tile, ScanTuning Tuning>
constexpr Instance<typename Program::Problem> scan_instance(std::string_view name) {
    using Tuned = Tile<Program, Tuning.threads, Tuning.items>;
    using Chosen = Strategy<Kernel<Program, Tuned, Tuning.registers>, Program, Tuning.abreast>;
    return {name, &Chosen::estimate, &Chosen::run};
}

}  // namespace ops::detail
