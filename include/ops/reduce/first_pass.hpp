// Launches the kernel that reads a reduction's input as its plan says.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/reduce/kernel/packed.hpp"
#include "ops/reduce/kernel/rows.hpp"
#include "ops/reduce/kernel/serial.hpp"
#include "ops/reduce/kernel/strided.hpp"

namespace ops::detail {

template <class Program>
inline constexpr Footprint footprint_of{sizeof(typename Program::Element),
                                        sizeof(typename Program::Global::State),
                                        Program::instructions};

template <class Program>
struct FirstPass {
    const Program& program;
    const ReduceLayout& layout;
    const ReducePlan& plan;
    Destination<typename Program::Global::State> to;
    Stream stream;

    /// Whether vectors lie along the lines, where they need no aligned start.
    bool is_along() const {
        return plan.reading == Reading::packed ||
               (plan.reading == Reading::rows && plan.tasks.part.rank == 1);
    }

    /// If the plan counts on an aligned input and this one is not, it is read in elements.
    template <class Input>
    RuntimeError over(const Input& x) const {
        using Unit = Vector<typename Input::Element>;
        constexpr bool is_stored = std::is_same_v<Input, Stored<typename Input::Element>>;
        const bool aligned = Input::position(x.at(0)) % Unit::size == 0;
        if constexpr (is_stored && !IsExact<Program>) {
            if (plan.invariant && plan.reading == Reading::rows &&
                !(aligned && layout.lines.moves_by(Unit::size, 0))) {
                return in_rows(Unaligned<typename Input::Element>{x});
            }
        }
        if (is_along() || (plan.reading == Reading::rows && aligned)) return along(x);
        if (plan.reading == Reading::columns && aligned) return in_columns(x);
        if constexpr (is_stored) {
            if (plan.reading != Reading::columns) return in_stored_elements(x);
            const ReducePlan narrower = plan_unaligned(layout, footprint_of<Program>, plan);
            return FirstPass{program, layout, narrower, to, stream}.in_stored_elements(x);
        } else {
            return in_elements(x);
        }
    }

    /// For a plan that reads elements, rows or columns, with one kernel for each.
    template <class Input>
    RuntimeError as_planned(const Input& x, bool is_aligned) const {
        if (plan.reading == Reading::elements || !is_aligned) return in_elements(x);
        return plan.reading == Reading::rows ? in_rows(x) : in_columns(x);
    }

    template <class Input>
    RuntimeError in_elements(const Input& x) const {
        return start(ElementsKernel<Program, Input>::of(plan, {x, plan.tasks, to, program}),
                     plan.warps);
    }

    /// For a plan that reads columns.
    template <class Input>
    RuntimeError in_columns(const Input& x) const {
        using Kernel = StridedKernel<Program, Input, Vector<typename Input::Element>,
                                     footprint_of<Program>.column_threads()>;
        return start(Kernel::of(plan, {x, plan.tasks, to, program}), plan.tasks_per_block);
    }

    /// For a plan that reads rows.
    template <class Input>
    RuntimeError in_rows(const Input& x) const {
        return start(
            RowsKernel<Program, Input>{{x, plan.tasks, to, program}, log2_ceil(plan.lanes)},
            plan.tasks_per_block);
    }

    /// For a plan that reads packed lines or rows.
    template <class Input>
    RuntimeError along(const Input& x) const {
        if (plan.reading == Reading::rows) return in_rows(x);
        const int length = plan.tasks.longest();
        const int pitch = plan.gathers ? length : static_cast<int>(layout.across());
        // An odd number of items avoids bank conflicts.
        PackedKernel<Program, Input> kernel{program,
                                            x,
                                            static_cast<int>(layout.lines.count),
                                            length,
                                            pitch,
                                            plan.tasks_per_block,
                                            log2_ceil(plan.lanes),
                                            ceil_div(length, plan.lanes) | 1};
        if constexpr (decltype(kernel)::may_gather) {
            if (plan.gathers) kernel.scattered = {true, Divisor(length), layout.lines};
        }
        return start(kernel, plan.tasks_per_block);
    }

  private:
    /// Elements that are stored take so few instructions that finding them counts.
    template <class T>
    RuntimeError in_stored_elements(const Stored<T>& x) const {
        if (plan.reading == Reading::serial && !to.added) {
            return start(SerialKernel<Program>::of(program, x.data, layout), plan.warps);
        }
        if (!SmallTasks::holds(plan.tasks)) return in_elements(x);
        using Kernel = ElementsKernel<Program, Stored<T>, SmallTasks>;
        return start(Kernel::of(plan, {x, SmallTasks(plan.tasks), to, program}), plan.warps);
    }

    template <class Kernel>
    RuntimeError start(const Kernel& kernel, int tasks_per_block) const {
        const auto blocks = ceil_div<std::int64_t>(plan.tasks.starts.count, tasks_per_block);
        return launch(kernel, static_cast<std::uint32_t>(blocks), stream);
    }
};

}  // namespace ops::detail
