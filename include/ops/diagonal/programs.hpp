// The programs of the diagonal functions, for the map engine.
#pragma once

#include <cstdint>

#include "ops/core/reader.hpp"
#include "ops/diagonal/problem.hpp"
#include "ops/diagonal/walk.hpp"

namespace ops::detail {

/// Diagonals are a view of their matrices, so extracting them is a strided copy.
template <class T, class Source = Reader<T>>
struct CopyProgram : Source {
    using Element = T;
    using Source::Source;
    static constexpr int vectors = 1;

    template <class Unit>
    OPS_DEVICE static Unit apply(const Unit& unit, std::int64_t /*place*/) {
        return unit;
    }
};

struct ZeroReader {
    template <class Unit>
    OPS_DEVICE static Unit read(std::int64_t /*place*/) {
        return {};
    }
};

/// DRAM read/write turnaround is costly amid a stream of writes, so prefetch in large batches: the
/// first threads of each window of the output prefetch the next window's input into L2. It pays if
/// the input is dense and is used in its own order, and is harmless if not.
template <class T>
class DiagonalPrefetch {
    static constexpr std::int64_t window = 1 << 19;  // in vectors
    static constexpr int line = 64 / sizeof(T);      // what one prefetch brings

  public:
    DiagonalPrefetch(const Traversal& input, std::int64_t output_vectors)
        : data_(static_cast<const T*>(input.data)),
          count_(input.places.count),
          batch_(static_cast<std::int64_t>(static_cast<double>(count_) * window /
                                           static_cast<double>(output_vectors + 1))),
          lines_(input.is_dense() ? clamp_count(batch_ / line + 1, window) : 0) {}

    OPS_DEVICE void issue(std::uint64_t vector) const {
        const auto own = static_cast<int>(vector % window);
        if (own >= lines_) return;
        const std::int64_t first = static_cast<std::int64_t>(vector / window + 1) * batch_;
        if (first + own * line < count_) prefetch(data_ + first + own * line);
    }

  private:
    const T* data_;
    std::int64_t count_;
    std::int64_t batch_;  // the input of a window
    int lines_;
};

/// Writes zeros and the diagonals in one pass. Most units hold at most one element of a diagonal,
/// and `read` loads it; `apply` finds any others. With vectors of 4, in a matrix of side 3:
///
///   element   a 0 0 0 b 0 0 0 c
///   thread    0 0 0 0 1 1 1 1 and the tail
template <class T>
class BuildProgram {
  public:
    using Element = T;
    static constexpr int vectors = 4;

    /// The outcome of a search along one span of the fastest dim.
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
    /// Along a row or a column, one element of the span can lie on the diagonal. Along any other
    /// dim, all do or none does.
    OPS_DEVICE Hit search(std::int64_t place, int from, int size) const {
        const auto at = band_.at(place + from);
        const int span =
            size > 1 && at.left < size - from ? static_cast<int>(at.left) : size - from;
        const int reach = crosses_ ? span : 1;
        const auto gap = static_cast<std::uint64_t>(distance_ - at.offsets[0]);
        if (gap >= static_cast<unsigned>(reach)) return {{}, from, from + span};
        const auto ahead = static_cast<int>(gap);
        const std::int64_t source = at.offsets[1] + ahead * static_cast<int>(band_.step(1));
        return {Scalar<T>::load(data_ + input_.offset(source)), from + ahead, from + reach};
    }

    const T* data_;
    std::int64_t distance_;
    bool crosses_;
    DiagonalPrefetch<T> prefetch_;
    Locator<2> band_;
    Locator<1> input_;
};

/// The same for dense matrices, however many elements of their diagonals a unit holds. A thread
/// finds the first by division and walks on from there, with every load in flight.
template <class T>
class WalkProgram {
  public:
    using Element = T;

    WalkProgram(const Traversal& input, const DiagonalWalk& walk)
        : data_(static_cast<const T*>(input.data)), walk_(walk) {}

    template <class Unit>
    OPS_DEVICE Array<Scalar<T>, Unit::size> read(std::int64_t place) const {
        DiagonalWalk::Position next = walk_.seek(static_cast<int>(place));
        Array<Scalar<T>, Unit::size> elements{};
        OPS_UNROLL
        for (int i = 0; i < Unit::size; ++i) {
            const bool hits = next.ahead == i;
            if (hits) elements[i] = Scalar<T>::load(data_ + next.source);
            next = select_value(hits, walk_.after(next), next);
        }
        return elements;
    }

    template <class Unit>
    OPS_DEVICE static Unit apply(const Array<Scalar<T>, Unit::size>& elements,
                                 std::int64_t /*place*/) {
        if constexpr (Unit::size == 1) {
            return elements[0];
        } else {
            return Unit::of(elements);
        }
    }

  private:
    const T* data_;
    DiagonalWalk walk_;
};

}  // namespace ops::detail
