// The operations of the C API. An adaptor serves all those that take the same arguments.
#include <cstddef>
#include <cstdint>
#include <optional>

#include "src/c/function.hpp"

namespace {

using namespace ops;
using namespace ops::c;
using Tensor = const ops_tensor*;

ReduceOptions convert(const ops_reduce_options& options) {
    if (options.dim_count < 0 || options.dim_count > OPS_MAX_RANK) {
        refuse("dim_count is ", options.dim_count, ", expected 0 to ", +OPS_MAX_RANK);
    }
    return {std::span(options.dims, static_cast<std::size_t>(options.dim_count)),
            options.alpha != nullptr ? *options.alpha : 1, options.beta};
}

ScanOptions convert(const ops_scan_options& options) {
    static_assert(sizeof options == 88, "a new option comes out of `reserved`");
    return {options.dim, options.exclusive != 0, options.reverse != 0,
            optional_view_of(options.initial, "initial"), optional_view_of(options.final, "final")};
}

RecurrenceGradientOptions convert(const ops_recurrence_gradient_options& options) {
    return {options.dim, options.reverse != 0, optional_view_of(options.initial, "initial"),
            optional_view_of(options.d_final, "d_final"),
            optional_view_of(options.d_initial, "d_initial")};
}

GatherOptions convert(const ops_gather_options& options) {
    static_assert(sizeof options == 96 && offsetof(ops_gather_options, plan) == 24 &&
                      offsetof(ops_gather_options, drop_out_of_range) == 32,
                  "a new option comes out of `reserved`");
    return {optional_view_of(options.weight, "weight"), options.sorted != 0,
            optional_view_of(options.plan, "plan"), options.drop_out_of_range != 0};
}

SegmentOptions convert(const ops_segment_options& options) {
    static_assert(sizeof options == 96 && offsetof(ops_segment_options, dropped) == 24 &&
                      offsetof(ops_segment_options, drop_out_of_range) == 32,
                  "a new option comes out of `reserved`");
    return {options.sorted != 0, optional_view_of(options.plan, "plan"),
            optional_view_of(options.dropped, "dropped"), options.drop_out_of_range != 0};
}

LossOptions convert(const ops_loss_options& options) {
    static_assert(static_cast<int>(LossReduction::sum) == OPS_LOSS_SUM &&
                  static_cast<int>(LossReduction::none) == OPS_LOSS_NONE);
    return {
        optional_view_of(options.weight, "weight"),
        static_cast<LossReduction>(checked_enum(options.reduction, OPS_LOSS_NONE, "reduction"))};
}

DiagonalOptions convert(const ops_diagonal_options& options) {
    if (options.dim1 == 0 && options.dim2 == 0) return {options.offset};
    return {options.offset, options.dim1, options.dim2};
}

/// `Example` is any of the operations that an adaptor serves.
template <class Example, class COptions>
struct Adaptor {
    using Signature = typename Example::Signature;
    using Options = COptions;
    using Callee = Function<Signature>;
};

template <class Example, class COptions>
struct XToY : Adaptor<Example, COptions> {
    static void call(const auto& callee, Request& request, Tensor x, Tensor y,
                     const COptions* options) {
        const OutputTensor input = view_of(x, "x");
        const OutputTensor output = view_of(y, "y");
        callee(request, input.dtype, output.dtype, input, output, convert(request.take(options)));
    }
};

template <class Example, class COptions>
struct WithIndex : Adaptor<Example, COptions> {
    static void call(const auto& callee, Request& request, Tensor x, Tensor values, Tensor indices,
                     const COptions* options) {
        const OutputTensor input = view_of(x, "x");
        callee(request, input.dtype, input.dtype, input, view_of(values, "values"),
               view_of(indices, "indices"), convert(request.take(options)));
    }
};

using Reduction = XToY<detail::Reduce<float, float, reduce::Add>, ops_reduce_options>;
using ReductionWithIndex =
    WithIndex<detail::ReduceWithIndex<float, reduce::Max>, ops_reduce_options>;
using Scan = XToY<detail::Scan<float, reduce::Add>, ops_scan_options>;
using ScanWithIndex = WithIndex<detail::ScanWithIndex<float, reduce::Max>, ops_scan_options>;

struct IndexOnly : ReductionWithIndex {
    static void call(const Callee& callee, Request& request, Tensor x, Tensor y,
                     const Options* options) {
        const OutputTensor input = view_of(x, "x");
        callee(request, input.dtype, input.dtype, input, std::nullopt, view_of(y, "indices"),
               convert(request.take(options)));
    }
};

struct ScanGradient : Adaptor<detail::LogCumSumExpBackward<float>, ops_scan_options> {
    static void call(const Callee& callee, Request& request, Tensor x, Tensor dy, Tensor dx,
                     const Options* options) {
        const OutputTensor input = view_of(x, "x");
        callee(request, input.dtype, input.dtype, input, view_of(dy, "dy"), view_of(dx, "dx"),
               convert(request.take(options)));
    }
};

struct Recurrence : Adaptor<detail::LinearRecurrence<float>, ops_scan_options> {
    static void call(const Callee& callee, Request& request, Tensor a, Tensor b, Tensor h,
                     const Options* options) {
        const OutputTensor input = view_of(a, "a");
        callee(request, input.dtype, input.dtype, input, view_of(b, "b"), view_of(h, "h"),
               convert(request.take(options)));
    }
};

struct RecurrenceGradient
    : Adaptor<detail::LinearRecurrenceBackward<float>, ops_recurrence_gradient_options> {
    static void call(const Callee& callee, Request& request, Tensor a, Tensor h, Tensor dh,
                     Tensor da, Tensor db, const Options* options) {
        const OutputTensor input = view_of(a, "a");
        callee(request, input.dtype, input.dtype, input, view_of(h, "h"), view_of(dh, "dh"),
               view_of(da, "da"), view_of(db, "db"), convert(request.take(options)));
    }
};

struct Segments : Adaptor<detail::SegmentReduce<float, reduce::Add>, ops_segment_options> {
    static void call(const Callee& callee, Request& request, Tensor data, Tensor ids, Tensor output,
                     const Options* options) {
        const OutputTensor input = view_of(data, "data");
        callee(request, input.dtype, input.dtype, input, view_of(ids, "ids"),
               view_of(output, "output"), convert(request.take(options)));
    }
};

struct SegmentGradient : Adaptor<detail::SegmentSumBackward<float>, ops_segment_options> {
    static void call(const Callee& callee, Request& request, Tensor dy, Tensor ids, Tensor dx,
                     const Options* options) {
        const Options& given = request.take(options);
        const OutputTensor input = view_of(dy, "dy");
        callee(request, input.dtype, input.dtype, input, view_of(ids, "ids"), view_of(dx, "dx"),
               {given.drop_out_of_range != 0 || given.dropped != nullptr});
    }
};

struct Softmax : Adaptor<detail::SegmentSoftmax<float>, ops_segment_options> {
    static void call(const Callee& callee, Request& request, Tensor data, Tensor ids,
                     std::int64_t segments, Tensor output, const Options* options) {
        const OutputTensor input = view_of(data, "data");
        callee(request, input.dtype, input.dtype, input, view_of(ids, "ids"), segments,
               view_of(output, "output"), convert(request.take(options)));
    }
};

struct SoftmaxGradient : Adaptor<detail::SegmentSoftmaxBackward<float>, ops_segment_options> {
    static void call(const Callee& callee, Request& request, Tensor y, Tensor dy, Tensor ids,
                     std::int64_t segments, Tensor dx, const Options* options) {
        const OutputTensor input = view_of(y, "y");
        callee(request, input.dtype, input.dtype, input, view_of(dy, "dy"), view_of(ids, "ids"),
               segments, view_of(dx, "dx"), convert(request.take(options)));
    }
};

struct Edges : Adaptor<detail::GatherSegmentSum<float>, ops_gather_options> {
    static void call(const Callee& callee, Request& request, Tensor x, Tensor sources, Tensor ids,
                     Tensor output, const Options* options) {
        const OutputTensor input = view_of(x, "x");
        callee(request, input.dtype, input.dtype, input, view_of(sources, "sources"),
               view_of(ids, "ids"), view_of(output, "output"), convert(request.take(options)));
    }
};

struct EdgeGradient : Adaptor<detail::GatherSegmentSumBackward<float>, ops_gather_options> {
    static void call(const Callee& callee, Request& request, Tensor x, Tensor dy, Tensor sources,
                     Tensor ids, Tensor dweight, const Options* options) {
        const Options& given = request.take(options);
        const OutputTensor input = view_of(x, "x");
        callee(request, input.dtype, input.dtype, input, view_of(dy, "dy"),
               view_of(sources, "sources"), view_of(ids, "ids"), view_of(dweight, "dweight"),
               {given.drop_out_of_range != 0});
    }
};

struct Planning : Adaptor<detail::SegmentPlan<std::int64_t>, void> {
    static void call(const Callee& callee, Request& request, Tensor ids, std::int64_t segments,
                     Tensor plan) {
        callee(request, OPS_I64, OPS_I64, view_of(ids, "ids"), segments, view_of(plan, "plan"));
    }
};

struct Loss : Adaptor<detail::Loss<float, SoftMargin>, ops_loss_options> {
    static void call(const Callee& callee, Request& request, Tensor x, Tensor target, Tensor y,
                     const Options* options) {
        const OutputTensor input = view_of(x, "x");
        callee(request, input.dtype, input.dtype, input, view_of(target, "target"), view_of(y, "y"),
               {}, convert(request.take(options)));
    }
};

struct LossGradient : Adaptor<detail::LossBackward<float, SoftMargin>, ops_loss_options> {
    static void call(const Callee& callee, Request& request, Tensor x, Tensor target, Tensor dy,
                     Tensor dx, const Options* options) {
        const OutputTensor input = view_of(x, "x");
        callee(request, input.dtype, input.dtype, input, view_of(target, "target"),
               view_of(dy, "dy"), view_of(dx, "dx"), {}, convert(request.take(options)));
    }
};

template <DiagonalFunction Which, bool Forward>
struct Diagonal : Adaptor<detail::Diagonal<4, Forward>, ops_diagonal_options> {
    static void call(const auto& callee, Request& request, Tensor from, Tensor to,
                     const ops_diagonal_options* options) {
        const OutputTensor input = view_of(from, Forward ? "x" : "dy");
        callee(request, input.dtype, input.dtype, Which, input, view_of(to, Forward ? "y" : "dx"),
               convert(request.take(options)));
    }
};

template <DiagonalFunction Which>
using Forward = Diagonal<Which, true>;
template <DiagonalFunction Which>
using Backward = Diagonal<Which, false>;

}  // namespace

OPS_EXPORT_2(ops_sum_forward, Reduction);
OPS_EXPORT_2(ops_prod_forward, Reduction);
OPS_EXPORT_2(ops_mean_forward, Reduction);
OPS_EXPORT_2(ops_amax_forward, Reduction);
OPS_EXPORT_2(ops_amin_forward, Reduction);
OPS_EXPORT_2(ops_abs_max_forward, Reduction);
OPS_EXPORT_2(ops_norm1_forward, Reduction);
OPS_EXPORT_2(ops_norm2_forward, Reduction);
OPS_EXPORT_2(ops_logsumexp_forward, Reduction);
OPS_EXPORT_2(ops_argmax_forward, IndexOnly);
OPS_EXPORT_2(ops_argmin_forward, IndexOnly);
OPS_EXPORT_3(ops_max_with_index_forward, ReductionWithIndex);
OPS_EXPORT_3(ops_min_with_index_forward, ReductionWithIndex);

OPS_EXPORT_2(ops_cumsum_forward, Scan);
OPS_EXPORT_2(ops_cumprod_forward, Scan);
OPS_EXPORT_2(ops_logcumsumexp_forward, Scan);
OPS_EXPORT_3(ops_cummax_forward, ScanWithIndex);
OPS_EXPORT_3(ops_cummin_forward, ScanWithIndex);
OPS_EXPORT_3(ops_logcumsumexp_backward, ScanGradient);
OPS_EXPORT_3(ops_linear_recurrence_forward, Recurrence);
OPS_EXPORT_5(ops_linear_recurrence_backward, RecurrenceGradient);

OPS_EXPORT_3(ops_unsorted_segment_sum_forward, Segments);
OPS_EXPORT_3(ops_unsorted_segment_mean_forward, Segments);
OPS_EXPORT_3(ops_unsorted_segment_prod_forward, Segments);
OPS_EXPORT_3(ops_unsorted_segment_max_forward, Segments);
OPS_EXPORT_3(ops_unsorted_segment_min_forward, Segments);
OPS_EXPORT_3(ops_unsorted_segment_logsumexp_forward, Segments);
OPS_EXPORT_3(ops_unsorted_segment_sum_backward, SegmentGradient);
OPS_EXPORT(ops_segment_softmax_forward, Softmax,
           (Tensor data, Tensor ids, int64_t segments, Tensor output,
            const ops_segment_options* options),
           data, ids, segments, output, options);
OPS_EXPORT(ops_segment_softmax_backward, SoftmaxGradient,
           (Tensor y, Tensor dy, Tensor ids, int64_t segments, Tensor dx,
            const ops_segment_options* options),
           y, dy, ids, segments, dx, options);
OPS_EXPORT_4(ops_gather_segment_sum_forward, Edges);
OPS_EXPORT_5(ops_gather_segment_sum_backward, EdgeGradient);
OPS_EXPORT(ops_plan_segments, Planning, (Tensor ids, int64_t segments, Tensor plan), ids, segments,
           plan);

OPS_EXPORT_3(ops_multilabel_soft_margin_loss_forward, Loss);
OPS_EXPORT_4(ops_multilabel_soft_margin_loss_backward, LossGradient);

OPS_EXPORT_2(ops_diag_forward, Forward<DiagonalFunction::diag>);
OPS_EXPORT_2(ops_diag_backward, Backward<DiagonalFunction::diag>);
OPS_EXPORT_2(ops_diagonal_forward, Forward<DiagonalFunction::diagonal>);
OPS_EXPORT_2(ops_diagonal_backward, Backward<DiagonalFunction::diagonal>);
OPS_EXPORT_2(ops_diag_embed_forward, Forward<DiagonalFunction::diag_embed>);
OPS_EXPORT_2(ops_diag_embed_backward, Backward<DiagonalFunction::diag_embed>);
OPS_EXPORT_2(ops_diagflat_forward, Forward<DiagonalFunction::diagflat>);
OPS_EXPORT_2(ops_diagflat_backward, Backward<DiagonalFunction::diagflat>);

int64_t ops_segment_plan_length(int64_t ids, int64_t segments) {
    const auto fits = [](int64_t count) { return count >= 0 && count <= detail::max_elements; };
    return fits(ids) && fits(segments) ? segment_plan_length(ids, segments) : -1;
}
