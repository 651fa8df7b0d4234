// How a kernel records an error in its data. It goes on afterwards: it stays in bounds and writes
// every output.
#pragma once

#include <cstdint>

#include "ops/backend/atomics.hpp"
#include "ops/core/fault.hpp"

namespace ops::detail {

/// Fills the record unless it holds an error already. A trip to host memory takes microseconds, so
/// one thread makes it at a time, and those that come meanwhile go on: there will be an error.
OPS_DEVICE void report(const Reporter& reporter, Fault fault, std::int64_t first,
                       std::int64_t second) {
    unless_busy<ErrorRecord>([&] {
        ErrorRecord* record = reporter.record;
        if (load_from_host(&record->state) != ErrorRecord::empty) return;
        if (reporter.call != 0 && load_from_host(&record->call) == reporter.call) return;
        fence_system();
        store_to_host(&record->call, reporter.call);
        store_to_host(&record->operation, reinterpret_cast<std::int64_t>(reporter.operation));
        store_to_host(&record->fault, static_cast<std::int64_t>(fault));
        store_to_host(&record->first, first);
        store_to_host(&record->second, second);
        fence_system();
        store_to_host(&record->state, ErrorRecord::full);
    });
}

}  // namespace ops::detail
