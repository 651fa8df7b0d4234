// The tensors of a case, under the names that the library's checks give them.
#pragma once

#include <string_view>
#include <vector>

#include "src/case/case.hpp"

namespace ops::profiler {

/// What a tensor holds before the call.
enum class Content { values, factors, ids, sources, plan, state, output };

/// Which of `input_strides` and `output_strides` is a tensor's, unless it has strides of its own.
enum class Group { none, inputs, outputs };

struct Slot {
    std::string_view name;
    Content content;
    OutputTensor layout;  // with no data
    Group group;
};

/// Its arguments, and then the tensors among its options; but the weight of a loss follows the
/// target. Throws if the case speaks of a tensor that it does not have.
std::vector<Slot> slots_of(const Case& which);

/// A tensor with no data. Empty strides mean dense.
OutputTensor layout_of(ops_dtype dtype, const Dims& lengths, const Dims& strides = {});

}  // namespace ops::profiler
