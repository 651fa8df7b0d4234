// Errors, workspaces, plans and the default pick.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ops/segment.hpp"
#include "test/support/arguments.hpp"
#include "test/support/generator.hpp"

namespace ops::test {
namespace {

using Ids = TensorView<std::int32_t>;
using Plan = TensorView<std::int64_t>;
using Floats = TensorView<float>;

class SegmentArguments : public ArgumentsTest {
  protected:
    std::int32_t* const id = reinterpret_cast<std::int32_t*>(in + 30'000);
    std::int64_t* const words = reinterpret_cast<std::int64_t*>(out + 20'000);
    const Floats data{in, {6, 4}}, sums{out, {3, 4}};
    const Ids ids{id, {6}};
};

TEST_F(SegmentArguments, Shapes) {
    expect(unsorted_segment_sum(data, Ids{id, {5}}, sums),
           "ids has shape [5], which is not the start of the shape [6, 4] of data");
    expect(unsorted_segment_sum(data, Ids{id, {6, 4, 1}}, sums), "ids has shape [6, 4, 1]");
    expect(unsorted_segment_sum(data, ids, Floats{out, {3, 5}}),
           "output has shape [3, 5] but needs the number of segments and then [4]");
    expect(unsorted_segment_sum(data, Ids{id, {6, 4}}, Floats{out, {}}), "output has shape []");
    expect(unsorted_segment_sum(data, ids, Floats{out, {-3, 4}}), "output has a negative length");
    expect(unsorted_segment_sum(data, Ids{id, {1, 1, 1, 1, 1, 1, 1, 1, 1}}, sums),
           "ids has rank 9");
    expect(unsorted_segment_sum(Floats{in, {0, 4}}, ids, Floats{out, {0, 4}}), "ids has shape [6]");
    expect(unsorted_segment_sum_backward(Floats{in, {3, 5}}, ids, Floats{out, {6, 4}}),
           "dy has shape [3, 5]");
    const std::int64_t many = std::int64_t{1} << 32;
    expect(unsorted_segment_sum(Floats{in, {many}, {0}}, Ids{id, {many}, {0}}, Floats{out, {many}}),
           "63 bits together");
    expect(unsorted_segment_sum(Floats{in, {1, 0}}, Ids{id, {1}}, Floats{out, {INT64_MAX, 0}}),
           "the limit is 2^37");
}

TEST_F(SegmentArguments, Addresses) {
    expect(unsorted_segment_sum(data, Ids{nullptr, {6}}, sums), "ids has null data");
    expect(unsorted_segment_sum(Floats{out + 4, {6, 4}}, ids, sums), "overlaps data");
    expect(unsorted_segment_sum(data, Ids{reinterpret_cast<std::int32_t*>(out), {6}}, sums),
           "overlaps ids");
    expect(unsorted_segment_sum(data, ids, Floats{out, {3, 4}, {0, 1}}), "output overlaps itself");
    expect(unsorted_segment_sum_backward(sums, ids, Floats{out, {6, 4}}), "overlaps dy");
}

TEST_F(SegmentArguments, Options) {
    expect(unsorted_segment_sum(data, ids, sums, {.plan = Plan{words, {18}}}),
           "6 ids into 3 segments need a dense [19]");
    expect(unsorted_segment_sum(data, ids, sums, {.plan = Plan{words, {19}, {2}}}),
           "need a dense [19]");
    expect(unsorted_segment_sum(data, ids, sums, {.plan = Plan{nullptr, {19}}}),
           "plan has null data");
    expect(unsorted_segment_sum(data, ids, sums, {.plan = Ids{id, {19}}}),
           "plan has dtype i32, expected i64");
    expect(unsorted_segment_sum(data, ids, sums, {.dropped = Plan{words, {2}}}),
           "dropped has shape [2]");
    expect(unsorted_segment_sum(data, ids, sums,
                                {.dropped = Plan{reinterpret_cast<std::int64_t*>(out), {}}}),
           "overlaps output");
    expect(plan_segments(ids, -1, Plan{words, {6}}), "segments is -1");
    expect(plan_segments(ids, 3, Plan{words, {20}}), "need a dense [19]");
    expect(plan_segments(ids, 3, Plan{words, {19}}, {.workspace = {in, 8}, .instance = "sort"}),
           "workspace has 8 bytes");
}

TEST_F(SegmentArguments, Instances) {
    const auto run = [&](const char* instance, const Floats& from, const Floats& to) {
        return unsorted_segment_sum(from, Ids{id, {from.lengths[0]}}, to, {},
                                    {.instance = instance});
    };
    expect(run("atomic", data, sums), "allow_nondeterministic is not set", OPS_UNSUPPORTED);
    expect(run("atomic_bins", data, sums), "allow_nondeterministic is not set", OPS_UNSUPPORTED);
    expect(run("few_rows", {in, {5000}}, {out, {3}}), "more than 512 ids", OPS_UNSUPPORTED);
    expect(run("bins", {in, {5000}}, {out, {3000}}), "than there are bins", OPS_UNSUPPORTED);
    expect(unsorted_segment_max(data, ids, sums, {},
                                {.allow_nondeterministic = true, .instance = "atomic"}),
           "no instance is called 'atomic'");

    const auto op =
        std::move(DeviceOperationInstanceFactory<DeviceSegmentMean<float>>::GetInstances().front());
    expect(op->CheckArgument(op->MakeArgumentPointer(data, Floats{in, {6}}, sums, {}).get()),
           "ids has dtype f32, expected i32 or i64");
}

template <class T>
void expect_small_workspaces(const auto& query) {
    for (const std::int64_t rows : {1000, 131'072, 2'315'598, 1 << 26}) {
        for (const std::int64_t width : {1, 3, 16, 32, 128, 4096, 100'000}) {
            for (const std::int64_t segments : {1, 60, 2000, 1'000'000}) {
                if (rows * width > std::int64_t{1} << 36) continue;
                const double bytes = static_cast<double>(rows * width) * sizeof(T);
                for (const char* instance : {"sorted", "few_rows", "bins"}) {
                    const WorkspaceSize size = query(
                        TensorView<T>{nullptr, {rows, width}}, Ids{nullptr, {rows}},
                        TensorView<T>{nullptr, {segments, width}}, {}, {.instance = instance});
                    ASSERT_NE(size.status.code(), OPS_INVALID_ARGUMENT) << size.status.message();
                    EXPECT_LE(size.bytes, static_cast<double>(32 * rows + 16 * segments) +
                                              0.05 * bytes + 0x1p24)
                        << instance << " " << rows << "x" << width << " into " << segments;
                }
            }
        }
    }
}

TEST(SegmentWorkspace, StaysWithinItsLimit) {
    expect_small_workspaces<float>(unsorted_segment_sum_workspace_size);
    expect_small_workspaces<float>(unsorted_segment_mean_workspace_size);
#if defined(OPS_WITH_BF16)
    expect_small_workspaces<bfloat16>(unsorted_segment_logsumexp_workspace_size);
#endif
}

class SegmentPlans : public testing::Test {
  protected:
    static constexpr int rows = 6000;
    static constexpr int segments = 50;

    SegmentPlans() {
        Generator random(1);
        Values drawn(rows);
        for (double& id : drawn) id = random.below(segments + 1) - 1;
        ids.write(drawn);
        data.write(random_values(data.size(), 1));
    }

    void sum(const SegmentOptions& options, Stream stream = {}) const {
        const Status status =
            unsorted_segment_sum(data.as<float>(), ids.as<std::int32_t>(), output.as<float>(),
                                 options, {.stream = stream, .instance = "sorted"});
        EXPECT_TRUE(status.ok()) << status.message();
    }

    GuardedTensor data{OPS_F32, {rows, 4}, {.guard = 0}}, ids{OPS_I32, {rows}, {.guard = 0}};
    GuardedTensor plan{OPS_I64, {segment_plan_length(rows, segments)}, {.guard = 0}};
    GuardedTensor output{OPS_F32, {segments, 4}};
};

TEST_F(SegmentPlans, OneServesManyCallsWithTheBitsOfASort) {
    throw_on_error(plan_segments(ids.as<std::int32_t>(), segments, plan.as<std::int64_t>()));
    for (std::uint32_t seed = 2; seed < 4; ++seed) {
        data.write(random_values(data.size(), seed));
        sum({.plan = plan.as<const std::int64_t>()});
        const Values planned = output.read();
        output.write(Values(output.size()));
        sum({});
        EXPECT_EQ(output.read(), planned);
    }
}

TEST_F(SegmentPlans, ADamagedOneStaysInBounds) {
    for (const double deviation : {3e3, 1e5, 1e17}) {
        Values words = random_values(plan.size(), 3, deviation);
        std::ranges::copy(Values{rows, segments, 0}, words.begin());
        plan.write(words);
        sum({.plan = plan.as<std::int64_t>()});
    }
    EXPECT_TRUE(output.surroundings_intact());
}

TEST_F(SegmentPlans, TheSortIsCapturedInAGraph) {
    Stream stream{};
    throw_on_error(create_stream(&stream));
    detail::Graph graph;
    throw_on_error(graph.capture(stream, [&] { sum({}, stream); }));
    for (const double id : {3, 7}) {
        ids.write(Values(rows, id));
        data.write(Values(data.size(), id));
        throw_on_error(graph.replay(stream));
        throw_on_error(synchronize(stream));
        EXPECT_EQ(output.read()[4 * 3], id == 3 ? 3 * rows : 0);
        EXPECT_EQ(output.read()[4 * 7], id == 7 ? 7 * rows : 0);
    }
    throw_on_error(destroy_stream(stream));
}

}  // namespace
}  // namespace ops::test
