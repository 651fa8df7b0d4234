#include "test/c/property/faults.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace ops::test {
namespace {

using profiler::Content;
using profiler::Kind;
using profiler::Parameter;
using profiler::Shape;
using Wide = std::int64_t;

const table::Operation& operation_of(const Victim& v) { return *v.request.operation; }

/// Gives an option a value, if the operation has one that is so.
bool set_option(const Victim& v, auto property, const schema::Value& value) {
    const Parameter* option = operation_of(v).find(property);
    if (option != nullptr) v.request.options[option->name] = value;
    return option != nullptr;
}

/// Whether a call can say an instance and reserved words.
bool has_options(const Victim& v) {
    return v.request.by_name || !operation_of(v).parameters().c_options.empty();
}

/// A call need not look at the addresses of tensors that it has no use for.
bool uses_all_tensors(const Victim& v) {
    return std::ranges::none_of(v.request.tensors, &Descriptor::is_empty);
}

std::vector<Wide> strides_in_use(const Descriptor& tensor) {
    std::vector<Wide> strides;
    for (std::size_t dim = 0; dim < tensor.lengths.size(); ++dim) {
        if (tensor.lengths[dim] > 1) strides.push_back(tensor.strides[dim]);
    }
    return strides;
}

/// The gradient of a reduction that reads no x has only dx to say how long the lines are.
bool sets_the_shape(const Victim& v) {
    return v.tensor.parameter->shape == Shape::full &&
           v.request.tensors.front().parameter->shape == Shape::reduced;
}

bool set_length(const Victim& v, const std::vector<Wide>& choices) {
    if (v.tensor.rank == 0) return false;
    v.tensor.lengths[static_cast<std::size_t>(v.random.below(v.tensor.rank))] =
        v.random.pick(choices);
    return true;
}

bool set_stride(const Victim& v, const std::vector<Wide>& choices) {
    if (v.tensor.rank == 0 || v.tensor.is_empty()) return false;
    const auto dim = static_cast<std::size_t>(v.random.below(v.tensor.rank));
    v.tensor.strides[dim] = v.random.pick(choices);
    v.tensor.hides_strides = false;
    return v.tensor.lengths[dim] > 1;
}

bool null_tensor(const Victim& v) {
    v.tensor.is_null = true;
    return !v.tensor.parameter->is_member;
}

bool null_lengths(const Victim& v) {
    v.tensor.lengths.clear();
    return v.tensor.rank > 0;
}

bool bad_rank(const Victim& v) {
    v.tensor.rank = v.random.pick<int>({-1, OPS_MAX_RANK + 1, INT_MIN, INT_MAX});
    return true;
}

bool unknown_dtype(const Victim& v) {
    v.tensor.dtype = v.random.pick<int>({-1, OPS_I64 + 1, INT_MIN, INT_MAX});
    return true;
}

// The first tensor chooses the dtype of the call.
bool mismatched_dtype(const Victim& v) {
    v.tensor.dtype =
        profiler::is_integer(static_cast<ops_dtype>(v.tensor.dtype)) ? OPS_F16 : OPS_I8;
    if (v.tensor.parameter->content == Content::labels) return false;
    return &v.tensor != &v.request.tensors.front() || !profiler::has_dtype(operation_of(v));
}

bool negative_length(const Victim& v) { return set_length(v, {-1, INT64_MIN}); }

bool overflowing_length(const Victim& v) {
    return !v.tensor.is_empty() && set_length(v, {(Wide{1} << 37) + 1, Wide{1} << 62, INT64_MAX});
}

bool overflowing_stride(const Victim& v) {
    return set_stride(v, {(Wide{1} << 56) + 1, -(Wide{1} << 61), INT64_MIN, INT64_MAX});
}

bool extra_dim(const Victim& v) {
    if (v.tensor.rank == OPS_MAX_RANK || !uses_all_tensors(v) || sets_the_shape(v)) return false;
    ++v.tensor.rank;
    v.tensor.lengths.push_back(40'009);  // longer than any that is drawn
    v.tensor.strides.push_back(1);
    return v.tensor.is_output() || v.tensor.parameter->is_member;
}

// No other tensor fixes the number of segments, the rows of offsets, or both sides of a matrix.
bool longer_output(const Victim& v) {
    if (!v.tensor.is_output() || v.tensor.rank == 0 || sets_the_shape(v)) return false;
    ++v.tensor.lengths.back();
    const bool sets_rows = v.call.problem().has_offsets() &&
                           v.request.tensors.front().parameter->shape == Shape::segments;
    if (v.tensor.parameter->shape == Shape::segments || sets_rows) return v.tensor.rank > 1;
    return v.tensor.parameter->shape != Shape::full || !v.call.problem().diagonals();
}

bool null_data(const Victim& v) {
    v.tensor.data = nullptr;
    return uses_all_tensors(v);
}

bool misaligned_data(const Victim& v) {
    if (!uses_all_tensors(v)) return false;
    v.tensor.data = static_cast<std::byte*>(v.tensor.data) + 1;
    return v.tensor.dtype != OPS_I8;
}

bool output_on_itself(const Victim& v) {
    return v.tensor.is_output() && !v.tensor.parameter->sums && uses_all_tensors(v) &&
           set_stride(v, {0});
}

bool output_on_another_tensor(const Victim& v) {
    const Descriptor other = v.random.pick(v.request.tensors);
    if (!v.tensor.is_output() || !uses_all_tensors(v) || other.data == v.tensor.data) return false;
    v.tensor.data = other.data;
    const bool may_be_in_place = operation_of(v).find("final") != nullptr &&
                                 other.dtype == v.tensor.dtype &&
                                 strides_in_use(other) == strides_in_use(v.tensor);
    const bool are_states =
        other.parameter->content == Content::state && v.tensor.parameter->content == Content::state;
    return !may_be_in_place && !are_states;
}

bool dim_out_of_range(const Victim& v) {
    const int rank = std::max(
        {v.request.tensors[0].rank, v.request.tensors[1].rank, v.call.problem().shape.size(), 1});
    const auto dim = v.random.pick<Wide>({rank, -rank - 1, INT_MIN, INT_MAX});
    return set_option(v, Kind::dim, dim) || set_option(v, Kind::dims, Dims{0, dim}) ||
           set_option(v, v.random.one_in(2) ? "dim1" : "dim2", dim);
}

bool repeated_dim(const Victim& v) {
    return set_option(v, Kind::dims, Dims{-1, -1}) ||
           (set_option(v, "dim1", Wide{-1}) && set_option(v, "dim2", Wide{-1}));
}

bool bad_dim_count(const Victim& v) {
    v.request.dim_count = v.random.pick<int>({-1, OPS_MAX_RANK + 1, INT_MIN, INT_MAX});
    return operation_of(v).find(Kind::dims) != nullptr;
}

[[maybe_unused]] bool fractional_factor(const Victim& v) {
    return set_option(v, v.random.one_in(2) ? "alpha" : "beta",
                      v.random.pick<double>({0.5, NAN, INFINITY, 1e300})) &&
           profiler::is_integer(v.call.problem().dtype);
}

bool refused_option(const Victim& v) {
    for (const Parameter& option : operation_of(v).parameters()) {
        if (option.use != schema::Use::refused || option.is_tensor() || v.random.one_in(2)) {
            continue;
        }
        v.request.options[option.name] = option.kind == Kind::real ? schema::Value{2.0} : Wide{1};
        return true;
    }
    return false;
}

bool bad_segment_count(const Victim& v) {
    return set_option(v, "segments",
                      v.random.pick<Wide>({-1, (Wide{1} << 37) + 1, INT64_MIN, INT64_MAX}));
}

bool unknown_choice(const Victim& v) {
    const Parameter* option = operation_of(v).find(Kind::choice);
    return option != nullptr &&
           set_option(
               v, Kind::choice,
               v.random.pick<Wide>({-1, std::ssize(option->choices.names), INT_MIN, INT_MAX}));
}

bool overflowing_offset(const Victim& v) {
    const auto shapes = v.call.problem().diagonals();
    return shapes && shapes->builds &&
           set_option(v, "offset", v.random.pick<Wide>({Wide{1} << 32, INT64_MIN, INT64_MAX}));
}

bool unknown_instance(const Victim& v) {
    v.request.instance = "no such instance";
    return has_options(v);
}

bool reserved_word(const Victim& v) {
    v.request.reserved = static_cast<std::size_t>(v.random.below(192));
    return has_options(v);
}

#define OPS_FAULT(name, ...) {#name, name __VA_OPT__(, ) __VA_ARGS__}
constexpr Fault all[] = {OPS_FAULT(null_tensor),
                         OPS_FAULT(null_lengths),
                         OPS_FAULT(bad_rank),
                         OPS_FAULT(unknown_dtype),
                         OPS_FAULT(mismatched_dtype),
                         OPS_FAULT(negative_length),
                         OPS_FAULT(overflowing_length),
                         OPS_FAULT(overflowing_stride),
                         OPS_FAULT(extra_dim),
                         OPS_FAULT(longer_output),
                         OPS_FAULT(null_data, true),
                         OPS_FAULT(misaligned_data, true),
                         OPS_FAULT(output_on_itself, true),
                         OPS_FAULT(output_on_another_tensor, true),
                         OPS_FAULT(dim_out_of_range),
                         OPS_FAULT(repeated_dim),
                         OPS_FAULT(bad_dim_count),
#if defined(OPS_WITH_I8) || defined(OPS_WITH_I32) || defined(OPS_WITH_I64)
                         OPS_FAULT(fractional_factor),
#endif
                         OPS_FAULT(refused_option),
                         OPS_FAULT(bad_segment_count),
                         OPS_FAULT(unknown_choice),
                         OPS_FAULT(overflowing_offset),
                         OPS_FAULT(unknown_instance),
                         OPS_FAULT(reserved_word)};

}  // namespace

std::span<const Fault> faults() { return all; }

}  // namespace ops::test
