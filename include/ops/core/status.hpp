#pragma once

#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>

#include "ops/backend/platform.hpp"
#include "ops/core/types.h"

namespace ops {

/// The outcome of a call: success, or a code and a message that names the argument at fault.
class Status {
  public:
    Status() = default;
    Status(ops_status code, std::string message) : code_(code), message_(std::move(message)) {}
    Status(RuntimeError error)
        : code_(error ? OPS_RUNTIME_ERROR : OPS_SUCCESS), message_(error ? error.message : "") {}

    bool ok() const { return code_ == OPS_SUCCESS; }
    ops_status code() const { return code_; }
    const std::string& message() const { return message_; }

  private:
    ops_status code_ = OPS_SUCCESS;
    std::string message_;
};

/// A failed `Status` as an exception.
class Error : public std::runtime_error {
  public:
    explicit Error(const Status& status)
        : std::runtime_error(status.message()), code_(status.code()) {}
    ops_status code() const { return code_; }

  private:
    ops_status code_;
};

/// Throws `Error` unless `status` is a success.
inline void throw_on_error(const Status& status) {
    if (!status.ok()) throw Error(status);
}

namespace detail {

/// An OPS_INVALID_ARGUMENT whose message is the parts, printed one after another.
template <class... Parts>
Status invalid(const Parts&... parts) {
    std::ostringstream message;
    (message << ... << parts);
    return {OPS_INVALID_ARGUMENT, message.str()};
}

}  // namespace detail
}  // namespace ops
