#include <cmath>
#include <cstdint>
#include <limits>

#include <gtest/gtest.h>

#include "ops/core/dtype.hpp"

namespace ops::test {
namespace {

#if defined(OPS_BACKEND_CUDA)
static_assert(dtype_of<const __half> == OPS_F16 && dtype_of<__nv_bfloat16> == OPS_BF16);
#elif defined(OPS_BACKEND_HIP)
static_assert(dtype_of<const __half> == OPS_F16 && dtype_of<hip_bfloat16> == OPS_BF16 &&
              dtype_of<__hip_bfloat16> == OPS_BF16);
#else
static_assert(dtype_of<const _Float16> == OPS_F16);
#endif

template <class T>
void expect_round_trips() {
    for (int bits = 0; bits <= 0xffff; ++bits) {
        const auto value = convert<float>(T{static_cast<std::uint16_t>(bits)});
        if (std::isnan(value)) {
            ASSERT_TRUE(std::isnan(convert<float>(convert<T>(value))));
        } else {
            ASSERT_EQ(convert<T>(value).bits, bits);
        }
    }
}

TEST(Float16, EveryValueSurvivesF32) {
    expect_round_trips<half>();
    expect_round_trips<bfloat16>();
}

TEST(Float16, RoundsToNearestEven) {
    EXPECT_EQ(convert<float>(convert<half>(2049.0F)), 2048);
    EXPECT_EQ(convert<float>(convert<half>(2051.0F)), 2052);
    EXPECT_EQ(convert<float>(convert<bfloat16>(257.0F)), 256);
    EXPECT_EQ(convert<float>(convert<bfloat16>(259.0F)), 260);
    EXPECT_TRUE(std::isinf(convert<float>(convert<half>(65520.0F))));
    EXPECT_TRUE(std::isinf(convert<float>(convert<bfloat16>(std::numeric_limits<float>::max()))));
}

}  // namespace
}  // namespace ops::test
