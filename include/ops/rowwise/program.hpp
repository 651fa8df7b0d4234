// A program is the arithmetic of a row-wise operation. It knows nothing of layouts or of blocks.
// The kernel loads its first `inputs` operands, and with `column_sums` the weight. It then calls
//
//   read(row)                        the `Given`: what the row has one of, such as its class
//   prefetch(tile)                   asks early for what `map` will load
//   prepare(tile, in)                changes the items that were loaded: `in[operand][i]`
//   accumulate(tile, given, in)      the state of a span, in each of its lanes
//   finish(row, given, state)        what `map` needs, from the state of the whole row
//   map(tile, result, in, sums)      stores the outputs, and may add to each item's `sums`
//
// States merge in the monoid `M`. A program may lack `accumulate` or `map`, and says so.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/core/vector_io.hpp"
#include "ops/reduce/monoid.hpp"
#include "ops/rowwise/problem.hpp"
#include "ops/tile/span.hpp"

namespace ops::detail {

/// An element of a tensor that has the dtype `T`, or that of its accumulator.
template <class T>
OPS_DEVICE void store_value(void* data, int element_size, std::int64_t offset,
                            accumulator_t<T> value) {
    if (sizeof(T) < sizeof(value) && element_size == sizeof(T)) {
        opaque(static_cast<T*>(data))[offset] = convert<T>(value);
    } else if (element_size != 0) {
        opaque(static_cast<accumulator_t<T>*>(data))[offset] = value;
    }
}

/// One row's place in every operand.
template <class T>
struct Row {
    using Value = accumulator_t<T>;

    const Lines<row_operands>& lines;
    std::int64_t word_stride;
    Array<std::int64_t, row_operands> offsets;
    std::int64_t index;
    bool writes;  // of all the threads that finish a row, one does

    OPS_DEVICE bool has(int operand) const { return lines.element_size[operand] != 0; }
    OPS_DEVICE std::int64_t length() const { return lines.step.length; }

    /// Its element of an operand at a step, or `otherwise` if that is left out.
    OPS_DEVICE Value read(int operand, std::int64_t step = 0, Value otherwise = 0) const {
        const std::int64_t offset = offsets[operand] + step * lines.step.stride[operand];
        if (sizeof(T) < sizeof(Value) && lines.element_size[operand] == sizeof(T)) {
            return convert<Value>(*at<T>(operand, offset));
        }
        return has(operand) ? *at<Value>(operand, offset) : otherwise;
    }

    OPS_DEVICE std::int64_t read_class() const {
        return lines.element_size[of_class] == sizeof(std::int32_t)
                   ? *at<std::int32_t>(of_class, offsets[of_class])
                   : *at<std::int64_t>(of_class, offsets[of_class]);
    }

    OPS_DEVICE void write(int operand, Value value) const {
        store_value<T>(lines.data[operand], lines.element_size[operand], offsets[operand], value);
    }

    template <int Words>
    OPS_DEVICE Array<Value, Words> saved() const {
        return generate_array<Words>([&](int i) { return *word(i); });
    }

    template <int Words>
    OPS_DEVICE void save(const Array<Value, Words>& words) const {
        if (!writes || !has(of_saved)) return;
        OPS_UNROLL
        for (int i = 0; i < Words; ++i) *word(i) = words[i];
    }

  private:
    template <class U>
    OPS_DEVICE U* at(int operand, std::int64_t offset) const {
        return opaque(lines.template at<U>(operand, offset));
    }

    OPS_DEVICE Value* word(int i) const {
        return at<Value>(of_saved, offsets[of_saved] + i * word_stride);
    }
};

struct Nothing {};

/// The base of a program, with what most leave as it is.
template <class T>
struct RowProgram {
    using Element = T;
    using Value = accumulator_t<T>;
    using M = Sums<Value, 1>;
    using Given = Nothing;

    static constexpr int inputs = 1;
    static constexpr int column_sums = 0;  // for each step, which go to dweight and dbias
    static constexpr bool accumulates = true;
    static constexpr bool maps = true;

    OPS_DEVICE static Nothing read(const Row<T>& /*row*/) { return {}; }

    template <class Tile>
    OPS_DEVICE static void prefetch(const Tile& /*tile*/) {}

    template <class Tile, class In>
    OPS_DEVICE static void prepare(const Tile& /*tile*/, In& /*in*/) {}
};

}  // namespace ops::detail
