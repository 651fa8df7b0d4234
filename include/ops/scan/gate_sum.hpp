// The gradient of a broadcast gate: after the scan, the reduce engine sums the terms
// db_t · h_{t-1}. It works them out from db, or reads those that the scan has stored.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "ops/reduce/instances.hpp"
#include "ops/scan/gate_terms.hpp"
#include "ops/scan/segmented_strategy.hpp"

namespace ops::detail {

/// Feeds a sum with either kind of terms from db.
template <class T, class Sum>
struct FromGateTerms {
    using Problem = Sum;
    using Program = Summing<T>;
    using Terms = std::conditional_t<std::is_same_v<Sum, GateSumProblem>, GateTerms<T>,
                                     SegmentedGateTerms<T>>;

    static Footprint footprint(const Problem& /*problem*/) {
        Footprint footprint = footprint_of<Program>;
        footprint.tensors = 2;
        return footprint;
    }

    static bool has_vectors(const Problem& problem) {
        return problem.places.is_made_of_vectors(Vector<T>::size, Problem::of_db) &&
               problem.places.is_made_of_vectors(Vector<T>::size, Problem::of_h);
    }

    static RuntimeError read(const Problem& problem, const FirstPass<Program>& pass) {
        return pass.as_planned(Terms(problem), is_aligned(problem.db) && is_aligned(problem.h));
    }
};

/// Feeds it with f32 terms at `layout.x`.
template <class T>
struct FromStoredTerms {
    using Problem = GateSumProblem;

    struct Program : Summing<T> {
        using Element = float;
        using Summing<T>::Summing;
    };

    static Footprint footprint(const Problem& /*problem*/) { return footprint_of<Program>; }

    static bool has_vectors(const Problem& /*problem*/) { return true; }

    static RuntimeError read(const Problem& problem, const FirstPass<Program>& pass) {
        return pass.as_planned(Stored<float>{static_cast<const float*>(problem.layout.x)}, true);
    }
};

/// Reads elements, since vectors of terms need aligned lines.
inline ReducePlan plan_invariant_terms(const ReduceLayout& layout, const Footprint& /*footprint*/) {
    return plan_as_if_alone(layout, default_loads(Reading::elements), 1, block_threads, true);
}

/// The one of its plans that suits a problem. Only sums along each line can be `invariant`.
template <class Source, class Sum = typename Source::Problem>
Pick<Sum> pick_gate_sum(const Sum& problem, bool invariant) {
    using Strategy = ReduceStrategy<typename Source::Program, Source>;
    static constexpr auto by_line = reduce_instance<Strategy, plan_invariant_terms>("invariant");
    if (invariant && has_contiguous_lines(problem.layout)) {
        return {{}, &by_line, by_line.estimate(problem)};
    }
    static constexpr std::array all{
        reduce_instance<Strategy, plan_elements>("strided"),
        reduce_instance<Strategy, plan_rows<block_threads, true>>("split_rows"),
        reduce_instance<Strategy, plan_columns<true>>("split_columns")};
    const std::span usable(all.data(), Source::has_vectors(problem) ? all.size() : 1);
    Described<Sum> described;
    described.problem = problem;
    return pick<Sum>(usable, described, {});
}

/// A scan and then the sum of its gate's gradient. The workspace holds any stored terms, and then
/// the scan's own, which the sum reuses but for the head flags. With `Mixes`, db may be narrow.
template <class T, bool Mixes>
class ScanThenGateSum {
    using Problem = RecurrenceGradientProblem;

  public:
    static Estimate estimate(const Instance<Problem>& scan, const Problem& problem) {
        const auto bytes = [](const auto& /*sum*/, const auto& picked, std::size_t kept) {
            return kept + picked.estimate.workspace_bytes;
        };
        Estimate estimate = scan.estimate(problem);
        estimate.workspace_bytes = std::max(term_bytes(problem) + estimate.workspace_bytes,
                                            with_sum(problem, nullptr, scan.invariant, bytes));
        return estimate;
    }

    static RuntimeError run(const Instance<Problem>& scan, Problem problem, void* workspace,
                            Stream stream) {
        auto* const start = static_cast<std::byte*>(workspace);
        if (problem.stores_terms()) {
            const Axis<5>& step = problem.lines.step;
            const std::int64_t first = step.stride[3] < 0 ? (1 - step.length) * step.stride[3] : 0;
            problem.lines.data[3] = static_cast<float*>(workspace) + first;
        }
        if (auto error = scan.run(problem, start + term_bytes(problem), stream)) return error;
        return with_sum(problem, workspace, scan.invariant,
                        [&](const auto& sum, const auto& picked, std::size_t kept) {
                            const bool is_split = picked.estimate.workspace_bytes > 0;
                            return picked.instance->run(sum, is_split ? start + kept : nullptr,
                                                        stream);
                        });
    }

  private:
    static std::size_t term_bytes(const Problem& problem) {
        const std::int64_t terms = problem.lines.count * problem.lines.step.length;
        return problem.stores_terms() ? padded(static_cast<std::size_t>(terms) * sizeof(float)) : 0;
    }

    /// Returns `use(sum, picked, kept)`, where the sum must keep the first `kept` bytes.
    template <class Use>
    static auto with_sum(const Problem& problem, void* workspace, bool invariant, const Use& use) {
        GateSumProblem sum = problem.gate_sum.value_or(GateSumProblem{});
        const auto from = [&]<class Source>(Source /*source*/, const auto& each, std::size_t kept) {
            return use(each, pick_gate_sum<Source>(each, invariant), kept);
        };
        sum.layout.x = workspace;
        if constexpr (is_float16<T>) {
            return from(FromStoredTerms<T>{}, sum, term_bytes(problem));
        } else {
            if constexpr (Mixes && std::is_same_v<T, float>) {
                if (problem.stores_terms()) {
                    return from(FromStoredTerms<T>{}, sum, term_bytes(problem));
                }
            }
            if (!problem.offsets) return from(FromGateTerms<T, GateSumProblem>{}, sum, 0);
            const Boundaries boundaries = workspace != nullptr
                                              ? Boundaries(*problem.offsets, false, workspace)
                                              : Boundaries();
            return from(FromGateTerms<T, SegmentedGateSum>{},
                        SegmentedGateSum{sum, *problem.offsets, boundaries, problem.reverse},
                        boundary_bytes(problem));
        }
    }
};

}  // namespace ops::detail
