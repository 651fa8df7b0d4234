#include "src/case/slots.hpp"

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>

#include "ops/segment/problem.hpp"

namespace ops::profiler {
namespace {

class Slots {
  public:
    explicit Slots(const Case& which)
        : case_(which), function_(which.function()), is_gradient_(function_.is_gradient()) {
        throw_on_error(detail::check_layout({"--shape", layout_of(OPS_F32, which.shape)}, OPS_F32));
        switch (function_.family) {
            case Family::reduce:
                add_reduction();
                break;
            case Family::scan:
                add_scan();
                break;
            case Family::segment:
                add_segments();
                break;
            case Family::loss:
                add_loss();
                break;
            case Family::diagonal:
                add_diagonals();
                break;
        }
        for (const auto& each : which.strides_of) check_name("--strides-of", each.first);
        for (const auto& each : which.dtype_of) check_name("--dtype-of", each.first);
    }

    std::vector<Slot> all;

  private:
    void add_reduction() {
        input("x", case_.shape, values());
        if (!function_.indexed || function_.is_extreme_with_index()) {
            output(function_.indexed ? "values" : "y", case_.result_shape());
        }
        if (function_.indexed) indices(case_.result_shape());
    }

    void add_scan() {
        if (function_.is_recurrence()) {
            input("a", case_.shape, Content::factors);
            input(is_gradient_ ? "h" : "b", case_.shape);
            if (is_gradient_) input("dh", case_.shape);
            output(is_gradient_ ? "da" : "h", case_.shape);
            if (is_gradient_) output("db", case_.shape);
        } else {
            input("x", case_.shape, values());
            if (is_gradient_) input("dy", case_.shape);
            output(is_gradient_ ? "dx" : function_.indexed ? "values" : "y", case_.shape);
            if (function_.indexed) indices(case_.shape);
        }
        if (!case_.carries) return;
        const std::size_t others = all.size();
        state("initial", Content::state);
        if (is_gradient_) state("d_final", Content::state);
        state(is_gradient_ ? "d_initial" : "final", Content::output);
        for (const std::string& name : case_.without) {
            check_name("--without", name, "states", others);
        }
        std::erase_if(all, [&](const Slot& slot) { return case_.without.contains(slot.name); });
    }

    void add_segments() {
        check_rank("--id-rank", case_.segment.id_rank);
        if (function_.is_plan()) {
            names("ids", Content::ids, Group::inputs);
            return plan(Content::output);
        }
        if (function_.is_gather()) {
            add_gather();
        } else if (function_.is_softmax()) {
            input(is_gradient_ ? "y" : "data", case_.shape);
            if (is_gradient_) input("dy", case_.shape);
            names("ids", Content::ids);
            output(is_gradient_ ? "dx" : "output", case_.shape);
        } else {
            input(is_gradient_ ? "dy" : "data", case_.input_shape(), values());
            names("ids", Content::ids);
            output(is_gradient_ ? "dx" : "output", case_.output_shape());
        }
        if (case_.segment.counts_dropped) add("dropped", Content::output, OPS_I64, {});
        if (case_.segment.planned) plan(Content::plan);
    }

    void add_gather() {
        const int rank = case_.segment.weight_rank;
        check_rank("--weight-rank", rank);
        const Dims weight = std::span(case_.shape).first(static_cast<std::size_t>(rank));
        Dims x = case_.shape;
        x[0] = case_.sources();
        input("x", x);
        if (is_gradient_) add("dy", Content::values, case_.dtype, case_.result_shape());
        names("sources", Content::sources);
        names("ids", Content::ids);
        if (is_gradient_) return output("dweight", weight);
        output("output", case_.result_shape());
        if (rank > 0) add("weight", Content::values, case_.dtype, weight);
    }

    void add_loss() {
        input("x", case_.shape);
        input("target", case_.shape);
        if (case_.loss.is_weighted()) {
            add("weight", Content::values, case_.dtype, case_.weight_shape());
        }
        if (is_gradient_) add("dy", Content::values, case_.dtype, case_.result_shape());
        output(is_gradient_ ? "dx" : "y", case_.output_shape());
    }

    void add_diagonals() {
        input(is_gradient_ ? "dy" : "x", case_.input_shape());
        output(is_gradient_ ? "dx" : "y", case_.output_shape());
    }

    void check_rank(std::string_view flag, int rank) const {
        if (rank <= std::ssize(case_.shape)) return;
        throw Error(
            detail::invalid(flag, " is ", rank, ", but the shape has rank ", case_.shape.size()));
    }

    void check_name(std::string_view flag, std::string_view name, std::string_view kind = "tensors",
                    std::size_t first = 0) const {
        const auto slots = std::span(all).subspan(first);
        if (std::ranges::count(slots, name, &Slot::name) > 0) return;
        std::string known;
        for (const Slot& slot : slots) known.append(" ").append(slot.name);
        throw Error(detail::invalid(flag, " names '", name, "', but the ", kind, " are:", known));
    }

    Content values() const {
        return function_.name.ends_with("prod") ? Content::factors : Content::values;
    }

    void add(std::string_view name, Content content, ops_dtype dtype, const Dims& shape,
             Group group = Group::none) {
        Dims strides;
        if (group == Group::inputs) strides = case_.input_strides;
        if (group == Group::outputs) strides = case_.output_strides;
        if (const auto own = case_.strides_of.find(name); own != case_.strides_of.end()) {
            strides = own->second;
        }
        if (const auto own = case_.dtype_of.find(name); own != case_.dtype_of.end()) {
            dtype = own->second;
        }
        all.push_back({name, content, layout_of(dtype, shape, strides), group});
    }

    void input(std::string_view name, const Dims& shape, Content content = Content::values) {
        add(name, content, case_.dtype, shape, Group::inputs);
    }

    void output(std::string_view name, const Dims& shape) {
        add(name, Content::output, case_.output_dtype.value_or(case_.dtype), shape, Group::outputs);
    }

    void indices(const Dims& shape) {
        add("indices", Content::output, OPS_I64, shape, Group::outputs);
    }

    void names(std::string_view name, Content content, Group group = Group::none) {
        add(name, content, case_.segment.id_dtype, case_.id_shape(), group);
        throw_on_error(detail::check_ids(all.back().layout, name));
    }

    void plan(Content content) {
        add("plan", content, OPS_I64, {segment_plan_length(case_.id_count(), case_.segments())});
    }

    void state(std::string_view name, Content content) {
        Dims shape = case_.lines_shape();
        if (function_.indexed) shape.push_back(3);
        const bool of_integers = case_.dtype == OPS_I32 || case_.dtype == OPS_I64;
        add(name, content, of_integers ? OPS_I64 : OPS_F64, shape);
    }

    const Case& case_;
    const Function& function_;
    bool is_gradient_;
};

}  // namespace

std::vector<Slot> slots_of(const Case& which) { return Slots(which).all; }

OutputTensor layout_of(ops_dtype dtype, const Dims& lengths, const Dims& strides) {
    return {nullptr, dtype, lengths, strides.size() == 0 ? contiguous_strides(lengths) : strides};
}

}  // namespace ops::profiler
