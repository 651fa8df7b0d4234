// The gradient of a segment reduction, in the order of the ids. The tasks are those of sorted.hpp.
// A whole segment is reduced and then mapped at once, while its rows are in the cache, and its row
// of dy is read once. A split one takes a second launch, after the later passes have merged its
// partials. More tasks write the zeros of the rows that are padding.
//
//   position    0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15
//   segment     A  A  A  B  B  B  B  B  B  B  B  B  B  C  C  C
//   launch 1   [ both  ][   reduce    ][  reduce  ][r][ both  ]
//   launch 2            [     map     ][   map    ][m]
#pragma once

#include <cstdint>

#include "ops/reduce/derivatives.hpp"
#include "ops/segment/kernel/sorted.hpp"
#include "ops/tile/boundaries.hpp"

namespace ops::detail {

/// The rows of one task of padding that are not kept.
class DroppedRows {
  public:
    static constexpr int per_task = 32;

    OPS_DEVICE DroppedRows(const SegmentIds& ids, const RowOrder& order, std::int64_t task)
        : first_(task * per_task) {
        const int count = clamp_count(ids.count() - first_, per_task);
        if (order.has_offsets()) {
            const Span kept = order.kept_rows(ids);
            bits_ = bits_below<per_task>(kept.first - first_) |
                    (bits_below<per_task>(count) & ~bits_below<per_task>(kept.last - first_));
            return;
        }
        const bool has_segments = order.fits(ids);
        OPS_NO_UNROLL
        for (int done = 0; done < count; done += 8) {
            const auto read = ids.at(generate_array<8>(
                [&](int k) { return first_ + clamp_count(done + k, count - 1); }));
            OPS_UNROLL
            for (int k = 0; k < 8; ++k) {
                if (done + k < count && !(has_segments && ids.keeps(read[k]))) {
                    bits_ |= 1U << (done + k);
                }
            }
        }
    }

    OPS_DEVICE int left() const { return count_bits(bits_); }

    OPS_DEVICE Array<std::int64_t, rows_in_flight> next() {
        return generate_array<rows_in_flight>([&](int /*d*/) {
            const int row = bits_ != 0 ? lowest_bit(bits_) : 0;
            bits_ &= bits_ - 1;
            return first_ + row;
        });
    }

  private:
    std::int64_t first_;
    std::uint32_t bits_ = 0;
};

/// The monoid of a derivative. One that does not read x has no use for it.
template <class Rule, class Value>
auto choose_derivative_monoid() {
    if constexpr (Rule::reads_x) {
        return typename Rule::M{};
    } else {
        return reduce::Monoid<reduce::Add, Value>{};
    }
}

template <class Rule, class T>
using DerivativeMonoid = decltype(choose_derivative_monoid<Rule, accumulator_t<T>>());

/// `layout` has x and dy. A rule that does not read x is that of the mean.
template <class Rule, class T, class Unit>
struct SegmentGradientKernel {
    static constexpr int threads = segment_threads;
    using Value = accumulator_t<T>;
    using M = DerivativeMonoid<Rule, T>;
    using State = typename M::State;
    using Reduce = ColumnTileReduce<M, T, Unit, Rule::reads_x ? 1 : 2>;
    static constexpr int registers = !Rule::reads_x || sizeof(Value) > 4 ? 0
                                     : is_bulky<State>                   ? 168
                                                                         : 80;

    SegmentLayout layout;
    Factors dx;
    RowOrder order;
    Level level;
    SegmentThreadMap map;
    Divisor column_tiles;
    bool finishes;  // this is the second launch, which has only the chunks
    State* partials;
    Rule rule;
    Reporter reporter;

    /// The chunks, the segments and then the padding.
    OPS_HOST_DEVICE std::int64_t tasks() const {
        const auto padding = ceil_div<std::int64_t>(level.items, DroppedRows::per_task);
        return level.chunks() + (finishes ? 0 : layout.ids.segments + padding);
    }

    OPS_DEVICE void operator()() const {
        if (!finishes) validate_plan(layout.ids, layout.ids.count(), reporter);
        const auto block = static_cast<int>(block_index());
        const std::int64_t task =
            std::int64_t{column_tiles.divide(block)} * map.tasks_per_block() + map.task_in_block();
        if (task >= tasks()) return;
        const Reduce tile(layout, map, column_tiles.remainder(block));

        const std::int64_t segment = task - level.chunks();
        if (segment >= layout.ids.segments) {
            return tile.template transform<false>(
                DroppedRows(layout.ids, order, segment - layout.ids.segments), dx,
                [](int /*column*/, Value /*x*/) { return Value{0}; });
        }
        if (layout.ids.segments == 0) return;

        const SortedTasks all{layout.ids, order, level};
        const SortedTask work =
            segment < 0 ? all.chunk_at(task << level.log2_chunk) : all.segment_at(segment);
        if (work.items.size() <= 0) return;
        const OrderedRows<false> rows(order, order.has_keys(), level.items, work.items);
        const auto dy = tile.load_results(work.segment);
        const auto dy_at = [&](int column) {
            return dy[column / Unit::size].get(column % Unit::size);
        };

        if constexpr (Rule::reads_x) {
            const auto totals = finishes ? tile.load_states(total_of(work.segment))
                                         : tile.reduce(rows, KeyedRows<Rule>{{}, rule});
            if (segment < 0 && !finishes) {
                return tile.store_states(totals, partials + task * layout.width());
            }
            const auto slopes = generate_array<Reduce::columns>(
                [&](int column) { return slope_of(totals[column], dy_at(column)); });
            transform(tile, rows, slopes);
        } else {
            const auto count = static_cast<Value>(order.span_of(layout.ids, work.segment).size());
            const auto shares =
                generate_array<Reduce::columns>([&](int column) { return dy_at(column) / count; });
            tile.template transform<false>(rows, dx,
                                           [&](int column, Value /*x*/) { return shares[column]; });
        }
    }

  private:
    /// A rule that needs more of a segment than it could save takes the state itself.
    OPS_DEVICE auto slope_of(const State& total, Value dy) const {
        if constexpr (requires { rule.slope(total, dy); }) {
            return rule.slope(total, dy);
        } else {
            return rule.slope(LineGradient<Value>::of(Rule::save(total), dy));
        }
    }

    template <class Rows, class Slopes>
    OPS_DEVICE void transform(const Reduce& tile, const Rows& rows, const Slopes& slopes) const {
        if constexpr (requires { Rule::plain(slopes[0]); }) {
            bool are_plain = true;
            const auto plain = generate_array<Reduce::columns>([&](int column) {
                const Value slope = Rule::plain(slopes[column]);
                are_plain &= !is_nan(slope);
                return slope;
            });
            if (are_plain) [[likely]] {
                return tile.template transform<true>(rows, dx, [&](int column, Value x) {
                    return Rule::gradient(plain[column], x);
                });
            }
        }
        tile.template transform<true>(
            rows, dx, [&](int column, Value x) { return rule.gradient(slopes[column], x); });
    }

    /// The states of a split segment, which lie among the items of the pass that finished it.
    OPS_DEVICE const State* total_of(std::int64_t segment) const {
        const Span rows = order.span_of(layout.ids, segment);
        Level later = level.next();
        std::int64_t before = 0;
        OPS_NO_UNROLL
        for (; rows.ceil_shifted(later.shift).size() > later.chunk(); later = later.next()) {
            before += later.items;
        }
        return partials + (before + rows.ceil_shifted(later.shift).first) * layout.width();
    }
};

}  // namespace ops::detail
