// The two programs of the diagonal functions, for the map engine.
#pragma once

#include <cstdint>

#include "ops/core/reader.hpp"
#include "ops/diagonal/problem.hpp"

namespace ops::detail {

/// Diagonals are a view of their matrices, so taking them out is a strided copy.
template <class T>
class CopyProgram {
  public:
    using Element = T;
    static constexpr int vectors = 1;

    explicit CopyProgram(const Traversal& input) : input_(input) {}

    template <class Unit>
    OPS_DEVICE Unit read(std::int64_t place) const {
        return input_.template read<Unit>(place);
    }

    template <class Unit>
    OPS_DEVICE static Unit apply(const Unit& unit, std::int64_t /*place*/) {
        return unit;
    }

  private:
    Reader<T> input_;
};

/// Zeros, but for the diagonals. Most units hold one element of those or none, and `read` loads it.
template <class T>
class BuildProgram {
  public:
    using Element = T;
    static constexpr int vectors = 4;

    /// The outcome of a search along one stretch of the fastest dim.
    struct Find {
        Scalar<T> element;  // zero if there is none
        int at;             // in the unit
        int next;           // where the search goes on
    };

    BuildProgram(const Traversal& input, const Band& band)
        : data_(static_cast<const T*>(input.data)), input_(input.places), band_(band) {}

    template <class Unit>
    OPS_DEVICE Find read(std::int64_t place) const {
        return search(place, 0, Unit::size);
    }

    template <class Unit>
    OPS_DEVICE Unit apply(Find find, std::int64_t place) const {
        Unit unit{};
        unit.insert(find.at, find.element);
        OPS_NO_UNROLL
        while (Unit::size > 1 && find.next < Unit::size) {
            find = search(place, find.next, Unit::size);
            unit.insert(find.at, find.element);
        }
        return unit;
    }

  private:
    OPS_DEVICE Find search(std::int64_t place, int from, int size) const {
        const auto spot = band_.places.locate(place + from);
        const auto& step = band_.places.batch[0].stride;
        const int stretch = size == 1 ? 1 : clamp_count(spot.left, size - from);
        // Along a row or a column, one step reaches the diagonal. Along another dim, all or none
        // do.
        const std::int64_t gap = band_.offset - spot.offsets[0];
        const std::int64_t ahead = step[0] == 0 ? (gap == 0 ? 0 : -1) : step[0] > 0 ? gap : -gap;
        if (ahead < 0 || ahead >= stretch) return {{}, from, from + stretch};
        const std::int64_t source = spot.offsets[1] + static_cast<int>(ahead) * step[1];
        return {Scalar<T>::load(data_ + input_.offset(0, source)), from + static_cast<int>(ahead),
                from + (step[0] == 0 ? 1 : stretch)};
    }

    const T* data_;
    Batch<1> input_;
    Band band_;
};

}  // namespace ops::detail
