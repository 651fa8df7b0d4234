// Rows in vectors, striped over logical warps (CUB's warp-striped arrangement). With two lanes, two
// vectors of two steps each, and a line of 17 steps, these threads hold the elements:
//
//     step     0 1 2 3 4 5 6 7 | 8 9 10 11 12 13 14 15 | 16
//     thread   0 0 1 1 0 0 1 1 | 2 2  3  3  2  2  3  3 |  0
//              span 0            span 1                  tail
//
// Lines of one span share a block. A line of too many for a block goes on in further tiles.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "ops/core/traversal.hpp"
#include "ops/tile/realign.hpp"
#include "ops/tile/span.hpp"
#include "ops/tile/tile.hpp"

namespace ops::detail {

template <int N>
struct WarpPlan {
    enum Access : std::uint8_t { absent, aligned, unaligned, strided };

    Tiling tiling{};
    SpanMap map{};
    Array<Access, N> access{};
    Lines<N> lines;

    /// An operand that is left out has an element size of 0.
    WarpPlan(const Lines<N>& folded, const SpanLimits& limits, int vectors) : lines(folded) {
        const int width = lines.width(0);
        const std::int64_t units = lines.step.length / width;
        map.width = width;
        map.items = vectors * width + 1;
        map.body = units * width;
        map.tail = static_cast<int>(lines.step.length - map.body);

        // Each step of the tail needs a lane.
        const std::int64_t lanes =
            std::max({ceil_div<std::int64_t>(units, vectors),
                      std::min<std::int64_t>(units / 4, limits.lanes), std::int64_t{map.tail}});
        map.log2_lanes = log2_ceil(clamp_count(lanes, min_wave_size));
        const std::int64_t spans = ceil_div<std::int64_t>(lanes, min_wave_size);
        if (spans > 1) map.warps = warps_for(spans, limits);
        tiling.along = ceil_div<std::int64_t>(spans, map.warps);
        const std::int64_t even = ceil_div(units, tiling.along * map.warps);
        map.span =
            static_cast<int>(spans > 1 ? ceil_div<std::int64_t>(even, min_wave_size) * min_wave_size
                                       : even) *
            width;

        tiling.threads = spans > 1 ? map.threads() : 128;
        tiling.lines = tiling.threads / map.threads();
        tiling.across = ceil_div<std::int64_t>(lines.count, tiling.lines);

        for (int k = 0; k < N; ++k) {
            if (lines.element_size[k] == 0) continue;
            const bool is_whole = lines.keeps_alignment(k) && is_aligned(lines.data[k]);
            access[k] = lines.step.stride[k] != 1 ? strided : is_whole ? aligned : unaligned;
        }
    }

  private:
    /// The logical warps in a block: all of a line's if they fit, or else as leave the fewest idle.
    static int warps_for(std::int64_t spans, const SpanLimits& limits) {
        constexpr int wave = widest_wave_size / min_wave_size;
        constexpr int step = 2;  // an odd number leaves registers idle
        const auto launched = [&](int warps) {
            return ceil_div<std::int64_t>(spans, warps) * warps;
        };
        if (spans * min_wave_size <= limits.threads) return static_cast<int>(launched(wave));
        const int most = limits.split_threads / min_wave_size;
        int best = most;
        for (int warps = most - step; 2 * warps >= most; warps -= step) {
            if (launched(warps) * 17 < launched(best) * 16) best = warps;
        }
        return best;
    }
};

template <class T, int N, int Threads, int Vectors>
class WarpTile {
    using Span = StripedSpan<T, Vectors>;
    static constexpr int width = Vector<T>::size;
    static constexpr int in_body = Vectors * width;

  public:
    using Plan = WarpPlan<N>;
    using Value = accumulator_t<T>;
    static constexpr int threads = Threads;
    static constexpr int items = in_body + 1;
    static constexpr int most_lanes = min_wave_size;

    struct Items {
        typename Span::Vectors vectors;
        Scalar<T> tail;

        OPS_DEVICE Value operator[](int i) const {
            return i < in_body ? vectors[i / width % Vectors].get(i % width) : tail.value();
        }
    };

    static Plan plan(const Lines<N>& lines, const SpanLimits& limits) {
        return {lines, limits, Vectors};
    }

    OPS_DEVICE WarpTile(const Plan& plan, int across, int along) : plan_(plan) {
        const SpanMap& map = plan.map;
        const int warp = thread_index() >> map.log2_lanes;
        coord_.line = map.warps > 1 ? 0 : warp;
        coord_.warp = map.warps > 1 ? warp : 0;
        coord_.lane = thread_index() & (map.lanes() - 1);
        line_ = std::int64_t{across} * plan.tiling.lines + coord_.line;
        coord_.valid = line_ < plan.lines.count;
        offsets_ = offsets_of(plan.lines, coord_.valid ? line_ : 0);
        first_ = (std::int64_t{along} * map.warps + coord_.warp) * map.span;
        const int steps = coord_.valid ? clamp_count(map.body - first_, map.span) : 0;
        span_ = {coord_.lane, map.log2_lanes, in_vectors(steps), in_vectors(map.span)};
        tail_ = coord_.valid && first_ == 0 ? map.tail : 0;
        if (steps == 0) first_ = 0;
    }

    OPS_DEVICE Items issue(int operand) const {
        Items loaded{};
        if (plan_.access[operand] == Plan::absent) return loaded;
        if (has_tail()) loaded.tail = Scalar<T>::load(at<T>(operand, tail_step()));
        if (plan_.access[operand] != Plan::strided) {
            span_.issue(contiguous(operand), loaded.vectors);
            return loaded;
        }
        OPS_NO_UNROLL  // for code size
        for (int v = 0; v < Vectors; ++v) {
            shift_down(loaded.vectors, span_.holds(v) ? gather(operand, v) : Vector<T>{});
        }
        return loaded;
    }

    OPS_DEVICE void wait(int operand, Items& issued) const {
        if constexpr (backend == Backend::hip) {
            OPS_UNROLL
            for (Vector<T>& each : issued.vectors.items) each = used_here(each);
        }
        if (plan_.access[operand] == Plan::unaligned) {
            span_.realign(contiguous(operand), issued.vectors);
        }
    }

    template <int Otherwise>
    OPS_DEVICE Items load_or(int operand) const {
        Items loaded{{}, tail_or<Otherwise>(operand)};
        if (plan_.access[operand] <= Plan::aligned) {
            loaded.vectors = generate_array<Vectors>(aligned_or<Otherwise>(operand));
            return loaded;
        }
        OPS_NO_UNROLL  // for code size
        for (int v = 0; v < Vectors; ++v) {
            shift_down(loaded.vectors, vector_or<Otherwise>(operand, v));
        }
        return loaded;
    }

    template <class U>
    OPS_DEVICE Array<Value, items> load_each(int operand) const {
        Array<Scalar<U>, items> elements{};
        for_each([&](int i) {
            const std::int64_t step = i < in_body ? step_of(i / width) + i % width : tail_step();
            elements[i] = Scalar<U>::load(at<U>(operand, step));
        });
        return generate_array<items>([&](int i) { return elements[i].value(); });
    }

    template <class ValueAt>
    OPS_DEVICE Items fill(const ValueAt& value_at) const {
        Items filled{};
        OPS_UNROLL
        for (int v = 0; v < Vectors; ++v) {
            if (!span_.holds(v)) continue;
            filled.vectors[v] = Vector<T>::generate([&](int i) { return value_at(v * width + i); });
        }
        if (has_tail()) {
            filled.tail = Scalar<T>::generate([&](int /*i*/) { return value_at(in_body); });
        }
        return filled;
    }

    template <int Count, class Map>
    OPS_DEVICE Items map_weighted(int operand, Items x, const Map& map) const {
        const auto mapped = [&](const auto& own, const auto& weight, const auto& bias) {
            return std::remove_cvref_t<decltype(own)>::generate(
                [&](int i) { return map(own.get(i), weight.get(i), bias.get(i)); });
        };
        if (has_tail()) {
            x.tail = mapped(x.tail, tail_or<1>(operand),
                            Count > 1 ? tail_or<0>(operand + 1) : Scalar<T>{});
        }
        if (plan_.access[operand] > Plan::aligned ||
            (Count > 1 && plan_.access[operand + 1] > Plan::aligned)) {
            OPS_NO_UNROLL  // for code size
            for (int v = 0; v < Vectors; ++v) {
                const auto bias = Count > 1 ? vector_or<0>(operand + 1, v) : Vector<T>{};
                shift_down(x.vectors, mapped(x.vectors[0], vector_or<1>(operand, v), bias));
            }
            return x;
        }

        // The loads run one vector ahead of their use, so that they take few registers.
        const auto weight = aligned_or<1>(operand);
        const auto bias = aligned_or<0>(operand + Count - 1);
        const auto load = [&](int v) {
            return Array<Vector<T>, 2>{{weight(v), Count > 1 ? bias(v) : Vector<T>{}}};
        };
        auto next = load(0);
        OPS_UNROLL
        for (int v = 0; v < Vectors; ++v) {
            const auto own = next;
            if (v + 1 < Vectors) next = load(v + 1);
            if (span_.holds(v)) x.vectors[v] = mapped(x.vectors[v], own[0], own[1]);
        }
        return x;
    }

    OPS_DEVICE void store(int operand, const Items& given) const {
        if (has_tail()) given.tail.store(at<T>(operand, tail_step()));
        if (plan_.access[operand] == Plan::aligned) {
            span_.store_aligned(contiguous(operand), given.vectors);
        } else if (plan_.access[operand] == Plan::unaligned) {
            span_.store(contiguous(operand), given.vectors);
        } else {
            store_strided(operand, given.vectors);
        }
    }

    /// Starts bringing the same span of a later line into L2.
    OPS_DEVICE void prefetch(int operand, std::int64_t lines_on) const {
        const Lines<N>& lines = plan_.lines;
        const auto access = plan_.access[operand];
        if (access != Plan::aligned && access != Plan::unaligned) return;
        if (lines.rank > 1 || line_ + lines_on >= lines.count) return;
        const T* first = contiguous(operand) + lines_on * lines.batch[0].stride[operand];
        constexpr int apart = Vectors < 8 ? Vectors : 8;  // vectors, of which a cache line has 8
        OPS_UNROLL
        for (int i = 0; i < Vectors / apart; ++i) {
            const int vector = span_.index(i) * apart;
            if (vector < span_.count) detail::prefetch(first + vector * width);
        }
    }

    template <class Action>
    OPS_DEVICE void for_each(const Action& action) const {
        OPS_UNROLL
        for (int v = 0; v < Vectors; ++v) {
            if (!span_.holds(v)) continue;
            OPS_UNROLL
            for (int i = 0; i < width; ++i) action(v * width + i);
        }
        if (has_tail()) action(in_body);
    }

    /// Gives `take` a few values, among which is the thread's largest. It unpacks only those.
    template <bool OfMagnitudes, class Take>
        requires(is_float16<T> && compares_pairs)
    OPS_DEVICE void max_in_pairs(const Items& x, const Take& take) const {
        constexpr std::uint32_t mask = OfMagnitudes ? 0x7fff7fffU : ~0U;
        std::uint32_t pair = x.vectors[0].words[0] & mask;
        OPS_UNROLL
        for (int v = 0; v < Vectors; ++v) {
            if (!span_.holds(v)) continue;
            OPS_UNROLL
            for (const std::uint32_t word : x.vectors[v].words) {
                pair = max_of_pairs<T>(pair, word & mask);
            }
        }
        if (span_.holds(0)) take(max_or_nan(unpack<T>(pair, 0), unpack<T>(pair, 1)));
        if (has_tail()) take(x.tail.value());
    }

    OPS_DEVICE int item_of(std::int64_t step) const {
        if (step == tail_step()) return in_body;
        if (step < first_ || step >= first_ + span_.count * width) return -1;
        const auto in_span = static_cast<int>(step - first_);
        const int unit = in_vectors(in_span);
        const int item = (unit >> span_.log2_lanes) * width + (in_span & (width - 1));
        return (unit & (lanes() - 1)) == coord_.lane ? item : -1;
    }

    OPS_DEVICE int size() const { return span_.count * width + tail_; }
    OPS_DEVICE int lanes() const { return span_.lanes(); }
    OPS_DEVICE const SpanCoord& coord() const { return coord_; }
    OPS_DEVICE std::int64_t line() const { return line_; }
    OPS_DEVICE const Array<std::int64_t, N>& offsets() const { return offsets_; }

  private:
    OPS_DEVICE static int in_vectors(int steps) {
        return static_cast<int>(static_cast<unsigned>(steps) / width);
    }

    OPS_DEVICE bool has_tail() const { return coord_.lane < tail_; }
    OPS_DEVICE std::int64_t tail_step() const {
        return has_tail() ? plan_.map.body + coord_.lane : -2;
    }
    OPS_DEVICE std::int64_t step_of(int v) const { return first_ + span_.index(v) * width; }

    template <class U>
    OPS_DEVICE U* at(int operand, std::int64_t step) const {
        const Lines<N>& lines = plan_.lines;
        return opaque(
            lines.template at<U>(operand, offsets_[operand] + step * lines.step.stride[operand]));
    }

    OPS_DEVICE T* contiguous(int operand) const {
        return opaque(plan_.lines.template at<T>(operand, offsets_[operand] + first_));
    }

    OPS_DEVICE Vector<T> gather(int operand, int v) const {
        const T* next = at<T>(operand, step_of(v));
        const std::int64_t stride = plan_.lines.step.stride[operand];
        return Vector<T>::of(generate_array<width>(
            [&](int /*i*/) { return Scalar<T>::load(advance(next, stride)); }));
    }

    /// What loads the v-th vector of an operand that is aligned or left out.
    template <int Otherwise>
    OPS_DEVICE auto aligned_or(int operand) const {
        const bool is_given = plan_.access[operand] != Plan::absent;
        const T* own = opaque(is_given ? contiguous(operand) + coord_.lane * width : nullptr);
        return [=, this](int v) {
            if (is_given && span_.holds(v)) return Vector<T>::load(span_.at(own, v));
            return Vector<T>::generate([](int /*i*/) { return Value{Otherwise}; });
        };
    }

    /// The same of any operand, one element at a time.
    template <int Otherwise>
    OPS_DEVICE Vector<T> vector_or(int operand, int v) const {
        if (span_.holds(v) && plan_.access[operand] != Plan::absent) return gather(operand, v);
        return Vector<T>::generate([](int /*i*/) { return Value{Otherwise}; });
    }

    template <int Otherwise>
    OPS_DEVICE Scalar<T> tail_or(int operand) const {
        if (has_tail() && plan_.access[operand] != Plan::absent) {
            return Scalar<T>::load(at<T>(operand, tail_step()));
        }
        return Scalar<T>::generate([](int /*i*/) { return Value{Otherwise}; });
    }

    /// A rolled loop, for code size.
    OPS_DEVICE void store_strided(int operand, typename Span::Vectors vectors) const {
        OPS_NO_UNROLL
        for (int v = 0; span_.holds(v); ++v) {
            shift_down(vectors, Vector<T>{})
                .scatter(at<T>(operand, step_of(v)), plan_.lines.step.stride[operand]);
        }
    }

    const Plan& plan_;
    SpanCoord coord_;
    std::int64_t line_;
    Array<std::int64_t, N> offsets_;
    std::int64_t first_;  // the first step of the span
    Span span_;
    int tail_;  // the steps of the tail that are in this span
};

}  // namespace ops::detail
