// Draws a case of any operation, from its schema.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include "test/support/trial.hpp"

namespace ops::test {
namespace {

using profiler::Content;
using profiler::Kind;
using profiler::Parameter;
using profiler::Shape;

/// The rules that a schema does not state. Any other refusal of a drawn case is a fault.
constexpr std::string_view rules[] = {
    "has no extreme",  "takes a vector or a matrix", "holds no matrix",   "are both dim",
    "is out of range", "diagonals have rank",        "has rank 9",        "has rank 0",
    "is a scalar",     "but the shape has rank",     "dweight has shape", "has nothing to save",
    "has no classes",  "offsets need none"};

schema::Value random_option(const Parameter& option, const Case& call, Generator& random) {
    const int rank = std::max(call.shape.size(), 1);
    const auto spelled = [&](int dim) { return std::int64_t{random.one_in(2) ? dim : dim - rank}; };
    switch (option.kind) {
        case Kind::dim:
            return spelled(random.below(rank));
        case Kind::dims: {
            Dims dims;
            for (int step = 0, first = random.below(rank); step < rank; ++step) {
                if (random.one_in(2)) dims.push_back(spelled((first + step) % rank));
            }
            return dims;
        }
        case Kind::optional_dim:
            return std::int64_t{random.below(2 * rank + 2) - rank - 1};
        case Kind::real:
            if (random.one_in(3)) return random.below(5) - 2.0;
            return std::isnan(option.preset) ? schema::Value{} : option.preset;
        case Kind::integer:
            return std::int64_t{random.below(9) - 4};
        default:
            return std::int64_t{
                random.below(std::max(static_cast<int>(option.choices.names.size()), 2))};
    }
}

void draw_ids(Case& call, Generator& random, bool may_be_empty) {
    const table::Operation& operation = *call.operation;
    const int rank = call.shape.size();
    if (operation.find(Shape::sources) != nullptr) {
        call.source_count = random.below(20) + (may_be_empty ? 0 : 1);
        call.weight_rank = random.below(rank + 1);
    } else if (operation.find(Shape::ids) != nullptr && !call.has_offsets()) {
        call.id_rank = std::max(random.below(rank + 1), rank > 0 && call.shape[0] > 1000 ? 1 : 0);
    }
    const int most = random.one_in(2) ? 4 : call.id_count() < call.shape[0] ? 40 : 300;
    const bool drops = operation.find("drop_out_of_range") != nullptr;
    call.segment_count = may_be_empty && drops && random.one_in(8) ? 0 : 1 + random.below(most);
    if (call.segments() == 0 || call.sources() == 0) {
        call.options["drop_out_of_range"] = std::int64_t{1};
    }
    call.ids = call.number("sorted") != 0 ? profiler::IdPattern::sorted
                                          : static_cast<profiler::IdPattern>(random.below(4));
    if (profiler::has_dtype(operation)) call.id_dtype = random.one_in(2) ? OPS_I32 : OPS_I64;
}

/// From a few long segments to more of them than steps, if there is room for their states.
void draw_offsets(Case& call, Generator& random, int room, bool may_be_empty) {
    std::int64_t lines = 1;
    for (int dim = 0; dim < call.shape.size(); ++dim) {
        if (!call.steps()[static_cast<std::size_t>(dim)]) {
            lines *= std::max<std::int64_t>(call.shape[dim], 1);
        }
    }
    const auto most = static_cast<int>(std::min(2 * call.line_length(), room / lines));
    call.segment_count =
        may_be_empty && random.one_in(8) ? 0 : 1 + random.below(random.one_in(2) ? 4 : most + 1);
    call.ids = static_cast<profiler::IdPattern>(random.below(4));
    call.id_dtype = random.one_in(2) ? OPS_I32 : OPS_I64;
}

Case draw(const Variant& variant, Generator& random, int room, bool may_be_empty) {
    Case call = variant.case_of("");
    const table::Operation& operation = *call.operation;
    const bool is_diagonal = operation.find("offset") != nullptr;  // whose result may be a square
    call.shape =
        random.lengths(is_diagonal && operation.find(Shape::diagonal) == nullptr ? 64 : room);
    if (!is_diagonal && may_be_empty && random.one_in(6)) {
        call.shape = {9000 + random.below(9000), 1 + random.below(2)};
    } else if (may_be_empty && call.shape.size() > 0 && random.one_in(5)) {
        call.shape[random.below(call.shape.size())] = 0;
    }
    const bool has_optional_dims = !random.one_in(3);
    for (const Parameter& each : operation.parameters()) {
        if (!each.is_taken() || !each.is_member) continue;
        if (each.is_tensor()) {
            if (!each.flag.empty() && random.one_in(3)) call.with.emplace(each.name);
        } else if (each.kind != Kind::optional_dim || has_optional_dims) {
            call.options.emplace(each.name, random_option(each, call, random));
        }
    }
    if (operation.find(Content::results) != nullptr && random.one_in(3)) {
        call.output_dtype = variant.typed->accumulator;
    }
    if (operation.find(Content::ids) != nullptr) draw_ids(call, random, may_be_empty);
    if (call.has_offsets()) draw_offsets(call, random, room, may_be_empty);
    const Parameter* labels = operation.find(Content::labels);
    if (labels != nullptr && random.one_in(2)) {
        call.dtype_of.emplace(labels->name, static_cast<ops_dtype>(random.below(OPS_I64 + 1)));
    }
    call.carries = operation.find(Content::state) != nullptr && random.one_in(3);
    if (operation.find(Shape::broadcast) != nullptr) {
        call.weighting = static_cast<profiler::Weighting>(random.below(4));
    }
    call.allow_nondeterministic = true;
    return call;
}

}  // namespace

Case random_case(const Variant& variant, Generator& random, int room, bool may_be_empty) {
    while (true) {
        Case call = draw(variant, random, room, may_be_empty);
        try {
            variant.typed->describe(
                profiler::call_of(call, profiler::slots_of(call)),
                [](const table::Problem& each) { throw_on_error(each.layouts); });
            return call;
        } catch (const Error& error) {
            const std::string_view cause = error.what();
            const auto explains = [&](std::string_view rule) {
                return cause.find(rule) != cause.npos;
            };
            if (std::ranges::none_of(rules, explains)) throw;
        }
    }
}

}  // namespace ops::test
