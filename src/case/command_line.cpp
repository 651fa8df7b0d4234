// The one writer of a problem's text. Tuning files are keyed by the text of canonical cases, so
// that must never change: a new flag is left out where it has its default. key.cpp reads it back.
#include <array>
#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "src/case/case.hpp"

namespace ops::profiler {
namespace {

// No stream writes the numbers, because a program's locale may group their digits.
std::string text_of(std::string_view word) { return std::string(word); }
std::string text_of(ops_dtype dtype) { return text_of(dtype_name(dtype)); }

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

class Flags {
  public:
    void add(bool given, std::string_view flag) {
        if (given) text.append(" --").append(flag);
    }

    void add(bool given, std::string_view flag, const auto& value) {
        add(given, flag);
        if (given) text.append(" ").append(text_of(value));
    }

    template <class Value>
    void add(std::string_view flag, const std::optional<Value>& value) {
        if (value) add(true, flag, *value);
    }

    std::string text;
};

void add_segment_flags(Flags& flags, const SegmentCase& segment) {
    flags.add("segments", segment.segments);
    flags.add(segment.ids != IdPattern::uniform, "ids",
              id_pattern_names.at(static_cast<std::size_t>(segment.ids)));
    flags.add(segment.id_rank != 1, "id-rank", segment.id_rank);
    flags.add(segment.id_dtype != OPS_I32, "id-dtype", segment.id_dtype);
    flags.add("sources", segment.sources);
    flags.add(segment.weight_rank != 1, "weight-rank", segment.weight_rank);
    flags.add(segment.assume_sorted, "assume-sorted");
    flags.add(segment.planned, "plan");
    flags.add(segment.counts_dropped, "count-dropped");
}

}  // namespace

std::string command_line(const Case& which) {
    const Function& function = which.function();
    const Dims dims = function.family == Family::scan ? Dims{which.scan.dim} : which.reduce.dims;
    Flags flags{std::string(function.command)};
    flags.add(true, "shape", joined(which.shape, "x"));
    flags.add(dims.size() > 0, "dim", joined(dims));
    flags.add(!function.is_plan(), "dtype", which.dtype);
    flags.add("output-dtype", which.output_dtype);
    flags.add(!which.input_strides.empty(), "strides", joined(which.input_strides));
    flags.add(!which.output_strides.empty(), "output-strides", joined(which.output_strides));
    flags.add(which.misalign != 0, "misalign", which.misalign);
    flags.add(which.scan.exclusive, "exclusive");
    flags.add(which.scan.reverse, "reverse");
    flags.add(which.carries, "carry");
    flags.add(!which.without.empty(), "without", joined(which.without));
    flags.add(which.reduce.alpha != 1, "alpha", which.reduce.alpha);
    flags.add(which.reduce.beta != 0, "beta", which.reduce.beta);
    add_segment_flags(flags, which.segment);
    flags.add(function.family == Family::loss, "reduction", name_of(which.loss.reduction));
    flags.add(which.loss.is_weighted(), "weight",
              weighting_names.at(static_cast<std::size_t>(which.loss.weight)));
    flags.add(which.diagonal.offset != 0, "offset", which.diagonal.offset);
    flags.add("dim1", which.diagonal.dim1);
    flags.add("dim2", which.diagonal.dim2);
    for (const auto& [name, dtype] : which.dtype_of) {
        flags.add(true, "dtype-of", name + "=" + text_of(dtype));
    }
    for (const auto& [name, strides] : which.strides_of) {
        flags.add(true, "strides-of", name + "=" + joined(strides));
    }
    flags.add(which.allow_nondeterministic, "allow-nondeterministic");
    flags.add(!function.variant.empty(), function.variant);
    return flags.text;
}

}  // namespace ops::profiler
