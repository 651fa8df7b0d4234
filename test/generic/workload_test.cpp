// The timer and the verifier can fail.
#include <algorithm>
#include <cstdint>
#include <utility>

#include "test/support/trial.hpp"

namespace ops::profiler {
namespace {

TEST(Profiler, VerificationFailsIfTheOutputIsNotWritten) {
    const MeasureOptions options{.default_only = true, .verified_elements = INT64_MAX};
    for (const table::Operation& operation : table::operations()) {
        const Case which(operation, {30, 50});
        Workload workload = make_workload(which);
        EXPECT_FALSE(measure(workload, options).at(0).wrong) << operation.name;

        // The instances now write another workload's tensors.
        Workload other = make_workload(which);
        std::swap(workload.sets[0].argument, other.sets[0].argument);
        EXPECT_TRUE(measure(workload, options).at(0).wrong) << operation.name;
    }
}

TEST(Profiler, ASampleOfTheLinesTakesInTheLast) {
    const Workload workload = make_workload({"cumsum", {300, 1000}});
    ASSERT_FALSE(measure(workload, {.default_only = true, .verified_elements = 1}).at(0).wrong);
    const std::vector<Slot>& slots = workload.sets[0].slots;
    poison({detail::moved(slots[1].tensor, 299'999), OPS_F32, {}, {}});
    EXPECT_EQ(largest_error(workload.subject.oracle, slots, 1), INFINITY);
}

TEST(Profiler, AnOracleThatLooksAtNothingFails) {
    const Workload workload = make_workload({"cumsum", {3}});
    EXPECT_EQ(largest_error({[](ops_verifier*) {}}, workload.sets[0].slots), INFINITY);
}

TEST(Profiler, TimingCorruptsNeitherAnAtomicResultNorOneWithABeta) {
    for (const char* beta : {"--beta 0", "--beta 1.5"}) {
        Case which("sum", {3, 20'000}, "--dim 1 --alpha 2 --allow-nondeterministic");
        read_flags(which, beta);
        const auto results = measure(make_workload(which), {.verified_elements = INT64_MAX});
        EXPECT_EQ(std::ranges::count(results, "atomic", &Measurement::instance), 1);
        EXPECT_EQ(std::ranges::count(results, true, &Measurement::wrong), 0);
    }
}

}  // namespace
}  // namespace ops::profiler
