// What runs the kernels of this build's programs.
#pragma once

#include <string>

#include "ops/backend/runtime.hpp"
#include "ops/core/status.hpp"

namespace ops {

#if defined(OPS_EMULATED)
constexpr bool is_emulated = true;
#else
constexpr bool is_emulated = false;
#endif

/// Neither fibers nor an interpreter, which are slow and whose times mean nothing.
constexpr bool on_gpu = backend != Backend::host && !is_emulated;

/// A device's key in a tuning file. An interpreter's picks must never serve a card.
inline std::string architecture_of(int device) {
    detail::DeviceProperties properties;
    throw_on_error(detail::describe_device(properties, device));
    return properties.architecture + (is_emulated ? "-emulated" : "");
}

}  // namespace ops
