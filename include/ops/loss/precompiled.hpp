// With OPS_PRECOMPILED, these instances are linked from the project's object library rather than
// compiled in every file that uses them.
#pragma once

#include "ops/loss/functions.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a keyword and a type.
#define OPS_LOSS_FLOAT(linkage, T)               \
    OPS_INSTANCES(linkage, Loss<T, SoftMargin>); \
    OPS_INSTANCES(linkage, LossBackward<T, SoftMargin>)

#define OPS_LOSS_F32(linkage) OPS_LOSS_FLOAT(linkage, float)
#define OPS_LOSS_F16(linkage) OPS_LOSS_FLOAT(linkage, half)
#define OPS_LOSS_BF16(linkage) OPS_LOSS_FLOAT(linkage, bfloat16)
#define OPS_LOSS_F64(linkage) OPS_LOSS_FLOAT(linkage, double)
// NOLINTEND(bugprone-macro-parentheses)

#if defined(OPS_PRECOMPILED)
namespace ops::detail {

OPS_LOSS_F32(extern);
OPS_LOSS_F16(extern);
OPS_LOSS_BF16(extern);
OPS_LOSS_F64(extern);

}  // namespace ops::detail
#endif
