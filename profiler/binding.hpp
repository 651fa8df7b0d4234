// The device ops of this build, with their types erased.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "ops/core/device_operation.hpp"
#include "profiler/case.hpp"

namespace ops::profiler {

/// The tensors of a call: the inputs, then the outputs.
using Tensors = std::span<const OutputTensor>;

/// A function for one dtype.
struct Binding {
    std::string_view name;
    ops_dtype dtype;
    ops_dtype accumulator;  // which a reduction can write too
    std::vector<std::unique_ptr<BaseOperator>> (*instances)();
    std::unique_ptr<BaseArgument> (*make_argument)(Tensors, const Case&);
    Status (*check_layouts)(Tensors, const Case&);  // the data pointers may be null
};

const std::vector<Binding>& bindings();

/// Throws if this build has none for the case's dtypes.
const Binding& binding_of(const Case& which);

}  // namespace ops::profiler
