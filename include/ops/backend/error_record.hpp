// Where kernels leave an error that only they can see: one record for the process on a GPU, and one
// for each thread on the host backend.
#pragma once

#include <atomic>
#include <cstdint>

#include <pthread.h>

#include "ops/backend/runtime.hpp"

#if !defined(OPS_BACKEND_HOST)
#include "ops/backend/gpu_mapped_page.hpp"
#endif

namespace ops::detail {

/// It lies in mapped host memory. `state` goes round: a kernel fills an empty record, and one host
/// thread takes a full one.
struct ErrorRecord {
    static constexpr std::int64_t empty = 0;
    static constexpr std::int64_t full = 1;
    static constexpr std::int64_t taken = 2;

    std::int64_t state;
    std::int64_t call;       // whose error it holds or last held
    std::int64_t operation;  // the host's address of its name
    std::int64_t fault, first, second;
    std::int64_t calls;  // how many have had a number
    ErrorRecord* on_device;
};

#if defined(OPS_BACKEND_HOST)

/// Kernels run on the calling thread, which collects their error before any other can.
inline ErrorRecord* error_record() {
    static constinit thread_local ErrorRecord record{};
    record.on_device = &record;
    return &record;
}

inline RuntimeError open_error_record() { return {}; }

#else

// The name is exported, also from a library with hidden visibility, so that the dynamic linker
// gives all the code in a process one record. Its number changes with `ErrorRecord` and with the
// meaning of a `Fault`.
extern "C" {
__attribute__((visibility("default"))) inline std::atomic<ErrorRecord*> ops_error_record_1{nullptr};
}

/// The record, or null until an operation that can report has run.
inline ErrorRecord* error_record() { return ops_error_record_1.load(); }

/// Makes the record unless there is one. It takes no lock that a fork could leave held, so threads
/// that race here each make a page, and one of those is used. None is ever freed.
inline RuntimeError open_error_record() {
    ErrorRecord* known = error_record();
    if (known != nullptr) return {};
    MappedPage page;
    if (auto error = map_page(page)) return error;
    auto* record = static_cast<ErrorRecord*>(page.on_host);
    record->on_device = static_cast<ErrorRecord*>(page.on_device);
    if (ops_error_record_1.compare_exchange_strong(known, record)) {
        ::pthread_atfork(nullptr, nullptr, [] { ops_error_record_1.store(nullptr); });
    }
    return {};
}

#endif

}  // namespace ops::detail
