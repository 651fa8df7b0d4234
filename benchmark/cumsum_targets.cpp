#include <vector>

#include "benchmark/targets.hpp"

namespace ops::benchmark {

std::vector<Target> cumsum_targets() {
    const auto target = [](const char* name, Bounds bounds, const profiler::Case& call) {
        return Target{"cumsum", name, "cumsum", Figure::share_of_copy, bounds, {}, {{call}}};
    };
    return {target("65536x4096, dim 1", {92, 92}, {"", {65536, 4096}}),
            target("2^28", {70, 0}, {"", {1 << 28}})};
}

}  // namespace ops::benchmark
