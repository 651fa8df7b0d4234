// Calls of the C functions, in the forms that a log has to tell apart.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "ops/ops.h"

namespace ops::test {

/// A tensor of zeros, which lasts as long as the program. Empty strides mean dense.
const ops_tensor* zeros(ops_dtype dtype, const std::vector<std::int64_t>& lengths,
                        const std::vector<std::int64_t>& strides = {});

struct CCall {
    std::string function;
    std::string command;  // what the log should say of it
    std::function<ops_status(ops_handle)> run;
    std::function<ops_status(ops_handle, std::size_t*)> query;
};

/// Each is a problem of its own.
const std::vector<CCall>& c_calls();

}  // namespace ops::test
