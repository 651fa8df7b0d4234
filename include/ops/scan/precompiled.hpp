// With OPS_PRECOMPILED, these instances are linked from the project's object library rather than
// compiled in every file that uses them.
#pragma once

#include <cstdint>

#include "ops/scan/device_scan.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a keyword and a type.
#define OPS_SCAN_ANY(linkage, T)                           \
    OPS_INSTANCES(linkage, Scan<T, reduce::Add>);          \
    OPS_INSTANCES(linkage, Scan<T, reduce::Mul>);          \
    OPS_INSTANCES(linkage, ScanWithIndex<T, reduce::Max>); \
    OPS_INSTANCES(linkage, ScanWithIndex<T, reduce::Min>)

#define OPS_SCAN_FLOAT(linkage, T)                      \
    OPS_SCAN_ANY(linkage, T);                           \
    OPS_INSTANCES(linkage, Scan<T, reduce::LogAddExp>); \
    OPS_INSTANCES(linkage, LogCumSumExpBackward<T>);    \
    OPS_INSTANCES(linkage, LinearRecurrence<T>);        \
    OPS_INSTANCES(linkage, LinearRecurrenceBackward<T>)

#define OPS_SCAN_F32(linkage) OPS_SCAN_FLOAT(linkage, float)
#define OPS_SCAN_F16(linkage) OPS_SCAN_FLOAT(linkage, half)
#define OPS_SCAN_BF16(linkage) OPS_SCAN_FLOAT(linkage, bfloat16)
#define OPS_SCAN_F64(linkage) OPS_SCAN_FLOAT(linkage, double)
#define OPS_SCAN_I32(linkage) OPS_SCAN_ANY(linkage, std::int32_t)
#define OPS_SCAN_I64(linkage) OPS_SCAN_ANY(linkage, std::int64_t)
// NOLINTEND(bugprone-macro-parentheses)

#if defined(OPS_PRECOMPILED)
namespace ops::detail {

OPS_SCAN_F32(extern);
OPS_SCAN_F16(extern);
OPS_SCAN_BF16(extern);
OPS_SCAN_F64(extern);
OPS_SCAN_I32(extern);
OPS_SCAN_I64(extern);

}  // namespace ops::detail
#endif
