// Every instance of every segment operation, on chosen and on random problems.
#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "test/support/segment_trial.hpp"

namespace ops::test {
namespace {

using profiler::Binding;
using profiler::IdPattern;
using profiler::SegmentCase;

class EverySegmentOperation : public testing::TestWithParam<Binding> {
  protected:
    static SegmentTrial trial(const Dims& shape, const SegmentCase& segment) {
        return segment_trial(GetParam(), shape, segment);
    }
};

TEST_P(EverySegmentOperation, OnShapesThatReachEveryInstance) {
    const std::vector<std::pair<Dims, SegmentCase>> problems{
        {{50, 100}, {}},
        {{405, 24}, {300, IdPattern::zipf}},
        {{300, 7}, {300, IdPattern::same}},
        {{9, 4104}, {3}},
        {{512, 5}, {1100, IdPattern::zipf}},
        {{512}, {2, IdPattern::same}},
        {{4096}, {700, IdPattern::zipf}},
        {{20'000}, {3, IdPattern::zipf}},
        {{5000}, {2000, IdPattern::uniform, 1, OPS_I64}},
        {{9000}, {4, IdPattern::sorted}},
        {{1500, 8}, {40, IdPattern::zipf}},
        {{700, 3}, {5, IdPattern::sorted}},
        {{6, 20, 2, 16}, {9, IdPattern::uniform, 2}}};
    std::map<std::string, int> taken;
    for (const auto& [shape, segment] : problems) {
        for (const auto& [name, outcome] : check_instances(trial(shape, segment))) ++taken[name];
    }
    for (const auto& instance : GetParam().instances()) {
        EXPECT_GE(taken[instance->GetTypeString()], 3) << instance->GetTypeString();
    }
}

TEST_P(EverySegmentOperation, OffAlignment) {
    for (const int misalign : {1, 2, 4}) {
        SegmentTrial shifted = trial({70, 16}, {5});
        (misalign == 2 ? shifted.of_output : shifted.of_input) = {.misalign = misalign, .guard = 0};
        check_instances(shifted);
    }
}

TEST_P(EverySegmentOperation, WithNothingInSomeDim) {
    check_instances(trial({0, 8}, {3}));
    check_instances(trial({4, 0, 8}, {3, IdPattern::uniform, 2}));
    check_instances(trial({5, 0}, {3}));
    check_instances(trial({5, 8}, {.segments = 0, .drop_out_of_range = true}));
    check_instances(trial({0}, {.segments = 2, .assume_sorted = true}));
    check_instances(trial({0}, {.segments = 2, .planned = true}));
}

TEST_P(EverySegmentOperation, OnRandomProblems) {
    for (std::uint32_t seed = 0; seed < 16; ++seed) {
        Generator random(seed * 100 + static_cast<std::uint32_t>(GetParam().name.size()) +
                         40 * GetParam().dtype);
        const Dims shape = random.lengths(4000);
        const int id_rank = std::max(random.below(shape.size() + 1), shape.size() / OPS_MAX_RANK);
        SegmentTrial made = trial(
            shape,
            {.segments = 1, .id_rank = id_rank, .id_dtype = random.one_in(2) ? OPS_I32 : OPS_I64});
        const int count = static_cast<int>(made.call.id_count());
        const int segments = 1 + random.below(random.one_in(2) ? 4 : 2 * count);
        SegmentCase& segment = made.call.segment;
        segment.segments = segments;
        segment.drop_out_of_range = true;
        for (int i = 0; i < count; ++i) {
            made.ids.push_back(random.below(1 + random.below(segments + 3)) - 1);
        }
        segment.planned = random.one_in(3);
        segment.assume_sorted = random.one_in(3);
        if (segment.assume_sorted) std::ranges::sort(made.ids);
        made.of_input = random.placement(made.call.input_shape(), true);
        made.of_ids = random.placement(made.call.id_shape(), !segment.assume_sorted);
        made.of_output = random.placement(made.call.output_shape(), false);
        check_instances(made);
    }
}

// The host backend runs each launch in another order.
TEST_P(EverySegmentOperation, GivesTheSameBitsEachRun) {
    const SegmentTrial skewed = trial({3000, 2}, {20, IdPattern::zipf});
    const auto first = check_instances(skewed);
    for (const auto& [name, outcome] : check_instances(skewed)) {
        if (name.starts_with("atomic")) continue;
        EXPECT_EQ(outcome, first.at(name)) << name;
    }
}

INSTANTIATE_TEST_SUITE_P(Segment, EverySegmentOperation,
                         testing::ValuesIn(folds_of(profiler::Family::segment)),
                         testing::PrintToStringParamName());

// The cuts of a long segment depend on where it starts and ends among the chunks, at each level.
TEST(SortedPasses, SegmentsOfEveryLengthAroundAChunk) {
    SegmentTrial trial{{.name = "unsorted_segment_sum"}};
    std::int64_t id = 0;
    for (const int around : {3, 16, 32, 512, 544, 1024}) {
        for (int length = around - 3; length <= around + 18; length += around > 32 ? 3 : 1) {
            trial.ids.insert(trial.ids.end(), static_cast<std::size_t>(length),
                             static_cast<double>(id++));
        }
    }
    trial.call.shape = {std::ssize(trial.ids)};
    trial.call.segment = {.segments = id};
    trial.input = Values(trial.ids.size(), 1);
    const Values lengths = check_instances(trial).at("sorted");
    EXPECT_EQ(lengths.back(), 1042);
    trial.call.segment.assume_sorted = true;
    EXPECT_EQ(check_instances(trial).at("sorted"), lengths);
}

}  // namespace
}  // namespace ops::test
