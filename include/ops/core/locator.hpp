// Finds the places of a batch in as few instructions as its layout allows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "ops/core/batch.hpp"

namespace ops::detail {

/// A place in each of `N` tensors, and how many places the fastest dim has from there on.
template <int N>
struct Spot {
    Array<std::int64_t, N> offsets;
    std::int64_t left;
};

template <int N>
class Locator {
  public:
    explicit Locator(const Batch<N>& places)
        : form_(places.rank <= 1   ? Form::line
                : is_small(places) ? Form::box
                                   : Form::any),
          length_(places.batch[0].length),
          step_(places.batch[0].stride),
          places_(places) {
        for (int dim = 0; dim < box_rank && form_ == Form::box; ++dim) {
            if (dim < box_rank - 1) lengths_[dim] = Divisor(places.batch[dim].length);
            for (int k = 0; k < N; ++k)
                strides_[dim][k] = static_cast<int>(places.batch[dim].stride[k]);
        }
    }

    /// The stride of the fastest dim.
    OPS_DEVICE std::int64_t step(int operand) const { return step_[operand]; }

    OPS_DEVICE Spot<N> at(std::int64_t place) const {
        if (form_ == Form::line) {
            Spot<N> spot{{}, length_ - place};
            OPS_UNROLL
            for (int k = 0; k < N; ++k) spot.offsets[k] = place * step_[k];
            return spot;
        }
        return form_ == Form::box ? in_box(static_cast<int>(place)) : anywhere(place);
    }

    OPS_DEVICE std::int64_t offset(std::int64_t place) const { return at(place).offsets[0]; }

  private:
    /// A box has few dims, and its places and offsets fit in 32 bits.
    enum class Form { line, box, any };
    static constexpr int box_rank = 3;

    static bool is_small(const Batch<N>& places) {
        std::int64_t span = places.count;
        for (const Axis<N>& axis : places.batch.items) {
            for (const std::int64_t stride : axis.stride.items) {
                span = std::max(span, box_rank * (axis.length - 1) * std::abs(stride));
            }
        }
        return places.rank <= box_rank && span <= INT32_MAX;
    }

    OPS_DEVICE Spot<N> in_box(int place) const {
        const int line = lengths_[0].divide(place);
        const int i = place - line * lengths_[0].value();
        const int plane = lengths_[1].divide(line);
        const int j = line - plane * lengths_[1].value();
        Spot<N> spot{{}, lengths_[0].value() - i};
        OPS_UNROLL
        for (int k = 0; k < N; ++k) {
            spot.offsets[k] = i * strides_[0][k] + j * strides_[1][k] + plane * strides_[2][k];
        }
        return spot;
    }

    OPS_DEVICE Spot<N> anywhere(std::int64_t place) const {
        Spot<N> spot{};
        OPS_NO_UNROLL
        for (int dim = 0; dim < places_.rank; ++dim) {
            const Axis<N>& axis = places_.batch[dim];
            const std::int64_t above = dim == places_.rank - 1 ? 0 : places_.divide(dim, place);
            const std::int64_t index = place - above * axis.length;
            if (dim == 0) spot.left = axis.length - index;
            OPS_UNROLL
            for (int k = 0; k < N; ++k) spot.offsets[k] += index * axis.stride[k];
            place = above;
        }
        return spot;
    }

    // What most calls need comes first, where a few lines of the constant cache hold it.
    Form form_;
    std::int64_t length_;
    Array<std::int64_t, N> step_;
    Array<Divisor, box_rank - 1> lengths_{};
    Array<Array<int, N>, box_rank> strides_{};
    Batch<N> places_;
};

}  // namespace ops::detail
