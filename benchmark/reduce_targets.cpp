#include <string>
#include <utility>
#include <vector>

#include "benchmark/targets.hpp"

namespace ops::benchmark {

std::vector<Target> reduce_targets() {
    const std::vector<std::pair<std::string, Bounds>> functions{
        {"sum", {95, 95}},       {"mean", {95, 95}},   {"prod", {95, 95}}, {"amax", {95, 95}},
        {"logsumexp", {92, 80}}, {"argmax", {92, 80}}, {"norm2", {92, 80}}};
    const std::vector<std::pair<std::string, profiler::Case>> cases{
        {"2^28", {.name = "", .shape = {1 << 28}}},
        {"65536x4096, dim 1", {.name = "", .shape = {65536, 4096}, .reduce = {.dims = {1}}}},
        {"65536x4096, dim 0", {.name = "", .shape = {65536, 4096}, .reduce = {.dims = {0}}}},
        {"33554432x7, dim 1", {.name = "", .shape = {1 << 25, 7}, .reduce = {.dims = {1}}}}};
    std::vector<Target> targets;
    for (const auto& [function, bounds] : functions) {
        for (const auto& [name, call] : cases) {
            targets.push_back(
                {"reduce", name, function, Figure::share_of_copy, bounds, {}, {{call}}});
        }
    }
    return targets;
}

}  // namespace ops::benchmark
