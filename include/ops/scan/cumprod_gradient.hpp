// The gradient of cumprod, from x and dy, with no division: dx_i = p_i · g_i, where p_i is the
// product before step i, and g_i sums each later dy times the factors between. With c_i what step i
// hands back,
//
//     inclusive   g_i = dy_i + c_{i+1}    c_i = x_i · g_i
//     exclusive   g_i = c_{i+1}           c_i = x_i · g_i + dy_i
//
// So one scan finds p, and a scan of affine maps runs back from the line's end. Either of p and g
// may be out of range where their product is not, so both have exponents between threads. A
// thread's own items nearly always need none.
#pragma once

#include <cmath>

#include "ops/reduce/scaled.hpp"
#include "ops/scan/program.hpp"

namespace ops::detail {

/// A sum of products that each hold one dy. A dy of 0 makes no term, so a sum may be empty. Unlike
/// 0, that stays empty when it is multiplied by inf or NaN.
template <class T>
struct ProductSum {
    using Exponent = typename Scaled<T>::Exponent;
    static constexpr Exponent none = lowest<Exponent>;

    Scaled<T> sum;  // normalized

    OPS_DEVICE static ProductSum empty() { return {{0, none}}; }
    OPS_DEVICE static ProductSum of(Scaled<T> dy) {
        return dy.mantissa == 0 ? empty() : ProductSum{dy.normalized()};
    }
    OPS_DEVICE bool is_empty() const { return sum.exponent == none; }
    OPS_DEVICE T value() const { return is_empty() ? 0 : sum.value(); }

    OPS_DEVICE ProductSum times(Scaled<T> factor) const {
        return is_empty() ? *this : ProductSum{(sum * factor).normalized()};
    }

    OPS_DEVICE ProductSum plus(ProductSum other) const {
        return is_empty()         ? other
               : other.is_empty() ? *this
                                  : ProductSum{(sum + other.sum).normalized()};
    }
};

/// The maps c → scale · c + shift on such sums, one after another.
template <class T>
struct ScaledAffine {
    struct State {
        Scaled<T> scale;
        ProductSum<T> shift;

        OPS_DEVICE ProductSum<T> of(ProductSum<T> c) const { return c.times(scale).plus(shift); }
    };

    OPS_DEVICE static State identity() { return {{1, 0}, ProductSum<T>::empty()}; }

    OPS_DEVICE static State merge(State first, State then) {
        return {(then.scale * first.scale).normalized(), then.of(first.shift)};
    }
};

template <class T>
struct CumProdGradientCarry {
    using Element = T;
    using Value = accumulator_t<T>;
    using State = ProductSum<Value>;

    struct Start {
        Scaled<Value> initial;
        State d_final;
    };

    OPS_DEVICE static Start open(const LineStates<T>& states) {
        const auto scaled = [](double state) {
            return Scaled<double>::of(state).normalized().as<Value>();
        };
        return {scaled(states.forward.get_or(1)), State::of(scaled(states.entering.get_or(0)))};
    }

    OPS_DEVICE static void close(const LineStates<T>& states, const State* c) {
        states.leaving.set(c == nullptr    ? states.entering.get_or(0)
                           : c->is_empty() ? 0
                                           : c->sum.template as<double>().value());
    }
};

/// A thread's items between the scans. It is *plain* if every product of some of its x and at most
/// one dy is moderate or 0, and no segment takes or leaves a state in it.
template <class Carry, class Tile>
class ThreadProducts {
    using T = typename Carry::Value;
    static constexpr int K = Tile::items;
    using Values = Array<T, K>;
    using Sum = ProductSum<T>;

  public:
    OPS_DEVICE ThreadProducts(const Tile& tile, const Carried<Carry>& carried, const Values& x,
                              const Values& dy, bool exclusive)
        : heads_(tile.heads()), x_(x), dy_(dy), exclusive_(exclusive) {
        T least_dy = 1;
        OPS_UNROLL
        for (int i = 0; i < K; ++i) {
            product_ = i > 0 && heads_.at(i) ? x[i] : product_ * x[i];
            if (x[i] != 0) least_ *= std::fmin(std::fabs(x[i]), T{1});
            most_ *= max_or_nan(std::fabs(x[i]), T{1});
            if (dy[i] != 0) least_dy = std::fmin(least_dy, std::fabs(dy[i]));
            most_dy_ = max_or_nan(most_dy_, std::fabs(dy[i]));
        }
        is_plain_ = are_moderate(least_ * least_dy, most_ * (most_dy_ + 1));
        if constexpr (HasSegments<Tile>) {
            if (carried.any() && (tile.firsts() | tile.lasts()) != 0) is_plain_ = false;
        }
    }

    /// The product of its last line.
    OPS_DEVICE Scaled<T> product() const {
        return is_plain_ ? Scaled<T>::of(product_)
                         : SerialScan<Product<T>>::total(heads_, x_).normalized();
    }

    /// What it hands back if later threads hand it nothing. A plain 0 does not tell if it is empty.
    OPS_DEVICE Sum handed_back(const Tile& tile, const Carried<Carry>& carried) {
        Values g;
        const T c = unwind(0, g);
        if (is_plain_ && (c != 0 || most_dy_ == 0)) [[likely]] {
            return Sum::of(Scaled<T>::of(c));
        }
        return unwind_exactly(tile, carried, Sum::empty(),
                              [&](int /*item*/, Sum /*g*/, Sum /*c*/) { return dy_[K - 1]; });
    }

    /// dx, from the product `p` of earlier steps and the `c` of later ones.
    OPS_DEVICE Values gradients(const Tile& tile, const Carried<Carry>& carried, Scaled<T> p,
                                Sum c) {
        const T later = c.value();
        const bool fits = c.sum.mantissa == 0 ||
                          are_moderate(least_ * std::fabs(later), most_ * std::fabs(later));
        if (!is_plain_ || !fits || !(std::fabs(p.mantissa) < highest<T>)) [[unlikely]] {
            return exact_gradients(tile, carried, p, c);
        }
        Values dx;
        unwind(later, dx);
        const HeadFlags heads = heads_.again();
        T root = p.root();
        OPS_UNROLL
        for (int i = 0; i < K; ++i) {
            if (i > 0 && heads.at(i)) p.mantissa = root = 1;
            dx[i] = dx[i] * p.mantissa * root * root;
            p.mantissa *= x_[i];
        }
        return dx;
    }

  private:
    /// Writes each g, and returns the first c.
    OPS_DEVICE T unwind(T c, Values& g) const {
        return exclusive_ ? unwind<true>(c, g) : unwind<false>(c, g);
    }

    template <bool Exclusive>
    OPS_DEVICE T unwind(T c, Values& g) const {
        const HeadFlags heads = heads_.again();
        OPS_UNROLL
        for (int i = K - 1; i >= 0; --i) {
            if (i < K - 1 && heads.at(i + 1)) c = 0;
            g[i] = Exclusive ? c : c + dy_[i];
            c = Exclusive ? x_[i] * c + dy_[i] : x_[i] * g[i];
        }
        return c;
    }

    /// The same with exponents, in a short loop that turns the items round once. It leaves
    /// `keep(item, g, c)` in the place of each dy, which is then the last.
    template <class Keep>
    OPS_DEVICE Sum unwind_exactly([[maybe_unused]] const Tile& tile,
                                  [[maybe_unused]] const Carried<Carry>& carried, Sum c,
                                  const Keep& keep) {
        OPS_NO_UNROLL
        for (int i = K - 1; i >= 0; --i) {
            if (i < K - 1 && heads_.at(i + 1)) c = Sum::empty();
            if constexpr (HasSegments<Tile>) {
                if (has_bit(carried.lasts_with_start(tile), i)) {
                    c = carried.start_of_last(tile, i).d_final;
                }
            }
            const Sum own = Sum::of(Scaled<T>::of(dy_[K - 1]));
            const Sum g = exclusive_ ? c : c.plus(own);
            c = g.times(Scaled<T>::of(shift_up(x_, x_[K - 1])));
            if (exclusive_) c = c.plus(own);
            shift_up(dy_, keep(i, g, c));
        }
        return c;
    }

    OPS_DEVICE Values exact_gradients(const Tile& tile, const Carried<Carry>& carried, Scaled<T> p,
                                      Sum c) {
        Array<typename Sum::Exponent, K> exponents{};
        unwind_exactly(tile, carried, c,
                       [&]([[maybe_unused]] int item, Sum g, [[maybe_unused]] Sum handed) {
                           if constexpr (HasSegments<Tile>) {
                               if (carried.totals != nullptr && has_bit(tile.firsts(), item)) {
                                   carried.total_before(tile, item) = handed;
                               }
                           }
                           shift_up(exponents, g.sum.exponent);
                           return g.sum.mantissa;
                       });
        OPS_NO_UNROLL
        for (int i = 0; i < K; ++i) {
            if (i > 0 && heads_.at(i)) p = Product<T>::identity();
            if (has_bit(carried.firsts_with_start(tile), i)) {
                p = carried.start_of_first(tile, i).initial;
            }
            const Sum g{{dy_[0], shift_down(exponents, {})}};
            shift_down(dy_, g.times(p).value());
            p = Product<T>::append(p, shift_down(x_, T{}));
        }
        return dy_;
    }

    HeadFlags heads_;
    Values x_, dy_;
    bool exclusive_;
    T product_ = 1;
    T least_ = 1, most_ = 1;  // bounds on a product of some of the x that are not 0
    T most_dy_ = 0;
    bool is_plain_;
};

/// Operands 0 and 1 are x and dy; operand 2 becomes dx.
template <class T>
struct CumProdGradient : Reads<T, 2> {
    using Problem = ScanProblem<3>;
    using Value = accumulator_t<T>;
    using PrefixOp = NormalizedProduct<Value>;
    using SuffixOp = ScaledAffine<Value>;
    using Carry = CumProdGradientCarry<T>;
    static constexpr Pass pass = Pass::gradient;
    static constexpr int instructions = 25;

    bool exclusive;
    Carried<Carry> carried{};

    OPS_DEVICE auto preload(auto load) const { return load(exclusive, carried); }

    static CumProdGradient of(const Problem& problem) { return {{}, problem.exclusive}; }

    struct Upsweep : Reads<T> {
        using PrefixOp = CumProdGradient::PrefixOp;
        static constexpr Pass pass = Pass::upsweep;

        Carried<Carry> carried;

        template <class Tile, class Inputs, class Callback>
        OPS_DEVICE void operator()(const Tile& tile, const Inputs& inputs,
                                   Callback& callback) const {
            auto x = pad_peel(tile, inputs[0], Value{1});
            const HeadFlags heads = tile.heads();
            OPS_UNROLL
            for (int i = 0; i < Tile::items; ++i) x[i] = heads.after(i) ? 1 : x[i];
            const auto product = Product<Value>::append_batch(PrefixOp::identity(), x, Tile::items);
            callback.before(tile, from_start(tile, carried, product.normalized()));
        }
    };

    Upsweep upsweep() const { return {{}, carried}; }

    template <class Tile, class Inputs, class Callback>
    OPS_DEVICE void operator()(const Tile& tile, const Inputs& inputs, Callback& callback) const {
        const Range valid = tile.valid_items();
        ThreadProducts<Carry, Tile> own(tile, carried,
                                        pad_items(inputs[0].values(), valid, Value{1}),
                                        pad_items(inputs[1].values(), valid, Value{0}), exclusive);
        // A thread's scale counts only if it holds one line, whose product that then is.
        const typename SuffixOp::State map{own.product(), own.handed_back(tile, carried)};
        auto p = callback.before(tile, from_start(tile, carried, map.scale));
        const auto later = callback.after(tile, map);
        auto c = later.shift;
        if (const auto* start = carried.start(tile)) {
            p = PrefixOp::merge(start->initial, p);
            c = later.of(start->d_final);
        }
        carried.leave_at_first_step(tile, [&] { return map.of(c); });
        tile.template store<T>(2, own.gradients(tile, carried, p, c));
    }

  private:
    /// The `product` of a thread's last segment, with its initial state if it starts here.
    template <class Tile>
    OPS_DEVICE static Scaled<Value> from_start(const Tile& tile, const Carried<Carry>& carried,
                                               Scaled<Value> product) {
        carried.with_latest_start(tile, [&](int /*item*/, typename Carry::Start start) {
            product = PrefixOp::merge(start.initial, product);
        });
        return product;
    }
};

}  // namespace ops::detail
