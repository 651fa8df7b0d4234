// With OPS_PRECOMPILED, these instances are linked from the project's object library rather than
// compiled in every file that uses them.
#pragma once

#include <cstdint>

#include "ops/reduce/functions.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a keyword and a type.
#define OPS_REDUCE_ANY(linkage, T)                                       \
    OPS_INSTANCES(linkage, Reduce<T, accumulator_t<T>, reduce::Add>);    \
    OPS_INSTANCES(linkage, Reduce<T, accumulator_t<T>, reduce::Mul>);    \
    OPS_INSTANCES(linkage, Reduce<T, accumulator_t<T>, reduce::Max>);    \
    OPS_INSTANCES(linkage, Reduce<T, accumulator_t<T>, reduce::Min>);    \
    OPS_INSTANCES(linkage, Reduce<T, accumulator_t<T>, reduce::AMax>);   \
    OPS_INSTANCES(linkage, Reduce<T, accumulator_t<T>, reduce::AbsAdd>); \
    OPS_INSTANCES(linkage, ReduceWithIndex<T, reduce::Max>);             \
    OPS_INSTANCES(linkage, ReduceWithIndex<T, reduce::Min>)

#define OPS_REDUCE_FLOAT(linkage, T)                                        \
    OPS_REDUCE_ANY(linkage, T);                                             \
    OPS_INSTANCES(linkage, Reduce<T, accumulator_t<T>, reduce::Add, true>); \
    OPS_INSTANCES(linkage, Reduce<T, accumulator_t<T>, reduce::Hypot>);     \
    OPS_INSTANCES(linkage, Reduce<T, accumulator_t<T>, reduce::LogAddExp>)

#define OPS_REDUCE_NARROW_INTEGER(linkage, T)                     \
    OPS_REDUCE_ANY(linkage, T);                                   \
    OPS_INSTANCES(linkage, Reduce<T, std::int64_t, reduce::Add>); \
    OPS_INSTANCES(linkage, Reduce<T, std::int64_t, reduce::Mul>)

#define OPS_REDUCE_F32(linkage)                                 \
    OPS_REDUCE_FLOAT(linkage, float);                           \
    OPS_INSTANCES(linkage, Reduce<float, double, reduce::Add>); \
    OPS_INSTANCES(linkage, Reduce<float, double, reduce::Add, true>)
#define OPS_REDUCE_F16(linkage) OPS_REDUCE_FLOAT(linkage, half)
#define OPS_REDUCE_BF16(linkage) OPS_REDUCE_FLOAT(linkage, bfloat16)
#define OPS_REDUCE_F64(linkage) OPS_REDUCE_FLOAT(linkage, double)
#define OPS_REDUCE_I8(linkage) OPS_REDUCE_NARROW_INTEGER(linkage, std::int8_t)
#define OPS_REDUCE_I32(linkage) OPS_REDUCE_NARROW_INTEGER(linkage, std::int32_t)
#define OPS_REDUCE_I64(linkage) OPS_REDUCE_ANY(linkage, std::int64_t)
// NOLINTEND(bugprone-macro-parentheses)

#if defined(OPS_PRECOMPILED)
namespace ops::detail {

OPS_REDUCE_F32(extern);
OPS_REDUCE_F16(extern);
OPS_REDUCE_BF16(extern);
OPS_REDUCE_F64(extern);
OPS_REDUCE_I8(extern);
OPS_REDUCE_I32(extern);
OPS_REDUCE_I64(extern);

}  // namespace ops::detail
#endif
