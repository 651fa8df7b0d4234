// The instance list of every reduction's gradient.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ops/reduce/gradients.hpp"
#include "ops/reduce/instances.hpp"
#include "ops/reduce/kernel/broadcast.hpp"

namespace ops::detail {

/// `BroadcastKernel` with a derivative. If the call lacks its `saved`, the default instance of the
/// program `Forward` first leaves that in the workspace. Only that pass can depend on the batch.
template <class T, class Rule, class Forward = void>
class GradientInstances {
    using Problem = ReduceGradientProblem;
    using Layout = GradientLayout;

    static constexpr int width = Vector<T>::size;

    /// Rows need no aligned start, but those of x and of dx must have the same peel.
    static const char* why_not(Reading reading, const Layout& layout) {
        const auto& elements = layout.elements;
        const int source = Rule::reads_x ? Layout::of_x : Layout::of_dx;
        if (reading == Reading::elements) return nullptr;
        if ((reading == Reading::rows) != (layout.step_dim() == 0)) {
            return reading == Reading::rows ? "the lines are side by side"
                                            : "the lines are not side by side";
        }
        if (reading == Reading::columns) {
            const bool is_whole = elements.is_made_of_vectors(width, Layout::of_dx) &&
                                  elements.is_made_of_vectors(width, source);
            return is_whole ? nullptr : "neighbouring lines do not make whole vectors";
        }
        bool fits =
            elements.batch[0].stride[Layout::of_dx] == 1 && elements.batch[0].stride[source] == 1;
        for (const auto& axis : elements.batch.items) {
            fits &= (axis.stride[source] - axis.stride[Layout::of_dx]) % width == 0;
        }
        return fits ? nullptr : "the lines of x and dx are not contiguous and aligned alike";
    }

    static bool has_addresses_for(Reading reading, const Layout& layout) {
        const auto peel = [&](int operand) {
            const T* first = static_cast<const T*>(layout.data[operand]) + layout.first[operand];
            return reinterpret_cast<std::uintptr_t>(first) % vector_bytes;
        };
        return (!Rule::reads_x || peel(Layout::of_x) == peel(Layout::of_dx)) &&
               (reading == Reading::rows || peel(Layout::of_dx) == 0);
    }

    static Work work(Reading reading, const Layout& layout) {
        const bool in_elements = reading == Reading::elements;
        const bool is_ragged =
            !in_elements && !layout.elements.moves_by(width, Layout::of_dx, /*first=*/1);
        const BroadcastPlan plan(layout, reading, in_elements ? 1 : width, sizeof(T),
                                 is_ragged ? width - 1 : 0);
        const double tensors = Rule::reads_x ? 2 : 1;
        const auto count = static_cast<double>(layout.elements.count);
        const int unit = in_elements ? 1 : width;
        const auto threads = static_cast<double>(plan.threads.count);
        // A logical warp along a line moves one piece at a time.
        const bool is_along = layout.step_dim() == 0;
        const double piece = is_along ? static_cast<double>(sizeof(T)) * (unit << plan.log2_lanes)
                                      : cache_line_bytes;
        const double pieces = count * sizeof(T) / piece;
        const double ends = is_ragged ? count / static_cast<double>(plan.steps) * width : 0;
        return {.kernel = in_elements                ? "broadcast.elements"
                          : reading == Reading::rows ? "broadcast.rows"
                                                     : "broadcast.columns",
                .blocks = std::ceil(threads / block_threads),
                .thread{.rounds = tensors,
                        .arithmetic = tensors * plan.items * unit,
                        .lookups = static_cast<double>(plan.threads.rank),
                        .ends = tensors * ends / threads,
                        .store_requests = tensors * pieces / threads},
                .traffic{.bytes = tensors * count * sizeof(T),
                         .partial_pieces = is_ragged ? pieces : 0,
                         .stores = pieces}};
    }

    static auto saving(const ReduceProblem& forward, const Problem& problem, void* saved) {
        Described<typename Forward::Problem> described{
            .problem = Forward::saving(forward, problem.constants)};
        described.problem.saved.data = saved;
        return described;
    }

    static std::size_t saved_bytes(const ReduceProblem& forward) {
        return padded(static_cast<std::size_t>(forward.layout.lines.count) * Rule::words *
                      sizeof(accumulator_t<T>));
    }

    static auto pick_saving(const auto& described, bool invariant) {
        Execution execution;
        execution.batch_invariant = invariant;
        return pick<typename Forward::Problem>(ReduceInstances<Forward>::all, described, execution);
    }

    template <Reading How, bool Invariant = false>
    static Estimate estimate(const Problem& problem) {
        if (const char* refusal = why_not(How, problem.layout)) return {refusal};
        Estimate estimate{nullptr, 0, work(How, problem.layout)};
        if constexpr (!std::is_void_v<Forward>) {
            if (problem.forward) {
                estimate.workspace_bytes =
                    saved_bytes(*problem.forward) +
                    pick_saving(saving(*problem.forward, problem, nullptr), Invariant)
                        .estimate.workspace_bytes;
            }
        }
        return estimate;
    }

    template <Reading How, bool Invariant = false>
    static RuntimeError run(const Problem& problem, [[maybe_unused]] void* workspace,
                            Stream stream) {
        Layout layout = problem.layout;
        if constexpr (!std::is_void_v<Forward>) {
            if (problem.forward) {
                const auto forward = saving(*problem.forward, problem, workspace);
                const auto picked = pick_saving(forward, Invariant);
                auto* parts = static_cast<std::byte*>(workspace) + saved_bytes(*problem.forward);
                if (picked.estimate.workspace_bytes == 0) parts = nullptr;
                if (auto error = picked.instance->run(forward.problem, parts, stream)) return error;
                layout.data[Layout::of_saved] = workspace;
            }
        }
        const Rule rule = make_derivative<Rule>(problem.constants);
        return has_addresses_for(How, layout)
                   ? BroadcastKernel<T, Rule, How>::start(layout, rule, stream)
                   : BroadcastKernel<T, Rule, Reading::elements>::start(layout, rule, stream);
    }

    template <Reading How>
    static constexpr Instance<Problem> instance(std::string_view name) {
        return {name, &estimate<How>, &run<How>};
    }

    static bool prefers_rows(const Layout& layout) {
        const CostModel cost{};
        return why_not(Reading::rows, layout) == nullptr &&
               cost(work(Reading::rows, layout)) < cost(work(Reading::elements, layout));
    }

    static Estimate estimate_invariant(const Problem& problem) {
        const Layout& layout = problem.layout;
        const bool is_contiguous =
            problem.forward
                ? has_contiguous_lines(problem.forward->layout)
                : layout.step_dim() == 0 && layout.elements.batch[0].stride[Layout::of_x] == 1;
        if (!is_contiguous) return {"the lines are not contiguous"};
        return estimate<Reading::elements, true>(problem);
    }

    static RuntimeError run_invariant(const Problem& problem, void* workspace, Stream stream) {
        return prefers_rows(problem.layout)
                   ? run<Reading::rows, true>(problem, workspace, stream)
                   : run<Reading::elements, true>(problem, workspace, stream);
    }

    static constexpr auto list() {
        const std::array usual{instance<Reading::elements>("strided"),
                               instance<Reading::rows>("rows"),
                               instance<Reading::columns>("columns")};
        if constexpr (std::is_void_v<Forward>) {
            return usual;
        } else {
            return with_instances(usual,
                                  invariant_instance<Problem>(&estimate_invariant, &run_invariant));
        }
    }

  public:
    static constexpr auto all = list();
};

template <class T, class Functor>
struct InstanceList<ReduceBackward<T, Functor>>
    : GradientInstances<
          T, DerivativeOf<Functor, accumulator_t<T>>,
          std::conditional_t<(saved_words<Functor> > 0),
                             SavingProgram<T, DerivativeOf<Functor, accumulator_t<T>>>, void>> {};

template <class T, bool Averages>
struct InstanceList<SumBackward<T, Averages>>
    : GradientInstances<T, SumDerivative<accumulator_t<T>>> {};

template <class T>
struct InstanceList<ReduceWithIndexBackward<T>>
    : GradientInstances<T, IndexDerivative<accumulator_t<T>>> {};

}  // namespace ops::detail
