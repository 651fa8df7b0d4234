// The one path under the named C functions and `ops_run`.
#pragma once

#include <cstddef>

#include "src/c/boundary.hpp"
#include "src/table/table.hpp"

namespace ops::c {

/// Runs a call, or answers its workspace query if there is somewhere to put the answer.
void serve(ops_handle handle, const table::Call& call, std::size_t* bytes);

/// Checks an integer that C passes for a flag, a dim or a choice.
schema::Value whole_value(const schema::Parameter& parameter, std::int64_t value);

/// Refuses a list of dims that has no such length.
void check_count(std::string_view name, int count);

}  // namespace ops::c
