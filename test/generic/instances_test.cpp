// Every instance of every operation in every dtype, against its reference.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "src/case/canonical.hpp"
#include "src/case/values.hpp"
#include "test/support/trial.hpp"

namespace ops::test {
namespace {

using profiler::Slot;

class EveryVariant : public testing::TestWithParam<Variant> {
  protected:
    static const ops_samples& samples() { return *GetParam().reference().samples; }

    static Trial trial_of(std::string_view flags) {
        Trial trial{GetParam().case_of(flags)};
        trial.call.allow_nondeterministic = true;
        return trial;
    }

    static std::uint32_t seed() {
        return static_cast<std::uint32_t>(
            std::hash<std::string>{}(testing::PrintToString(GetParam())));
    }

    void check(const Trial& trial) {
        for (const auto& [name, outputs] : check_instances(trial)) ++taken_[name];
    }

    void expect_each_took(int problems) {
        for (const std::string name : GetParam().typed->instances) {
            EXPECT_TRUE(taken_[name] >= problems || is_idle(GetParam().reference(), name)) << name;
        }
    }

  private:
    std::map<std::string, int> taken_;
};

TEST_P(EveryVariant, OnItsSamples) {
    for (const std::string& flags : problems_in(samples().shapes)) check(trial_of(flags));
    expect_each_took(3);
}

/// One below, at and one above the size of each vector, run, wave of runs and tile.
std::vector<std::int64_t> boundary_lengths() {
    std::vector<std::int64_t> lengths{1, 2};
    for (const std::int64_t size :
         {4, 8, 16, 24, 32, 64, 128, 256, 512, 768, 1024, 2048, 3072, 4096, 8192, 16384}) {
        lengths.insert(lengths.end(), {size - 1, size, size + 1});
    }
    return lengths;
}

std::string at_length(const std::string& sweep, std::int64_t length) {
    const std::int64_t lines = 2 + 2500 / (length + 8);
    const bool fills_vectors =
        sweep.find("LxN") != std::string::npos && length % 2 == 0 && length <= 2048;
    std::string flags;
    for (const char each : sweep) {
        flags += each == 'L'   ? std::to_string(length)
                 : each == 'M' ? std::to_string(length % 200)
                 : each == 'N' ? std::to_string(fills_vectors ? lines / 8 * 8 + 8 : lines)
                               : std::string(1, each);
    }
    return flags;
}

enum Layout { dense, padded_to_vectors, unaligned, layouts };

void lay_out(Trial& trial, int layout, std::int64_t length) {
    for (const Slot& slot : profiler::slots_of(trial.call)) {
        const Dims& shape = slot.tensor.lengths;
        Placement& place = trial.places[std::string(slot.name)];
        if (layout == padded_to_vectors && shape.size() == 2) {
            place.strides = {shape[1] / 8 * 8 + 8, 1};
        }
        if (layout == unaligned) place = {{}, slot.is_written && length % 3 != 0 ? 2 : 1, 0};
    }
}

TEST_P(EveryVariant, AroundTheSizesOfTiles) {
    const std::vector<std::string> sweeps = problems_in(samples().sweeps);
    const std::size_t combinations = sweeps.size() * layouts;
    std::size_t turn = seed();
    for (const std::int64_t length : boundary_lengths()) {
        // Else each size would meet the same ones.
        turn += length % 8 == 0 ? 1 : 0;
        for (std::size_t i = 0; i < (GetParam().reference().is_swept_fully ? sweeps.size() : 1);
             ++i) {
            const std::size_t combination = ++turn % combinations;
            Trial trial = trial_of(at_length(sweeps[combination % sweeps.size()], length));
            lay_out(trial, static_cast<int>(combination / sweeps.size()), length);
            check(trial);
            if (HasFailure()) return;
        }
    }
}

TEST_P(EveryVariant, WithEachTensorOffAlignment) {
    Trial trial = trial_of(at_length(problems_in(samples().sweeps).back(), 32));
    for (const Slot& slot : profiler::slots_of(trial.call)) {
        trial.places = {{std::string(slot.name), {.misalign = 1, .guard = 0}}};
        check(trial);
    }
}

TEST_P(EveryVariant, OnRandomProblems) {
    Generator random(seed());
    for (int round = 0; round < 20 && !HasFailure(); ++round) {
        Trial trial{random_case(GetParam(), random, 5000, round % 4 == 0)};
        trial.scatter(random);
        check(trial);
    }
}

// The host backend runs each launch in another order.
TEST_P(EveryVariant, GivesTheSameBitsEachRun) {
    const Trial trial{GetParam().case_of(problems_in(samples().scaled).front())};
    EXPECT_EQ(check_instances(trial), check_instances(trial));
}

TEST_P(EveryVariant, GoesRoundFromItsCallToItsKeyAndBack) {
    Generator random(seed());
    for (int round = 0; round < 20; ++round) {
        const Case call = random_case(GetParam(), random, 5000, false);
        std::vector<Slot> slots = profiler::slots_of(call);
        for (Slot& slot : slots) {
            if (slot.content == profiler::Content::plan || random.one_in(2)) continue;
            slot.tensor.strides = random.placement(slot.tensor.lengths, !slot.is_written).strides;
        }
        const auto canonical = profiler::canonical_case(profiler::call_of(call, slots));
        if (!canonical) continue;  // an empty diagonal
        const std::string key = command_line(*canonical);
        EXPECT_EQ(profiler::check(profiler::case_in(key)), key);
        EXPECT_NO_THROW(profiler::check_key(key)) << key;
    }
}

INSTANTIATE_TEST_SUITE_P(, EveryVariant, testing::ValuesIn(variants_in()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ops::test
