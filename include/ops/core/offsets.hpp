// Offsets cut an axis into segments: segment s is the steps from offsets[s] up to offsets[s + 1].
// They stay on the device, so the host checks only their tensor, and a kernel their values.
#pragma once

#include <cstdint>
#include <string_view>

#include "ops/core/checks.hpp"
#include "ops/core/fault.hpp"
#include "ops/core/search.hpp"

#if OPS_COMPILES_KERNELS
#include "ops/core/report.hpp"
#endif

namespace ops::detail {

/// Checks the dtype and the layout of ids, or of any other tensor of indices.
inline Status check_ids(const InputTensor& ids, std::string_view name = "ids") {
    if (ids.dtype != OPS_I32 && ids.dtype != OPS_I64) {
        return invalid(name, " has dtype ", dtype_name(ids.dtype), ", expected i32 or i64");
    }
    return check_layout({name, ids}, ids.dtype);
}

/// Checks everything about the tensor but its address.
inline Status check_offsets(const InputTensor& offsets) {
    if (Status status = check_ids(offsets, "offsets"); !status.ok()) return status;
    if (offsets.lengths.size() == 1 && offsets.lengths[0] > 0) return {};
    return invalid("offsets has shape ", offsets.lengths,
                   ", expected a vector with one entry more than there are segments");
}

/// The offsets of an axis of `length` steps, as a kernel reads them.
struct Offsets {
    const void* data = nullptr;
    std::int64_t stride = 0;
    std::int64_t segments = 0;
    std::int64_t length = 0;
    bool is_wide = false;  // i64

    /// Of a checked tensor.
    static Offsets of(const InputTensor& tensor, std::int64_t steps) {
        const std::int64_t count = tensor.lengths[0] - 1;
        return {tensor.data, count > 0 ? tensor.strides[0] : 0, count, steps,
                tensor.dtype == OPS_I64};
    }

    /// Entry `i`, from 0 to `segments`, as the caller wrote it.
    OPS_HOST_DEVICE std::int64_t unchecked(std::int64_t i) const {
        return is_wide ? static_cast<const std::int64_t*>(data)[i * stride]
                       : static_cast<const std::int32_t*>(data)[i * stride];
    }

    /// The same within [0, length]. A bad one may still be below the one before.
    OPS_HOST_DEVICE std::int64_t operator[](std::int64_t i) const {
        const std::int64_t offset = unchecked(i);
        return offset < 0 ? 0 : offset < length ? offset : length;
    }

    /// The segment that holds a step, by a binary search. If none does, it is the first or the
    /// last.
    OPS_DEVICE std::int64_t segment_of(std::int64_t step) const {
        return search_path<1>([&](std::int64_t i) { return unchecked(i); }, 0, step, 0,
                              segments - 1);
    }
};

#if OPS_COMPILES_KERNELS

/// Reports entry `i` if it is out of range or below the one before. A call does so for each entry.
OPS_DEVICE void validate_offset(const Offsets& offsets, std::int64_t i, const Reporter& reporter) {
    const std::int64_t own = offsets.unchecked(i);
    const std::int64_t before = i > 0 ? offsets.unchecked(i - 1) : 0;
    const bool is_outside = own < 0 || own > offsets.length;
    if (is_outside || (own < before && before <= offsets.length)) [[unlikely]] {
        report(reporter, is_outside ? Fault::offset : Fault::offset_order, own,
               is_outside ? offsets.length : before);
    }
}

#endif

}  // namespace ops::detail
