#include <string>
#include <vector>

#include "benchmark/targets.hpp"

namespace ops::benchmark {
namespace {

// The shapes with which this operation was proposed for MIOpen. Each has an id for each index of
// its first dim, and as many segments.
const std::vector<Dims> small_shapes{
    {50, 100},        {100, 50},        {100, 100},      {100, 300},      {300, 100},
    {200, 300},       {205, 350},       {350, 105},      {405, 200},      {10, 10, 10},
    {10, 10, 30},     {10, 30, 10},     {30, 10, 10},    {30, 30, 30},    {50, 100, 50},
    {100, 50, 100},   {100, 100, 100},  {100, 100, 300}, {300, 100, 100}, {10, 10, 10, 10},
    {10, 10, 10, 30}, {30, 10, 10, 10}, {30, 30, 30, 30}};
const std::vector<Dims> large_shapes{{50, 100, 50, 100},
                                     {100, 50, 100, 50},
                                     {100, 100, 100, 100},
                                     {100, 100, 300, 100},
                                     {300, 100, 100, 100}};

std::vector<Case> cases_of(const std::vector<Dims>& shapes) {
    std::vector<Case> cases;
    cases.reserve(shapes.size());
    for (const Dims& shape : shapes) cases.push_back({shaped(shape)});
    return cases;
}

/// Each case, which has uniform ids, with others, and as it is for its plain form.
std::vector<Case> with_ids(std::vector<Case> cases, const char* pattern) {
    for (Case& each : cases) each = {each.call + " --ids " + pattern, each.call};
    return cases;
}

}  // namespace

std::vector<Target> segment_targets() {
    const std::string forward = "unsorted_segment_sum";
    const std::string backward = forward + "_backward";
    std::vector<Target> targets;
    const auto add = [&](const char* name, const std::string& function, Figure figure,
                         const std::vector<Case>& cases, Bounds mean = {}, Bounds worst = {}) {
        targets.push_back({"segment", name, function, figure, mean, worst, cases});
    };
    constexpr Figure copy = Figure::share_of_copy;
    constexpr Figure time = Figure::microseconds;
    const auto small = cases_of(small_shapes);
    const auto large = cases_of(large_shapes);
    add("23 small published shapes", forward, time, small);
    add("23 small published shapes", backward, time, small);
    add("5 large published shapes", forward, copy, large, {}, {92, 92});
    add("5 large published shapes", backward, copy, large);

    const Case graph{"--shape 2315598x128 --segments 169343"};
    const Case embedding{"--shape 131072x4096 --segments 50257"};
    const Case narrow{"--shape 16777216x16 --segments 1000000"};
    const Case scalars{"--shape 67108864 --segments 1000"};
    const Case planned{graph.call + " --plan"};
    const Case lenient{scalars.call + " --allow-nondeterministic"};
    add("2315598x128 into 169,343", forward, copy, {graph}, {80, 68});
    add("the same with a plan", forward, copy, {planned});
    add("131072x4096 into 50,257, Zipf", forward, copy, with_ids({embedding}, "zipf"), {80, 80});
    add("16777216x16 into 10^6, Zipf", forward, copy, with_ids({narrow}, "zipf"), {50, 30});
    add("2^26 into 1,000", forward, copy, {scalars}, {75, 60});
    add("the same without determinism", forward, copy, {lenient}, {60, 60});

    const std::string offsets = " --offsets";
    const Case values{"--shape 67108864 --segments 1048576" + offsets};
    add("2^26 in 2^20 by offsets", forward, copy, {values}, {85, 70});
    add("the same, Zipf", forward, copy, with_ids({values}, "zipf"), {85, 70});
    add("the same, all in one", forward, copy, with_ids({values}, "same"));
    add("2^26 in 2^26 by offsets", forward, copy, {{"--shape 67108864" + offsets}});
    for (const char* other : {"unsorted_segment_sum_backward", "unsorted_segment_max",
                              "unsorted_segment_logsumexp", "segment_softmax"}) {
        add("2^26 in 2^20 by offsets", other, copy, {values});
    }
    add("2315598x128 in 169,343 by offsets", forward, copy, {{graph.call + offsets}}, {95, 90});
    add("2315598x128 in 169,343 by offsets", backward, copy, {{graph.call + offsets}});

    std::vector<Case> all{graph, embedding, narrow, scalars};
    all.insert(all.end(), small.begin(), small.end());
    all.insert(all.end(), large.begin(), large.end());
    const Bounds two_thirds{66.7, 66.7};
    add("all 32 with sorted ids", forward, Figure::share_of_plain, with_ids(all, "sorted"), {},
        two_thirds);
    add("all 32 with one id", forward, Figure::share_of_plain, with_ids(all, "same"), {},
        two_thirds);
    return targets;
}

}  // namespace ops::benchmark
