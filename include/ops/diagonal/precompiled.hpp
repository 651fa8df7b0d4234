// With OPS_PRECOMPILED, these instances are linked from the project's object library rather than
// compiled in every file that uses them.
#pragma once

#include "ops/diagonal/functions.hpp"

#define OPS_DIAGONAL_OF(linkage, size)            \
    OPS_INSTANCES(linkage, Diagonal<size, true>); \
    OPS_INSTANCES(linkage, Diagonal<size, false>)

#define OPS_DIAGONAL(linkage)    \
    OPS_DIAGONAL_OF(linkage, 1); \
    OPS_DIAGONAL_OF(linkage, 2); \
    OPS_DIAGONAL_OF(linkage, 4); \
    OPS_DIAGONAL_OF(linkage, 8)

#if defined(OPS_PRECOMPILED)
namespace ops::detail {

OPS_DIAGONAL(extern);

}  // namespace ops::detail
#endif
