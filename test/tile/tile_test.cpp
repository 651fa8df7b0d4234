// What every tile offers a program beyond the needs of a plain scan.
#include <cstddef>
#include <cstdint>
#include <vector>

#include <gtest/gtest.h>

#include "ops/ops.hpp"
#include "ops/reduce/tile_reduce.hpp"
#include "test/support/compose.hpp"

namespace ops::test {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace)
using Map = std::int64_t;
using Composing = reduce::Monoid<Compose, Map>;

// A compiler that judged these otherwise would still give right results, but slowly.
static_assert(TwoPhaseTile<RowTile<Map, 3, 192, 4>> && LineTile<RowTile<Map, 3, 192, 4>>);
static_assert(!TwoPhaseTile<ColumnTile<Map, 3, 128, 4>> && LineTile<ColumnTile<Map, 3, 128, 4>>);
static_assert(!LineTile<PackedTile<Map, 3, 128, 8>>);

/// The caller's head flags are set at the elements that have this bit.
constexpr Map head_bits = 0x70;

/// Operand 1 becomes the total of each element's line, followed by the line's own map. Operand 2
/// becomes the scan that restarts at the head flags.
template <BlockTile Tile>
struct TileKernel {
    static constexpr int threads = Tile::threads;
    static constexpr int items = Tile::items;
    using Maps = Array<Map, items>;

    typename Tile::Plan plan;
    const Map* line_maps;
    Map* line_totals;

    int dynamic_shared_bytes() const { return exchange_bytes<Tile>(plan); }

    OPS_DEVICE void operator()() const {
        const Tile tile(plan, static_cast<int>(block_index()));
        const Maps x = pad_items(tile.template load<Map>(0).values(), tile.valid_items(),
                                 Composing::identity());
        Maps totals = totals_of(tile, x);
        store_per_line(tile, [&](int item, auto line) { line_totals[line] = totals[item]; });
        const Maps own = load_per_line(tile, [&](auto line) { return line_maps[line]; });
        OPS_UNROLL
        for (int i = 0; i < items; ++i) totals[i] = Composing::merge(totals[i], own[i]);
        tile.template store<Map>(1, totals);

        std::uint32_t flags = 0;
        OPS_UNROLL
        for (int i = 0; i < items; ++i) flags |= (x[i] & head_bits) == head_bits ? 1U << i : 0;
        const HeadFlags heads{tile.heads().bits | flags};
        const Map prefix = scan_tile<Composing>(tile, Serial::total(heads, x), flags);
        tile.template store<Map>(2, Serial::outputs<false>(heads, x, prefix));
    }

  private:
    using Serial = SerialScan<Composing>;

    OPS_DEVICE static Maps totals_of(const Tile& tile, const Maps& x) {
        const HeadFlags heads = tile.heads();
        Maps totals = Serial::outputs<false>(heads, x, Composing::identity());
        OPS_UNROLL
        for (int i = items - 1; i > 0; --i) totals[i - 1] = heads.at(i) ? totals[i - 1] : totals[i];
        Array<Map, 2> ends{{totals[0], totals[items - 1]}};
        if constexpr (LineTile<Tile>) {
            ends[0] = ends[1] = reduce_tile<Composing>(tile, ends[0]);
        } else {
            ends = reduce_tile<Composing>(tile, ends);
        }
        OPS_UNROLL
        for (int i = 0; i < items; ++i) {
            if ((heads.bits & ((2U << i) - 1)) == 0) totals[i] = ends[0];
            if (!heads.after(i)) totals[i] = ends[1];
        }
        return totals;
    }
};

/// Lines along `dim` of a matrix, which starts `offset` elements into its buffer.
template <class Tile>
void expect_line_operations(std::int64_t lines, std::int64_t length, int dim, int offset) {
    SCOPED_TRACE(testing::Message() << lines << " lines of " << length << " along " << dim);
    const auto count = [](std::int64_t n) { return static_cast<std::size_t>(n); };
    const std::vector<Map> x = random_maps(count(offset + lines * length));
    const std::vector<Map> line_maps = random_maps(count(lines));
    std::vector<Map> want_totals(x.size());
    std::vector<Map> want_scan(x.size());
    std::vector<Map> want_line_totals;
    for (std::int64_t line = 0; line < lines; ++line) {
        const auto at = [&](std::int64_t step) {
            return count(offset + (dim == 1 ? line * length + step : step * lines + line));
        };
        Map total = Composing::identity();
        Map running = total;
        for (std::int64_t step = 0; step < length; ++step) {
            const Map map = x[at(step)];
            total = Composing::merge(total, map);
            running = (map & head_bits) == head_bits ? map : Composing::merge(running, map);
            want_scan[at(step)] = running;
        }
        want_line_totals.push_back(total);
        for (std::int64_t step = 0; step < length; ++step) {
            want_totals[at(step)] = Composing::merge(total, line_maps[count(line)]);
        }
    }

    const DeviceBuffer<Map> input(x);
    const DeviceBuffer<Map> maps(line_maps);
    const DeviceBuffer<Map> totals(std::vector<Map>(x.size()));
    const DeviceBuffer<Map> scanned(std::vector<Map>(x.size()));
    const DeviceBuffer<Map> line_totals(count(lines));
    const Dims shape = dim == 1 ? Dims{lines, length} : Dims{length, lines};
    const auto view = [&](const DeviceBuffer<Map>& buffer) {
        return TensorView<Map>(buffer.data() + offset, shape);
    };
    const Operand operands[] = {{"x", view(input)}, {"y", view(totals)}, {"z", view(scanned)}};
    const auto plan = Tile::plan(fold_lines(operands, dim, order_lines(operands, dim)),
                                 {32, Tile::threads * Tile::items});
    ASSERT_EQ(plan.tiling.along, 1);
    throw_on_error(launch(TileKernel<Tile>{plan, maps.data(), line_totals.data()},
                          static_cast<std::uint32_t>(plan.tiling.across)));
    EXPECT_EQ(totals.to_host(), want_totals);
    EXPECT_EQ(line_totals.to_host(), want_line_totals);
    EXPECT_EQ(scanned.to_host(), want_scan);
}

template <class Tile>
void expect_line_operations(std::initializer_list<int> lengths) {
    for (const int length : lengths) {
        for (const int dim : {0, 1}) {
            expect_line_operations<Tile>(2000 / length + 3, length, dim, length % 3 == 0 ? 1 : 0);
        }
    }
}

TEST(Tile, OfRowsGivesTotalsPerLineOperandsAndSegments) {
    expect_line_operations<RowTile<Map, 3, 192, 4>>({1, 3, 7, 8, 21, 130, 333, 767, 768});
}

TEST(Tile, OfColumnsGivesTheSame) {
    expect_line_operations<ColumnTile<Map, 3, 128, 4>>({1, 3, 7, 8, 21, 128});
}

TEST(Tile, OfPackedRowsGivesTheSame) {
    expect_line_operations<PackedTile<Map, 3, 128, 8>>({1, 2, 3, 7, 8, 9, 21, 130, 333, 1024});
}

}  // namespace
}  // namespace ops::test
