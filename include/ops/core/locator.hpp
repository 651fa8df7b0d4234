// Index arithmetic from a place to its offsets, in as few instructions as the layout allows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "ops/core/batch.hpp"

namespace ops::detail {

/// Takes a batch of up to `Rank` dims whose places and offsets fit in 32 bits, and has no branch.
template <int N, int Rank>
class SmallLocator {
  public:
    using Index = int;
    static constexpr int max_rank = Rank;

    static bool holds(const Batch<N>& places) {
        std::int64_t span = places.count;
        for (const Axis<N>& axis : places.batch.items) {
            for (const std::int64_t stride : axis.stride.items) {
                span = std::max(span, Rank * axis.length * std::abs(stride));
            }
        }
        return places.rank <= Rank && span <= INT32_MAX;
    }

    SmallLocator() = default;
    explicit SmallLocator(const Batch<N>& places) {
        for (int dim = 0; dim < places.rank; ++dim) {
            const Axis<N>& axis = places.batch[dim];
            if (dim < Rank - 1) lengths_[dim] = Divisor(axis.length);
            for (int k = 0; k < N; ++k) strides_[dim][k] = static_cast<int>(axis.stride[k]);
        }
    }

    /// The stride of the fastest dim.
    OPS_DEVICE int step(int operand) const { return strides_[0][operand]; }

    OPS_DEVICE Coordinate<N, int> at(std::int64_t place) const {
        Coordinate<N, int> coordinate{};
        auto rest = static_cast<int>(place);
        OPS_UNROLL
        for (int dim = 0; dim < Rank - 1; ++dim) {
            const int above = lengths_[dim].divide(rest);
            const int index = rest - above * lengths_[dim].value();
            if (dim == 0) coordinate.left = lengths_[0].value() - index;
            add(coordinate, dim, index);
            rest = above;
        }
        add(coordinate, Rank - 1, rest);
        return coordinate;
    }

  private:
    OPS_DEVICE void add(Coordinate<N, int>& coordinate, int dim, int index) const {
        OPS_UNROLL
        for (int k = 0; k < N; ++k) coordinate.offsets[k] += index * strides_[dim][k];
    }

    Array<Divisor, Rank - 1> lengths_{};
    Array<Array<int, N>, Rank> strides_{};
};

/// Takes any batch.
template <int N>
class Locator {
    using Small = SmallLocator<N, 3>;

  public:
    using Index = std::int64_t;
    static constexpr int max_rank = OPS_MAX_RANK;

    explicit Locator(const Batch<N>& places)
        : form_(places.rank <= 1       ? Form::line
                : Small::holds(places) ? Form::small
                                       : Form::any),
          length_(places.batch[0].length),
          step_(places.batch[0].stride),
          small_(form_ == Form::small ? Small(places) : Small()),
          places_(places) {}

    OPS_DEVICE std::int64_t step(int operand) const { return step_[operand]; }

    OPS_DEVICE Coordinate<N, std::int64_t> at(std::int64_t place) const {
        Coordinate<N, std::int64_t> coordinate{{}, length_ - place};
        if (form_ == Form::line) {
            OPS_UNROLL
            for (int k = 0; k < N; ++k) coordinate.offsets[k] = place * step_[k];
        } else if (form_ == Form::small) {
            const auto narrow = small_.at(place);
            coordinate.left = narrow.left;
            OPS_UNROLL
            for (int k = 0; k < N; ++k) coordinate.offsets[k] = narrow.offsets[k];
        } else {
            coordinate = places_.locate(place);
        }
        return coordinate;
    }

    OPS_DEVICE std::int64_t offset(std::int64_t place) const { return at(place).offsets[0]; }

    OPS_DEVICE auto preload(auto load) const { return load(form_, length_, step_); }

  private:
    enum class Form { line, small, any };

    // What most calls need comes first, where a few lines of the constant cache hold it.
    Form form_;
    std::int64_t length_;
    Array<std::int64_t, N> step_;
    Small small_;
    Batch<N> places_;
};

}  // namespace ops::detail
