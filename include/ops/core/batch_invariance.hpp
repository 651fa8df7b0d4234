// The environment variable OPS_BATCH_INVARIANT, which gives `Execution::batch_invariant` its
// default.
#pragma once

#include <atomic>
#include <cstdlib>
#include <string_view>

#include "ops/core/status.hpp"

namespace ops::detail {

enum class InvarianceVariable { unread, off, on, malformed };

/// Not a local static, whose guard a fork could leave held. Threads that race store the same value.
inline constinit std::atomic<InvarianceVariable> known_invariance{InvarianceVariable::unread};

inline std::string_view invariance_text() {
    const char* text = std::getenv("OPS_BATCH_INVARIANT");
    return text != nullptr ? text : "";
}

inline InvarianceVariable invariance_variable() {
    InvarianceVariable value = known_invariance.load(std::memory_order_relaxed);
    if (value != InvarianceVariable::unread) return value;
    const std::string_view text = invariance_text();
    value = text.empty() || text == "0" ? InvarianceVariable::off
            : text == "1"               ? InvarianceVariable::on
                                        : InvarianceVariable::malformed;
    known_invariance.store(value, std::memory_order_relaxed);
    return value;
}

inline bool is_invariant_by_default() { return invariance_variable() == InvarianceVariable::on; }

/// A malformed value fails every call, rather than leave its bits to chance.
inline Status check_invariance_variable() {
    if (invariance_variable() != InvarianceVariable::malformed) return {};
    return invalid("OPS_BATCH_INVARIANT is '", invariance_text(), "', expected 0 or 1");
}

}  // namespace ops::detail
