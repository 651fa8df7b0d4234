#include <string>
#include <utility>
#include <vector>

#include "benchmark/targets.hpp"

namespace ops::benchmark {

std::vector<Target> rowwise_targets() {
    const std::pair<const char*, const char*> calls[] = {
        {"softmax", ""},           {"log_softmax", ""},
        {"cross_entropy", ""},     {"token_log_probs", " --entropy"},
        {"rms_norm", " --weight"}, {"layer_norm", " --weight --bias"}};
    std::vector<Target> targets;
    for (const auto& [function, flags] : calls) {
        targets.push_back({.group = "rowwise",
                           .name = "one row of 131,072",
                           .function = function,
                           .figure = Figure::microseconds,
                           .mean = {8, 8},
                           .worst = {},
                           .cases = {{std::string("--shape 1x131072") + flags}}});
    }
    return targets;
}

}  // namespace ops::benchmark
