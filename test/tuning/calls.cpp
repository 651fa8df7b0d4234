#include "test/tuning/calls.hpp"

#include <cstdlib>
#include <deque>
#include <memory>
#include <stdexcept>

namespace ops::test {
namespace {

using Lengths = std::vector<std::int64_t>;
using Calls = std::vector<CCall>;

const ops_tensor* f32(const Lengths& lengths, const Lengths& strides = {}) {
    return zeros(OPS_F32, lengths, strides);
}

const ops_tensor* f64(const Lengths& lengths, const Lengths& strides = {}) {
    return zeros(OPS_F64, lengths, strides);
}

const ops_tensor* i32(const Lengths& lengths, const Lengths& strides = {}) {
    return zeros(OPS_I32, lengths, strides);
}

const ops_tensor* i64(const Lengths& lengths, const Lengths& strides = {}) {
    return zeros(OPS_I64, lengths, strides);
}

/// Options that last, with whatever `set` gives them.
template <class Options>
const Options* options(const std::function<void(Options&)>& set) {
    static std::deque<Options> all;
    set(all.emplace_back());
    return &all.back();
}

CCall bind(const char* name, auto* function, auto* query, const char* command, auto... arguments) {
    return {
        name, command, [=](ops_handle handle) { return function(handle, arguments...); },
        [=](ops_handle handle, std::size_t* bytes) { return query(handle, arguments..., bytes); }};
}

#define ADD(name, ...) calls.push_back(bind(#name, name, name##_workspace_size, __VA_ARGS__))
#define WITH(kind, ...) options<ops_##kind##_options>([&](auto& o) { __VA_ARGS__; })

void add_reductions(Calls& calls) {
    static const double alpha = 0.25;
    const auto* x = f32({6, 50});
    const auto* y = f32({6});
    const auto* rows = WITH(reduce, o.dim_count = 1, o.dims[0] = -1);
    ADD(ops_sum_forward, "sum --shape 6x50 --dim 1 --dtype f32", x, y, rows);
    ADD(ops_prod_forward, "prod --shape 6x50 --dim 1 --dtype f32", x, f32({6, 1}, {1, 9}), rows);
    ADD(ops_mean_forward, "mean --shape 6x50 --dim 1 --dtype f32 --output-dtype f64 --beta 1", x,
        f64({6}), WITH(reduce, o = *rows, o.alpha = &alpha, o.beta = -3));
    ADD(ops_amax_forward, "amax --shape 6x50 --dtype f32", x, f32({}), nullptr);
    ADD(ops_amin_forward, "amin --shape 1 --dtype f32", f32({}), f32({}), nullptr);
    ADD(ops_abs_max_forward, "vector_norm --shape 6x50 --dtype f32 --ord=inf", x, f32({1, 1}),
        WITH(reduce, o.dim_count = 2, o.dims[0] = 1));
    ADD(ops_norm1_forward, "vector_norm --shape 6x50 --dim 1 --dtype f32 --strides -1,6 --ord=1",
        f32({6, 50}, {-1, 6}), y, rows);
    ADD(ops_norm2_forward,
        "vector_norm --shape 4x5x6 --dim 0,2 --dtype f32 --output-strides 3 --ord=2",
        f32({4, 5, 6}), f32({1, 5, 1}, {7, 3, 7}), WITH(reduce, o.dim_count = 2, o.dims[0] = 2));
    ADD(ops_logsumexp_forward, "logsumexp --shape 6x50 --dim 1 --dtype f32", x, y, rows);
    ADD(ops_argmax_forward, "argmax --shape 6x50 --dim 1 --dtype f32", x, i64({6}), rows);
    ADD(ops_argmin_forward, "argmin --shape 6x50 --dim 1 --dtype f32 --output-strides 2", x,
        i64({6}, {2}), rows);
    ADD(ops_max_with_index_forward, "max_with_index --shape 6x50 --dim 1 --dtype f32", x, y,
        i64({6}), rows);
    ADD(ops_min_with_index_forward,
        "min_with_index --shape 6x50 --dim 1 --dtype f32 --strides-of indices=2", x, y,
        i64({6}, {2}), rows);
}

void add_scans(Calls& calls) {
    const auto* x = f32({6, 50});
    const auto* y = f32({6, 50});
    const auto* z = f32({6, 50});
    const auto* indices = i64({6, 50});
    const auto* state = f64({6});
    const auto* rows = WITH(scan, o.dim = -1);
    ADD(ops_cumsum_forward, "cumsum --shape 6x50 --dim 1 --dtype f32", x, y, rows);
    ADD(ops_cumsum_forward, "cumsum --shape 6x50 --dim 0 --dtype f32", y, y, nullptr);
    ADD(ops_cumsum_forward, "cumsum --shape 6x50 --dim 1 --dtype f32 --exclusive", x, y,
        WITH(scan, o = *rows, o.exclusive = 1));
    ADD(ops_cumsum_forward, "cumsum --shape 6x50 --dim 1 --dtype f32 --reverse", x, y,
        WITH(scan, o = *rows, o.reverse = 1));
    ADD(ops_cumsum_forward, "cumsum --shape 6x50 --dim 1 --dtype f32 --carry", x, y,
        WITH(scan, o = *rows, o.initial = o.final = state));
    ADD(ops_cumprod_forward,
        "cumprod --shape 6x50 --dim 1 --dtype f32 --carry --without initial --dtype-of final=f32",
        x, y, WITH(scan, o = *rows, o.final = f32({6})));
    ADD(ops_cummax_forward,
        "cummax --shape 6x50 --dim 1 --dtype f32 --carry --without final --strides-of initial=1,6",
        x, y, indices, WITH(scan, o = *rows, o.initial = f64({6, 3}, {1, 6})));
    ADD(ops_cummin_forward,
        "cummin --shape 6x50 --dim 1 --dtype f32 --reverse --carry --without initial", x, y,
        indices, WITH(scan, o = *rows, o.reverse = 1, o.final = f64({6, 3})));
    ADD(ops_logcumsumexp_forward,
        "logcumsumexp --shape 6x50 --dim 1 --dtype f32 --exclusive --carry --without initial", x, y,
        WITH(scan, o = *rows, o.exclusive = 1, o.final = state));
    ADD(ops_logcumsumexp_backward,
        "logcumsumexp --shape 6x50 --dim 1 --dtype f32 --strides-of dy=0,0 --backward", x,
        f32({6, 50}, {0, 0}), y, rows);
    const auto* columns = f32({6, 50}, {1, 6});
    ADD(ops_linear_recurrence_forward,
        "linear_recurrence --shape 6x50 --dim 1 --dtype f32 --strides 1,6 --carry --without final "
        "--dtype-of initial=f32 --strides-of initial=0",
        columns, columns, y, WITH(scan, o = *rows, o.initial = f32({6}, {0})));
    ADD(ops_linear_recurrence_backward,
        "linear_recurrence --shape 6x50 --dim 1 --dtype f32 --carry --without d_final --strides-of "
        "a=0,1 --strides-of dh=1,6 --backward",
        f32({6, 50}, {0, 1}), x, columns, y, z,
        WITH(recurrence_gradient, o.dim = 1, o.initial = state, o.d_initial = f64({6})));
}

void add_segments(Calls& calls) {
    const auto* data = f32({40, 8});
    const auto* rows = f32({40, 8});
    const auto* ids = i32({40});
    const auto* sums = f32({5, 8});
    const auto* plan = i64({ops_segment_plan_length(40, 5)});
    // Its calls may run in any order, and making it here would be a call in the log.
    const std::int64_t header[] = {40, 5};
    if (ops_copy_memory(plan->data, header, sizeof header) != OPS_SUCCESS) {
        throw std::runtime_error(ops_last_error());
    }
    ADD(ops_plan_segments, "plan_segments --shape 40 --segments 5", ids, 5, plan);
    ADD(ops_plan_segments, "plan_segments --shape 8x5 --strides 1,8 --segments 5 --id-dtype i64",
        i64({8, 5}, {1, 8}), 5, plan);
    ADD(ops_unsorted_segment_sum_forward,
        "unsorted_segment_sum --shape 40x8 --dtype f32 --segments 5", data, ids, sums, nullptr);
    ADD(ops_unsorted_segment_sum_forward,
        "unsorted_segment_sum --shape 1 --dtype f32 --output-strides 2 --segments 5", f32({}),
        i32({}), f32({5}, {2}), nullptr);
    ADD(ops_unsorted_segment_mean_forward,
        "segment_reduce --shape 40x8 --dtype f32 --segments 5 --ids sorted --assume-sorted "
        "--reduce=mean",
        data, ids, sums, WITH(segment, o.sorted = 1));
    ADD(ops_unsorted_segment_prod_forward,
        "segment_reduce --shape 40x8 --dtype f32 --segments 5 --plan --count-dropped --reduce=prod",
        data, ids, sums, WITH(segment, o.plan = plan, o.dropped = i64({1})));
    ADD(ops_unsorted_segment_max_forward,
        "segment_reduce --shape 40x8 --dtype f32 --segments 5 --id-rank 2 --id-dtype i64 "
        "--strides-of ids=1,0 --reduce=max",
        data, i64({40, 8}, {1, 0}), f32({5}), nullptr);
    ADD(ops_unsorted_segment_min_forward,
        "segment_reduce --shape 8 --dtype f32 --segments 5 --id-rank 0 --reduce=min", f32({8}),
        i32({}), sums, nullptr);
    ADD(ops_unsorted_segment_logsumexp_forward,
        "segment_reduce --shape 40x8 --dtype f32 --segments 5 --strides-of ids=-2 "
        "--reduce=logsumexp",
        data, i32({40}, {-2}), sums, nullptr);
    ADD(ops_unsorted_segment_sum_backward,
        "unsorted_segment_sum --shape 40x8 --dtype f32 --strides 0,0 --segments 5 --backward",
        f32({5, 8}, {0, 0}), ids, rows, WITH(segment, o.plan = plan));
    ADD(ops_segment_softmax_forward, "segment_softmax --shape 40x8 --dtype f32 --segments 7", data,
        ids, 7, rows, nullptr);
    ADD(ops_segment_softmax_backward,
        "segment_softmax --shape 40x8 --dtype f32 --segments 5 --plan --strides-of dy=1,40 "
        "--backward",
        data, f32({40, 8}, {1, 40}), ids, 5, rows, WITH(segment, o.plan = plan));

    const auto* x = f32({9, 2, 4});
    const auto* y = f32({5, 2, 4});
    ADD(ops_gather_segment_sum_forward,
        "gather_segment_sum --shape 40x2x4 --dtype f32 --segments 5 --sources 9 --weight-rank 0 "
        "--dtype-of sources=i64",
        x, i64({40}), ids, y, nullptr);
    ADD(ops_gather_segment_sum_forward,
        "gather_segment_sum --shape 40x2x4 --dtype f32 --segments 5 --sources 9 --plan "
        "--strides-of weight=3",
        x, ids, ids, y, WITH(gather, o.weight = f32({40}, {3}), o.plan = plan));
    ADD(ops_gather_segment_sum_forward,
        "gather_segment_sum --shape 40x2x4 --dtype f32 --segments 5 --sources 9 --weight-rank 2", x,
        ids, ids, y, WITH(gather, o.weight = f32({40, 2, 1})));
    ADD(ops_gather_segment_sum_backward,
        "gather_segment_sum --shape 40x2x4 --dtype f32 --segments 5 --sources 9 --weight-rank 2 "
        "--strides-of dy=0,0,0 --backward",
        x, f32({5, 2, 4}, {0, 0, 0}), ids, ids, f32({40, 2}), nullptr);
}

void add_losses(Calls& calls) {
    const auto* x = f32({3, 4, 7});
    ADD(ops_multilabel_soft_margin_loss_forward,
        "multilabel_soft_margin_loss --shape 3x4x7 --dtype f32 --reduction mean --weight classes",
        x, x, f32({}), WITH(loss, o.weight = f32({3, 1, 7}, {0, 9, 1})));
    ADD(ops_multilabel_soft_margin_loss_forward,
        "multilabel_soft_margin_loss --shape 3x4x7 --dtype f32 --reduction sum --weight elements "
        "--strides-of weight=0,1,0",
        x, x, f32({}), WITH(loss, o.weight = f32({4, 1}), o.reduction = OPS_LOSS_SUM));
    ADD(ops_multilabel_soft_margin_loss_backward,
        "multilabel_soft_margin_loss --shape 3x4x7 --dtype f32 --reduction none --weight rows "
        "--strides-of dy=0,0 --strides-of target=0,7,1 --backward",
        x, f32({3, 4, 7}, {0, 7, 1}), f32({3, 4}, {0, 0}), f32({3, 4, 7}),
        WITH(loss, o.weight = f32({3, 4, 1}), o.reduction = OPS_LOSS_NONE));
}

void add_diagonals(Calls& calls) {
    const auto* vector = f32({6});
    const auto* matrix = f32({6, 6});
    const auto* batch = f32({6, 3, 6});
    const auto* pairs = f32({3, 6});
    ADD(ops_diag_forward, "diag --shape 5 --dtype f32 --offset -1", f32({5}), matrix,
        WITH(diagonal, o.offset = -1));
    ADD(ops_diag_backward, "diag --shape 6x6 --dtype f32 --strides 0 --backward", f32({6}, {0}),
        matrix, nullptr);
    ADD(ops_diagonal_forward, "diagonal --shape 6x3x6 --dtype f32 --dim1 2 --dim2 0", batch, pairs,
        WITH(diagonal, o.dim1 = -1));
    ADD(ops_diagonal_backward, "diagonal --shape 6x6 --dtype f32 --backward", vector, matrix,
        WITH(diagonal, o.dim1 = -2, o.dim2 = -1));
    ADD(ops_diag_embed_forward, "diag_embed --shape 3x6 --dtype f32", pairs, f32({3, 6, 6}),
        WITH(diagonal, o.dim1 = 1, o.dim2 = 2));
    ADD(ops_diag_embed_backward, "diag_embed --shape 3x6 --dtype f32 --dim1 0 --dim2 2 --backward",
        batch, pairs, WITH(diagonal, o.dim2 = -1));
    ADD(ops_diagflat_forward, "diagflat --shape 2x3 --dtype f32 --strides 1,2", f32({2, 3}, {1, 2}),
        matrix, nullptr);
    ADD(ops_diagflat_backward, "diagflat --shape 1 --dtype f32 --offset 5 --backward", matrix,
        f32({}), WITH(diagonal, o.offset = 5));
}

}  // namespace

const ops_tensor* zeros(ops_dtype dtype, const Lengths& lengths, const Lengths& strides) {
    struct Owned {
        Lengths lengths, strides;
        std::unique_ptr<void, decltype(&ops_release)> memory;
        ops_tensor tensor;
    };

    // Room on both sides of the first element, for strides of either sign.
    std::int64_t reach = 1;
    for (std::size_t dim = 0; dim < lengths.size(); ++dim) {
        reach =
            strides.empty() ? reach * lengths[dim] : reach + lengths[dim] * std::abs(strides[dim]);
    }
    const std::vector<std::int64_t> blank(2 * static_cast<std::size_t>(reach) + 1);
    void* memory = nullptr;
    if (ops_allocate(&memory, 8 * blank.size()) != OPS_SUCCESS ||
        ops_copy_memory(memory, blank.data(), 8 * blank.size()) != OPS_SUCCESS) {
        throw std::runtime_error(ops_last_error());
    }
    static std::deque<Owned> all;
    Owned& own = all.emplace_back(Owned{lengths, strides, {memory, ops_release}, {}});
    own.tensor = {static_cast<std::int64_t*>(memory) + reach, dtype,
                  static_cast<int>(lengths.size()), own.lengths.data(),
                  strides.empty() ? nullptr : own.strides.data()};
    return &own.tensor;
}

const Calls& c_calls() {
    static const Calls all = [] {
        Calls calls;
        for (auto* add : {add_reductions, add_scans, add_segments, add_losses, add_diagonals}) {
            add(calls);
        }
        return calls;
    }();
    return all;
}

}  // namespace ops::test
