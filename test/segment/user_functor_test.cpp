// The segment engine with a user's functor, and with a state wider than a value.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "ops/segment.hpp"
#include "test/support/user_functors.hpp"

namespace ops::test {
namespace {

constexpr std::size_t rows = 500;
constexpr std::size_t width = 8;
constexpr std::size_t segments = 4;

/// Segment 0 has most of the rows, and the last has none.
std::size_t id_of(std::size_t row) { return row % 100 < 3 ? row % 100 : 0; }

/// Calls `check` with the output of each instance, and returns their names.
template <class Functor, class T>
std::string run_all(const std::vector<T>& values, const auto& check) {
    std::vector<std::int32_t> ids(rows);
    for (std::size_t row = 0; row < rows; ++row) ids[row] = static_cast<std::int32_t>(id_of(row));
    std::vector<T> in_order;
    std::vector<std::int32_t> offsets{0};
    for (std::size_t segment = 0; segment < segments; ++segment) {
        for (std::size_t i = 0; i < values.size(); ++i) {
            if (id_of(i / width) == segment) in_order.push_back(values[i]);
        }
        offsets.push_back(static_cast<std::int32_t>(in_order.size() / width));
    }
    std::string names;
    for (const auto& op :
         DeviceOperationInstanceFactory<DeviceSegmentReduce<T, Functor>>::GetInstances()) {
        const std::string name = op->GetTypeString();
        SCOPED_TRACE(name);
        const bool by_offsets = name == "merge_path";
        const DeviceBuffer<T> data(by_offsets ? in_order : values);
        const DeviceBuffer<std::int32_t> on_device(by_offsets ? offsets : ids);
        const DeviceBuffer<T> output(std::vector<T>(segments * width, 99));
        throw_on_error(segment_reduce<Functor>(TensorView{data.data(), {rows, width}},
                                               TensorView{on_device.data(), {on_device.size()}},
                                               TensorView{output.data(), {segments, width}},
                                               {.offsets = by_offsets},
                                               {.allow_nondeterministic = true, .instance = name}));
        check(output.to_host());
        names += name + " ";
    }
    return names;
}

TEST(UserSegmentFunctor, ThreeMembersAreEnough) {
    std::vector<std::int32_t> values(rows * width);
    std::vector<std::int32_t> want(segments * width);
    for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = static_cast<std::int32_t>(i * i * 2'654'435'761U);
        want[id_of(i / width) * width + i % width] ^= values[i];
    }
    EXPECT_EQ(run_all<Xor>(values, [&](const auto& got) { EXPECT_EQ(got, want); }),
              "sorted few_rows few_wide_rows bins merge_path ");
}

/// Expects the 2-norm of segments whose every value is `value`.
auto expects_norms(double value) {
    return [value](const auto& got) {
        const double counts[segments] = {490, 5, 5, 0};
        for (std::size_t i = 0; i < got.size(); ++i) {
            EXPECT_NEAR(got[i] / value, std::sqrt(counts[i / width]), 1e-4) << i;
        }
    };
}

TEST(UserSegmentFunctor, AWideStateIsCarriedAndTakesInNoPadding) {
    std::vector<double> values(rows * width);
    std::vector<double> counts(segments);
    for (std::size_t row = 0; row < rows; ++row) {
        std::fill_n(&values[row * width], width, 101 + counts[id_of(row)]++);
    }
    const auto check = [&](const auto& got) {
        for (std::size_t i = 0; i < got.size(); ++i) {
            EXPECT_NEAR(got[i], variance_of_ramp(counts[i / width]), 1e-8) << i;
        }
    };
    EXPECT_EQ(run_all<Variance>(values, check), "sorted few_rows few_wide_rows bins merge_path ");
}

TEST(UserSegmentFunctor, AtomicSumsAreLoweredOnce) {
    EXPECT_EQ(run_all<RootOfSquares>(std::vector(rows * width, 2.0F), expects_norms(2)),
              "sorted few_rows few_wide_rows bins merge_path atomic_bins atomic ");
}

}  // namespace
}  // namespace ops::test
