// The device ops of this build, with their types erased.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "ops/core/device_operation.hpp"
#include "profiler/case.hpp"
#include "src/case/canonical.hpp"

namespace ops::profiler {

/// The tensors of a call: the inputs, then the outputs.
using Tensors = std::span<const OutputTensor>;

/// What the library makes of the arguments of a call, whatever their addresses.
struct Description {
    Status layouts;
    Settings settings;
    std::vector<detail::Operand> tensors;
};

/// A function for one dtype.
struct Binding {
    std::string_view name;
    ops_dtype dtype;
    ops_dtype accumulator;  // which a reduction can write too
    std::vector<std::unique_ptr<BaseOperator>> (*instances)();
    std::unique_ptr<BaseArgument> (*make_argument)(Tensors, const Case&);
    Description (*describe)(Tensors, const Case&);
};

const std::vector<Binding>& bindings();

/// Throws if this build has none for the case's dtypes.
const Binding& binding_of(const Case& which);

}  // namespace ops::profiler
