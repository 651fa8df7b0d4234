// Segments that are given by offsets.
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "ops/segment.hpp"
#include "test/support/trial.hpp"

namespace ops::test {
namespace {

class EveryTakerOfOffsets : public testing::TestWithParam<std::string> {
  protected:
    static void check(const Dims& shape, const Values& offsets, const std::string& reports = {}) {
        Case call(GetParam(), shape, "--offsets --id-dtype i64");
        call.segment_count = std::ssize(offsets) - 1;
        call.source_count = 7;
        check_instances({.call = call, .values = {{"ids", offsets}}, .reports = reports});
    }
};

// The reference then takes every segment to be empty, so all outputs must still be written.
TEST_P(EveryTakerOfOffsets, ReportsBadOnes) {
    for (const Dims& shape : {Dims{40}, Dims{300, 8}, Dims{9001}, Dims{50, 0}}) {
        const auto rows = static_cast<double>(shape[0]);
        check(shape, {0, 30, 7, rows}, "the offset 7 after 30");
        check(shape, {-1, 3, rows}, "the offset -1, but");
        check(shape, {0, 3, rows + 1}, "the length, which is " + std::to_string(shape[0]));
        check(shape, {0, 0x1p40, 0x1p40}, "the offset 1099511627776");
    }
    Values wild(3000);
    for (std::size_t i = 0; i < wild.size(); ++i) wild[i] = static_cast<double>(i * 7919 % 9001);
    check({9001}, wild, "offsets never fall");
}

TEST_P(EveryTakerOfOffsets, TakesAnySpreadOfLengths) {
    Values singles(2500);
    std::iota(singles.begin(), singles.end(), 6000);
    check({9000}, singles);

    Values mixed(2500, 5);  // empty ones, then short ones, a long one and more empty ones
    std::iota(mixed.begin() + 1200, mixed.end(), 5);
    std::fill(mixed.begin() + 1300, mixed.end(), 8999);
    check({9000}, mixed);
    check({9000}, {4500, 4500});
    check({9000}, {9000});
}

std::vector<std::string> takers_of_offsets() {
    std::vector<std::string> names;
    for (const table::Operation& each : table::operations()) {
        if (each.find("ids") && each.find("offsets")) names.emplace_back(each.name);
    }
    return names;
}

INSTANTIATE_TEST_SUITE_P(Segment, EveryTakerOfOffsets, testing::ValuesIn(takers_of_offsets()),
                         [](const auto& each) { return each.param; });

TEST(SegmentOffsets, MayEndAtEveryRowAroundTheEndOfASpan) {
    for (int row = 4070; row < 4100; ++row) {
        const double end = row;
        check_instances({{"unsorted_segment_sum", {8300}, "--offsets --segments 4 --fill 3"},
                         {{"ids", {1, end, end, end + 1, 2 * end}}}});
    }
}

template <class T>
std::string refusal(const Dims& data, const Dims& offsets, const SegmentOptions& options) {
    Dims output = data.size() > 0 ? data : Dims{0};
    output[0] = 3;
    return unsorted_segment_max_workspace_size(TensorView<T>{nullptr, data},
                                               TensorView<std::int32_t>{nullptr, offsets},
                                               TensorView<T>{nullptr, output}, options)
        .status.message();
}

TEST(SegmentOffsets, AreCheckedBeforeTheLaunch) {
    const auto expect = [](const std::string& message, const char* words) {
        EXPECT_PRED_FORMAT2(testing::IsSubstring, words, message);
    };
    EXPECT_EQ(refusal<float>({9, 2}, {4}, {.offsets = true}), "");
    expect(refusal<float>({9, 2}, {3}, {.offsets = true}), "offsets has 3 entries, but the 3");
    expect(refusal<float>({9, 2}, {4, 1}, {.offsets = true}), "offsets has shape [4, 1]");
    expect(refusal<float>({}, {4}, {.offsets = true}), "data has rank 0");
    const InputTensor plan = TensorView<std::int64_t>{nullptr, {segment_plan_length(9, 3)}};
    expect(refusal<float>({9}, {4}, {.plan = plan, .offsets = true}), "offsets need none");
}

TEST(SegmentFill, MustBeAValueOfTheIntegers) {
    for (const double fill : {0.5, 0x1p31, -0x1p31 - 1, schema::absent}) {
        EXPECT_FALSE(detail::check_fill(fill, OPS_I32).ok()) << fill;
        EXPECT_TRUE(detail::check_fill(fill, OPS_F16).ok()) << fill;
    }
    EXPECT_TRUE(detail::check_fill(-0x1p31, OPS_I32).ok());
    EXPECT_FALSE(detail::check_fill(0x1p64, OPS_I64).ok());
}

TEST(GatherWeights, MayEndInDimsOfLengthOne) {
    for (const char* name : {"gather_segment_sum", "gather_segment_sum_backward"}) {
        for (const int rank : {1, 2}) {
            Trial trial{{name, {50, 3, 8}, "--segments 7"}};
            trial.call.weight_rank = rank;
            const Tensors tensors(trial);
            std::vector<profiler::Slot> slots = tensors.slots;
            OutputTensor& weight = slots.back().tensor;
            while (weight.lengths.size() < 3) {
                weight.lengths.push_back(1);
                weight.strides.push_back(1);
            }
            const auto argument = tensors.subject.argument(slots);
            tensors.subject.instances.front()->MakeInvokerPointer()->Run(argument.get());
            throw_on_error(synchronize({}));
            EXPECT_LE(largest_error(tensors.subject.oracle, tensors.slots, 1 << 20),
                      tensors.subject.oracle.bound);
        }
    }
}

}  // namespace
}  // namespace ops::test
