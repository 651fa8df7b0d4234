#include "test/c/property/random_case.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "test/support/slot_trial.hpp"

namespace ops::test {
namespace {

using profiler::Case;
using profiler::Family;

Dims random_shape(const profiler::Function& function, Generator& random) {
    const bool is_diagonal = function.family == Family::diagonal;
    if (!is_diagonal && random.one_in(6)) return {9000 + random.below(9000), 1 + random.below(2)};
    const std::string_view command = function.command;
    const bool needs_a_dim = function.family == Family::loss || function.is_gather() ||
                             command == "diag" || command == "diag_embed";
    const int lowest = command == "diagonal" ? 2 : needs_a_dim ? 1 : 0;
    const int highest = command == "diag" ? 2 : command == "diag_embed" ? 7 : OPS_MAX_RANK;
    while (true) {
        Dims shape = random.lengths(is_diagonal                          ? 60
                                    : function.family == Family::segment ? 100
                                                                         : 600);
        if (shape.size() < lowest || shape.size() > highest) continue;
        if (shape.size() > 0 && random.one_in(5)) shape[random.below(shape.size())] = 0;
        return shape;
    }
}

/// The same dim, counted from either end.
int spelling(int dim, int rank, Generator& random) { return random.one_in(2) ? dim : dim - rank; }

void draw_reduction(Case& call, Generator& random) {
    const int rank = std::max(static_cast<int>(call.shape.size()), 1);
    for (int step = 0, first = random.below(rank); step < rank; ++step) {
        if (random.one_in(2)) {
            call.reduce.dims.push_back(spelling((first + step) % rank, rank, random));
        }
    }
    const ops_fold fold = profiler::fold_of(call.function());
    const bool is_extreme =
        fold == OPS_FOLD_MAX || fold == OPS_FOLD_MIN || fold == OPS_FOLD_ABS_MAX;
    for (std::size_t dim = 0; is_extreme && dim < call.shape.size(); ++dim) {
        if (call.steps()[dim] && call.shape[dim] == 0) call.shape[dim] = 1;
    }
    if ((!call.function().indexed || call.output_dtype) && random.one_in(3)) {
        call.reduce.alpha = random.one_in(2) ? -2 : 1;
        call.reduce.beta = random.below(3);
    }
}

void draw_scan(Case& call, Generator& random) {
    const profiler::Function& function = call.function();
    const int rank = std::max(static_cast<int>(call.shape.size()), 1);
    call.scan = {spelling(random.below(rank), rank, random),
                 !function.indexed && !function.is_recurrence() && random.one_in(2),
                 random.one_in(2)};
    call.carries = (!function.is_gradient() || function.is_recurrence()) && random.one_in(3);
}

void draw_segments(Case& call, Generator& random) {
    const profiler::Function& function = call.function();
    profiler::SegmentCase& segment = call.segment;
    const int rank = static_cast<int>(call.shape.size());
    const bool is_long = rank > 0 && call.shape[0] > 1000;
    // The output has one dim in place of those of the ids.
    segment.id_rank = function.is_gather() ? 1
                                           : std::max(random.below(rank + 1),
                                                      is_long || rank == OPS_MAX_RANK ? 1 : 0);
    segment.segments = random.one_in(8) ? 0 : 1 + random.below(random.one_in(2) ? 4 : 40);
    segment.sources = random.below(9);
    segment.ids = static_cast<profiler::IdPattern>(random.below(4));
    segment.id_dtype = random.one_in(2) ? OPS_I32 : OPS_I64;
    segment.assume_sorted = segment.ids == profiler::IdPattern::sorted && random.one_in(2);
    segment.planned = (!function.is_gradient() || function.is_softmax()) && random.one_in(4);
    segment.weight_rank = std::max(random.below(rank + 1), function.is_gradient() ? 1 : 0);
}

void draw_diagonal(Case& call, Generator& random) {
    const std::string_view command = call.function().command;
    const int rank = static_cast<int>(call.shape.size()) + (command == "diag_embed" ? 1 : 0);
    call.diagonal.offset = random.below(9) - 4;
    if ((command == "diagonal" || command == "diag_embed") && !random.one_in(3)) {
        const int first = random.below(rank);
        call.diagonal.dim1 = spelling(first, rank, random);
        call.diagonal.dim2 = spelling((first + 1 + random.below(rank - 1)) % rank, rank, random);
    }
    if (!call.diagonal_shapes().builds && random.one_in(8)) {
        call.diagonal.offset = random.one_in(2) ? INT64_MAX : INT64_MIN;
    }
}

}  // namespace

std::string function_for(std::string_view c_function) {
    std::string name(c_function.substr(std::string_view("ops_").size()));
    if (name.ends_with("_forward")) name.erase(name.rfind('_'));
    return name == "plan_segments" ? "unsorted_segment_sum" : name;
}

Case random_case(std::string_view c_function, Generator& random) {
    const Case named{function_for(c_function)};
    const profiler::Function& function = named.function();
    const profiler::Binding binding = random.pick(bindings_of({function.name}));
    const bool is_reduction = function.family == Family::reduce;
    const bool has_values = !function.indexed || function.is_extreme_with_index();
    Case call = case_of(binding, random_shape(function, random),
                        is_reduction && has_values && random.one_in(3));
    call.allow_nondeterministic = random.one_in(3);
    if (is_reduction) {
        if (has_values && !call.output_dtype) call.output_dtype = call.dtype;
        draw_reduction(call, random);
    }
    if (function.family == Family::scan) draw_scan(call, random);
    if (function.family == Family::segment) draw_segments(call, random);
    if (function.family == Family::diagonal) draw_diagonal(call, random);
    if (function.family == Family::loss) {
        call.loss = {static_cast<LossReduction>(random.below(3)),
                     static_cast<profiler::Weighting>(random.below(4))};
    }
    call.segment.planned |= c_function == "ops_plan_segments";
    return call;
}

}  // namespace ops::test
