// Reduce-then-scan of a thread's items: one pass for their total, and one for the outputs once the
// prefix of all earlier steps is known.
#pragma once

#include <cmath>
#include <cstdint>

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
        Values y;
        OPS_UNROLL
        for (int i = 0; i < Values::size; ++i) {
            const State earlier = restart(state, heads, i);
            state = counted.holds(i) ? M::append(earlier, x[i]) : earlier;
            y[i] = M::lower(Exclusive ? earlier : state);
        }
        return y;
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

/// A thread's items between the two passes.
template <class M, int Items>
class ThreadScan {
    using State = typename M::State;
    using Values = Array<typename M::Value, Items>;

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
template <class T, int Items>
class ThreadScan<MonotoneSum<T>, Items> {
    using Values = Array<T, Items>;
    using Ends = typename MonotoneSum<T>::Ends;

  public:
    OPS_DEVICE ThreadScan(HeadFlags heads, const Values& x, Range /*counted*/) : heads_(heads) {
        sums_[0] = x[0];
        OPS_UNROLL
        for (int i = 1; i < Items; ++i) sums_[i] = heads.at(i) ? x[i] : sums_[i - 1] + x[i];
    }

    OPS_DEVICE T total() const { return sums_[Items - 1]; }

    /// Each has the earlier ones of its line added already.
    OPS_DEVICE const Values& items() const { return sums_; }

    OPS_DEVICE Values outputs(Ends ends, bool exclusive) const {
        // A line that ends within the thread has no later thread to agree with.
        const bool goes_on = !heads_.any();
        Values y = sums_;
        if (goes_on && reaches_end(Items - 2, ends)) {
            OPS_UNROLL
            for (int i = 0; i < Items; ++i) {
                y[i] = reaches_end(i, ends) ? ends.after : ends.before + sums_[i];
            }
        } else {
            const HeadFlags restarted = heads_.from_first();
            OPS_UNROLL
            for (int i = 0; i < Items; ++i) {
                if (!restarted.at(i)) y[i] += ends.before;
            }
            if (goes_on) y[Items - 1] = ends.after;
        }
        if (exclusive) shift_outputs(y, heads_, ends.before, T{0});
        return y;
    }

  private:
    /// Whether the later items add nothing to an item, or less than rounding has.
    OPS_DEVICE bool reaches_end(int item, Ends ends) const {
        const T sum = sums_[item];
        const T all = total();
        return (sum == all) | ((sum < all) & (ends.before + sum > ends.after));
    }

    HeadFlags heads_;
    Values sums_;
};

/// A product stays on plain floats if the thread's own partial products are all moderate, as they
/// nearly always are. Only the prefix then needs its exponent.
template <class T, int Items>
class ThreadScan<NormalizedProduct<T>, Items> {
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
