// The process's call log and tuned picks, as the C functions meet them.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "src/table/table.hpp"

namespace ops::c {

/// It starts true, so that the first call goes on to read the environment.
inline constinit std::atomic<bool> watching{true};

/// Whether there may be a log or a tuning. Without them, this is all that they cost a call.
inline bool is_watching() { return watching.load(std::memory_order_relaxed); }

/// The instance that the tuning names for a problem.
class Advice {
  public:
    Advice(std::string instance, std::string place)
        : instance_(std::move(instance)), place_(std::move(place)) {}

    std::string_view instance() const { return instance_; }
    bool is_rejected() const { return rejected_; }

    /// Warns once, and keeps later calls from being given this advice.
    void reject(const std::string& reason);

  private:
    std::string instance_;
    std::string place_;
    std::atomic<bool> rejected_ = false;
};

/// The advice for a checked call on the current device, or null. If the call `runs` it is also
/// logged. Throws if OPS_TUNING names a file that could not be loaded.
std::shared_ptr<Advice> consult(const table::Call& call, bool allow_nondeterministic, bool runs);

}  // namespace ops::c
