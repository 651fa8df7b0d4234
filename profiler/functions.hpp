// The library's one-call functions, as the profiler, the benchmark and the tests know them.
#pragma once

#include <string_view>

#include "reference/fold.h"

namespace ops::profiler {

enum class Family { reduce, scan, segment, loss, diagonal };

struct Function {
    std::string_view name;     // in C++
    std::string_view command;  // of the profiler
    std::string_view variant;  // the flag, without its dashes, that picks it within the command
    Family family;
    ops_fold fold;  // whose error bound it has; a sum where that has no meaning
    bool indexed;   // its last output holds indices
    const char* help;

    bool is_gradient() const { return variant == "backward"; }
    bool is_recurrence() const { return command == "linear_recurrence"; }
    bool is_softmax() const { return command == "segment_softmax"; }
    bool is_gather() const { return command == "gather_segment_sum"; }
};

inline constexpr Function functions[] = {
    {"sum", "sum", "", Family::reduce, OPS_FOLD_SUM, false, "The sum of x"},
    {"prod", "prod", "", Family::reduce, OPS_FOLD_PROD, false, "The product of x"},
    {"mean", "mean", "", Family::reduce, OPS_FOLD_MEAN, false, "The mean of x"},
    {"amax", "amax", "", Family::reduce, OPS_FOLD_MAX, false, "The largest x"},
    {"amin", "amin", "", Family::reduce, OPS_FOLD_MIN, false, "The smallest x"},
    {"argmax", "argmax", "", Family::reduce, OPS_FOLD_MAX, true, "The index of the largest x"},
    {"argmin", "argmin", "", Family::reduce, OPS_FOLD_MIN, true, "The index of the smallest x"},
    {"norm2", "vector_norm", "ord=2", Family::reduce, OPS_FOLD_NORM2, false, "A norm of x"},
    {"norm1", "vector_norm", "ord=1", Family::reduce, OPS_FOLD_NORM1, false, nullptr},
    {"abs_max", "vector_norm", "ord=inf", Family::reduce, OPS_FOLD_ABS_MAX, false, nullptr},
    {"logsumexp", "logsumexp", "", Family::reduce, OPS_FOLD_LOGSUMEXP, false,
     "The log of the sum of exp(x)"},
    {"cumsum", "cumsum", "", Family::scan, OPS_FOLD_SUM, false, "Running sums"},
    {"cumprod", "cumprod", "", Family::scan, OPS_FOLD_PROD, false, "Running products"},
    {"cummax", "cummax", "", Family::scan, OPS_FOLD_MAX, true, "Running maxima, with indices"},
    {"cummin", "cummin", "", Family::scan, OPS_FOLD_MIN, true, "Running minima, with indices"},
    {"logcumsumexp", "logcumsumexp", "", Family::scan, OPS_FOLD_LOGSUMEXP, false,
     "y_j = log of the sum of exp(x_i) for i <= j"},
    {"logcumsumexp_backward", "logcumsumexp", "backward", Family::scan, OPS_FOLD_LOGSUMEXP, false,
     nullptr},
    {"linear_recurrence", "linear_recurrence", "", Family::scan, OPS_FOLD_PROD, false,
     "h_t = a_t * h_(t-1) + b_t"},
    {"linear_recurrence_backward", "linear_recurrence", "backward", Family::scan, OPS_FOLD_PROD,
     false, nullptr},
    {"unsorted_segment_sum", "unsorted_segment_sum", "", Family::segment, OPS_FOLD_SUM, false,
     "The sum of the rows that share an id"},
    {"unsorted_segment_sum_backward", "unsorted_segment_sum", "backward", Family::segment,
     OPS_FOLD_SUM, false, nullptr},
    {"unsorted_segment_mean", "segment_reduce", "reduce=mean", Family::segment, OPS_FOLD_MEAN,
     false, "Another reduction of the rows that share an id"},
    {"unsorted_segment_prod", "segment_reduce", "reduce=prod", Family::segment, OPS_FOLD_PROD,
     false, nullptr},
    {"unsorted_segment_max", "segment_reduce", "reduce=max", Family::segment, OPS_FOLD_MAX, false,
     nullptr},
    {"unsorted_segment_min", "segment_reduce", "reduce=min", Family::segment, OPS_FOLD_MIN, false,
     nullptr},
    {"unsorted_segment_logsumexp", "segment_reduce", "reduce=logsumexp", Family::segment,
     OPS_FOLD_LOGSUMEXP, false, nullptr},
    {"segment_softmax", "segment_softmax", "", Family::segment, OPS_FOLD_SUM, false,
     "The softmax over the rows that share an id"},
    {"segment_softmax_backward", "segment_softmax", "backward", Family::segment, OPS_FOLD_SUM,
     false, nullptr},
    {"gather_segment_sum", "gather_segment_sum", "", Family::segment, OPS_FOLD_SUM, false,
     "The sum of the gathered and weighted rows that share an id"},
    {"gather_segment_sum_backward", "gather_segment_sum", "backward", Family::segment, OPS_FOLD_SUM,
     false, nullptr},
    {"multilabel_soft_margin_loss", "multilabel_soft_margin_loss", "", Family::loss, OPS_FOLD_SUM,
     false, "The binary cross-entropy of logits, averaged over the last dim"},
    {"multilabel_soft_margin_loss_backward", "multilabel_soft_margin_loss", "backward",
     Family::loss, OPS_FOLD_SUM, false, nullptr},
    {"diag", "diag", "", Family::diagonal, OPS_FOLD_SUM, false,
     "A matrix from a vector, or the diagonal of a matrix"},
    {"diag_backward", "diag", "backward", Family::diagonal, OPS_FOLD_SUM, false, nullptr},
    {"diagonal", "diagonal", "", Family::diagonal, OPS_FOLD_SUM, false,
     "The diagonals of matrices"},
    {"diagonal_backward", "diagonal", "backward", Family::diagonal, OPS_FOLD_SUM, false, nullptr},
    {"diag_embed", "diag_embed", "", Family::diagonal, OPS_FOLD_SUM, false,
     "Matrices around the last dim"},
    {"diag_embed_backward", "diag_embed", "backward", Family::diagonal, OPS_FOLD_SUM, false,
     nullptr},
    {"diagflat", "diagflat", "", Family::diagonal, OPS_FOLD_SUM, false,
     "A matrix around all the elements"},
    {"diagflat_backward", "diagflat", "backward", Family::diagonal, OPS_FOLD_SUM, false, nullptr},
};

}  // namespace ops::profiler
