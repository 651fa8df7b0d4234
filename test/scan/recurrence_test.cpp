// The linear recurrence and its gradient.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "ops/scan.hpp"
#include "test/support/arguments.hpp"
#include "test/support/slot_trial.hpp"

namespace ops::test {
namespace {

using EveryRecurrence = testing::TestWithParam<profiler::Binding>;

TEST_P(EveryRecurrence, AtTheEdgesOfRunsAndTiles) {
    std::map<std::string, int> taken;
    bool reverse = false;
    for (const std::int64_t size : {2, 8, 16, 64, 1024, 4096}) {
        for (const std::int64_t length : {size - 1, size, size + 1}) {
            const std::int64_t lines = 3 + 600 / length;
            for (const int dim : {0, 1}) {
                SlotTrial trial{
                    case_of(GetParam(), dim == 0 ? Dims{length, lines} : Dims{lines, length})};
                trial.call.scan = {dim, false, reverse};
                for (const auto& [name, outputs] : check_instances(trial)) ++taken[name];
            }
            reverse = !reverse;
        }
    }
    for (const auto& instance : GetParam().instances()) {
        EXPECT_GE(taken[instance->GetTypeString()], 20) << instance->GetTypeString();
    }
}

TEST_P(EveryRecurrence, OnRandomProblems) {
    Generator random(static_cast<std::uint32_t>(GetParam().name.size()) + GetParam().dtype);
    for (int round = 0; round < 20 && !HasFailure(); ++round) {
        const Dims shape = random.lengths(6000);
        SlotTrial trial{case_of(GetParam(), shape)};
        trial.call.scan = {random.below(std::max(shape.size(), 1)), false, random.one_in(2)};
        trial.scatter(random);
        check_instances(trial);
    }
}

INSTANTIATE_TEST_SUITE_P(Scan, EveryRecurrence,
                         testing::ValuesIn(bindings_of({"linear_recurrence",
                                                        "linear_recurrence_backward"})),
                         testing::PrintToStringParamName());

using Floats = std::vector<float>;

TEST(Recurrence, TakesAnySignAndZerosAndRunsInPlace) {
    const DeviceBuffer<float> factors(Floats{2, -1, 0, 0.5});
    const DeviceBuffer<float> terms(Floats{1, 2, 3, 4});
    const DeviceBuffer<float> start(Floats{10});
    const TensorView a{factors.data(), {4}};
    const TensorView h{terms.data(), {4}};
    const TensorView initial{start.data(), {}};
    throw_on_error(linear_recurrence(a, h, h, {.initial = initial}));
    EXPECT_EQ(terms.to_host(), (Floats{21, -19, 3, 5.5}));

    const DeviceBuffer<float> one(Floats{1});
    const DeviceBuffer<float> da(4);
    const DeviceBuffer<float> db(4);
    const DeviceBuffer<double> d_initial(1);
    throw_on_error(linear_recurrence_backward(
        a, h, TensorView{one.data(), {4}, {0}}, TensorView{da.data(), {4}},
        TensorView{db.data(), {4}},
        {.initial = initial, .d_initial = TensorView{d_initial.data(), {}}}));
    EXPECT_EQ(db.to_host(), (Floats{0, 1, 1.5, 1}));
    EXPECT_EQ(da.to_host(), (Floats{0, 21, -28.5, 3}));
    EXPECT_EQ(d_initial.to_host()[0], 0);
}

TEST(Recurrence, NanReachesEveryLaterStepAndNoOtherLine) {
    constexpr std::size_t length = 9000;
    for (const std::size_t at : {std::size_t{0}, length / 2}) {
        Values a(2 * length, 0);
        a[at] = NAN;
        for (const auto& [name, outputs] :
             check_instances(SlotTrial{{"linear_recurrence", {2, length}}, {{"a", a}}})) {
            const auto nans =
                std::ranges::count_if(outputs.at("h"), [](double h) { return std::isnan(h); });
            EXPECT_EQ(nans, length - at) << name;
        }
    }
}

// Far inside the bound of a rounding for each step, which is all that a memory without end allows.
TEST(Recurrence, AFadingMemoryKeepsItsDigitsAtAnyLength) {
    constexpr std::size_t length = 40'000;
    const SlotTrial trial{{"linear_recurrence", {length}},
                          {{"a", Values(length, 0.75)}, {"b", Values(length, 0.3F)}}};
    for (const auto& [name, outputs] : check_instances(trial)) {
        EXPECT_NEAR(outputs.at("h").back(), 4 * 0.3F, 5e-7) << name;
    }
}

using RecurrenceArguments = ArgumentsTest;

TEST_F(RecurrenceArguments, AreChecked) {
    const TensorView a{in, {4, 5}};
    const TensorView h{out, {4, 5}};
    expect(linear_recurrence(a, TensorView{in, {5, 4}}, h), "b has shape [5, 4]");
    expect(linear_recurrence(a, a, h, {.exclusive = true}), "exclusive");
    expect(linear_recurrence(a, a, h, {.dim = 2}), "dim 2");
    expect(linear_recurrence_backward(a, a, a, h, h), "overlaps da");
    expect(linear_recurrence_backward(a, a, a, h, TensorView{out + 20, {4, 5}},
                                      {.d_final = TensorView{in, {4}}}),
           "d_final has shape [4]");
}

}  // namespace
}  // namespace ops::test
