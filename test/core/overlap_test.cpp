#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <set>
#include <vector>

#include <gtest/gtest.h>

#include "ops/core/overlap.hpp"

namespace ops::test {
namespace {

std::multiset<const std::byte*> bytes_of(const InputTensor& tensor) {
    std::vector<std::int64_t> offsets;
    offsets.reserve(8);
    for (int byte = 0; byte < dtype_size(tensor.dtype); ++byte) offsets.push_back(byte);
    for (int dim = 0; dim < tensor.lengths.size(); ++dim) {
        const std::vector<std::int64_t> first = offsets;
        for (std::int64_t i = 1; i < tensor.lengths[dim]; ++i) {
            for (const std::int64_t offset : first) {
                offsets.push_back(offset + i * tensor.strides[dim] * dtype_size(tensor.dtype));
            }
        }
    }
    std::multiset<const std::byte*> bytes;
    for (const std::int64_t offset : offsets) {
        bytes.insert(static_cast<const std::byte*>(tensor.data) + offset);
    }
    return bytes;
}

TEST(Overlap, AgreesWithListingEveryByte) {
    const std::vector<double> memory(1000);
    std::mt19937 random(1);
    const auto draw = [&] {
        InputTensor tensor(&memory[480 + random() % 40], random() % 2 == 0 ? OPS_F32 : OPS_F64, {},
                           {});
        for (auto rank = random() % 4; rank > 0; --rank) {
            tensor.lengths.push_back(static_cast<int>(1 + random() % 4));
            tensor.strides.push_back(static_cast<int>(random() % 41) - 20);
        }
        return tensor;
    };
    for (int round = 0; round < 5000; ++round) {
        const InputTensor a = draw();
        const InputTensor b = draw();
        const auto bytes = bytes_of(a);
        ASSERT_EQ(detail::overlaps_itself(a), std::ranges::adjacent_find(bytes) != bytes.end())
            << a.lengths << a.strides;
        ASSERT_EQ(detail::overlap(a, b),
                  std::ranges::any_of(bytes_of(b), [&](auto byte) { return bytes.contains(byte); }))
            << a.lengths << a.strides << b.lengths << b.strides;
    }
}

TEST(Overlap, DecidesLargeSlicesExactly) {
    const std::vector<float> memory(2048);
    const Dims lengths{4096, 4096, 1024};
    const Dims strides{4096 * 2048, 2048, 1};
    const InputTensor left(memory.data(), OPS_F32, lengths, strides);
    EXPECT_FALSE(detail::overlaps_itself(left));
    EXPECT_FALSE(detail::overlap(left, {&memory[1024], OPS_F32, lengths, strides}));
    EXPECT_TRUE(detail::overlap(left, {&memory[1023], OPS_F32, lengths, strides}));
    EXPECT_TRUE(detail::overlap(left, {&memory[1025], OPS_F32, lengths, strides}));

    // Columns 0 and 1 of every row, and columns 2 and 3 of every other row.
    EXPECT_FALSE(detail::overlap({memory.data(), OPS_F32, {1 << 28, 2}, {4, 1}},
                                 {&memory[2], OPS_F32, {1 << 28, 2}, {8, 1}}));
}

}  // namespace
}  // namespace ops::test
