// With OPS_PRECOMPILED, these instances are linked from the project's object library rather than
// compiled in every file that uses them.
#pragma once

#include "ops/scan/device_scan.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a keyword and a type.
#define OPS_SCAN_INSTANCES(linkage, T)                     \
    linkage template Instances<Scan<T, reduce::LogAddExp>> \
    instances<Scan<T, reduce::LogAddExp>>();               \
    linkage template Instances<LogCumSumExpBackward<T>> instances<LogCumSumExpBackward<T>>()
// NOLINTEND(bugprone-macro-parentheses)

#if defined(OPS_PRECOMPILED)
namespace ops::detail {

OPS_SCAN_INSTANCES(extern, float);
OPS_SCAN_INSTANCES(extern, half);
OPS_SCAN_INSTANCES(extern, bfloat16);
OPS_SCAN_INSTANCES(extern, double);

}  // namespace ops::detail
#endif
