// Lines of a few steps, at any strides. A thread reduces a whole line in registers, so nothing is
// merged. Offsets have 32 bits, and those of the steps are a table among the kernel's arguments.
//
//     line     0 1 2 3 4 5
//     step 0   0 1 2 3 4 5       the thread that reads each element
//     step 1   0 1 2 3 4 5
#pragma once

#include "ops/reduce/kernel/pass.hpp"

namespace ops::detail {

template <class Program>
struct SerialKernel {
    using Element = typename Program::Element;
    static constexpr int threads = block_threads;
    static constexpr int depth = loads_in_flight(Reading::serial);

    const Element* x;
    int lines, length;
    SerialStarts starts;
    Array<int, most_serial_steps> offsets;
    Program program;

    static SerialKernel of(const Program& program, const Element* x, const ReduceLayout& layout) {
        const auto length = static_cast<int>(layout.steps.count);
        Array<int, most_serial_steps> offsets{};
        for (int step = 0; step < length; ++step) {
            offsets[step] = static_cast<int>(layout.steps.offset(0, step));
        }
        const auto lines = static_cast<int>(layout.lines.count);
        return {x, lines, length, SerialStarts(layout.lines), offsets, program};
    }

    OPS_DEVICE void operator()() const {
        const int line = static_cast<int>(block_index()) * threads + thread_index();
        if (line >= lines) return;
        const Element* origin = opaque(x + starts.at(line).offsets[0]);

        auto total = Program::Local::identity();
        OPS_NO_UNROLL
        for (int done = 0; done < length; done += depth) {
            const auto read = load_if<depth>(
                [&](int u) { return u < length - done; },
                [&](int u) { return Scalar<Element>::load(origin + offsets[done + u]); });
            total = add_steps(program, total, read, done, length - done);
        }
        program.finish(line, Program::close(total, [](int step) { return step; }));
    }
};

}  // namespace ops::detail
