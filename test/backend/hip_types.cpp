// A client of every family with HIP's own 16-bit types. It is only compiled.
#include <cstdint>

#include <hip/hip_bf16.h>
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>

#include <ops/ops.hpp>

static_assert(ops::dtype_of<__half> == OPS_F16);
static_assert(ops::dtype_of<__hip_bfloat16> == OPS_BF16);
static_assert(ops::dtype_of<hip_bfloat16> == OPS_BF16);

template <class T>
void call_each_family(const T* input, const std::int32_t* indices, T* output, hipStream_t stream) {
    const ops::TensorView x{input, {64, 64}};
    const ops::TensorView ids{indices, {64}};
    const ops::TensorView matrix{output, {64, 64}};
    const ops::TensorView vector{output, {64}};
    const ops::Execution on{.stream = stream};
    ops::throw_on_error(ops::sum(x, vector, {.dims = {1}}, on));
    ops::throw_on_error(ops::logcumsumexp(x, matrix, {.dim = 1}, on));
    ops::throw_on_error(ops::unsorted_segment_sum(x, ids, matrix, {}, on));
    const ops::LossOptions by_row{.reduction = ops::LossReduction::none};
    ops::throw_on_error(ops::multilabel_soft_margin_loss(x, x, vector, by_row, on));
    ops::throw_on_error(ops::diag(x, vector, {}, on));
}

template void call_each_family(const __half*, const std::int32_t*, __half*, hipStream_t);
template void call_each_family(const __hip_bfloat16*, const std::int32_t*, __hip_bfloat16*,
                               hipStream_t);
template void call_each_family(const hip_bfloat16*, const std::int32_t*, hip_bfloat16*,
                               hipStream_t);
