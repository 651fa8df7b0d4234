#include "profiler/operands.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <stdexcept>

#include <fmt/format.h>

#include "ops/segment/problem.hpp"
#include "profiler/device_tensor.hpp"
#include "profiler/dtypes.hpp"

namespace ops::profiler {
namespace {

class Slots {
  public:
    explicit Slots(const Case& which) : case_(which), function_(which.function()) {}

    void add_scan() {
        const bool is_gradient = function_.is_gradient();
        if (function_.is_recurrence()) {
            input("a", case_.shape, Content::factors);
            input(is_gradient ? "h" : "b", case_.shape);
            if (is_gradient) input("dh", case_.shape);
            output(is_gradient ? "da" : "h", case_.shape);
            if (is_gradient) output("db", case_.shape);
        } else {
            input("x", case_.shape, values());
            if (is_gradient) input("dy", case_.shape);
            output(is_gradient ? "dx" : function_.indexed ? "values" : "y", case_.shape);
            if (function_.indexed) {
                add("indices", Content::output, OPS_I64, case_.shape, case_.output_strides);
            }
        }
        if (!case_.carries) return;
        state("initial", Content::state);
        if (is_gradient) state("d_final", Content::state);
        state(is_gradient ? "d_initial" : "final", Content::output);
    }

    void add_segments() {
        const bool is_gradient = function_.is_gradient();
        check_rank("--id-rank", case_.segment.id_rank);
        if (function_.is_gather()) {
            add_gather();
        } else if (function_.is_softmax()) {
            input(is_gradient ? "y" : "data", case_.shape);
            if (is_gradient) input("dy", case_.shape);
            names("ids", Content::ids);
            output(is_gradient ? "dx" : "output", case_.shape);
        } else {
            input(is_gradient ? "dy" : "data", case_.input_shape(), values());
            names("ids", Content::ids);
            output(is_gradient ? "dx" : "output", case_.output_shape());
        }
        if (case_.segment.planned) {
            add("plan", Content::plan, OPS_I64,
                {segment_plan_length(case_.id_count(), case_.segments())});
        }
    }

    std::vector<Slot> all;

  private:
    void add_gather() {
        const int rank = case_.segment.weight_rank;
        check_rank("--weight-rank", rank);
        const Dims weight = std::span(case_.shape).first(static_cast<std::size_t>(rank));
        Dims x = case_.shape;
        x[0] = case_.sources();
        input("x", x);
        if (function_.is_gradient()) add("dy", Content::values, case_.dtype, case_.result_shape());
        names("sources", Content::sources);
        names("ids", Content::ids);
        if (function_.is_gradient()) return output("dweight", weight);
        output("output", case_.result_shape());
        if (rank > 0) add("weight", Content::values, case_.dtype, weight);
    }

    void check_rank(std::string_view flag, int rank) const {
        if (rank <= std::ssize(case_.shape)) return;
        throw std::invalid_argument(
            fmt::format("{} is {}, but the shape has rank {}", flag, rank, case_.shape.size()));
    }

    Content values() const {
        return function_.fold == OPS_FOLD_PROD ? Content::factors : Content::values;
    }

    void add(std::string_view name, Content content, ops_dtype dtype, const Dims& shape,
             const Dims& strides = {}) {
        all.push_back({name, content, layout_of(dtype, shape, strides)});
    }

    void input(std::string_view name, const Dims& shape, Content content = Content::values) {
        add(name, content, case_.dtype, shape, case_.input_strides);
    }

    void output(std::string_view name, const Dims& shape) {
        add(name, Content::output, case_.dtype, shape, case_.output_strides);
    }

    void names(std::string_view name, Content content) {
        add(name, content, case_.segment.id_dtype, case_.id_shape());
        throw_on_error(detail::check_ids(all.back().layout, name));
    }

    void state(std::string_view name, Content content) {
        Dims shape = case_.lines_shape();
        if (function_.indexed) shape.push_back(3);
        add(name, content, is_integer(case_.dtype) ? OPS_I64 : OPS_F64, shape);
    }

    const Case& case_;
    const Function& function_;
};

}  // namespace

bool has_slots(const Case& which) {
    return which.function().family == Family::scan || which.function().family == Family::segment;
}

std::vector<Slot> slots_of(const Case& which) {
    Slots slots(which);
    if (which.function().family == Family::scan) {
        slots.add_scan();
    } else {
        slots.add_segments();
    }
    return slots.all;
}

std::optional<OutputTensor> tensor_named(const Case& which, std::span<const OutputTensor> tensors,
                                         std::string_view name) {
    const std::vector<Slot> slots = slots_of(which);
    const auto found = std::ranges::find(slots, name, &Slot::name);
    if (found == slots.end()) return {};
    return tensors[static_cast<std::size_t>(found - slots.begin())];
}

std::vector<std::int64_t> draw_names(const Case& which, Content content) {
    const bool are_ids = content == Content::ids;
    const std::int64_t choices =
        std::max<std::int64_t>(are_ids ? which.segments() : which.sources(), 1);
    return draw_ids(are_ids ? which.segment.ids : IdPattern::uniform, which.id_count(), choices,
                    are_ids ? 1 : 2);
}

// Small odd numbers, which every dtype holds. An extreme stands just before the line.
std::vector<double> draw_state(const Case& which, const Slot& slot) {
    std::vector<double> words(static_cast<std::size_t>(distinct_bytes(slot.layout)) / 8);
    std::mt19937 random(static_cast<unsigned>(slot.name.front()));
    std::ranges::generate(words, [&] { return 2 * static_cast<int>(random() % 4) - 3; });
    const bool reverse = which.scan.reverse;
    for (std::size_t at = 0; which.function().indexed && at < words.size(); at += 3) {
        words[at + 1] = reverse ? static_cast<double>(which.line_length()) : -1;
        words[at + 2] = words[at + 1] + (reverse ? -1 : 1);
    }
    return words;
}

}  // namespace ops::profiler
