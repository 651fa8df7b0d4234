/* Programs that were compiled against an earlier release hold these sizes and offsets. */
#include <assert.h>
#include <stddef.h>

#include "ops/ops.h"

#define SIZE(type, bytes) static_assert(sizeof(type) == (bytes), #type " has changed its size")
#define AT(type, member, bytes) \
    static_assert(offsetof(type, member) == (bytes), #member " has moved in " #type)

SIZE(ops_tensor, 32);
AT(ops_tensor, data, 0);
AT(ops_tensor, dtype, 8);
AT(ops_tensor, rank, 12);
AT(ops_tensor, lengths, 16);
AT(ops_tensor, strides, 24);

SIZE(ops_named_tensor, 16);
AT(ops_named_tensor, name, 0);
AT(ops_named_tensor, tensor, 8);

SIZE(ops_option, 40);
AT(ops_option, name, 0);
AT(ops_option, integer, 8);
AT(ops_option, real, 16);
AT(ops_option, list, 24);
AT(ops_option, count, 32);

SIZE(ops_call, 112);
AT(ops_call, operation, 0);
AT(ops_call, tensors, 8);
AT(ops_call, tensor_count, 16);
AT(ops_call, options, 24);
AT(ops_call, option_count, 32);
AT(ops_call, instance, 40);

SIZE(ops_reduce_options, 128);
AT(ops_reduce_options, dim_count, 8);
AT(ops_reduce_options, dims, 12);
AT(ops_reduce_options, alpha, 48);
AT(ops_reduce_options, beta, 56);

SIZE(ops_scan_options, 88);
AT(ops_scan_options, dim, 8);
AT(ops_scan_options, exclusive, 12);
AT(ops_scan_options, reverse, 16);
AT(ops_scan_options, initial, 24);
AT(ops_scan_options, final, 32);
AT(ops_scan_options, offsets, 56);

SIZE(ops_recurrence_gradient_options, 104);
AT(ops_recurrence_gradient_options, dim, 8);
AT(ops_recurrence_gradient_options, reverse, 12);
AT(ops_recurrence_gradient_options, initial, 16);
AT(ops_recurrence_gradient_options, d_final, 24);
AT(ops_recurrence_gradient_options, d_initial, 32);
AT(ops_recurrence_gradient_options, offsets, 40);

SIZE(ops_segment_options, 96);
AT(ops_segment_options, sorted, 8);
AT(ops_segment_options, plan, 16);
AT(ops_segment_options, dropped, 24);
AT(ops_segment_options, drop_out_of_range, 32);

SIZE(ops_gather_options, 96);
AT(ops_gather_options, weight, 8);
AT(ops_gather_options, sorted, 16);
AT(ops_gather_options, plan, 24);
AT(ops_gather_options, drop_out_of_range, 32);

SIZE(ops_loss_options, 88);
AT(ops_loss_options, weight, 8);
AT(ops_loss_options, reduction, 16);

SIZE(ops_diagonal_options, 88);
AT(ops_diagonal_options, offset, 8);
AT(ops_diagonal_options, dim1, 16);
AT(ops_diagonal_options, dim2, 20);
