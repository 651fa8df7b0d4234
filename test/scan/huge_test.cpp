// Tensors past 2^32 elements. They need a GPU with 28 GB free.
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "profiler/logcumsumexp.hpp"
#include "reference/error.h"
#include "test/support/scan_trial.hpp"

namespace ops::test {
namespace {

constexpr std::int64_t past = (std::int64_t{1} << 32) + (1 << 20);

class HugeTensor : public testing::Test {
  protected:
    void SetUp() override {
        if (backend == Backend::host || !is_built(OPS_BF16)) GTEST_SKIP() << "needs bf16 on a GPU";
        void* room = nullptr;
        if (allocate(&room, 28'000'000'000)) GTEST_SKIP() << "needs 28 GB of device memory";
        throw_on_error(release(room));
    }
};

TEST_F(HugeTensor, ManyLines) {
    const std::vector<std::pair<profiler::ScanCase, std::vector<const char*>>> cases{
        {{{past / 7, 7}}, {"short_rows"}},
        {{{past / 1001, 1001}, {.dim = 1, .reverse = true}}, {"medium_rows", "block_rows"}},
        {{{past / 50'001, 50'001}}, {"long_rows", "split_rows"}},
        {{{1000, past / 1000}, {.dim = 0}}, {"strided", "long_columns"}},
        {{{past, 1}}, {"short_columns"}}};
    for (auto [scan, instances] : cases) {
        for (const bool backward : {false, true}) {
            scan.dtype = OPS_BF16;
            scan.backward = backward;
            const auto workload = profiler::logcumsumexp_workload(scan);
            for (const char* instance : instances) {
                const auto results = profiler::measure(
                    *workload, {.instance = instance, .verified_elements = 1 << 19});
                EXPECT_LE(results.at(0).error, workload->error_bound)
                    << workload->title << " " << instance;
            }
        }
    }
}

// x is one broadcast value, so y_j = x + ln(j + 1), and f32 shows whether the carries drift.
TEST_F(HugeTensor, OneLine) {
    if (!is_built(OPS_F32)) GTEST_SKIP() << "needs f32";
    const DeviceBuffer<float> x(std::vector{-22.0F});
    const DeviceBuffer<float> y(past);
    throw_on_error(logcumsumexp(TensorView{x.data(), {past}, {0}}, TensorView{y.data(), {past}}));
    for (std::int64_t j = past - 1; j > 0; j = j * 63 / 64) {
        float got = 0;
        throw_on_error(copy_memory(&got, y.data() + j, sizeof got));
        const double want = -22 + std::log(static_cast<double>(j + 1));
        ASSERT_NEAR(got, want, ops_reference_bound(OPS_F32) * std::fmax(1, std::abs(want))) << j;
    }
}

}  // namespace
}  // namespace ops::test
