// How the host learns of an error that a kernel recorded: from a later call, from `synchronize`, or
// on standard error at exit.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>

#include "ops/core/fault.hpp"
#include "ops/core/status.hpp"

namespace ops {

namespace detail {

/// Two loads from host memory, which is all that a call pays while there is no error.
inline bool is_error_pending() {
    const ErrorRecord* record = error_record();
    return record != nullptr &&
           __atomic_load_n(&record->state, __ATOMIC_RELAXED) == ErrorRecord::full;
}

/// Gives the recorded error, if there is one, to one caller, and empties the record.
[[nodiscard]] inline Status collect_error() {
    if (!is_error_pending()) return {};
    ErrorRecord& record = *error_record();
    std::int64_t expected = ErrorRecord::full;
    if (!__atomic_compare_exchange_n(&record.state, &expected, ErrorRecord::taken, false,
                                     __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
        return {};
    }
    const ErrorRecord found = record;
    __atomic_store_n(&record.state, ErrorRecord::empty, __ATOMIC_RELEASE);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): kernels store whole words.
    const std::string operation = reinterpret_cast<const char*>(found.operation);
    return {OPS_INVALID_DATA,
            "a kernel of " + operation + " found " +
                in_words(static_cast<Fault>(found.fault), found.first, found.second)};
}

/// Each program and shared library has one, so an error is printed before the library that holds
/// its operation's name is unloaded.
struct ErrorAtExit {
    ~ErrorAtExit() {
        const Status status = collect_error();
        if (status.ok()) return;
        std::fprintf(stderr, "ops: no call collected this error: %s\n", status.message().c_str());
    }
};

__attribute__((visibility("hidden"))) inline const ErrorAtExit error_at_exit;

}  // namespace detail

/// Waits for the work on a stream. Then it returns, as OPS_INVALID_DATA, the error that a kernel on
/// any stream has found and that no call has returned yet.
[[nodiscard]] inline Status synchronize(Stream stream) {
    if (auto error = detail::wait_for(stream)) return error;
    return detail::collect_error();
}

}  // namespace ops
