// The library's functions, as the call log, the profiler, the benchmark and the tests know them.
#pragma once

#include <string_view>

namespace ops::profiler {

enum class Family { reduce, scan, segment, loss, diagonal };

struct Function {
    std::string_view name;     // in the catalogue
    std::string_view command;  // of the profiler
    std::string_view variant;  // the flag, without its dashes, that picks it within the command
    Family family;
    bool indexed;  // its last output holds indices
    const char* help;

    bool is_gradient() const { return variant == "backward"; }
    bool is_recurrence() const { return command == "linear_recurrence"; }
    bool is_softmax() const { return command == "segment_softmax"; }
    bool is_gather() const { return command == "gather_segment_sum"; }
    bool is_plan() const { return command == "plan_segments"; }
    bool is_extreme_with_index() const { return command.ends_with("_with_index"); }
};

inline constexpr Function functions[] = {
    {"sum", "sum", "", Family::reduce, false, "The sum of x"},
    {"prod", "prod", "", Family::reduce, false, "The product of x"},
    {"mean", "mean", "", Family::reduce, false, "The mean of x"},
    {"amax", "amax", "", Family::reduce, false, "The largest x"},
    {"amin", "amin", "", Family::reduce, false, "The smallest x"},
    {"argmax", "argmax", "", Family::reduce, true, "The index of the largest x"},
    {"argmin", "argmin", "", Family::reduce, true, "The index of the smallest x"},
    {"max_with_index", "max_with_index", "", Family::reduce, true, "The largest x and its index"},
    {"min_with_index", "min_with_index", "", Family::reduce, true, "The smallest x and its index"},
    {"norm2", "vector_norm", "ord=2", Family::reduce, false, "A norm of x"},
    {"norm1", "vector_norm", "ord=1", Family::reduce, false, nullptr},
    {"abs_max", "vector_norm", "ord=inf", Family::reduce, false, nullptr},
    {"logsumexp", "logsumexp", "", Family::reduce, false, "The log of the sum of exp(x)"},
    {"cumsum", "cumsum", "", Family::scan, false, "Running sums"},
    {"cumprod", "cumprod", "", Family::scan, false, "Running products"},
    {"cummax", "cummax", "", Family::scan, true, "Running maxima, with indices"},
    {"cummin", "cummin", "", Family::scan, true, "Running minima, with indices"},
    {"logcumsumexp", "logcumsumexp", "", Family::scan, false,
     "y_j = log of the sum of exp(x_i) for i <= j"},
    {"logcumsumexp_backward", "logcumsumexp", "backward", Family::scan, false, nullptr},
    {"linear_recurrence", "linear_recurrence", "", Family::scan, false,
     "h_t = a_t * h_(t-1) + b_t"},
    {"linear_recurrence_backward", "linear_recurrence", "backward", Family::scan, false, nullptr},
    {"unsorted_segment_sum", "unsorted_segment_sum", "", Family::segment, false,
     "The sum of the rows that share an id"},
    {"unsorted_segment_sum_backward", "unsorted_segment_sum", "backward", Family::segment, false,
     nullptr},
    {"unsorted_segment_mean", "segment_reduce", "reduce=mean", Family::segment, false,
     "Another reduction of the rows that share an id"},
    {"unsorted_segment_prod", "segment_reduce", "reduce=prod", Family::segment, false, nullptr},
    {"unsorted_segment_max", "segment_reduce", "reduce=max", Family::segment, false, nullptr},
    {"unsorted_segment_min", "segment_reduce", "reduce=min", Family::segment, false, nullptr},
    {"unsorted_segment_logsumexp", "segment_reduce", "reduce=logsumexp", Family::segment, false,
     nullptr},
    {"segment_softmax", "segment_softmax", "", Family::segment, false,
     "The softmax over the rows that share an id"},
    {"segment_softmax_backward", "segment_softmax", "backward", Family::segment, false, nullptr},
    {"gather_segment_sum", "gather_segment_sum", "", Family::segment, false,
     "The sum of the gathered and weighted rows that share an id"},
    {"gather_segment_sum_backward", "gather_segment_sum", "backward", Family::segment, false,
     nullptr},
    {"plan_segments", "plan_segments", "", Family::segment, false, "A plan: the ids, sorted once"},
    {"multilabel_soft_margin_loss", "multilabel_soft_margin_loss", "", Family::loss, false,
     "The binary cross-entropy of logits, averaged over the last dim"},
    {"multilabel_soft_margin_loss_backward", "multilabel_soft_margin_loss", "backward",
     Family::loss, false, nullptr},
    {"diag", "diag", "", Family::diagonal, false,
     "A matrix from a vector, or the diagonal of a matrix"},
    {"diag_backward", "diag", "backward", Family::diagonal, false, nullptr},
    {"diagonal", "diagonal", "", Family::diagonal, false, "The diagonals of matrices"},
    {"diagonal_backward", "diagonal", "backward", Family::diagonal, false, nullptr},
    {"diag_embed", "diag_embed", "", Family::diagonal, false, "Matrices around the last dim"},
    {"diag_embed_backward", "diag_embed", "backward", Family::diagonal, false, nullptr},
    {"diagflat", "diagflat", "", Family::diagonal, false, "A matrix around all the elements"},
    {"diagflat_backward", "diagflat", "backward", Family::diagonal, false, nullptr},
};

}  // namespace ops::profiler
