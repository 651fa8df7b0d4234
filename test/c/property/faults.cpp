#include "test/c/property/faults.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "profiler/dtypes.hpp"

namespace ops::test {
namespace {

using profiler::Family;
using Wide = std::int64_t;

const profiler::Function& function_of(const Victim& v) { return v.call.problem().function(); }
bool is_in(const Victim& v, Family family) { return function_of(v).family == family; }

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
    return !v.tensor.is_option;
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
    return &v.tensor != &v.request.tensors.front() || v.call.plans();
}

bool negative_length(const Victim& v) { return set_length(v, {-1, INT64_MIN}); }

bool overflowing_length(const Victim& v) {
    return !v.tensor.is_empty() && set_length(v, {(Wide{1} << 37) + 1, Wide{1} << 62, INT64_MAX});
}

bool overflowing_stride(const Victim& v) {
    return set_stride(v, {(Wide{1} << 56) + 1, -(Wide{1} << 61), INT64_MIN, INT64_MAX});
}

bool extra_dim(const Victim& v) {
    if (v.tensor.rank == OPS_MAX_RANK || !uses_all_tensors(v)) return false;
    ++v.tensor.rank;
    v.tensor.lengths.push_back(40'009);  // longer than any that is drawn
    v.tensor.strides.push_back(1);
    return v.tensor.is_output || v.tensor.is_option;
}

// No other tensor fixes the number of segments, or both sides of a matrix.
bool longer_output(const Victim& v) {
    if (!v.tensor.is_output || v.tensor.rank == 0) return false;
    ++v.tensor.lengths.back();
    if (is_in(v, Family::segment)) return v.tensor.name != "output" || v.tensor.rank > 1;
    return !is_in(v, Family::diagonal) || !function_of(v).is_gradient();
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
    return v.tensor.is_output && uses_all_tensors(v) && set_stride(v, {0});
}

bool output_on_another_tensor(const Victim& v) {
    const Descriptor other = v.random.pick(v.request.tensors);
    if (!v.tensor.is_output || !uses_all_tensors(v) || other.data == v.tensor.data) return false;
    v.tensor.data = other.data;
    const bool may_be_in_place = is_in(v, Family::scan) && other.dtype == v.tensor.dtype &&
                                 strides_in_use(other) == strides_in_use(v.tensor);
    return !may_be_in_place;
}

bool dim_out_of_range(const Victim& v) {
    if (v.request.dims.empty()) return false;
    int rank = std::max(v.request.tensors[0].rank, 1);
    if (is_in(v, Family::diagonal)) rank = std::max(rank, v.request.tensors[1].rank);
    v.request
        .dims[static_cast<std::size_t>(v.random.below(static_cast<int>(v.request.dims.size())))] =
        v.random.pick<int>({rank, -rank - 1, INT_MIN, INT_MAX});
    return true;
}

bool repeated_dim(const Victim& v) {
    v.request.dims = {-1, -1};
    return is_in(v, Family::reduce) || is_in(v, Family::diagonal);
}

bool bad_dim_count(const Victim& v) {
    v.request.dim_count = v.random.pick<int>({-1, OPS_MAX_RANK + 1, INT_MIN, INT_MAX});
    return is_in(v, Family::reduce);
}

bool fractional_factor(const Victim& v) {
    (v.random.one_in(2) ? v.request.alpha : v.request.beta) =
        v.random.pick<double>({0.5, NAN, INFINITY, 1e300});
    return is_in(v, Family::reduce) &&
           profiler::is_integer(static_cast<ops_dtype>(v.request.tensors[1].dtype));
}

bool needless_exclusive(const Victim& v) {
    v.request.exclusive = 1;
    const profiler::Function& function = function_of(v);
    return is_in(v, Family::scan) && !function.is_gradient() &&
           (function.indexed || function.is_recurrence());
}

bool bad_segment_count(const Victim& v) {
    v.request.segments = v.random.pick<Wide>({-1, (Wide{1} << 37) + 1, INT64_MIN, INT64_MAX});
    return v.call.plans() || function_of(v).is_softmax();
}

bool unknown_reduction(const Victim& v) {
    v.request.reduction = v.random.pick<int>({-1, OPS_LOSS_NONE + 1, INT_MIN, INT_MAX});
    return is_in(v, Family::loss);
}

bool overflowing_offset(const Victim& v) {
    v.request.offset = v.random.pick<Wide>({Wide{1} << 32, INT64_MIN, INT64_MAX});
    return is_in(v, Family::diagonal) && v.call.problem().diagonal_shapes().builds;
}

bool unknown_instance(const Victim& v) {
    v.request.instance = "no such instance";
    return !v.call.plans();
}

bool reserved_word(const Victim& v) {
    v.request.reserved = static_cast<std::size_t>(v.random.below(192));
    return !v.call.plans();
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
                         OPS_FAULT(fractional_factor),
                         OPS_FAULT(needless_exclusive),
                         OPS_FAULT(bad_segment_count),
                         OPS_FAULT(unknown_reduction),
                         OPS_FAULT(overflowing_offset),
                         OPS_FAULT(unknown_instance),
                         OPS_FAULT(reserved_word)};

}  // namespace

std::span<const Fault> faults() { return all; }

}  // namespace ops::test
