#include <vector>

#include "benchmark/targets.hpp"

namespace ops::benchmark {

std::vector<Target> cumsum_targets() {
    std::vector<Target> targets;
    for (const char* function : {"cumsum", "cumprod"}) {
        const auto add = [&](const char* name, Bounds bounds, const profiler::Case& call) {
            targets.push_back(
                {"cumsum", name, function, Figure::share_of_copy, bounds, {}, {{call}}});
        };
        add("65536x4096, dim 1", {92, 92}, {"", {65536, 4096}});
        add("2^28", {70, 0}, {"", {1 << 28}});
    }
    return targets;
}

}  // namespace ops::benchmark
