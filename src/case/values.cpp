#include "src/case/values.hpp"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>

namespace ops::profiler {
namespace {

[[noreturn]] void refuse_number(std::string_view text, const std::string& cause) {
    throw std::invalid_argument("'" + std::string(text.substr(0, 200)) + "' " + cause);
}

template <class Number>
std::optional<Number> whole_of(std::string_view text) {
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    Number value{};
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || stop != text.data() + text.size()) return {};
    return value;
}

/// C reads such an integer as octal, and in a list it is a group of thousands.
bool has_leading_zero(std::string_view integer) {
    const std::string_view digits = integer.substr(integer.find_first_not_of("+-"));
    return digits.size() > 1 && digits.front() == '0';
}

}  // namespace

std::int64_t integer_in(std::string_view text, IntegerRange range) {
    const auto value = whole_of<std::int64_t>(text);
    if (!value) refuse_number(text, "is not a 64-bit integer in plain digits, like 4096");
    if (has_leading_zero(text)) refuse_number(text, "has a leading zero; leave it out");
    if (*value < range.least || *value > range.most) {
        refuse_number(text, "is not between " + std::to_string(range.least) + " and " +
                                std::to_string(range.most));
    }
    return *value;
}

Dims integers_in(std::string_view text) {
    Dims values;
    const char separator = text.find('x') != std::string_view::npos ? 'x' : ',';
    for (const std::string_view part : split(text, separator)) {
        const auto value = whole_of<std::int64_t>(part);
        if (!value) refuse_number(text, "is not a list of 64-bit integers like 64x4096 or 4096,1");
        if (has_leading_zero(part)) {
            refuse_number(text, "has a leading zero; write 1024, not 1,024 or 01024");
        }
        values.push_back(*value);
    }
    return values;
}

Dims lengths_in(std::string_view text) {
    const Dims lengths = integers_in(text);
    const auto may_be_thousands = [](std::int64_t left, std::int64_t right) {
        return left < 1000 && right >= 100 && right < 1000;
    };
    if (text.find(',') != std::string_view::npos &&
        std::ranges::adjacent_find(lengths, may_be_thousands) != lengths.end()) {
        refuse_number(text,
                      "may hold a comma of thousands; write 16384 for one length, 16x384 for two");
    }
    return lengths;
}

double real_in(std::string_view text) {
    const auto value = whole_of<double>(text);
    if (!value) refuse_number(text, "is not a decimal number that fits a double, like 0.5 or 1e-3");
    return *value;
}

ops_dtype dtype_in(std::string_view text) {
    for (int code = OPS_F32; code <= OPS_I64; ++code) {
        if (dtype_name(static_cast<ops_dtype>(code)) == text) return static_cast<ops_dtype>(code);
    }
    throw std::invalid_argument("no dtype is called " + std::string(text));
}

std::int64_t choice_in(std::string_view text, std::span<const std::string_view> names) {
    const auto found = std::ranges::find(names, text);
    if (found != names.end()) return found - names.begin();
    throw std::invalid_argument(text_of(text.substr(0, 200)) + " not in {" + joined(names) + "}");
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (;;) {
        const std::size_t end = text.find(separator);
        parts.push_back(text.substr(0, end));
        if (end == std::string_view::npos) return parts;
        text.remove_prefix(end + 1);
    }
}

}  // namespace ops::profiler
