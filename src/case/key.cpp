// Reads back what `command_line` writes. libops does without the profiler's parser, whose library
// a wheel's build does not need.
#include "src/case/key.hpp"

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "src/case/canonical.hpp"
#include "src/case/slots.hpp"
#include "src/case/values.hpp"

namespace ops::profiler {
namespace {

[[noreturn]] void refuse_key(const auto&... parts) { throw Error(detail::invalid(parts...)); }

template <class Enum>
Enum named(std::span<const std::string_view> names, std::string_view name) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) refuse_key("'", name, "' is not one of the choices");
    return static_cast<Enum>(found - names.begin());
}

/// The halves of NAME=VALUE.
std::pair<std::string, std::string_view> halves_of(std::string_view text) {
    const std::size_t sign = text.find('=');
    if (sign == std::string_view::npos) refuse_key("'", text, "' lacks the NAME= of a tensor");
    return {std::string(text.substr(0, sign)), text.substr(sign + 1)};
}

class KeyReader {
  public:
    explicit KeyReader(std::string_view key) : words_(split(key, ' ')) {}

    Case read() {
        read_function();
        while (next_ < words_.size()) {
            const std::string_view flag = words_[next_++];
            if (!read_switch(flag) && !read_layout(flag) && !read_option(flag) &&
                !read_segments(flag)) {
                refuse_key("'", flag, "' is not a flag of a problem");
            }
        }
        if (case_.shape.empty() || detail::is_empty(case_.shape)) refuse_key("it has no elements");
        return case_;
    }

  private:
    void read_function() {
        const std::string_view command = words_[next_++];
        for (const Function& function : functions) {
            if (function.command != command) continue;
            const bool is_chosen = std::erase(words_, "--" + std::string(function.variant)) > 0;
            if (is_chosen || case_.name.empty()) case_.name = function.name;
        }
        if (case_.name.empty()) refuse_key("no operation is called '", command, "'");
    }

    bool read_switch(std::string_view flag) {
        const std::pair<std::string_view, bool&> switches[] = {
            {"--exclusive", case_.scan.exclusive},
            {"--reverse", case_.scan.reverse},
            {"--carry", case_.carries},
            {"--assume-sorted", case_.segment.assume_sorted},
            {"--plan", case_.segment.planned},
            {"--count-dropped", case_.segment.counts_dropped},
            {"--allow-nondeterministic", case_.allow_nondeterministic}};
        for (const auto& [name, target] : switches) {
            if (name == flag) return target = true;
        }
        return false;
    }

    bool read_layout(std::string_view flag) {
        if (flag == "--shape") return set(case_.shape, integers_in(value()));
        if (flag == "--dtype") return set(case_.dtype, dtype_in(value()));
        if (flag == "--output-dtype") return set(case_.output_dtype, dtype_in(value()));
        if (flag == "--strides") return set(case_.input_strides, integers_in(value()));
        if (flag == "--output-strides") return set(case_.output_strides, integers_in(value()));
        if (flag != "--dtype-of" && flag != "--strides-of") return false;
        const auto [name, text] = halves_of(value());
        return flag == "--dtype-of" ? set(case_.dtype_of[name], dtype_in(text))
                                    : set(case_.strides_of[name], integers_in(text));
    }

    bool read_option(std::string_view flag) {
        LossCase& loss = case_.loss;
        if (flag == "--dim" && case_.function().family == Family::scan) {
            return set(case_.scan.dim, small());
        }
        if (flag == "--dim") return set(case_.reduce.dims, integers_in(value()));
        if (flag == "--alpha") return set(case_.reduce.alpha, real_in(value()));
        if (flag == "--beta") return set(case_.reduce.beta, real_in(value()));
        if (flag == "--reduction") {
            return set(loss.reduction, named<LossReduction>(loss_reduction_names, value()));
        }
        if (flag == "--weight") return set(loss.weight, named<Weighting>(weighting_names, value()));
        if (flag == "--offset") return set(case_.diagonal.offset, integer_in(value()));
        if (flag == "--dim1") return set(case_.diagonal.dim1, small());
        if (flag == "--dim2") return set(case_.diagonal.dim2, small());
        if (flag != "--without") return false;
        for (const std::string_view name : split(value(), ',')) case_.without.emplace(name);
        return true;
    }

    bool read_segments(std::string_view flag) {
        SegmentCase& segment = case_.segment;
        if (flag == "--segments") return set(segment.segments, integer_in(value(), any_count));
        if (flag == "--sources") return set(segment.sources, integer_in(value(), any_count));
        if (flag == "--ids") return set(segment.ids, named<IdPattern>(id_pattern_names, value()));
        if (flag == "--id-dtype") return set(segment.id_dtype, dtype_in(value()));
        if (flag == "--id-rank") return set(segment.id_rank, small(any_rank));
        return flag == "--weight-rank" && set(segment.weight_rank, small(any_rank));
    }

    std::string_view value() {
        if (next_ == words_.size()) refuse_key(words_.back(), " lacks its value");
        return words_[next_++];
    }

    int small(IntegerRange range = any_int) { return static_cast<int>(integer_in(value(), range)); }

    static bool set(auto& target, const auto& value) {
        target = value;
        return true;
    }

    std::vector<std::string_view> words_;
    std::size_t next_ = 0;
    Case case_;
};

Settings settings_of(const Case& which) {
    const Family family = which.function().family;
    Settings settings = family == Family::scan ? Settings::of(which.scan)
                                               : Settings::of(which.reduce, which.diagonal);
    settings.reduction = which.loss.reduction;
    settings.sorted = which.segment.assume_sorted;
    if (family == Family::segment) settings.segments = which.segments();
    const auto rank = std::ssize(which.shape);
    for (const std::int64_t dim : settings.dims) {
        if (dim < -rank || dim >= rank) refuse_key("dim ", dim, " is out of range");
    }
    return settings;
}

}  // namespace

void check_key(std::string_view key) {
    if (key.size() > max_command_bytes) refuse_key("it has over ", max_command_bytes, " bytes");
    const Case which = KeyReader(key).read();
    std::vector<detail::Operand> tensors;
    for (const Slot& slot : slots_of(which)) {
        tensors.push_back({slot.name, slot.layout});
        throw_on_error(detail::check_layout(tensors.back(), slot.layout.dtype));
    }
    const auto canonical = canonical_case(which.name, settings_of(which), tensors);
    if (!canonical) refuse_key("it has no elements");
    const std::string text = command_line(*canonical);
    if (text != key) refuse_key("that problem is spelled \"", text, "\"");
}

}  // namespace ops::profiler
