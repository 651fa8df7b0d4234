#pragma once

#include <bitset>
#include <string_view>

#include "ops/core/schema.hpp"

namespace ops::profiler {

/// One tensor of a call. A *line* of it runs through the dims in `steps`, and is what an oracle
/// works on at a time. Lines and steps count in row-major order.
struct Slot {
    std::string_view name;
    OutputTensor tensor;  // with no data, until a workload gives it some
    std::bitset<OPS_MAX_RANK> steps{};
    bool is_written = false;
    schema::Content content = schema::Content::values;
};

/// A tensor with no data. Empty strides mean dense.
inline OutputTensor layout_of(ops_dtype dtype, const Dims& lengths, const Dims& strides = {}) {
    return {nullptr, dtype, lengths, strides.size() == 0 ? contiguous_strides(lengths) : strides};
}

/// The strides with which a tensor is seen at a shape that it broadcasts to; 0 where nothing moves.
inline Dims broadcast_strides(const InputTensor& tensor, const Dims& shape) {
    Dims strides;
    for (int dim = tensor.lengths.size() - shape.size(); dim < tensor.lengths.size(); ++dim) {
        strides.push_back(dim >= 0 && tensor.lengths[dim] > 1 ? tensor.strides[dim] : 0);
    }
    return strides;
}

}  // namespace ops::profiler
