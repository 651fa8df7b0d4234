#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "benchmark/targets.hpp"

namespace ops::benchmark {

std::vector<Target> diagonal_targets() {
    // The shapes and offsets with which this operation was proposed for MIOpen.
    constexpr std::pair<std::int64_t, std::int64_t> shapes[] = {
        {9016, 4048}, {9016, 9016}, {18'132, 9016}, {36'264, 18'032}};
    std::vector<Case> published;
    for (const auto& [rows, columns] : shapes) {
        for (const int offset : {-50, 0, 50}) {
            const std::string dense =
                fmt::format("--shape {}x{} --offset {}", rows, columns, offset);
            published.push_back({dense});
            published.push_back({fmt::format("{} --strides 1,{}", dense, rows)});
        }
    }
    const auto embedding = [](const char* name, const Dims& shape, Bounds bounds = {}) -> Target {
        return {"diagonal", name, "diag_embed",     Figure::share_of_fill,
                bounds,     {},   {{shaped(shape)}}};
    };
    return {{"diagonal",
             "4 published shapes, 3 offsets, 2 layouts",
             "diag",
             Figure::microseconds,
             {},
             {},
             published},
            embedding("to 16384x16384", {16'384}, {90, 90}),
            embedding("to 65536x64x64", {65'536, 64}, {90, 90}),
            embedding("to 16383x16383", {16'383}),
            embedding("to 2^24x3x3", {1 << 24, 3})};
}

}  // namespace ops::benchmark
