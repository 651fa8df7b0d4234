// Results in which the grouping of a parallel scan could show, through every instance.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "src/hardware.hpp"
#include "test/support/trial.hpp"

namespace ops::test {
namespace {

/// So many of each value, one after another.
Values repeated(std::initializer_list<std::pair<std::size_t, double>> runs) {
    Values values;
    for (const auto& [count, value] : runs) values.insert(values.end(), count, value);
    return values;
}

/// Scans copies of one line as rows and as columns, in both directions. Each run is held against
/// the reference; `output` must also end in `want`.
void expect_end(const std::string& base, const std::map<std::string, Values>& line,
                const std::string& output, double want, ops_dtype dtype = OPS_F32) {
    constexpr std::int64_t lines = 3;
    std::size_t length = 0;
    for (const auto& [name, values] : line) length = std::max(length, values.size());
    for (const bool as_columns : {false, true}) {
        for (const bool reverse : {false, true}) {
            Trial trial{profiler::case_in(base + (reverse ? " --reverse" : ""))};
            trial.call.shape = {lines, length};
            trial.call.dtype = dtype;
            for (const profiler::Slot& slot : profiler::slots_of(trial.call)) {
                if (as_columns && slot.tensor.lengths.size() == 2) {
                    trial.places[std::string(slot.name)] = {{1, lines}};
                }
            }
            for (auto [name, values] : line) {
                if (reverse) std::ranges::reverse(values);
                Values& all = trial.values[name];
                for (int i = 0; i < lines; ++i) all.insert(all.end(), values.begin(), values.end());
            }
            for (const auto& [instance, outputs] : check_instances(trial)) {
                const double got = reverse ? outputs.at(output).front() : outputs.at(output).back();
                EXPECT_NEAR(got, want, 1e-3 * std::abs(want)) << instance << " " << output;
            }
        }
    }
}

TEST(RunningProduct, IsZeroAfterAZero) {
    for (const std::size_t length : {41U, 5000U}) {
        Values x(length);
        for (std::size_t i = 0; i < length; ++i) x[i] = static_cast<double>(i);
        for (const ops_dtype dtype : built_floats()) {
            expect_end("cumprod", {{"x", x}}, "y", 0, dtype);
        }
    }
}

TEST(RunningProduct, ComesBackIntoRange) {
    expect_end("cumprod", {{"x", repeated({{32, 0.1}, {64, 10}})}}, "y", 1e32);
    for (const ops_dtype dtype : built_floats()) {
        for (const std::size_t count : {3U, 101U, 2500U}) {
            expect_end("cumprod", {{"x", repeated({{count, 0x1p14}, {count, 0x1p-14}, {1, -3}})}},
                       "y", -3, dtype);
            expect_end("cumprod", {{"x", repeated({{1, 3}, {count, 0x1p-14}, {count, 0x1p14}})}},
                       "y", 3, dtype);
        }
    }
    expect_end("cumprod", {{"x", repeated({{9, 0x1p-149}, {11, 0x1p127}})}}, "y", 0x1p56);
}

TEST(RunningProduct, GoesOnFromAStateOutOfItsReach) {
    const std::string call = "cumprod --carry";
    for (const char* output : {"y", "final"}) {
        expect_end(call, {{"x", Values(50, 10)}, {"initial", {1e-30}}}, output, 1e20);
        expect_end(call, {{"x", Values(50, 0.1)}, {"initial", {1e60}}}, output, 1e10);
    }
}

TEST(GrowingGates, LeaveZerosAlone) {
    for (const auto& [gate, steps] : {std::pair{2.0, 130U}, {1.05, 2100U}, {-1e30, 5000U}}) {
        const Values a(steps, gate);
        const Values b = repeated({{steps - 1, 0}, {1, 1}});
        const Values first(b.rbegin(), b.rend());
        expect_end("linear_recurrence", {{"a", a}, {"b", b}}, "h", 1);
        expect_end("linear_recurrence --carry", {{"a", a}, {"b", b}, {"initial", {0}}}, "final", 1);
        expect_end("linear_recurrence --carry --backward",
                   {{"a", a}, {"h", b}, {"dh", first}, {"initial", {0}}, {"d_final", {0}}},
                   "d_initial", gate);
    }
}

TEST(GrowingGates, AndShrinkingOnesKeepWhatStaysInRange) {
    for (const double gate : {2.0, 0.5}) {
        const double start = std::pow(gate, -100);
        expect_end("linear_recurrence",
                   {{"a", repeated({{300, 1}, {200, gate}, {700, 1}})},
                    {"b", repeated({{1, start}, {1199, 0}})}},
                   "h", 1 / start);
    }
}

/// The steps at which a sum falls, or changes though it takes in a zero.
int count_faults(const Values& x, const Values& y, std::size_t length, const Case& call,
                 const Values& offsets) {
    const bool reverse = call.number("reverse") != 0;
    const bool exclusive = call.number("exclusive") != 0;
    int faults = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
        if (std::ranges::binary_search(offsets, static_cast<double>(i % length))) continue;
        const auto [earlier, later] = reverse ? std::pair{i, i - 1} : std::pair{i - 1, i};
        const double term = x[exclusive ? earlier : later];
        faults += y[later] < y[earlier] || (term == 0 && y[later] != y[earlier]) ? 1 : 0;
    }
    return faults;
}

void expect_monotone(const Values& x, std::int64_t lines, bool as_columns, bool carries,
                     ops_dtype dtype = OPS_F32, const Values& offsets = {0}) {
    if (!is_built(dtype)) return;
    const std::int64_t length = std::ssize(x) / lines;
    for (const bool reverse : {false, true}) {
        Trial trial{{"cumsum", {lines, length}, reverse ? "--reverse" : ""}, {{"x", x}}};
        trial.call.dtype = dtype;
        trial.call.options["exclusive"] = std::int64_t{reverse != carries};
        trial.call.carries = carries;
        if (offsets.size() > 1) {
            trial.call.with.emplace("offsets");
            trial.call.segment_count = std::ssize(offsets) - 1;
            trial.values["offsets"] = offsets;
        }
        if (as_columns) trial.places = {{"x", {{1, lines}}}, {"y", {{1, lines}}}};
        for (const auto& [instance, outputs] : check_instances(trial)) {
            EXPECT_EQ(count_faults(x, outputs.at("y"), static_cast<std::size_t>(length), trial.call,
                                   offsets),
                      0)
                << instance << ": " << profiler::command_line(trial.call);
        }
    }
}

/// Of very different sizes, with zeros both alone and in long runs.
Values random_probabilities(std::size_t count) {
    Generator random(static_cast<std::uint32_t>(count));
    Values x = random_values(count, 7);
    for (double& value : x) value = random.one_in(4) ? 0 : std::exp(2 * value - 12);
    for (std::size_t at = 0; at + 200 < count; at += 777) std::fill_n(&x[at], random.below(200), 0);
    return x;
}

TEST(RunningSum, OfProbabilitiesNeverFalls) {
    expect_monotone(repeated({{11, 1.0 / 11}, {2, 0}}), 1, false, false);
    const std::pair<std::int64_t, std::int64_t> shapes[] = {{500, 7},  {60, 101},    {6, 1000},
                                                            {3, 4099}, {1, 150'001}, {33, 1500}};
    for (const auto& [lines, length] : shapes) {
        const Values x = random_probabilities(static_cast<std::size_t>(lines * length));
        expect_monotone(x, lines, false, false);
        expect_monotone(x, lines, lines > 1, true);
    }
    expect_monotone(random_probabilities(30'003), 3, false, false, OPS_F64);
}

TEST(RunningSum, NeverFallsWithinASegment) {
    const Values offsets{0, 5, 37, 64, 1000, 1001, 8192, 8300, 50'001, 60'000};
    const Values x = random_probabilities(120'000);
    for (const bool carries : {false, true}) {
        expect_monotone(x, 2, carries, carries, OPS_F32, offsets);
    }
}

// A running prefix is regrouped every few tiles, and a look-back tree gains levels.
TEST(RunningSum, NeverFallsOverManyTiles) {
    constexpr std::size_t count = on_gpu ? 1 << 23 : 600'000;
    expect_monotone(random_probabilities(count), 32, true, false);
}

// So many columns make the tree flat.
TEST(RunningSum, NeverFallsOverManyColumns) {
    expect_monotone(random_probabilities(1000 * 2400), 1000, true, false);
}

}  // namespace
}  // namespace ops::test
