// Values as flags, call logs and tuning keys spell them. Numbers are decimal in any locale. Each
// function throws std::invalid_argument for a text that may not mean what its writer meant.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "ops/core/checks.hpp"

namespace ops::profiler {

struct IntegerRange {
    std::int64_t least = std::numeric_limits<std::int64_t>::min();
    std::int64_t most = std::numeric_limits<std::int64_t>::max();
};

inline constexpr IntegerRange any_int{std::numeric_limits<int>::min(),
                                      std::numeric_limits<int>::max()};
inline constexpr IntegerRange any_count{1, detail::max_elements};
inline constexpr IntegerRange any_rank{0, OPS_MAX_RANK};

std::int64_t integer_in(std::string_view text, IntegerRange range = {});

/// Joined by 'x' or by ','.
std::vector<std::int64_t> integers_in(std::string_view text);

/// The same, unless the commas may be those of thousands.
std::vector<std::int64_t> lengths_in(std::string_view text);

double real_in(std::string_view text);

ops_dtype dtype_in(std::string_view text);

/// The parts of a text between its separators, empty ones too.
std::vector<std::string_view> split(std::string_view text, char separator);

}  // namespace ops::profiler
