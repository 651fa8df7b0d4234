// The ids of a segment operation's case.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "ops/core/types.h"

namespace ops::profiler {

/// How ids are drawn. `zipf` draws k with weight 1 / (k + 1), `sorted` is `uniform` in order, and
/// `same` gives every row the last id.
enum class IdPattern { uniform, zipf, sorted, same };
inline constexpr std::array<std::string_view, 4> id_pattern_names{"uniform", "zipf", "sorted",
                                                                  "same"};

struct SegmentCase {
    std::optional<std::int64_t> segments{};  // if not as many as there are ids
    IdPattern ids = IdPattern::uniform;
    int id_rank = 1;
    ops_dtype id_dtype = OPS_I32;
    bool assume_sorted = false;
    bool planned = false;
    std::optional<std::int64_t> sources{};  // the rows to gather from, if not as many as segments
    int weight_rank = 1;                    // of the gathered rows' weight; 0 for none
    bool counts_dropped = false;
    bool drop_out_of_range = false;  // it changes no work, so no command line or key holds it
};

}  // namespace ops::profiler
