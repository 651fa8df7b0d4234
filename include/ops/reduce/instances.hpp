// The instance list of every reduction.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "ops/reduce/device_reduce.hpp"
#include "ops/reduce/saving.hpp"
#include "ops/reduce/strategy.hpp"

namespace ops::detail {

/// The cheapest first pass that may cut its lines.
inline ReducePlan in_any_parts(const ReduceLayout& layout, const Footprint& footprint) {
    const auto cost = [&, model = CostModel{}](const ReducePlan& plan) {
        return model(reduce_work(layout, plan, footprint));
    };
    ReducePlan best = plan_elements(layout, footprint);
    for (const Planner planner :
         {plan_rows<block_threads, true>, plan_columns<true>, plan_odd_columns}) {
        const ReducePlan plan = planner(layout, footprint);
        if (plan.refusal == nullptr && cost(plan) < cost(best)) best = plan;
    }
    return best;
}

/// A plan whose order depends on the length of a line alone. It is the one for a large dense batch,
/// but for the parts of a long line, which are small enough for one line to fill a GPU. No policy
/// has a say in it.
inline ReducePlan plan_invariant(const ReduceLayout& layout, const Footprint& footprint) {
    if (!has_contiguous_lines(layout)) return {"the lines are not contiguous"};
    const std::int64_t length = layout.steps.count;
    const int width = footprint.width();
    LoadsPerThread per_thread = default_loads(Reading::rows);
    int most_lanes = block_threads;
    if (footprint.has_wide_state()) {
        per_thread.batches = 4;
        most_lanes = power_of_two_for(length / (4 * per_thread.depth * width), most_lanes);
    }

    const ReduceLayout batch = dense_lines(layout, ceil_div<std::int64_t>(1 << 28, length));
    const bool in_waves =
        plan_as_if_alone(batch, per_thread, width, min_wave_size, false).tasks.parts == 1;

    // Ragged rows would be read in narrow loads, and other short ones leave lanes idle. Staging
    // costs more than that if the states are wide.
    const bool fills_lanes =
        footprint.has_wide_state() || std::has_single_bit(static_cast<std::uint64_t>(length));
    const ReducePlan packed = plan_packed(batch, footprint);
    if (packed.refusal == nullptr && (length % width != 0 || length < 32 || !fills_lanes)) {
        return pack_as_if_dense(layout, footprint, packed);
    }
    return plan_as_if_alone(layout, per_thread, width, in_waves ? min_wave_size : most_lanes,
                            !in_waves);
}

template <class Strategy, Planner Plan>
constexpr Instance<typename Strategy::Problem> reduce_instance(std::string_view name) {
    return {name, &Strategy::template estimate<Plan>, &Strategy::template run<Plan>};
}

template <class Strategy>
constexpr auto reduce_instances() {
    return std::array{
        reduce_instance<Strategy, plan_elements>("strided"),
        reduce_instance<Strategy, plan_packed>("short_rows"),
        reduce_instance<Strategy, plan_rows<min_wave_size, false>>("wave_rows"),
        reduce_instance<Strategy, plan_rows<block_threads, false>>("block_rows"),
        reduce_instance<Strategy, plan_rows<block_threads, true>>("split_rows"),
        reduce_instance<Strategy, plan_columns<false>>("columns"),
        reduce_instance<Strategy, plan_columns<true>>("split_columns"),
        reduce_instance<Strategy, plan_narrow>("narrow_columns"),
    };
}

/// With two more for a tensor, whose elements a thread finds in fewer instructions.
template <class Strategy>
constexpr auto stored_instances() {
    return with_instances(reduce_instances<Strategy>(),
                          reduce_instance<Strategy, plan_odd_columns>("odd_columns"),
                          reduce_instance<Strategy, plan_serial>("few_steps"));
}

/// For lines of whole vectors, of over 32 KB and up to 64 KB, the invariant plan is the usual one
/// of every batch: a block for each line.
template <class Program>
bool is_always_invariant(const typename Program::Problem& problem) {
    const std::int64_t bytes = problem.layout.steps.count * footprint_of<Program>.element_bytes;
    return bytes > 32 * 1024 && bytes <= 64 * 1024 && bytes % vector_bytes == 0;
}

/// An exact program is invariant in every instance, and needs no other.
template <class Program, class Strategy = ReduceStrategy<Program>, class List>
constexpr auto with_invariant(const List& list) {
    if constexpr (IsExact<Program>) {
        return list;
    } else {
        return with_instances(
            list, invariant_instance<typename Strategy::Problem>(
                      &Strategy::template estimate<plan_invariant>,
                      &Strategy::template run<plan_invariant>, &is_always_invariant<Program>));
    }
}

/// The atomic instance runs `Adding`, if that has states which can be added up in memory.
template <class Program, class Adding = Program>
struct ReduceInstances {
    static constexpr auto all =
        with_invariant<Program>(stored_instances<ReduceStrategy<Program>>());
};

template <class Program, class Adding>
    requires Adding::adds_atomically
struct ReduceInstances<Program, Adding> {
    using Strategy = ReduceStrategy<Adding>;
    static constexpr auto all = with_invariant<Program>(with_instances(
        stored_instances<ReduceStrategy<Program>>(),
        Instance<typename Program::Problem>{"atomic",
                                            &Strategy::template estimate_adding<in_any_parts>,
                                            &Strategy::template run_adding<in_any_parts>, false}));
};

// A mean whose sum cannot overflow is a sum whose problem says to divide, and shares its kernels.
template <class X, class Value, class Functor, bool Averages>
struct InstanceList<Reduce<X, Value, Functor, Averages>>
    : ReduceInstances<ReduceProgram<X, Value, Functor, Maps<>, false>> {};

template <class X, class Value>
    requires(std::is_same_v<accumulator_t<X>, Value> && !is_half<X>)
struct InstanceList<Reduce<X, Value, reduce::Add, true>>
    : ReduceInstances<ReduceProgram<X, Value, MeanSum, Maps<>, false>, Summing<X>> {};

// If the functor's own state is all that its gradient needs, one program serves every call.
template <class X, class Value, class Functor>
    requires Saves<X, Value, Functor>
struct InstanceList<Reduce<X, Value, Functor, false>> {
    using Plain = ReduceProgram<X, Value, Functor, Maps<>, false>;
    using Saving = SavingProgram<X, DerivativeOf<Functor, Value>>;
    using Strategy =
        std::conditional_t<std::is_same_v<typename Plain::Local, typename Saving::Local>,
                           ReduceStrategy<Saving>, SavingStrategy<Plain, Saving>>;

    static constexpr auto all = with_invariant<Plain, Strategy>(stored_instances<Strategy>());
};

template <class X, class Value, class Functor, class M>
struct InstanceList<MapReduce<X, Value, Functor, M>>
    : ReduceInstances<ReduceProgram<X, Value, Functor, M, false>> {};

template <class X, class Functor>
struct InstanceList<ReduceWithIndex<X, Functor>>
    : ReduceInstances<ReduceProgram<X, accumulator_t<X>, Functor, Maps<>, true>> {};

template <class X, class Functor>
struct InstanceList<ReduceToIndex<X, Functor>> : InstanceList<ReduceWithIndex<X, Functor>> {};

template <class X, class Functor, class M>
struct InstanceList<MapReduceWithIndex<X, Functor, M>>
    : ReduceInstances<ReduceProgram<X, accumulator_t<X>, Functor, M, true>> {};

}  // namespace ops::detail
