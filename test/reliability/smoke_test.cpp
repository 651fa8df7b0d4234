// Every instance of every function, on problems small enough for `script/sanitize`.
#include <cstdint>
#include <iterator>
#include <vector>

#include "ops/segment.hpp"
#include "profiler/dtypes.hpp"
#include "test/reliability/cases.hpp"

namespace ops::test {
namespace {

/// The library allocates each workspace, so it has its exact size and has never been written.
void run_every_instance(const profiler::Binding& binding, int misalign) {
    std::vector<profiler::Case> calls = main_cases(binding, 1);
    for (const profiler::Case& call : side_cases(binding)) calls.push_back(call);
    for (profiler::Case& call : calls) {
        call.misalign = misalign;
        call.allow_nondeterministic = true;
    }
    for_each_instance(calls, [](const Job& job, const BaseOperator& instance) {
        job.enqueue(instance, Scratch::allocated);
        job.expect_right();
        job.poison();
    });
}

class Smoke : public testing::TestWithParam<profiler::Binding> {};

TEST_P(Smoke, Aligned) { run_every_instance(GetParam(), 0); }
TEST_P(Smoke, Unaligned) { run_every_instance(GetParam(), 1); }

// On the host, each family's own tests are a more thorough use of the time.
const std::vector<ops_dtype> dtypes =
    backend == Backend::host
        ? std::vector{OPS_F32}
        : std::vector(std::begin(profiler::all_dtypes), std::end(profiler::all_dtypes));

INSTANTIATE_TEST_SUITE_P(, Smoke, testing::ValuesIn(bindings_in(dtypes)),
                         testing::PrintToStringParamName());

// No case can ask for this count, which has a kernel of its own.
TEST(SmokeOfOptions, DroppedIds) {
    std::vector<std::int32_t> names(5000);
    for (std::size_t i = 0; i < names.size(); i += 2) names[i] = -1;
    const DeviceBuffer<std::int32_t> ids(names);
    const DeviceBuffer<std::int64_t> dropped(1);
    throw_on_error(unsorted_segment_sum(
        TensorView<float>{nullptr, {ids.size(), 0}}, TensorView{ids.data(), {ids.size()}},
        TensorView<float>{nullptr, {1, 0}}, {.dropped = TensorView{dropped.data(), {}}}));
    EXPECT_EQ(dropped.to_host()[0], 2500);
}

}  // namespace
}  // namespace ops::test
