// Errors that only a kernel can see: ids out of range, false promises, and another call's plan.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "ops/segment.hpp"
#include "src/hardware.hpp"
#include "test/support/trial.hpp"

namespace ops::test {
namespace {

/// The error of a call, which a GPU reports late.
Status outcome_of(const Status& returned) { return returned.ok() ? synchronize({}) : returned; }

void expect_found(const Status& status, const std::string& words) {
    EXPECT_EQ(status.code(), OPS_INVALID_DATA);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, words, status.message());
    EXPECT_TRUE(synchronize({}).ok()) << "an error is returned once";
}

/// Puts `bad` among the ids or the sources. Every instance must report it, and write the results
/// of a call that drops it.
void expect_reported(const Case& call, const std::string& names, double bad,
                     const std::string& words) {
    const auto drawn = profiler::draw_ids(call.ids, call.id_count(), call.segments());
    Values values(drawn.begin(), drawn.end());
    values[values.size() * 2 / 3] = bad;
    check_instances({.call = call, .values = {{names, values}}, .reports = words});
}

using EveryReader = testing::TestWithParam<const char*>;

TEST_P(EveryReader, ReportsAnIdThatIsTooLarge) {
    for (const Dims& shape : {Dims{6}, Dims{300, 40}, Dims{9001, 2}, Dims{50, 0}}) {
        Case call(GetParam(), shape, "--segments 5 --allow-nondeterministic");
        call.source_count = 7;
        expect_reported(call, "ids", 5, "the id 5, but the number of segments is 5");
        if (call.operation->find("sources") != nullptr) {
            expect_reported(call, "sources", 7, "the source 7, but the number of rows of x is 7");
        }
        call.id_dtype = OPS_I64;
        expect_reported(call, "ids", 0x1p32, "the id 4294967296");
        if (call.operation->find("plan") == nullptr) continue;
        call.with = {"plan"};
        expect_reported(call, "ids", 9, "the id 9");
    }
}

INSTANTIATE_TEST_SUITE_P(Segment, EveryReader,
                         testing::Values("unsorted_segment_sum", "unsorted_segment_max",
                                         "unsorted_segment_sum_backward", "segment_softmax",
                                         "segment_softmax_backward", "gather_segment_sum",
                                         "gather_segment_sum_backward", "segment_argmax",
                                         "segment_var_backward", "gather_segment_max",
                                         "gather_segment_mean_backward"));

TEST(SortedIds, MayHavePaddingAnywhere) {
    for (const std::size_t count : {68U, 680U, 20'000U}) {
        for (const auto& [first, step] : {std::pair{count * 7 / 8, 1U}, {0, 3U}, {5, 4000U}}) {
            Values ids(count);
            for (std::size_t i = 0; i < count; ++i) {
                ids[i] = std::floor(static_cast<double>(i * 7) / static_cast<double>(count));
            }
            for (std::size_t i = first; i < count; i += step) ids[i] = -1;
            for (const char* name : {"unsorted_segment_sum", "segment_softmax"}) {
                check_instances(
                    {{name,
                      {count},
                      "--segments 7 --ids sorted --assume-sorted --allow-nondeterministic"},
                     {{"ids", ids}}});
            }
        }
    }
}

/// Sums ones, so that a result counts its segment's rows.
class Counts : public testing::Test {
  protected:
    using Names = std::vector<std::int32_t>;

    Status count(const Names& names, int segments, const SegmentOptions& options = {},
                 const Execution& execution = {}) {
        ids_ = DeviceBuffer<std::int32_t>(names);
        output = GuardedTensor(OPS_F32, {segments});
        return unsorted_segment_sum(TensorView{one_.data(), {names.size()}, {0}},
                                    TensorView{ids_.data(), {names.size()}}, output.as<float>(),
                                    options, execution);
    }

    static GuardedTensor plan_of(const Names& names, int segments) {
        const DeviceBuffer<std::int32_t> ids(names);
        GuardedTensor plan(OPS_I64, {segment_plan_length(std::ssize(names), segments)});
        throw_on_error(outcome_of(plan_segments(TensorView{ids.data(), {names.size()}}, segments,
                                                plan.as<std::int64_t>())));
        return plan;
    }

    bool is_all_written() const {
        return output.surroundings_intact() &&
               std::ranges::none_of(output.read(), [](double each) { return std::isnan(each); });
    }

    GuardedTensor output{OPS_F32, {0}};

  private:
    DeviceBuffer<float> one_{std::vector{1.0F}};
    DeviceBuffer<std::int32_t> ids_{0};
};

TEST_F(Counts, AFalsePromiseOfOrderIsReportedOrHarmless) {
    for (const std::size_t rows : {6U, 600U, 20'000U}) {
        for (const std::size_t at : {std::size_t{1}, rows / 2, rows - 1}) {
            Names ids(rows, 2);
            ids[at] = 0;
            ids[at - 1] = at > 1 ? -1 : 2;
            const Status status =
                outcome_of(count(ids, 4, {.sorted = true}, {.instance = "sorted"}));
            EXPECT_TRUE(is_all_written());
            if (status.ok()) {
                const auto twos = static_cast<double>(std::ranges::count(ids, 2));
                EXPECT_EQ(output.read(), (Values{1, 0, twos, 0}));
            } else {
                expect_found(status, "the id 0 after 2, but sorted promises");
            }
        }
    }
}

TEST_F(Counts, APlanMeansTheSameInEveryInstance) {
    const GuardedTensor plan = plan_of(Names(100, 1), 3);
    using Op = DeviceSegmentReduce<float, reduce::Add>;
    for (const auto& op : DeviceOperationInstanceFactory<Op>::GetInstances()) {
        const std::string name = op->GetTypeString();
        if (name == "merge_path" || name == "buckets") continue;  // which take no plan
        SCOPED_TRACE(name);
        const SegmentOptions options{.plan = plan.as<std::int64_t>()};
        const Execution execution{.allow_nondeterministic = true, .instance = name};
        throw_on_error(outcome_of(count(Names(100, 2), 3, options, execution)));
        EXPECT_EQ(output.read(), (Values{0, 100, 0}));

        // These need a plan of the same length.
        expect_found(outcome_of(count(Names(99, 1), 5, options, execution)),
                     "the plan says 100 and 3");
        EXPECT_TRUE(is_all_written());
    }
}

TEST_F(Counts, TheFirstErrorWinsAndStopsOneCallOfAnyThread) {
    if (backend == Backend::host) GTEST_SKIP() << "on the host a call returns its own error";
    const DeviceBuffer<std::int32_t> memory(Names{7, 8});
    const DeviceBuffer<float> data(1);
    const GuardedTensor sums(OPS_F32, {2});
    Stream stream{};
    throw_on_error(create_stream(&stream));
    const auto sum = [&](int at) {
        return unsorted_segment_sum(TensorView{data.data(), {1}},
                                    TensorView{memory.data() + at, {1}}, sums.as<float>(), {},
                                    {.stream = stream});
    };
    detail::Graph graph;
    const auto both = [&] { EXPECT_TRUE(sum(0).ok() && sum(1).ok()); };
    throw_on_error(graph.capture(stream, both));
    throw_on_error(graph.replay(stream));
    throw_on_error(detail::wait_for(stream));

    // Neither a capture nor a query collects it.
    throw_on_error(detail::Graph{}.capture(stream, both));
    const TensorView<float> none{nullptr, {1}};
    throw_on_error(
        unsorted_segment_sum_workspace_size(none, TensorView<int>{nullptr, {1}}, none).status);
    std::thread([&] { expect_found(count({0}, 1), "unsorted_segment_sum found the id 7"); }).join();
    EXPECT_TRUE(output.untouched());
    throw_on_error(outcome_of(count({0}, 1)));
    throw_on_error(destroy_stream(stream));
}

TEST_F(Counts, AnErrorIsReturnedOnceThoughItsKernelRunsOn) {
    if (!on_gpu) GTEST_SKIP() << "only on a GPU does a kernel outlast its launch";
    const DeviceBuffer<std::int32_t> id(Names{9});
    const DeviceBuffer<float> data(1);
    const GuardedTensor sums(OPS_F32, {2});
    const auto sum = [&](int rows) {
        return unsorted_segment_sum(TensorView{data.data(), {rows}, {0}},
                                    TensorView{id.data(), {rows}, {0}}, sums.as<float>(), {},
                                    {.allow_nondeterministic = true, .instance = "atomic"});
    };
    throw_on_error(sum(1 << 29));
    int errors = 0;
    for (int i = 0; i < 500; ++i) errors += sum(0).ok() ? 0 : 1;
    EXPECT_EQ(errors + (synchronize({}).ok() ? 0 : 1), 1);
}

TEST_F(Counts, OnTheHostNoOtherThreadTakesTheError) {
    if (backend != Backend::host) GTEST_SKIP() << "on a GPU any thread's call may";
    const std::jthread other([](const std::stop_token& stop) {
        while (!stop.stop_requested()) EXPECT_TRUE(synchronize({}).ok());
    });
    Names ids(20'000, 0);
    ids[0] = 5;
    for (int i = 0; i < 5; ++i) expect_found(count(ids, 2), "the id 5");
}

TEST_F(Counts, AnErrorThatNobodyCollectsIsPrintedAtExit) {
    if (backend == Backend::host) GTEST_SKIP() << "on the host a call returns its own error";
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    const auto leave = [&] {
        throw_on_error(count({3}, 1));
        throw_on_error(detail::wait_for({}));
        std::exit(0);
    };
    EXPECT_EXIT(leave(), testing::ExitedWithCode(0), "no call collected this error: .* the id 3");
}

// CUB takes an error that the thread has not read for its own, even in a query of its scratch.
TEST_F(Counts, ASortKeepsToItsWorkspaceAfterAnUnreadError) {
    constexpr int rows = 300'000;
    const auto fail_and_ignore = [] {
        void* memory = nullptr;
#if defined(OPS_BACKEND_CUDA)
        EXPECT_NE(cudaMalloc(&memory, std::size_t{1} << 60), cudaSuccess);
#elif defined(OPS_BACKEND_HIP)
        EXPECT_NE(hipMalloc(&memory, std::size_t{1} << 60), hipSuccess);
#endif
        EXPECT_EQ(memory, nullptr);
    };
    const auto query = [] {
        return unsorted_segment_sum_workspace_size(
                   TensorView<float>{nullptr, {rows}}, TensorView<int>{nullptr, {rows}},
                   TensorView<float>{nullptr, {2}}, {}, {.instance = "sorted"})
            .bytes;
    };
    const std::size_t bytes = query();
    const GuardedTensor workspace(OPS_I8, {bytes}, {.guard = 1 << 22});
    fail_and_ignore();
    EXPECT_EQ(query(), bytes);
    fail_and_ignore();
    throw_on_error(outcome_of(
        count(Names(rows, 1), 2, {},
              {.workspace = {workspace.as<std::int8_t>().data, bytes}, .instance = "sorted"})));
    EXPECT_EQ(output.read(), (Values{0, rows}));
    EXPECT_TRUE(workspace.surroundings_intact());
}

}  // namespace
}  // namespace ops::test
