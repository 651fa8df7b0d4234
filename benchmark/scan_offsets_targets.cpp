// The scans with offsets, against the plain scan of the same tensor.
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "benchmark/targets.hpp"

namespace ops::benchmark {
namespace {

/// A few long segments, one with many empty ones, many short ones, and a mix.
std::vector<Case> spreads(const std::string& plain, std::int64_t many) {
    const std::string some = plain + " --offsets --segments " + std::to_string(many);
    return {{plain + " --offsets --segments 8", plain},
            {some + " --ids same", plain},
            {some, plain},
            {some + " --ids zipf", plain}};
}

}  // namespace

std::vector<Target> scan_offsets_targets() {
    const std::pair<const char*, std::vector<Case>> tensors[] = {
        {"2^26, with offsets", spreads("--shape 67108864", 1 << 20)},
        {"16384x4096, dim 1, with offsets", spreads("--shape 16384x4096", 1024)},
        {"65536x1024, dim 0, with offsets", spreads("--shape 65536x1024 --dim 0", 16384)},
        {"32x4096x768, dim 1, with offsets", spreads("--shape 32x4096x768 --dim 1", 1024)}};
    std::vector<Target> targets;
    for (const char* scan :
         {"cumsum", "cumprod", "cumprod_backward", "cummax", "cummax_backward", "logcumsumexp",
          "logcumsumexp_backward", "linear_recurrence", "linear_recurrence_backward"}) {
        for (const auto& [name, cases] : tensors) {
            targets.push_back(
                {"scan_offsets", name, scan, Figure::share_of_plain, {85, 85}, {85, 85}, cases});
        }
    }
    return targets;
}

}  // namespace ops::benchmark
