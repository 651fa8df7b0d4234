// The programs of the diagonal functions, for the map engine.
#pragma once

#include <cstdint>

#include "ops/core/reader.hpp"
#include "ops/diagonal/prefetch.hpp"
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

template <class T>
struct ZeroProgram {
    using Element = T;

    template <class Unit>
    OPS_DEVICE static Unit read(std::int64_t /*place*/) {
        return {};
    }

    template <class Unit>
    OPS_DEVICE static Unit apply(const Unit& zeros, std::int64_t /*place*/) {
        return zeros;
    }
};

/// Zeros, but for the diagonals. Most units hold one element of those or none, and `read` loads it.
template <class T>
class BuildProgram {
  public:
    using Element = T;
    static constexpr int vectors = 4;

    /// The outcome of a search along one stretch of the fastest dim.
    struct Hit {
        Scalar<T> element;  // zero if there is none
        int at;             // in the unit
        int next;           // where the search goes on
    };

    BuildProgram(const Traversal& input, const Band& band)
        : data_(static_cast<const T*>(input.data)),
          distance_(band.distance),
          crosses_(band.places.batch[0].stride[0] != 0),
          prefetch_(input, band.places.count / Vector<T>::size),
          band_(band.places),
          input_(input.places) {}

    template <class Unit>
    OPS_DEVICE Hit read(std::int64_t place) const {
        if (Unit::size > 1) prefetch_.issue(static_cast<std::uint64_t>(place) / Unit::size);
        return search(place, 0, Unit::size);
    }

    template <class Unit>
    OPS_DEVICE Unit apply(Hit hit, std::int64_t place) const {
        Unit unit{};
        unit.insert(hit.at, hit.element);
        OPS_NO_UNROLL
        while (Unit::size > 1 && hit.next < Unit::size) {
            hit = search(place, hit.next, Unit::size);
            unit.insert(hit.at, hit.element);
        }
        return unit;
    }

  private:
    /// Along a row or a column, one element of the stretch can lie on the diagonal. Along any other
    /// dim, all do or none does.
    OPS_DEVICE Hit search(std::int64_t place, int from, int size) const {
        const auto coordinate = band_.at(place + from);
        const int span = size > 1 && coordinate.left < size - from
                             ? static_cast<int>(coordinate.left)
                             : size - from;
        const int reach = crosses_ ? span : 1;
        const auto gap = static_cast<std::uint64_t>(distance_ - coordinate.offsets[0]);
        if (gap >= static_cast<unsigned>(reach)) return {{}, from, from + span};
        const auto ahead = static_cast<int>(gap);
        const std::int64_t source = coordinate.offsets[1] + ahead * static_cast<int>(band_.step(1));
        return {Scalar<T>::load(data_ + input_.offset(source)), from + ahead, from + reach};
    }

    const T* data_;
    std::int64_t distance_;
    bool crosses_;
    DiagonalPrefetch<T> prefetch_;
    Locator<2> band_;
    Locator<1> input_;
};

}  // namespace ops::detail
