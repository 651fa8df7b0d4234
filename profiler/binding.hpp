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

std::vector<Binding> reduce_bindings();
std::vector<Binding> scan_bindings();
std::vector<Binding> segment_bindings();
std::vector<Binding> loss_bindings();
std::vector<Binding> diagonal_bindings();

/// `Pass::to(callee, tensors, case)` calls `callee` with the arguments of the device op.
template <class DeviceOp, class Pass>
struct Binder;

template <class Operation, class Pass>
struct Binder<detail::DeviceOperation<Operation>, Pass> {
    using DeviceOp = detail::DeviceOperation<Operation>;

    static std::vector<std::unique_ptr<BaseOperator>> instances() {
        std::vector<std::unique_ptr<BaseOperator>> erased;
        for (const auto& each : DeviceOp::all()) erased.push_back(std::make_unique<DeviceOp>(each));
        return erased;
    }

    static std::unique_ptr<BaseArgument> make_argument(Tensors tensors, const Case& which) {
        const DeviceOp first(DeviceOp::all().front());
        return Pass::to([&](const auto&... all) { return first.MakeArgumentPointer(all...); },
                        tensors, which);
    }

    static Status check_layouts(Tensors tensors, const Case& which) {
        return Pass::to(Operation::describe, tensors, which).layouts;
    }
};

template <class DeviceOp, class Pass, class T, class Accumulator = accumulator_t<T>>
Binding make_binding(std::string_view name) {
    using Bound = Binder<DeviceOp, Pass>;
    return {name,
            dtype_of<T>,
            dtype_of<Accumulator>,
            Bound::instances,
            Bound::make_argument,
            Bound::check_layouts};
}

}  // namespace ops::profiler
