// A call as a command line says it: shapes, strides and options, but no addresses.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/diagonal/shapes.hpp"
#include "ops/profile/slot.hpp"
#include "ops/reduce/layout.hpp"
#include "src/table/table.hpp"

namespace ops::profiler {

using table::Content;
using table::Kind;
using table::Parameter;
using table::Shape;

/// How ids are drawn. `zipf` draws k with weight 1 / (k + 1), `sorted` is `uniform` in order, and
/// `same` gives every row the last id. Offsets are those of such ids once they are sorted.
enum class IdPattern { uniform, zipf, sorted, same };
inline constexpr std::array<std::string_view, 4> id_pattern_names{"uniform", "zipf", "sorted",
                                                                  "same"};

/// What has an element of its own in a tensor that broadcasts.
enum class Weighting { none, classes, rows, elements };
inline constexpr std::array<std::string_view, 4> weighting_names{"none", "classes", "rows",
                                                                 "elements"};

template <class Value>
using ByName = std::map<std::string, Value, std::less<>>;

struct Case {
    explicit Case(const table::Operation& called, const Dims& lengths = {})
        : operation(&called), shape(lengths) {}

    /// `flags` are as the profiler takes them.
    Case(std::string_view name, const Dims& lengths, std::string_view flags = {});

    const table::Operation* operation;
    Dims shape;  // the full one
    ops_dtype dtype = OPS_F32;
    std::optional<ops_dtype> output_dtype;  // of the results, if not `dtype`
    Dims input_strides, output_strides;     // empty for dense
    int misalign = 0;                       // elements by which every tensor is off alignment
    bool allow_nondeterministic = false;
    ByName<schema::Value> options;

    // What the shape rules leave open.
    std::optional<std::int64_t> segment_count;  // if not as many as there are ids
    std::optional<std::int64_t> source_count;   // if not as many as segments
    IdPattern ids = IdPattern::uniform;
    int id_rank = 1;
    ops_dtype id_dtype = OPS_I32;
    int weight_rank = 1;  // of a prefix; 0 for none
    Weighting weighting = Weighting::none;

    // The optional tensors, and what the members above cannot say of any.
    bool carries = false;                        // it has the states
    std::set<std::string, std::less<>> without;  // but for these
    std::set<std::string, std::less<>> with;     // those that have a flag of their own
    ByName<Dims> strides_of;
    ByName<ops_dtype> dtype_of;

    /// The value that a call passes, which is none for an option that is left to its default.
    schema::Value value(const Parameter& option) const;

    /// That of an option that is a number, or 0 if the operation has none of this name.
    double number(std::string_view option) const;

    bool has(const Parameter& tensor) const;
    bool has_offsets() const { return with.contains("offsets") || number("offsets") != 0; }

    /// A flag may put offsets in the place of the ids.
    Content content_of(const Parameter& tensor) const {
        return tensor.content == Content::ids && has_offsets() ? Content::offsets : tensor.content;
    }

    Dims shape_of(const Parameter& tensor) const;

    /// The dims of the full shape that a line runs through, and how many steps those make.
    detail::DimSet steps() const;
    std::int64_t line_length() const;

    std::int64_t id_count() const;
    std::int64_t segments() const { return segment_count.value_or(id_count()); }
    std::int64_t sources() const { return source_count.value_or(segments()); }

    /// What a diagonal function makes of the shape, if the operation is one.
    std::optional<detail::DiagonalShapes> diagonals() const;

    /// Throws if this build has none for its dtypes.
    const table::Variant& variant() const;
};

/// Whether the first tensor has the dtype of the call, rather than being ids.
inline bool has_dtype(const table::Operation& operation) {
    return operation.parameters()[0].content != Content::ids;
}

/// Which of `input_strides` and `output_strides` is a tensor's, unless it has strides of its own.
/// Null if neither is.
Dims Case::* shared_strides(const table::Operation& operation, const Parameter& tensor);

/// Its tensors, in the order of the schema. Throws if it speaks of one that it does not have.
std::vector<Slot> slots_of(const Case& which);

const Slot* slot_named(std::span<const Slot> slots, std::string_view name);

/// The call of a case on these tensors.
table::Call call_of(const Case& which, std::span<const Slot> slots);

}  // namespace ops::profiler
