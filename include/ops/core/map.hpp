// The map engine: an elementwise kernel that writes a tensor once, in the order of its memory.
//
// A program says what goes there, in units that are a `Scalar` or a `Vector` of its `Element`:
//
//   read<Unit>(place)           issues the loads for the unit at a place
//   apply<Unit>(read, place)    computes the unit from them
//
// The vectors of a program that `streams` leave the cache first.
//
// The arrangement is striped, and a thread issues the loads of all its items before it uses one.
// Block 0 also takes the tail, which fills no vector. With 4 threads and 2 items:
//
//   unit      0  1  2  3  4  5  6  7 | 8 ...
//   thread    0  1  2  3  0  1  2  3 | the next block
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <type_traits>

#include "ops/core/instance.hpp"
#include "ops/core/reader.hpp"

namespace ops::detail {

template <class Program, class Unit, int Items>
struct MapKernel {
    using Element = typename Program::Element;
    static constexpr int threads = Items == 1 ? 128 : 256;
    static constexpr int stride = threads * Unit::size;

    Element* output;
    std::int64_t count;
    Locator<1> places;
    Program program;

    static RuntimeError start(const Program& program, const Traversal& output, Stream stream) {
        const auto blocks = ceil_div<std::int64_t>(output.places.count, Items * stride);
        auto* data = static_cast<Element*>(const_cast<void*>(output.data));
        return launch(MapKernel{data, output.places.count, Locator(output.places), program},
                      static_cast<std::uint32_t>(blocks), stream);
    }

    OPS_DEVICE auto preload(auto load) const { return load(output, count, places); }

    OPS_DEVICE void operator()() const {
        const std::int64_t body = count & -std::int64_t{Unit::size};
        const std::int64_t first =
            std::int64_t{block_index()} * (Items * stride) + thread_index() * Unit::size;
        const int left = clamp_count(body - first, Items * stride);

        const auto read =
            load_if<Items>([&](int k) { return k * stride < left; },
                           [&](int k) { return program.template read<Unit>(first + k * stride); });
        OPS_UNROLL
        for (int k = 0; k < Items; ++k) {
            if (k * stride < left) write<Unit>(read[k], first + k * stride);
        }

        if constexpr (Unit::size > 1) {
            const std::int64_t tail = body + thread_index();
            if (block_index() == 0 && tail < count) {
                write<Scalar<Element>>(program.template read<Scalar<Element>>(tail), tail);
            }
        }
    }

  private:
    template <class Written, class Read>
    OPS_DEVICE void write(const Read& read, std::int64_t place) const {
        const Written unit = program.template apply<Written>(read, place);
        Element* address = output + places.offset(place);
        if constexpr (requires { Program::streams; }) {
            unit.store_once(address);
        } else {
            unit.store(address);
        }
    }
};

/// The items of a thread.
enum class MapItems { element, elements, vectors };

/// The rows of the policy for a program, by its `MapItems`.
using MapNames = std::array<std::string_view, 3>;

/// The work of writing `output`, in which an element counts as one instruction. A thread takes so
/// many `vectors`, if it takes vectors.
template <class Element>
Work map_work(const MapNames& names, MapItems kind, const Traversal& output, int vectors = 1) {
    const bool in_vectors = kind == MapItems::vectors;
    const double units = in_vectors ? vectors : kind == MapItems::element ? 1 : 4;
    const double elements = units * (in_vectors ? Vector<Element>::size : 1);
    const double threads = units == 1 ? 128 : 256;
    const auto count = static_cast<double>(output.places.count);
    return {.kernel = names[static_cast<std::size_t>(kind)],
            .blocks = std::ceil(count / (threads * elements)),
            .threads = threads,
            .thread{.arithmetic = elements, .vectors = in_vectors ? units : 0},
            .traffic{.bytes = count * sizeof(Element)}};
}

/// Adds the loads of an input that is read element by element, in units of `unit` elements.
inline void count_gathering(Work& work, const Traversal& input, int unit) {
    const auto gap = static_cast<double>(std::abs(input.stride())) * dtype_size(input.dtype);
    work.thread.elements += work.thread.arithmetic;
    work.thread.load_requests +=
        work.thread.arithmetic * std::min(gap * unit / cache_line_bytes, 1.0);
    work.traffic.read_pieces +=
        static_cast<double>(input.places.count) * std::min(gap / sector_bytes, 1.0);
}

/// The instances of an operation that is a map. `Mapping` has
///
///   Element, Problem                the problem's `output` is a `Traversal`
///   with_program(problem, start)    calls `start` with the program
///   work(problem, items)            its `map_work`, with that of the program added
///
/// A program's `vectors` is how many a thread takes.
template <class Mapping>
class MapInstances {
    using Problem = typename Mapping::Problem;
    using Element = typename Mapping::Element;

    template <MapItems Kind>
    static Estimate estimate(const Problem& problem) {
        if (Kind == MapItems::vectors &&
            !problem.output.is_made_of_vectors(Vector<Element>::size)) {
            return {"the output is not made of whole vectors"};
        }
        return {nullptr, 0, Mapping::work(problem, Kind)};
    }

    template <MapItems Kind>
    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        constexpr bool in_vectors = Kind == MapItems::vectors;
        if (in_vectors && !problem.output.is_aligned()) {
            return run<MapItems::elements>(problem, workspace, stream);
        }
        return Mapping::with_program(problem, [&]<class Program>(const Program& program) {
            using Unit = std::conditional_t<in_vectors, Vector<Element>, Scalar<Element>>;
            constexpr int items = in_vectors ? Program::vectors : Kind == MapItems::element ? 1 : 4;
            return MapKernel<Program, Unit, items>::start(program, problem.output, stream);
        });
    }

  public:
    static constexpr std::array all{
        Instance<Problem>{"strided", &estimate<MapItems::elements>, &run<MapItems::elements>},
        Instance<Problem>{"small", &estimate<MapItems::element>, &run<MapItems::element>},
        Instance<Problem>{"vectors", &estimate<MapItems::vectors>, &run<MapItems::vectors>},
    };
};

}  // namespace ops::detail
