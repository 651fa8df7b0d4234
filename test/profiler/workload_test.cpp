#include <cstdint>
#include <memory>
#include <utility>

#include <gtest/gtest.h>

#include "profiler/logcumsumexp.hpp"

namespace ops::profiler {
namespace {

TEST(Profiler, VerificationFailsIfTheOutputIsNotWritten) {
    const auto workload = logcumsumexp_workload({{30, 50}});
    const MeasureOptions options{.default_only = true, .verified_elements = INT64_MAX};
    EXPECT_FALSE(measure(*workload, options).at(0).wrong);

    // The instances now write another workload's tensors.
    const auto other = logcumsumexp_workload({{30, 50}});
    std::swap(workload->arguments, other->arguments);
    EXPECT_TRUE(measure(*workload, options).at(0).wrong);
}

}  // namespace
}  // namespace ops::profiler
