#include "profiler/segment_case.hpp"

#include <algorithm>
#include <cstddef>
#include <random>

namespace ops::profiler {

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
