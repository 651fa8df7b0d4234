// The process's one record of an error that only a kernel can see. Kernels fill it
// (`core/report.hpp`), and the host empties it (`core/deferred_error.hpp`).
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include <pthread.h>

#include "ops/backend/runtime.hpp"

#if !defined(OPS_BACKEND_HOST)
#include "ops/backend/gpu_mapped_page.hpp"
#endif

namespace ops::detail {

/// What a kernel found, with the two numbers that it records.
enum class Fault {
    id,      // the id, and the number of segments
    source,  // the source, and the number of rows
    order,   // an id, and a higher one before it
    plan,    // the numbers of ids and of segments that the plan holds
};

/// The fault in words, which follow "found".
inline std::string in_words(Fault fault, std::int64_t first, std::int64_t second) {
    const std::string a = std::to_string(first);
    const std::string b = std::to_string(second);
    switch (fault) {
        case Fault::id:
            return "the id " + a + ", but the number of segments is " + b +
                   "; ids count from 0, and drop_out_of_range leaves such rows out";
        case Fault::source:
            return "the source " + a + ", but the number of rows of x is " + b +
                   "; sources count from 0, and drop_out_of_range leaves such edges out";
        case Fault::order:
            return "the id " + a + " after " + b + ", but sorted promises that ids never fall";
        case Fault::plan:
            return "a plan for other numbers of ids and segments than its own; the plan says " + a +
                   " and " + b;
    }
    return "an unknown fault";
}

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

/// The kernel argument that `report` needs.
struct Reporter {
    ErrorRecord* record;
    const char* operation;
    std::int64_t call;
};

/// The member `errors` of a problem whose kernels report.
struct ErrorSource {
    const char* operation;  // a string literal
    std::int64_t call = 0;

    /// Readies it for one run. A number keeps kernels that are still running from recording their
    /// error again once it has been collected. A captured call gets none, as each replay counts.
    RuntimeError open(Stream stream) {
        if (auto error = open_error_record()) return error;
        if (may_be_capturing(stream)) return {};
        call = __atomic_add_fetch(&error_record()->calls, 1, __ATOMIC_RELAXED);
        return {};
    }

    Reporter reporter() const { return {error_record()->on_device, operation, call}; }
};

}  // namespace ops::detail
