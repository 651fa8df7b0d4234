// How a kernel may write its result, and which of those ways a functor and a type allow.
#pragma once

#include <cstdint>

#include "ops/core/dtype.hpp"
#include "ops/reduce/inheritance.hpp"

namespace ops {

/// What a kernel does to an output element: overwrite it, update it atomically, or add to it with
/// a plain read and write.
enum class InMemoryDataOperationEnum { Set, AtomicAdd, AtomicMax, Add };

namespace reduce {

/// The value that an output must hold before `operation` updates it. `Set` needs none and gets 0.
template <class T>
OPS_HOST_DEVICE constexpr T GetIdentityValueForInMemoryDataOperation(
    InMemoryDataOperationEnum operation) {
    return operation == InMemoryDataOperationEnum::AtomicMax ? ops::detail::lowest<T> : T{0};
}

/// `value` says whether every backend can do `Operation` on `T`. Atomics need a 32- or 64-bit
/// type, so 16-bit data is updated through its accumulator.
template <InMemoryDataOperationEnum Operation, class T>
struct InMemoryDataOperationSupportedOnDataType {
    static constexpr bool value =
        ops::detail::is_any_of<T, float, double, std::int32_t, std::int64_t> ||
        ((Operation == InMemoryDataOperationEnum::Set ||
          Operation == InMemoryDataOperationEnum::Add) &&
         (ops::detail::is_float16<T> || ops::detail::is_any_of<T, std::int8_t>));
};

/// Whether an instance that combines elements of `T` with `Functor` may write with `Operation`.
/// What a built-in functor allows beyond `Set` passes only to those that keep its arithmetic.
template <class Functor, InMemoryDataOperationEnum Operation, class T>
concept WritableWith =
    Functor::IsCompatibleInMemoryDataOperation(Operation) &&
    (Operation == InMemoryDataOperationEnum::Set || !detail::InheritsWaysOfWriting<Functor> ||
     detail::InheritsArithmetic<Functor, accumulator_t<T>>) &&
    InMemoryDataOperationSupportedOnDataType<Operation, accumulator_t<T>>::value;

}  // namespace reduce
}  // namespace ops
