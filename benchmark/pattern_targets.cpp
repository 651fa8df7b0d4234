// What models build from scans and segments: recurrences, streams and graph attention.
#include <string>
#include <vector>

#include "benchmark/targets.hpp"

namespace ops::benchmark {

std::vector<Target> pattern_targets() {
    std::vector<Target> targets;
    const auto add = [&](const char* name, const std::string& function, Figure figure,
                         const Case& only, Bounds bounds = {}) {
        targets.push_back({"patterns", name, function, figure, bounds, {}, {only}});
    };
    constexpr Figure copy = Figure::share_of_copy;
    constexpr Figure time = Figure::microseconds;

    const Case middle{"--shape 64x4096x768 --dim 1"};
    const Case last{"--shape 64x768x4096"};
    add("64x4096x768, dim 1", "linear_recurrence", copy, middle, {85, 75});
    add("64x4096x768, dim 1", "linear_recurrence_backward", copy, middle, {70, 70});
    add("4x32768x768, dim 1", "linear_recurrence", copy, {"--shape 4x32768x768 --dim 1"}, {92, 80});
    add("64x768x4096, dim 2", "linear_recurrence", copy, last);
    add("64x768x4096, dim 2", "linear_recurrence_backward", copy, last);

    const Case carried{middle.call + " --carry", middle.call};
    for (const char* scan : {"linear_recurrence", "logcumsumexp"}) {
        add("64x4096x768, dim 1, with states", scan, Figure::share_of_plain, carried);
    }

    Case scores{"--shape 2315598x8 --segments 169343"};
    add("2315598x8 into 169,343", "segment_softmax", time, scores);
    add("2315598x8 into 169,343", "segment_softmax_backward", time, scores);
    add("the same by offsets", "segment_softmax", time, {scores.call + " --offsets"});
    scores.call += " --plan";
    add("the same with a plan", "segment_softmax", time, scores);
    add("the same with a plan", "segment_softmax_backward", time, scores);

    Case edges{"--shape 2315598x128 --segments 169343"};
    add("2315598x128 between 169,343", "gather_segment_sum_backward", time, edges);
    add("the same by offsets", "gather_segment_sum", time, {edges.call + " --offsets"});
    edges.call += " --plan";
    add("the same with a plan", "gather_segment_sum", time, edges);
    edges.call += " --ids sorted";
    add("the same with sorted ids", "gather_segment_sum", time, edges);
    return targets;
}

}  // namespace ops::benchmark
