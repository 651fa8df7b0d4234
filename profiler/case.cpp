#include "profiler/case.hpp"

#include <algorithm>
#include <cstddef>
#include <random>
#include <string_view>
#include <utility>

namespace ops::profiler {

ops_fold fold_of(const Function& function) {
    // The first word that is part of the name decides.
    constexpr std::pair<std::string_view, ops_fold> words[] = {
        {"softmax", OPS_FOLD_SUM},     {"abs_max", OPS_FOLD_ABS_MAX},  {"max", OPS_FOLD_MAX},
        {"min", OPS_FOLD_MIN},         {"sumexp", OPS_FOLD_LOGSUMEXP}, {"prod", OPS_FOLD_PROD},
        {"recurrence", OPS_FOLD_PROD}, {"mean", OPS_FOLD_MEAN},        {"norm1", OPS_FOLD_NORM1},
        {"norm2", OPS_FOLD_NORM2}};
    for (const auto& [word, fold] : words) {
        if (function.name.find(word) != std::string_view::npos) return fold;
    }
    return OPS_FOLD_SUM;
}

std::vector<std::int64_t> draw_ids(IdPattern pattern, std::int64_t count, std::int64_t segments,
                                   unsigned seed) {
    std::vector<std::int64_t> ids(static_cast<std::size_t>(count), segments - 1);
    std::mt19937_64 random(seed);
    std::uniform_int_distribution<std::int64_t> uniform(0, segments - 1);
    if (pattern == IdPattern::uniform) {
        std::ranges::generate(ids, [&] { return uniform(random); });
    } else if (pattern == IdPattern::zipf) {
        std::discrete_distribution<std::int64_t> zipf(static_cast<std::size_t>(segments), 0.5,
                                                      static_cast<double>(segments) + 0.5,
                                                      [](double rank) { return 1 / rank; });
        std::ranges::generate(ids, [&] { return zipf(random); });
    } else if (pattern == IdPattern::sorted) {
        // Each segment takes its share of the rows that are left, which is faster than a sort.
        auto next = ids.begin();
        for (std::int64_t id = 0; id < segments; ++id) {
            std::binomial_distribution<std::int64_t> share(ids.end() - next,
                                                           1 / static_cast<double>(segments - id));
            next = std::fill_n(next, share(random), id);
        }
    }
    return ids;
}

}  // namespace ops::profiler
