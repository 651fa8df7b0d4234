#pragma once

#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace ops::emulator {

/// Something that a kernel must not do, or that the interpreter does not know.
struct Fault : std::runtime_error {
    using std::runtime_error::runtime_error;
};

template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    throw Fault(fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace ops::emulator
