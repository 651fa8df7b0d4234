// What crosses between C and C++. Inside, a failure is an `Error`; `guarded` turns it back.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "ops/core/instance.hpp"
#include "ops/ops.h"

struct ops_context {
    ops::Execution execution;
    const char* last_instance = "";
};

namespace ops::c {

/// Keeps the message of the exception in flight for `ops_last_error`, and returns its code.
ops_status note_failure() noexcept;

/// The body of every function that returns a status.
ops_status guarded(const auto& body) noexcept {
    try {
        body();
        return OPS_SUCCESS;
    } catch (...) {
        return note_failure();
    }
}

[[noreturn]] void refuse(const auto&... parts) { throw Error(detail::invalid(parts...)); }

template <class T>
T& required(T* pointer, std::string_view name) {
    if (pointer == nullptr) refuse(name, " is null");
    return *pointer;
}

/// C lets an enum hold any int, and C++ may not load it as an enum before it is checked.
template <class Enum>
Enum checked_enum(const Enum& value, Enum last, const auto&... name) {
    int number = 0;
    static_assert(sizeof value == sizeof number);
    std::memcpy(&number, &value, sizeof number);
    if (number < 0 || number > last) refuse(name..., " is ", number, ", expected 0 to ", +last);
    return value;
}

/// The library's view of a tensor, which serves as an input too.
inline OutputTensor view_of(const ops_tensor* pointer, std::string_view name) {
    const ops_tensor& tensor = required(pointer, name);
    const ops_dtype dtype = checked_enum(tensor.dtype, OPS_I64, "the dtype of ", name);
    if (tensor.rank < 0 || tensor.rank > OPS_MAX_RANK) {
        refuse(name, " has rank ", tensor.rank, ", expected 0 to ", +OPS_MAX_RANK);
    }
    if (tensor.rank > 0 && tensor.lengths == nullptr) {
        refuse(name, " has rank ", tensor.rank, " but null lengths");
    }
    const auto rank = static_cast<std::size_t>(tensor.rank);
    const Dims lengths(std::span(tensor.lengths, rank));
    return {tensor.data, dtype, lengths,
            tensor.strides != nullptr ? Dims(std::span(tensor.strides, rank))
                                      : contiguous_strides(lengths)};
}

inline void check_reserved(std::span<const std::uint64_t> words, std::string_view name) {
    if (std::ranges::any_of(words, [](std::uint64_t word) { return word != 0; })) {
        refuse(name, ".reserved is not zero: the struct is not initialised, or it sets an option ",
               "that release ", ops_version(), " does not have");
    }
}

inline void forget_instance(ops_handle handle) {
    if (handle != nullptr) handle->last_instance = "";
}

}  // namespace ops::c
