#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include <gtest/gtest.h>

#include "profiler/case_workload.hpp"

namespace ops::profiler {
namespace {

TEST(Profiler, VerificationFailsIfTheOutputIsNotWritten) {
    const MeasureOptions options{.default_only = true, .verified_elements = INT64_MAX};
    for (const Function& function : functions) {
        const Case which{std::string(function.name), {30, 50}};
        const auto workload = make_workload(which);
        EXPECT_FALSE(measure(*workload, options).at(0).wrong) << which.name;

        // The instances now write another workload's tensors.
        const auto other = make_workload(which);
        std::swap(workload->arguments, other->arguments);
        EXPECT_TRUE(measure(*workload, options).at(0).wrong) << which.name;
    }
}

TEST(Profiler, TimingCorruptsNeitherAnAtomicResultNorOneWithABeta) {
    for (const double beta : {0.0, 1.5}) {
        const auto workload = make_workload({.name = "sum",
                                             .shape = {3, 20'000},
                                             .reduce = {{1}, 2, beta},
                                             .allow_nondeterministic = true});
        const auto results = measure(*workload, {.verified_elements = INT64_MAX});
        EXPECT_EQ(std::ranges::count(results, "atomic", &Measurement::instance), 1);
        EXPECT_EQ(std::ranges::count(results, true, &Measurement::wrong), 0);
    }
}

}  // namespace
}  // namespace ops::profiler
