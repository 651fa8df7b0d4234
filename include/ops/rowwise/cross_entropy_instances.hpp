// The instances of cross-entropy and of the log-probabilities of tokens. For a sum or a mean, the
// rows leave their losses in the workspace, and the reduce engine adds those up.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "ops/rowwise/cross_entropy_programs.hpp"
#include "ops/rowwise/tunings.hpp"

namespace ops::detail {

/// Calls `use<Dense>()` for a problem's shares.
template <class Use>
auto with_shares(const LogitsProblem& problem, const Use& use) {
    const bool differ = problem.has(of_labels) || (problem.has(of_weight) && problem.smoothing > 0);
    return differ ? use.template operator()<true>() : use.template operator()<false>();
}

/// For `combine_parts`, of one line whose parts are the rows.
template <class T>
struct LossTotal {
    using Value = accumulator_t<T>;
    using Global = Sums<Value, 2>;

    void* loss;
    int loss_size;
    Value* divisor;  // or null
    bool averages;
    Value shrink;

    OPS_DEVICE void finish(std::int64_t /*line*/, typename Global::State sums) const {
        const Value by = averages ? sums[1] : 1;
        store_value<T>(loss, loss_size, 0, sums[0] / by / shrink);
        if (divisor != nullptr) *opaque(divisor) = by;
    }
};

template <class T>
class CrossEntropyInstances {
    using Value = accumulator_t<T>;
    using Pair = Array<Value, 2>;

    template <bool Dense>
    using Strategy = RowStrategy<CrossEntropyProgram<T, Dense>,
                                 Dense ? soft_target_tuning<T> : logits_tuning<T>>;

    /// The invariant plan of `combine_parts`, which is the one that spreads a single line over a
    /// GPU.
    static constexpr bool in_blocks = true;

    /// Without rows there is still a divisor to write.
    static bool has_total(const ClassesProblem& problem) {
        return problem.reduction != LossReduction::none || problem.lines.count == 0;
    }

    static std::size_t total_bytes(const ClassesProblem& problem) {
        return has_total(problem)
                   ? bytes_to_combine(1, problem.lines.count, sizeof(Pair), in_blocks)
                   : 0;
    }

    static Estimate estimate(const ClassesProblem& problem) {
        return {nullptr, total_bytes(problem) + with_shares(problem, [&]<bool Dense>() {
                             return Strategy<Dense>::workspace_bytes(problem);
                         })};
    }

    static RuntimeError run(const ClassesProblem& problem, void* workspace, Stream stream) {
        const Lines<row_operands>& lines = problem.lines;
        const bool averages = problem.reduction == LossReduction::mean;
        // A power of two rounds nothing, and keeps the mean of finite losses finite.
        const Value shrink = averages ? std::ldexp(Value{1}, -log2_ceil(lines.count)) : 1;
        auto* totals = has_total(problem) ? static_cast<Pair*>(workspace) : nullptr;
        const RuntimeError error = with_shares(problem, [&]<bool Dense>() {
            return Strategy<Dense>::run({problem, totals, shrink}, problem,
                                        static_cast<std::byte*>(workspace) + total_bytes(problem),
                                        stream);
        });
        if (error || totals == nullptr) return error;
        const bool is_scalar = problem.reduction != LossReduction::none;
        const LossTotal<T> total{lines.data[of_loss], is_scalar ? lines.element_size[of_loss] : 0,
                                 static_cast<Value*>(lines.data[of_divisor]), averages, shrink};
        return combine_parts(total, totals, 1, lines.count, stream, in_blocks);
    }

  public:
    static constexpr std::array all{Instance<ClassesProblem>{row_instance, &estimate, &run}};
};

template <class T>
class LogitGradientInstances {
    static Estimate estimate(const LogitsProblem& /*problem*/) { return {}; }

    static RuntimeError run(const LogitsProblem& problem, void* workspace, Stream stream) {
        return with_shares(problem, [&]<bool Dense>() {
            using Program = LogitGradient<T, Dense>;
            constexpr RowTuning tuning = Dense ? soft_target_tuning<T> : logit_gradient_tuning<T>;
            return RowStrategy<Program, tuning>::run(Program(problem), problem, workspace, stream);
        });
    }

  public:
    static constexpr std::array all{Instance<LogitsProblem>{row_instance, &estimate, &run}};
};

template <class T, bool IsSoft>
struct InstanceList<AnyCrossEntropy<T, IsSoft>> : CrossEntropyInstances<T> {};

template <class T, bool IsSoft>
struct InstanceList<AnyCrossEntropyBackward<T, IsSoft>> : LogitGradientInstances<T> {};

template <class T>
struct InstanceList<TokenLogProbs<T>>
    : RowInstances<ClassesProblem, TokenLogProbsProgram<T>, logits_tuning<T>> {};

template <class T>
struct InstanceList<TokenLogProbsBackward<T>> : LogitGradientInstances<T> {};

}  // namespace ops::detail
