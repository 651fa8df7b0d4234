// Reduce-then-scan of a thread's items: one pass for their total, and one for the outputs once the
// prefix of all earlier steps is known.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "ops/reduce/log_add_exp.hpp"
#include "ops/scan/monotone.hpp"
#include "ops/tile/tile.hpp"

namespace ops::detail {

inline constexpr int all_items = INT32_MAX;

template <class M>
inline constexpr bool is_log_add_exp = false;
template <class T>
inline constexpr bool is_log_add_exp<StatefulMonoid<reduce::LogAddExp, T>> = true;

/// Both passes with the monoid `M`. Items outside `counted` are padding, and are left out.
template <class M>
struct SerialScan {
    using State = typename M::State;

    /// The state of the thread's last line. If lines are short, it lies in the last few items.
    template <class Values>
    OPS_DEVICE static State total(HeadFlags heads, const Values& x,
                                  Range counted = {0, all_items}) {
        heads = heads.again();
        constexpr int chunk = Values::size < 8 ? Values::size : 8;
        State state = M::identity();
        OPS_UNROLL
        for (int first = 0; first < Values::size; first += chunk) {
            if (Values::size - (first + chunk) >= heads.longest) continue;
            OPS_UNROLL
            for (int i = first; i < first + chunk; ++i) {
                if (i >= Values::size || !counted.holds(i)) continue;
                state = i == 0 ? M::lift(x[0]) : M::append(restart(state, heads, i), x[i]);
            }
        }
        return state;
    }

    template <bool Exclusive, class Values>
    OPS_DEVICE static Values outputs(HeadFlags heads, const Values& x, State state,
                                     Range counted = {0, all_items}) {
        heads = heads.again();
        return generate_like(x, [&](int i) {
            const State earlier = restart(state, heads, i);
            state = counted.holds(i) ? M::append(earlier, x[i]) : earlier;
            return M::lower(Exclusive ? earlier : state);
        });
    }

  private:
    /// Beside a maximum of -inf a tail counts for nothing, so `LogAddExp` saves a select.
    OPS_DEVICE static State restart(State state, HeadFlags heads, int item) {
        const bool restarts = item > 0 && heads.at(item);
        if constexpr (is_log_add_exp<M>) {
            return {restarts ? M::identity().max : state.max, state.tail};
        } else {
            return restarts ? M::identity() : state;
        }
    }
};

/// Turns inclusive outputs into exclusive ones.
template <class T, int Items>
OPS_DEVICE void shift_outputs(Array<T, Items>& y, HeadFlags heads, T first, T identity) {
    heads = heads.again();
    OPS_UNROLL
    for (int i = Items - 1; i > 0; --i) y[i] = heads.at(i) ? identity : y[i - 1];
    y[0] = first;
}

template <class T, int Items>
OPS_DEVICE void shift_outputs(Pairs<T, Items>& y, HeadFlags /*none*/, float first,
                              float /*identity*/) {
    OPS_UNROLL
    for (int i = Items / 2 - 1; i > 0; --i) y.words[i] = y.words[i] << 16 | y.words[i - 1] >> 16;
    y.words[0] = y.words[0] << 16 | pack<T>(first, 0.0F);
}

/// A thread's items between the two passes.
template <class M, class Values>
class ThreadScan {
    using State = typename M::State;

  public:
    OPS_DEVICE ThreadScan(HeadFlags heads, const Values& x, Range counted)
        : heads_(heads), x_(x), counted_(counted) {}

    OPS_DEVICE State total() const { return SerialScan<M>::total(heads_, x_, counted_); }
    OPS_DEVICE const Values& items() const { return x_; }

    OPS_DEVICE Values outputs(State entering, bool exclusive) const {
        // NOLINTBEGIN(misc-redundant-expression): it overlooks the template arguments.
        return exclusive ? SerialScan<M>::template outputs<true>(heads_, x_, entering, counted_)
                         : SerialScan<M>::template outputs<false>(heads_, x_, entering, counted_);
        // NOLINTEND(misc-redundant-expression)
    }

  private:
    HeadFlags heads_;
    const Values& x_;
    Range counted_;
};

/// A sum adds its prefix to the thread's own sums. That groups the terms otherwise than the tree
/// does, so the outputs are then clamped to the end that the tree gave.
template <class T, class Values>
class ThreadScan<MonotoneSum<T>, Values> {
    using Ends = typename MonotoneSum<T>::Ends;
    static constexpr int last = Values::size - 1;

    /// Pairs would round the sums, so they hold the items, which each pass adds up again.
    static constexpr bool holds_sums = std::is_same_v<Values, Array<T, Values::size>>;

  public:
    OPS_DEVICE ThreadScan(HeadFlags heads, const Values& x, Range /*counted*/) : heads_(heads) {
        const Values sums = add_up(x, [&](int /*i*/, T sum) {
            all_but_last_ = total_;
            return total_ = sum;
        });
        held_ = holds_sums ? sums : x;
    }

    OPS_DEVICE T total() const { return total_; }

    /// Each has the earlier ones of its line added already.
    OPS_DEVICE Values items() const {
        return map_sums([](int /*i*/, T sum) { return sum; });
    }

    OPS_DEVICE Values outputs(Ends ends, bool exclusive) const {
        // A line that ends within the thread has no later thread to agree with.
        const bool goes_on = !heads_.any();
        Values y;
        if (goes_on && reaches_end(all_but_last_, ends)) {
            y = map_sums([&](int /*i*/, T sum) {
                return reaches_end(sum, ends) ? ends.after : ends.before + sum;
            });
        } else {
            const HeadFlags restarted = heads_.from_first();
            y = map_sums([&](int i, T sum) {
                if (i == last && goes_on) return ends.after;
                return restarted.at(i) ? sum : sum + ends.before;
            });
        }
        if (exclusive) shift_outputs(y, heads_, ends.before, T{0});
        return y;
    }

  private:
    /// `map(i, sum)` of each item's sum within the thread.
    template <class Map>
    OPS_DEVICE Values map_sums(const Map& map) const {
        if constexpr (holds_sums) {
            return generate_like(held_, [&](int i) { return map(i, held_[i]); });
        } else {
            return add_up(again(held_), map);
        }
    }

    template <class Map>
    OPS_DEVICE Values add_up(const Values& x, const Map& map) const {
        T sum = 0;
        return generate_like(x, [&](int i) {
            sum = i == 0 || heads_.at(i) ? x[i] : sum + x[i];
            return map(i, sum);
        });
    }

    /// Whether the later items add nothing to a sum, or less than rounding has.
    OPS_DEVICE bool reaches_end(T sum, Ends ends) const {
        return (sum == total_) | ((sum < total_) & (ends.before + sum > ends.after));
    }

    HeadFlags heads_;
    Values held_;
    T total_ = 0;
    T all_but_last_ = 0;
};

/// A product stays on plain floats if the thread's own partial products are all moderate, as they
/// nearly always are. Only the prefix then needs its exponent.
template <class T, int Items>
class ThreadScan<NormalizedProduct<T>, Array<T, Items>> {
    using Values = Array<T, Items>;
    using State = Scaled<T>;
    using Exact = SerialScan<Product<T>>;

  public:
    OPS_DEVICE ThreadScan(HeadFlags heads, const Values& x, Range /*counted*/)
        : heads_(heads), x_(x) {
        T least = 1;
        T most = 1;
        bool has_zero = false;  // which is no underflow
        OPS_UNROLL
        for (int i = 0; i < Items; ++i) {
            if (i > 0 && heads.at(i)) {
                product_ = 1;
                has_zero = false;
            }
            product_ *= x[i];
            has_zero |= x[i] == 0;
            if (!has_zero) least = std::fmin(least, std::fabs(product_));
            most = std::fmax(most, std::fabs(product_));
        }
        is_plain_ = are_moderate(least, most);
    }

    OPS_DEVICE State total() const {
        return is_plain_ ? State::of(product_) : Exact::total(heads_, x_).normalized();
    }

    OPS_DEVICE const Values& items() const { return x_; }

    OPS_DEVICE Values outputs(State entering, bool exclusive) const {
        Values y = is_plain_ ? plain_outputs(entering)
                             : Exact::template outputs<false>(heads_, x_, entering);
        if (exclusive) shift_outputs(y, heads_, entering.value(), T{1});
        return y;
    }

  private:
    OPS_DEVICE Values plain_outputs(State entering) const {
        const HeadFlags heads = heads_.again();
        T root = entering.root();
        T product = entering.mantissa;
        Values y;
        OPS_UNROLL
        for (int i = 0; i < Items; ++i) {
            const bool restarts = i > 0 && heads.at(i);
            root = restarts ? 1 : root;
            product = restarts ? x_[i] : product * x_[i];
            y[i] = product * root * root;
        }
        return y;
    }

    HeadFlags heads_;
    const Values& x_;
    T product_ = 1;  // of the last line
    bool is_plain_;
};

}  // namespace ops::detail
