// The argument checks that operations share. Each message names the argument and its values.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string_view>

#include "ops/core/overlap.hpp"
#include "ops/core/status.hpp"
#include "ops/core/tensor_view.hpp"

namespace ops::detail {

/// The most elements in a tensor. Every launch then stays below 2^31 blocks.
inline constexpr std::int64_t max_elements = std::int64_t{1} << 37;

/// The most elements between a tensor's ends. Sums of byte offsets then stay within 64 bits.
inline constexpr std::int64_t max_span = std::int64_t{1} << 56;

/// A tensor argument under the name that the caller knows it by.
struct Operand {
    std::string_view name;
    InputTensor tensor;
};

inline bool is_empty(const Dims& lengths) {
    return std::find(lengths.begin(), lengths.end(), 0) != lengths.end();
}

/// Checks everything about one tensor but its address.
inline Status check_layout(const Operand& operand, ops_dtype dtype) {
    const auto& [name, tensor] = operand;
    const Dims& lengths = tensor.lengths;
    if (tensor.dtype != dtype) {
        return invalid(name, " has dtype ", dtype_name(tensor.dtype), ", expected ",
                       dtype_name(dtype));
    }
    if (lengths.size() > OPS_MAX_RANK) {
        return invalid(name, " has rank ", lengths.size(), "; the limit is ", +OPS_MAX_RANK);
    }
    if (tensor.strides.size() != lengths.size()) {
        return invalid(name, " has lengths ", lengths, " but strides ", tensor.strides);
    }
    if (std::any_of(lengths.begin(), lengths.end(), [](std::int64_t n) { return n < 0; })) {
        return invalid(name, " has a negative length: ", lengths);
    }
    if (is_empty(lengths)) return {};
    std::int64_t elements = 1;
    for (const std::int64_t length : lengths) {
        if (length > max_elements / elements) {
            return invalid("the size of ", name, " overflows: ", lengths, " is over 2^37 elements");
        }
        elements *= length;
    }
    std::int64_t span = 0;
    for (int dim = 0; dim < lengths.size(); ++dim) {
        if (lengths[dim] == 1) continue;
        const std::int64_t limit = (max_span - span) / (lengths[dim] - 1);
        if (tensor.strides[dim] > limit || tensor.strides[dim] < -limit) {
            return invalid("the offsets of ", name, " overflow: lengths ", lengths,
                           " with strides ", tensor.strides, " span over 2^56 elements");
        }
        span += std::abs(tensor.strides[dim]) * (lengths[dim] - 1);
    }
    return {};
}

/// Checks tensors that must have one shape and one dtype.
inline Status check_alike(std::span<const Operand> operands, ops_dtype dtype) {
    const Operand& first = operands.front();
    for (const Operand& operand : operands) {
        if (Status status = check_layout(operand, dtype); !status.ok()) return status;
        if (operand.tensor.lengths != first.tensor.lengths) {
            return invalid(operand.name, " has shape ", operand.tensor.lengths, " but ", first.name,
                           " has shape ", first.tensor.lengths);
        }
    }
    return {};
}

/// Checks `dim` and wraps a negative one. A scalar counts as a vector of one element.
inline Status wrap_dim(int& dim, const Operand& operand) {
    const int rank = std::max(operand.tensor.lengths.size(), 1);
    if (dim < -rank || dim >= rank) {
        return invalid("dim ", dim, " is out of range for ", operand.name, " of shape ",
                       operand.tensor.lengths, ": expected ", -rank, " to ", rank - 1);
    }
    if (dim < 0) dim += rank;
    return {};
}

/// Checks the addresses of non-empty tensors whose layouts are checked. The last is the output,
/// which `may_coincide` with an input exactly if the operation runs in place.
inline Status check_addresses(std::span<const Operand> operands, bool may_coincide) {
    for (const auto& [name, tensor] : operands) {
        if (tensor.data == nullptr) {
            return invalid(name, " has null data but shape ", tensor.lengths);
        }
        const auto size = static_cast<std::uintptr_t>(dtype_size(tensor.dtype));
        if (reinterpret_cast<std::uintptr_t>(tensor.data) % size != 0) {
            return invalid(name, " at ", tensor.data, " is not aligned to its ", size,
                           "-byte elements");
        }
    }
    const auto& [name, output] = operands.back();
    if (overlaps_itself(output)) {
        return invalid(name, " overlaps itself: lengths ", output.lengths, " with strides ",
                       output.strides);
    }
    for (const auto& [input_name, input] : operands.first(operands.size() - 1)) {
        if (!(may_coincide && coincide(input, output)) && overlap(input, output)) {
            return invalid(name, " at ", output.data, " overlaps ", input_name, " at ", input.data,
                           may_coincide ? " without having the same address and strides" : "");
        }
    }
    return {};
}

}  // namespace ops::detail
