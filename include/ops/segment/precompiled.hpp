// With OPS_PRECOMPILED, these instances are linked from the project's object library rather than
// compiled in every file that uses them.
#pragma once

#include <cstdint>

#include "ops/segment/functions.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a keyword and a type.
#define OPS_SEGMENT_ANY(linkage, T)                        \
    OPS_INSTANCES(linkage, SegmentReduce<T, reduce::Add>); \
    OPS_INSTANCES(linkage, SegmentReduce<T, reduce::Mul>); \
    OPS_INSTANCES(linkage, SegmentReduce<T, reduce::Max>); \
    OPS_INSTANCES(linkage, SegmentReduce<T, reduce::Min>); \
    OPS_INSTANCES(linkage, SegmentSumBackward<T>)

#define OPS_SEGMENT_FLOAT(linkage, T)                            \
    OPS_SEGMENT_ANY(linkage, T);                                 \
    OPS_INSTANCES(linkage, SegmentReduce<T, Averaging>);         \
    OPS_INSTANCES(linkage, SegmentReduce<T, reduce::LogAddExp>); \
    OPS_INSTANCES(linkage, SegmentSoftmax<T>);                   \
    OPS_INSTANCES(linkage, SegmentSoftmaxBackward<T>);           \
    OPS_INSTANCES(linkage, GatherSegmentSum<T>);                 \
    OPS_INSTANCES(linkage, GatherSegmentSumBackward<T>)

#define OPS_SEGMENT_F32(linkage) OPS_SEGMENT_FLOAT(linkage, float)
#define OPS_SEGMENT_F16(linkage) OPS_SEGMENT_FLOAT(linkage, half)
#define OPS_SEGMENT_BF16(linkage) OPS_SEGMENT_FLOAT(linkage, bfloat16)
#define OPS_SEGMENT_F64(linkage) OPS_SEGMENT_FLOAT(linkage, double)
#define OPS_SEGMENT_I32(linkage) OPS_SEGMENT_ANY(linkage, std::int32_t)
#define OPS_SEGMENT_I64(linkage) OPS_SEGMENT_ANY(linkage, std::int64_t)
// NOLINTEND(bugprone-macro-parentheses)

#if defined(OPS_PRECOMPILED)
namespace ops::detail {

OPS_INSTANCES(extern, SegmentPlan<std::int64_t>);
OPS_SEGMENT_F32(extern);
OPS_SEGMENT_F16(extern);
OPS_SEGMENT_BF16(extern);
OPS_SEGMENT_F64(extern);
OPS_SEGMENT_I32(extern);
OPS_SEGMENT_I64(extern);

}  // namespace ops::detail
#endif
