// The arithmetic of cross-entropy and of the log-probabilities of tokens. The forward programs only
// accumulate, and the gradients only map.
//
// Any target is a share q_c for each class, weights and smoothing included, and the loss is
// Σ q_c · (ln Σ exp x − x_c). The share of a class index, its *hit*, is kept apart from the rest.
#pragma once

#include <cmath>
#include <cstdint>

#include "ops/core/report.hpp"
#include "ops/rowwise/cross_entropy.hpp"
#include "ops/rowwise/exponentials.hpp"
#include "ops/rowwise/program.hpp"

namespace ops::detail {

/// With `Dense`, the shares of a row differ from class to class, by soft targets or by weights.
template <class T, bool Dense>
class Targets : public RowProgram<T> {
    using Value = accumulator_t<T>;

  public:
    explicit Targets(const LogitsProblem& problem)
        : ignored_(problem.ignore_index.value_or(0)),
          ignores_(problem.ignore_index.has_value()),
          kept_(static_cast<Value>(1 - problem.smoothing)),
          spread_(static_cast<Value>(problem.smoothing / static_cast<double>(std::max<std::int64_t>(
                                                             problem.lines.step.length, 1)))),
          label_size_(problem.lines.element_size[of_labels]),
          weight_size_(problem.lines.element_size[of_weight]) {}

    OPS_DEVICE static void prefetch(const auto& tile) {
        if constexpr (Dense) tile.prefetch(of_labels, 0);
    }

  protected:
    /// A soft target has no class.
    OPS_DEVICE std::int64_t class_of(const Row<T>& row) const {
        return is_soft() ? -1 : row.read_class();
    }

    OPS_DEVICE bool is_soft() const { return Dense && label_size_ != 0; }
    OPS_DEVICE bool is_ignored(std::int64_t target) const { return ignores_ && target == ignored_; }

    OPS_DEVICE bool counts(const Row<T>& row, std::int64_t target) const {
        return is_soft() || (!is_ignored(target) && target >= 0 && target < row.length());
    }

    /// What a row that counts adds to the divisor of a mean.
    OPS_DEVICE Value weight_of(const Row<T>& row, std::int64_t target) const {
        return is_soft() ? 1 : row.read(of_weight, target, 1);
    }

    OPS_DEVICE Value hit_of(Value weight) const { return is_soft() ? 0 : kept_ * weight; }

    /// The share of each class, if that is the same for all.
    OPS_DEVICE Value spread() const { return spread_; }

    /// That of each item. A weight of 0 masks any label.
    template <class Tile>
    OPS_DEVICE auto shares(const Tile& tile) const {
        auto all = load(tile, of_labels, label_size_, [&] {
            auto labels = tile.issue(of_labels);
            tile.wait(of_labels, labels);
            return labels;
        });
        const auto weight = load(tile, of_weight, weight_size_,
                                 [&] { return tile.template load_or<1>(of_weight); });
        OPS_UNROLL
        for (int i = 0; i < Tile::items; ++i) {
            all[i] = weight[i] == 0 ? 0 : weight[i] * (kept_ * all[i] + spread_);
        }
        return all;
    }

  private:
    /// The values of an operand whose elements are wide, or else are those that `load_items` gives.
    template <class Tile, class LoadItems>
    OPS_DEVICE static auto load(const Tile& tile, int operand, [[maybe_unused]] int size,
                                const LoadItems& load_items) {
        if constexpr (sizeof(T) < sizeof(Value)) {
            if (size == sizeof(Value)) return tile.template load_each<Value>(operand);
        }
        const auto loaded = load_items();
        return generate_array<Tile::items>([&](int i) { return loaded[i]; });
    }

    std::int64_t ignored_;
    bool ignores_;
    Value kept_, spread_;
    int label_size_, weight_size_;
};

/// The product, which is 0 if the share is.
template <class Value>
OPS_DEVICE Value share_of(Value share, Value term) {
    return share == 0 ? 0 : share * term;
}

/// The exponentials, the sum of the shares, and that of each times its logit's gap below the peak.
template <class Value>
struct SharedGaps {
    struct State {
        typename ExpSum<Value>::State exponentials;
        Value shares, gaps;
    };

    OPS_DEVICE static State identity() { return {ExpSum<Value>::identity(), 0, 0}; }

    OPS_DEVICE static State merge(State a, State b) {
        const auto both = ExpSum<Value>::merge(a.exponentials, b.exponentials);
        const auto gaps = [&](const State& each) {
            const Value rise = finite_floor(both.max) - finite_floor(each.exponentials.max);
            return each.gaps + share_of(each.shares, rise);
        };
        return {both, a.shares + b.shares, gaps(a) + gaps(b)};
    }
};

/// It saves the peak, the inverse of the sum of the exponentials, and the sum of the shares.
template <class T, bool Dense>
struct CrossEntropyProgram : Targets<T, Dense> {
    using Value = accumulator_t<T>;
    using M = SharedGaps<Value>;
    using Given = std::int64_t;  // the class
    static constexpr bool maps = false;

    Reporter reporter;
    Array<Value, 2>* totals;  // of each row, for a sum or a mean: its loss, shrunk, and its weight
    Value shrink;

    CrossEntropyProgram(const ClassesProblem& problem, Array<Value, 2>* each_row, Value factor)
        : Targets<T, Dense>(problem),
          reporter(problem.errors.reporter()),
          totals(each_row),
          shrink(factor) {}

    OPS_DEVICE std::int64_t read(const Row<T>& row) const { return this->class_of(row); }

    OPS_DEVICE typename M::State accumulate(const auto& tile, std::int64_t /*target*/,
                                            const auto& in) const {
        if constexpr (Dense) {
            const auto shares = this->shares(tile);
            const auto add = [&](auto& sums, int i, Value gap, Value /*term*/) {
                sums[0] += shares[i];
                sums[1] -= share_of(shares[i], gap);
            };
            const auto found = sum_exponentials<2>(tile, in[of_x], Value{1}, add);
            return {found.state, found.extra[0], found.extra[1]};
        } else {
            const Value share = this->spread();
            if (share == 0) return {sum_exponentials(tile, in[of_x]), 0, 0};
            const auto add = [&](auto& sums, int, Value gap, Value) { sums[0] -= share * gap; };
            const auto found = sum_exponentials<1>(tile, in[of_x], Value{1}, add);
            return {found.state, share * static_cast<Value>(tile.size()), found.extra[0]};
        }
    }

    OPS_DEVICE void finish(const Row<T>& row, std::int64_t target, typename M::State state) const {
        const auto sum = normaliser_of(state.exponentials);
        Value loss = 0, weight = 0, shares = 0;
        if (this->counts(row, target)) {
            weight = this->weight_of(row, target);
            const Value hit = this->hit_of(weight);
            const Value gap = hit == 0 ? 0 : sum.peak - row.read(of_x, target);
            shares = state.shares + hit;
            loss = state.gaps + hit * gap + share_of(shares, sum.logarithm());
        } else if (!this->is_ignored(target)) {
            report(reporter, Fault::target, target, row.length());
        }
        row.save(Array<Value, logit_words>{{sum.peak, sum.inverse(), shares}});
        if (totals != nullptr) {
            opaque(totals)[row.index] = {{loss * shrink, weight}};
        } else {
            row.write(of_loss, loss);
            if (row.index == 0) row.write(of_divisor, 1);
        }
    }
};

/// The exponentials at a temperature, and the sum of each times its exponent.
template <class Value>
struct Entropy {
    struct State {
        Value peak, tail, weighted;
        Value scale;  // of the gaps, or 0 without logits
    };

    OPS_DEVICE static State identity() { return {lowest<Value>, -1, 0, 0}; }

    OPS_DEVICE static State merge(State a, State b) {
        const bool rises = b.peak > a.peak;
        const auto higher = [&](Value of_a, Value of_b) { return rises ? of_b : of_a; };
        const Value scale = std::fmax(a.scale, b.scale);
        const Value gap = std::fmax(-std::fabs(a.peak - b.peak) * scale, vanishing_exponent<Value>);
        const Value factor = fast_exp(gap);
        const Value terms = 1 + higher(b.tail, a.tail);
        return {max_or_nan(a.peak, b.peak), higher(a.tail, b.tail) + factor * terms,
                higher(a.weighted, b.weighted) +
                    factor * (higher(b.weighted, a.weighted) + gap * terms),
                scale};
    }
};

/// It saves the peak, the inverse of the sum of the exponentials, and the mean exponent.
template <class T>
struct TokenLogProbsProgram : RowProgram<T> {
    using Value = accumulator_t<T>;
    using M = Entropy<Value>;
    using Given = std::int64_t;  // the class
    static constexpr bool maps = false;

    Reporter reporter;
    Value scale;

    explicit TokenLogProbsProgram(const ClassesProblem& problem)
        : reporter(problem.errors.reporter()), scale(static_cast<Value>(1 / problem.temperature)) {}

    OPS_DEVICE static std::int64_t read(const Row<T>& row) { return row.read_class(); }

    OPS_DEVICE typename M::State accumulate(const auto& tile, std::int64_t /*target*/,
                                            const auto& in) const {
        const auto add = [](auto& sums, int /*i*/, Value gap, Value term) {
            sums[0] += term * std::fmax(gap, vanishing_exponent<Value>);
        };
        const auto found = sum_exponentials<1>(tile, in[of_x], scale, add);
        return {found.state.max, found.state.tail, found.extra[0], scale};
    }

    OPS_DEVICE void finish(const Row<T>& row, std::int64_t target, typename M::State state) const {
        const Normaliser<Value> sum{state.peak, state.tail};
        const Value mean = state.weighted * sum.inverse();
        const bool is_class = target >= 0 && target < row.length();
        if (!is_class) report(reporter, Fault::target, target, row.length());
        row.write(of_loss,
                  is_class ? (row.read(of_x, target) - sum.peak) * scale - sum.logarithm() : 0);
        row.write(of_entropy, sum.logarithm() - mean);
        row.save(Array<Value, logit_words>{{sum.peak, sum.inverse(), mean}});
    }
};

/// Both gradients are exp(z) · (a + b · z) less the shares, for the exponent z of a logit. A row
/// that counts for nothing has all its factors 0, and z is then 0 or vanishing whatever it holds.
template <class T, bool Dense>
struct LogitGradient : Targets<T, Dense> {
    using Value = accumulator_t<T>;
    static constexpr bool accumulates = false;

    struct Slope {
        Value peak, scale, a, b;
        Value per_share, hit;
        std::int64_t target;
    };

    Value scale;
    bool of_tokens;

    explicit LogitGradient(const LogitsProblem& problem)
        : Targets<T, Dense>(problem),
          scale(static_cast<Value>(1 / problem.temperature)),
          of_tokens(!problem.ignore_index) {}

    /// What can be loaded before the logits are there.
    struct Given {
        std::int64_t target;
        Array<Value, logit_words> saved;
        Value dy, other;  // the gradient of the entropy, or the divisor
    };

    OPS_DEVICE Given read(const Row<T>& row) const {
        return {this->class_of(row), row.template saved<logit_words>(), row.read(of_loss),
                row.read(of_entropy)};
    }

    OPS_DEVICE Slope finish(const Row<T>& row, const Given& given, auto /*state*/) const {
        const Value peak = given.saved[0], inverse = given.saved[1];
        const std::int64_t target = given.target;
        if (!this->counts(row, target)) return {0, 0, 0, 0, 0, 0, -1};
        if (of_tokens) {
            const Value dy = given.dy * scale, dentropy = given.other * scale;
            return {peak, scale, (dentropy * given.saved[2] - dy) * inverse, -dentropy * inverse, 0,
                    dy,   target};
        }
        const Value dy = given.dy / given.other;
        const Value hit = share_of(this->hit_of(this->weight_of(row, target)), -dy);
        const Value a = share_of(given.saved[2], dy * inverse);
        return {peak, a == 0 ? 0 : scale, a, 0, -dy, hit, target};
    }

    template <class Tile>
    OPS_DEVICE void map(const Tile& tile, const Slope& row, const auto& in, auto& /*sums*/) const {
        const int hit = tile.item_of(row.target);
        const Value spread = share_of(this->spread(), row.per_share);
        Array<Value, Tile::items> shares{};
        if constexpr (Dense) shares = this->shares(tile);
        tile.store(of_dx, tile.fill([&](int i) {
            const Value z =
                std::fmax((in[of_x][i] - row.peak) * row.scale, vanishing_exponent<Value>);
            const Value less = !Dense               ? spread
                               : row.per_share == 0 ? 0
                                                    : share_of(shares[i], row.per_share);
            const Value dx = fast_exp(z) * (row.a + row.b * z) + less;
            return i == hit ? dx + row.hit : dx;
        }));
    }
};

}  // namespace ops::detail
