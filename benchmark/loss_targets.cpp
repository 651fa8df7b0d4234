#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "benchmark/targets.hpp"

namespace ops::benchmark {
namespace {

// The shapes with which this operation was proposed for MIOpen.
constexpr std::pair<std::int64_t, std::int64_t> published_shapes[] = {
    {22, 12},     {75, 19},     {33, 4},      {54, 7},      {87, 23},     {10, 3},
    {341, 11},    {564, 17},    {289, 2},     {456, 8},     {711, 15},    {987, 22},
    {1324, 6},    {9456, 13},   {7532, 20},   {8451, 14},   {2964, 21},   {4987, 1},
    {15432, 10},  {29876, 18},  {73915, 5},   {58241, 9},   {19432, 16},  {87009, 7},
    {123456, 24}, {543210, 12}, {389124, 19}, {678234, 11}, {912345, 14}, {456789, 8}};

Case call(std::int64_t rows, std::int64_t classes, const char* reduction) {
    return {fmt::format("--shape {}x{} --reduction {}", rows, classes, reduction)};
}

/// Each shape dense, and with a gap as long as a row between its rows.
std::vector<Case> published_losses(const char* reduction) {
    std::vector<Case> cases;
    for (const auto& [rows, classes] : published_shapes) {
        cases.insert(cases.end(), 2, call(rows, classes, reduction));
        cases.back().call += fmt::format(" --strides {},1", 2 * classes);
    }
    return cases;
}

std::vector<Case> every_class_count() {
    std::vector<Case> cases;
    for (const std::int64_t classes :
         {1,  2,  3,  4,   5,   7,   8,   9,   12,   16,   17,   24,  32,
          33, 64, 80, 100, 129, 256, 257, 513, 1000, 1025, 2049, 4096}) {
        cases.push_back(call((1 << 26) / classes, classes, "none"));
    }
    return cases;
}

}  // namespace

std::vector<Target> loss_targets() {
    const std::string forward = "multilabel_soft_margin_loss";
    std::vector<Target> targets{{"loss",
                                 "60 published, none",
                                 forward,
                                 Figure::microseconds,
                                 {},
                                 {},
                                 published_losses("none")},
                                {"loss",
                                 "60 published, mean",
                                 forward,
                                 Figure::microseconds,
                                 {},
                                 {},
                                 published_losses("mean")}};
    const auto add = [&](const char* name, const std::vector<Case>& cases, Bounds average,
                         Bounds worst = {}) {
        for (const std::string& function : {forward, forward + "_backward"}) {
            targets.push_back(
                {"loss", name, function, Figure::share_of_copy, average, worst, cases});
        }
    };
    add("912345x14, none", {call(912'345, 14, "none")}, {90, 80});
    add("912345x14, mean", {call(912'345, 14, "mean")}, {90, 80});
    add("4096x30000, none", {call(4096, 30'000, "none")}, {92, 80});
    add("4096x30000, mean", {call(4096, 30'000, "mean")}, {92, 80});
    add("256x670091, none", {call(256, 670'091, "none")}, {92, 80});
    add("256x670091, mean", {call(256, 670'091, "mean")}, {92, 80});
    add("2^26 elements, 25 values of C up to 4,096, none", every_class_count(), {}, {60, 60});
    add("4096x30000 with class weights, none",
        {{"--shape 4096x30000 --reduction none --weight classes"}}, {});
    return targets;
}

}  // namespace ops::benchmark
