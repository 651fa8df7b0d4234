// An error that only a kernel can see. Kernels record it (`core/report.hpp`), and the host collects
// it (`core/deferred_error.hpp`).
#pragma once

#include <cstdint>
#include <string>

#include "ops/backend/error_record.hpp"

namespace ops::detail {

/// What a kernel found, with the two numbers that it records.
enum class Fault {
    id,            // the id, and the number of segments
    source,        // the source, and the number of rows
    order,         // an id, and a higher one before it
    plan,          // the numbers of ids and of segments that the plan holds
    target,        // the class index, and the number of classes
    offset,        // the offset, and the length of the axis
    offset_order,  // an offset, and a higher one before it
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
        case Fault::target:
            return "the target " + a + ", but the number of classes is " + b +
                   "; classes count from 0";
        case Fault::offset:
            return "the offset " + a + ", but offsets lie from 0 to the length, which is " + b;
        case Fault::offset_order:
            return "the offset " + a + " after " + b + ", but offsets never fall";
    }
    return "an unknown fault";
}

/// The kernel argument that `report` needs.
struct Reporter {
    ErrorRecord* record;
    const char* operation;
    std::int64_t call;
};

/// The member `errors` of a problem whose kernels report.
struct ErrorSource {
    const char* operation;  // a string literal, or null in a call that has nothing to report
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
