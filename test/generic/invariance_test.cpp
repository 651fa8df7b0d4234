// With `batch_invariant`, a line has the same bits at every place of any batch, at any address.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ops/ops.hpp"
#include "test/support/trial.hpp"

namespace ops::test {
namespace {

using profiler::Slot;
using LineBytes = std::vector<std::byte>;

/// `gap` elements lie between the lines of a matrix, and every tensor is `misalign` off alignment.
struct Batch {
    std::int64_t lines;
    int gap = 0;
    int misalign = 0;
};

bool is_shared(const Case& call, const Slot& slot) {
    return slot.tensor.lengths.size() == 0 ||
           call.operation->find(slot.name)->shape == schema::Shape::along;
}

/// Where the bytes of a line lie in the image of a tensor.
class LinePlaces {
  public:
    LinePlaces(const Case& call, const Slot& slot, const GuardedTensor& tensor)
        : image(tensor.image()) {
        const OutputTensor view = tensor.view_in(image);
        const int size = dtype_size(view.dtype);
        const bool is_matrix = view.lengths.size() == 2;
        first_ = static_cast<std::byte*>(detail::moved(view, 0));
        if (is_shared(call, slot)) {
            bytes_ = static_cast<std::int64_t>(tensor.size()) * size;
        } else {
            count = view.lengths[0];
            pitch_ = view.strides[0] * size;
            bytes_ = (is_matrix && view.strides[1] != 0 ? view.lengths[1] : 1) * size;
        }
    }

    std::byte* at(std::int64_t line) const { return first_ + line * pitch_; }
    LineBytes read(std::int64_t line) const { return {at(line), at(line) + bytes_}; }

    GuardedTensor::Image image;
    std::int64_t count = 1;

  private:
    std::byte* first_;
    std::int64_t pitch_ = 0, bytes_;
};

/// One line's inputs, and the outputs that it has given so far.
class LineTrial {
  public:
    /// With `sums`, an output that can be summed along each line is.
    LineTrial(const Case& alone, bool sums) : alone_(alone), sums_(sums) {
        const Tensors drawn(Trial{alone});
        for (std::size_t i = 0; i < drawn.slots.size(); ++i) {
            const Slot& slot = drawn.slots[i];
            if (slot.is_written) continue;
            known_[slot.name] = LinePlaces(alone, slot, drawn.memory[i]).read(0);
        }
    }

    /// Puts the line at every place of a batch, and expects the outputs of the first call at each.
    void check(const Batch& batch) {
        Case call = alone_;
        call.shape[0] = batch.lines;
        SCOPED_TRACE(testing::Message() << command_line(call) << ", gap " << batch.gap
                                        << ", misaligned by " << batch.misalign);
        std::vector<Slot> slots = profiler::slots_of(call);
        std::vector<GuardedTensor> memory;
        for (Slot& slot : slots) {
            const GuardedTensor& tensor = memory.emplace_back(
                slot.tensor.dtype, slot.tensor.lengths, placement_of(slot, batch));
            slot.tensor = tensor.view();
            if (slot.is_written) continue;
            const LinePlaces places(call, slot, tensor);
            for (std::int64_t line = 0; line < places.count; ++line) {
                std::ranges::copy(known_.at(slot.name), places.at(line));
            }
            tensor.restore(places.image);
        }

        call.variant().describe(call_of(call, slots), [](const table::Problem& problem) {
            const Execution execution{.batch_invariant = true};
            throw_on_error(problem.run(problem.pick(execution), execution));
        });
        throw_on_error(synchronize({}));

        for (std::size_t i = 0; i < slots.size(); ++i) {
            const Slot& slot = slots[i];
            if (!slot.is_written || is_shared(call, slot)) continue;
            const LinePlaces places(call, slot, memory[i]);
            const LineBytes& expected = known_.try_emplace(slot.name, places.read(0)).first->second;
            for (std::int64_t line = 0; line < places.count; ++line) {
                ASSERT_EQ(std::memcmp(places.at(line), expected.data(), expected.size()), 0)
                    << slot.name << " differs in line " << line;
            }
        }
    }

  private:
    Placement placement_of(const Slot& slot, const Batch& batch) const {
        const Dims& lengths = slot.tensor.lengths;
        Placement place{{}, batch.misalign, 0};
        if (lengths.size() == 2) place.strides = {lengths[1] + batch.gap, 1};
        if (sums_ && alone_.operation->find(slot.name)->sums) place.strides = {1, 0};
        return place;
    }

    Case alone_;
    bool sums_;
    std::map<std::string_view, LineBytes> known_;  // by tensor; all of one that the lines share
};

std::vector<Variant> variants_with_lines() {
    std::vector<Variant> variants = variants_in();
    std::erase_if(variants, [](const Variant& each) {
        const table::Operation& operation = *each.operation;
        return operation.find(schema::Content::ids) != nullptr ||
               (operation.find("dim") == nullptr && operation.find("dims") == nullptr);
    });
    return variants;
}

/// The elements of a large batch. On a GPU they are enough to change the usual picks and plans.
#if defined(OPS_BACKEND_HOST) || defined(OPS_EMULATED)
constexpr std::int64_t large_batch = 5000;
#else
constexpr std::int64_t large_batch = 1 << 22;
#endif

class BatchInvariance : public testing::TestWithParam<Variant> {
  protected:
    static void check(std::int64_t length, std::string_view flags, bool sums = false) {
        const std::string problem = "--shape 1x" + std::to_string(length) + " --dim 1";
        Case alone = GetParam().case_of(problem + " --reduction none");
        profiler::read_flags(alone, flags, true);
        LineTrial trial(alone, sums);
        trial.check({1});
        trial.check({large_batch / length + 2});
        if (length > 10'000) return trial.check({2, 1, 1});
        trial.check({9, 1, 1});
        trial.check({3, 4096 - static_cast<int>(length % 8), 0});
        trial.check({2, 0, 3});
    }
};

// Short, odd, whole vectors, and several tiles.
TEST_P(BatchInvariance, HoldsAtEveryPlace) {
    for (const std::int64_t length : {1, 7, 24, 99, 1024, 2051, 34'001}) check(length, "");
}

TEST_P(BatchInvariance, HoldsWithTheOptions) {
    const bool saves =
        std::ranges::count(std::array{OPS_I8, OPS_I32, OPS_I64}, GetParam().typed->dtype) == 0;
    const char* options =
        saves ? "--reverse --exclusive --carry --saved --dmean" : "--reverse --exclusive --carry";
    if (command_line(GetParam().case_of(options)) == command_line(GetParam().case_of(""))) return;
    for (const std::int64_t length : {37, 4100}) check(length, options);
    check(13, "--reverse");
    if (GetParam().operation->find(schema::Shape::checkpoints) != nullptr) {
        for (const std::int64_t length : {301, 8301, 34'001}) check(length, "--saved");
    }
    if (std::ranges::any_of(GetParam().operation->parameters(), &schema::Parameter::sums) &&
        GetParam().dtype_of.empty()) {
        check(520, options, true);
        check(9001, "", true);
    }
}

INSTANTIATE_TEST_SUITE_P(, BatchInvariance, testing::ValuesIn(variants_with_lines()),
                         testing::PrintToStringParamName());

class InvarianceSwitch : public testing::Test {
  protected:
    void SetUp() override { x.write(random_values(x.size(), 1)); }

    Status scan(int dim, const Execution& execution) const {
        return cumsum(x.as<const float>(), y.as<float>(), {.dim = dim}, execution);
    }

    const GuardedTensor x{OPS_F32, {6, 50}};
    const GuardedTensor y{OPS_F32, {6, 50}};
};

TEST_F(InvarianceSwitch, RefusesAnotherInstanceOnlyForContiguousLines) {
    const Execution naming{.instance = "strided", .batch_invariant = true};
    EXPECT_EQ(scan(1, naming).code(), OPS_UNSUPPORTED);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "batch_invariant is set", scan(1, naming).message());
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "not contiguous",
                        scan(0, {.instance = "invariant"}).message());
    EXPECT_TRUE(y.untouched());
    EXPECT_TRUE(scan(0, naming).ok());
    EXPECT_TRUE(scan(0, {.batch_invariant = true}).ok());
}

TEST_F(InvarianceSwitch, IsNotNeededWhereItCostsNothing) {
    for (const auto& [length, is_free] :
         {std::pair{8192, false}, {8196, true}, {8197, false}, {16384, true}}) {
        const Case call("sum", {100, length}, "--dim 1");
        call.variant().describe(call_of(call, slots_of(call)),
                                [expected = is_free](const table::Problem& problem) {
                                    EXPECT_EQ(problem.pick({}).instance == "invariant", expected);
                                    EXPECT_EQ(problem.must_be_invariant({}), expected);
                                    EXPECT_TRUE(problem.pick({.instance = "strided"}).status.ok());
                                });
    }
}

TEST_F(InvarianceSwitch, IsInTheProtocol) {
    using Factory = DeviceOperationInstanceFactory<DeviceScan<float, reduce::Add>>;
    for (const auto& instance : Factory::GetInstances()) {
        const auto argument = instance->MakeArgumentPointer(x.view(), y.view(), {.dim = 1});
        const bool is_invariant = instance->GetTypeString() == "invariant";
        EXPECT_FALSE(is_invariant && instance->IsDefaultPick(argument.get()));
        argument->batch_invariant = true;
        EXPECT_EQ(instance->IsDefaultPick(argument.get()), is_invariant);
        EXPECT_EQ(instance->IsSupportedArgument(argument.get()), is_invariant);
    }
}

}  // namespace
}  // namespace ops::test
