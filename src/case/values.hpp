// Values as flags, call logs and tuning keys spell them. Numbers are decimal in any locale. Each
// function throws std::invalid_argument for a text that may not mean what its writer meant.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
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
Dims integers_in(std::string_view text);

/// The same, unless the commas may be those of thousands.
Dims lengths_in(std::string_view text);

double real_in(std::string_view text);

ops_dtype dtype_in(std::string_view text);

/// The position of a text among the names.
std::int64_t choice_in(std::string_view text, std::span<const std::string_view> names);

/// The parts of a text between its separators, empty ones too.
std::vector<std::string_view> split(std::string_view text, char separator);

inline std::string text_of(std::string_view word) { return std::string(word); }
inline std::string text_of(const std::string& word) { return word; }
inline std::string text_of(ops_dtype dtype) { return text_of(dtype_name(dtype)); }

/// No stream writes it, because a program's locale may group its digits.
template <class Number>
    requires std::is_arithmetic_v<Number>
std::string text_of(Number number) {
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}

std::string joined(const auto& items, std::string_view separator = ",") {
    std::string text;
    for (const auto& item : items) text.append(text.empty() ? "" : separator).append(text_of(item));
    return text;
}

template <std::same_as<Dims> List>
std::string text_of(const List& dims) {
    return joined(dims);
}

}  // namespace ops::profiler
