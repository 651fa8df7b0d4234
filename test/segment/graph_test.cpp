// The segment softmax, the sum of gathered rows, and their gradients.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ops/segment.hpp"
#include "profiler/operands.hpp"
#include "test/support/arguments.hpp"
#include "test/support/slot_trial.hpp"

namespace ops::test {
namespace {

using profiler::IdPattern;

class EveryGraphOperation : public testing::TestWithParam<profiler::Binding> {
  protected:
    static SlotTrial trial_of(const Dims& shape, profiler::SegmentCase segment) {
        SlotTrial trial{case_of(GetParam(), shape)};
        if (GetParam().name == "gather_segment_sum_backward") {
            segment.planned = segment.assume_sorted = false;
            segment.weight_rank = std::max(segment.weight_rank, 1);
        }
        trial.call.segment = segment;
        return trial;
    }
};

TEST_P(EveryGraphOperation, AtEveryWidthAndSkew) {
    for (const Dims& shape :
         {Dims{3000}, Dims{1500, 3}, Dims{1500, 8}, Dims{200, 136}, Dims{40, 1100}}) {
        for (const IdPattern ids : {IdPattern::uniform, IdPattern::zipf, IdPattern::same}) {
            check_instances(trial_of(
                shape,
                {.segments = 37, .ids = ids, .planned = ids == IdPattern::zipf, .sources = 11}));
        }
    }
    check_instances(
        trial_of({500, 16}, {.segments = 9, .ids = IdPattern::sorted, .assume_sorted = true}));
}

TEST_P(EveryGraphOperation, WithEveryRankOfWeightOnAndOffAlignment) {
    for (const int rank : {0, 1, 2, 3}) {
        for (const Dims& shape : {Dims{100, 3, 8}, Dims{100, 8, 3}}) {
            SlotTrial trial = trial_of(shape, {.segments = 7, .weight_rank = rank});
            check_instances(trial);
            for (const profiler::Slot& slot : profiler::slots_of(trial.call)) {
                trial.places = {{std::string(slot.name), {.misalign = 1, .guard = 0}}};
                check_instances(trial);
            }
        }
    }
}

TEST_P(EveryGraphOperation, OnRandomProblemsWithDroppedIds) {
    Generator random(static_cast<std::uint32_t>(GetParam().name.size()) + 32 * GetParam().dtype);
    for (int round = 0; round < 25 && !HasFailure(); ++round) {
        const Dims shape = random.lengths(4000);
        if (shape.size() == 0) continue;
        SlotTrial trial = trial_of(shape, {.segments = 1 + random.below(20),
                                           .id_dtype = random.one_in(2) ? OPS_I32 : OPS_I64,
                                           .planned = random.one_in(3),
                                           .sources = 1 + random.below(20),
                                           .weight_rank = random.below(shape.size() + 1),
                                           .drop_out_of_range = true});
        if (trial.call.function().is_softmax()) {
            trial.call.segment.id_rank = 1 + random.below(shape.size());
        }
        for (const char* name : {"ids", "sources"}) {
            trial.values[name].resize(static_cast<std::size_t>(trial.call.id_count()));
            std::ranges::generate(trial.values[name], [&] { return random.below(22) - 1; });
        }
        trial.scatter(random);
        check_instances(trial);
    }
}

TEST_P(EveryGraphOperation, WithNothingToReadOrWrite) {
    check_instances(trial_of({0, 8}, {.segments = 3}));
    check_instances(trial_of({5, 0}, {.segments = 3}));
    check_instances(trial_of({5, 8}, {.segments = 0, .sources = 2, .drop_out_of_range = true}));
    check_instances(trial_of({5, 8}, {.segments = 3, .sources = 0, .drop_out_of_range = true}));
}

INSTANTIATE_TEST_SUITE_P(
    Segment, EveryGraphOperation,
    testing::ValuesIn(bindings_of({"segment_softmax", "segment_softmax_backward",
                                   "gather_segment_sum", "gather_segment_sum_backward"})),
    testing::PrintToStringParamName());

Values softmax(const Values& x, const Values& ids) {
    const profiler::Case call{.name = "segment_softmax",
                              .shape = {std::ssize(x)},
                              .segment = {.segments = 2, .drop_out_of_range = true}};
    return check_instances(SlotTrial{call, {{"data", x}, {"ids", ids}}}).at("sorted").at("output");
}

TEST(SegmentSoftmax, OfLargeMaskedAndDroppedScores) {
    EXPECT_EQ(softmax({1e8, -1000, 1e8, 1000}, {0, 1, 0, 1}), (Values{0.5, 0, 0.5, 1}));
    EXPECT_EQ(softmax({-inf, -inf, -inf, 3, nan}, {0, 0, 1, 1, 2}), (Values{0, 0, 0, 1, 0}));
    for (const double bad : {inf, nan}) {
        const Values y = softmax({bad, 1, 1}, {0, 0, 1});
        EXPECT_TRUE(std::isnan(y[0]) && std::isnan(y[1]) && y[2] == 1) << bad;
    }
}

TEST(GatherSegmentSum, ADroppedEdgeAddsNothingWhateverItWeighs) {
    const profiler::Case call{.name = "gather_segment_sum",
                              .shape = {4},
                              .segment = {.segments = 2, .drop_out_of_range = true}};
    const SlotTrial trial{call,
                          {{"x", {nan, 5}},
                           {"sources", {1, 2, -1, 0}},
                           {"ids", {0, 0, 1, 2}},
                           {"weight", {3, nan, inf, 1}}}};
    EXPECT_EQ(check_instances(trial).at("sorted").at("output"), (Values{15, 0}));
}

TEST(GatherSegmentSum, ItsWorkspaceIsASmallPartOfTheMessages) {
    constexpr std::int64_t edges = 114'615'892;
    constexpr std::int64_t nodes = 232'965;
    const TensorView<float> x{nullptr, {nodes, 602}};
    const TensorView<std::int32_t> ends{nullptr, {edges}};
    const TensorView<std::int64_t> plan{nullptr, {segment_plan_length(edges, nodes)}};
    const auto [status, bytes] =
        gather_segment_sum_workspace_size(x, ends, ends, x, {.plan = plan});
    ASSERT_TRUE(status.ok()) << status.message();
    EXPECT_LE(bytes, edges * 602 * sizeof(float) / 120);
}

using GraphArguments = ArgumentsTest;

TEST_F(GraphArguments, AreChecked) {
    const DeviceBuffer<std::int32_t> memory(std::vector<std::int32_t>(6));
    const TensorView ids{memory.data(), {6}};
    const TensorView x{in, {6, 4}};
    const TensorView y{out, {6, 4}};
    expect(segment_softmax(x, ids, -1, y), "segments is -1");
    expect(segment_softmax(x, ids, 2, TensorView{out, {2, 4}}), "output has shape [2, 4]");
    expect(segment_softmax(y, ids, 2, y), "overlaps data");
    expect(segment_softmax(x, ids, std::int64_t{1} << 37, y), "overflows");
    expect(segment_softmax_backward(x, ids, ids, 2, y), "dy has dtype i32");
    expect(gather_segment_sum(x, x, ids, y), "sources has dtype f32");
    expect(gather_segment_sum(x, TensorView{memory.data(), {5}}, ids, y), "vectors of one length");
    expect(gather_segment_sum(TensorView{in, {}}, ids, ids, y), "x has rank 0");
    expect(gather_segment_sum(x, ids, ids, TensorView{out, {6, 3}}), "output has shape [6, 3]");
    expect(gather_segment_sum(x, ids, ids, y, {.weight = TensorView{in, {4}}}),
           "weight has shape [4]");
    expect(gather_segment_sum(y, ids, ids, y), "overlaps x");
    expect(gather_segment_sum_backward(x, x, ids, ids, TensorView{out, {6, 1}}),
           "dweight has shape [6, 1]");
}

}  // namespace
}  // namespace ops::test
