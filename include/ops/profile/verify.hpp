// Holds what a call wrote against an oracle.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>

#include "ops/profile/device_tensor.hpp"
#include "ops/profile/oracle.h"
#include "ops/profile/slot.hpp"

namespace ops::profiler {

struct Oracle {
    std::function<void(ops_verifier*)> check;
    double bound = 1e-5;  // of an error over its scale
    ops_dtype accumulator = OPS_F32;
    std::map<std::string, schema::Value, std::less<>> options{};
};

/// The largest error in the outputs among `slots`. It is infinite if an exact result is wrong, or
/// if the oracle looks at nothing. Only the lines of about `elements` elements are looked at.
double largest_error(const Oracle& oracle, std::span<const Slot> slots,
                     std::int64_t elements = INT64_MAX, Memory memory = Memory::device);

}  // namespace ops::profiler
