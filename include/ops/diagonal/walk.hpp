// Steps from one element of the diagonals to the next, in dense matrices that lie end to end. In
// matrices of side 3, with an offset of 1:
//
//     place     0 1 2 3 4 5 6 7 8 | 9 10 11 ...
//     element   . a . . . b . . . | .  c  .
//
// the first place is 1, the pitch 4, the period 9 and the length 2.
#pragma once

#include <cstdint>
#include <optional>

#include "ops/core/reader.hpp"
#include "ops/diagonal/problem.hpp"

namespace ops::detail {

class DiagonalWalk {
  public:
    /// An element of a diagonal.
    struct Position {
        int ahead;   // of the place where the walk began
        int source;  // its offset in the input
        int left;    // in its diagonal, itself included
    };

    /// If the problem builds such matrices from a matrix of diagonals, all within 32 bits.
    static std::optional<DiagonalWalk> of(const DiagonalProblem& problem) {
        const Batch<1>& input = problem.input.places;
        const std::int64_t total = problem.output.places.count;
        if (!problem.band || !problem.output.is_dense() || total > INT32_MAX / 4 ||
            input.count < 2 || !MatrixLocator::holds(input)) {
            return std::nullopt;
        }
        const Batch<1>& places = problem.band->diagonals.places;
        const std::int64_t length = places.batch[0].length;
        const std::int64_t pitch = places.batch[0].stride[0];
        const std::int64_t period = places.rank > 1 ? places.batch[1].stride[0] : total;
        const std::int64_t last = problem.band->first + (length - 1) * pitch;
        if (places.rank > 2 || last >= period || period * (places.count / length) != total ||
            (input.rank > 1 && input.batch[0].length != length)) {
            return std::nullopt;
        }
        DiagonalWalk walk;
        walk.first_ = static_cast<int>(problem.band->first);
        walk.length_ = static_cast<int>(length);
        walk.pitch_ = Divisor(pitch);
        walk.period_ = Divisor(period);
        walk.stride_ = static_cast<int>(problem.input.stride());
        walk.row_stride_ = input.rank > 1 ? static_cast<int>(input.batch[1].stride[0])
                                          : walk.length_ * walk.stride_;
        return walk;
    }

    /// The first element at a place or after it. Past the last one, that is outside the matrices.
    OPS_DEVICE Position seek(int place) const {
        int matrix = period_.divide(place);
        const int past_first = place - matrix * period_.value() - first_;
        int index = past_first > 0 ? pitch_.divide(past_first - 1) + 1 : 0;
        if (index >= length_) {
            index = 0;
            ++matrix;
        }
        return {matrix * period_.value() + first_ + index * pitch_.value() - place,
                matrix * row_stride_ + index * stride_, length_ - index};
    }

    OPS_DEVICE Position after(Position at) const {
        const int back = length_ - 1;
        const bool wraps = at.left == 1;
        return {at.ahead + (wraps ? period_.value() - back * pitch_.value() : pitch_.value()),
                at.source + (wraps ? row_stride_ - back * stride_ : stride_),
                wraps ? length_ : at.left - 1};
    }

  private:
    int first_ = 0, length_ = 0;
    Divisor pitch_, period_;
    int stride_ = 0, row_stride_ = 0;  // in the input
};

}  // namespace ops::detail
