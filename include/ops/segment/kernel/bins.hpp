// Few narrow segments, as a privatised histogram. A block accumulates consecutive rows in shared
// memory, in a bin for each element of the output; the reduce engine then combines the blocks.
//
// Each logical warp has private bins, and resolves collisions by match-any aggregation, in lane
// order. Among many bins it first probes for collisions, which are then rare. If `Atomic`, the
// block shares one set of bins and adds atomically. With 5 threads:
//
//   row         0  1  2  3 ...
//   column 0   t0 t2 t0 t2        t4 is idle
//   column 1   t1 t3 t1 t3
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "ops/core/match.hpp"
#include "ops/core/vector_io.hpp"
#include "ops/segment/kernel/validate.hpp"
#include "ops/segment/layout.hpp"

namespace ops::detail {

struct BinsPlan {
    int threads;
    int bins;
    Divisor width;
    int rows_per_load;  // of the whole block
    int rows_per_block;
    bool is_sparse;  // so the lanes of a logical warp seldom share a bin
};

template <class M, class T, bool Atomic>
struct BinsKernel {
    using State = typename M::State;
    static constexpr int threads = 256;
    // On AMD the private bins leave room for few blocks, so each has more loads in flight.
    static constexpr int items = backend == Backend::hip && !Atomic ? 16 : 8;
    static constexpr int key_bits = Atomic ? 13 : 11;
    static constexpr int pool = std::min(8192, states_in_shared<State>);
    static constexpr int registers = !Atomic && sizeof(State) <= 4 ? 40 : 0;

    SegmentLayout layout;  // with ids, rows and columns of rank 1
    BinsPlan plan;
    State* parts;
    Reporter reporter;

    OPS_DEVICE auto preload(auto load) const {
        const SegmentIds& ids = layout.ids;
        return load(layout, ids.data, ids.wide, ids.places.batch[0].stride, plan.threads, plan.bins,
                    plan.width, plan.rows_per_load, plan.rows_per_block, parts);
    }

    OPS_DEVICE void operator()() const {
        auto& bins = dynamic_shared<Array<State, pool>, BinsKernel>();
        const int used = used_bins();
        for (int i = thread_index(); i < used; i += plan.threads) bins[i] = M::identity();
        sync_block();

        State* own = bins.items + (Atomic ? 0 : logical_warp_index() * plan.bins);
        const std::int64_t highest = read(own);
        sync_block();

        for (int bin = thread_index(); bin < plan.bins; bin += plan.threads) {
            State total = bins[bin];
            OPS_NO_UNROLL
            for (int i = bin + plan.bins; i < used; i += plan.bins) {
                total = M::merge(total, bins[i]);
            }
            parts[std::int64_t{block_index()} * plan.bins + bin] = total;
        }
        validate_plan(layout.ids, layout.ids.count(), reporter);
        validate_id(layout.ids, highest, reporter);
    }

    int dynamic_shared_bytes() const { return used_bins() * static_cast<int>(sizeof(State)); }

  private:
    using Keys = Array<int, items>;  // the bin of each element, or -1

    OPS_HOST_DEVICE int used_bins() const {
        return plan.bins * (Atomic ? 1 : plan.threads / min_wave_size);
    }

    /// Returns the highest id that the thread met, or 0.
    OPS_DEVICE std::int64_t read(State* bins) const {
        const int thread_row = plan.width.divide(thread_index());
        const int column = thread_index() - thread_row * plan.width.value();
        const std::int64_t first = std::int64_t{block_index()} * plan.rows_per_block;
        const int rows = clamp_count(layout.ids.count() - first, plan.rows_per_block);
        const std::int64_t stride = layout.rows.batch[0].stride[0];
        const T* data = static_cast<const T*>(layout.data[by_id]) +
                        column * layout.columns.batch[0].stride[by_id];
        std::int64_t highest = 0;
        bool is_sparse = plan.is_sparse;
        OPS_NO_UNROLL
        for (int done = 0; done < rows; done += items * plan.rows_per_load) {
            const std::int64_t row = first + done + thread_row;
            const int left = thread_row < plan.rows_per_load ? rows - done - thread_row : 0;
            const auto values = load(data + row * stride, stride, left);
            const Keys keys = layout.ids.wide ? keys_of<std::int64_t>(row, column, left, highest)
                                              : keys_of<std::int32_t>(row, column, left, highest);
            accumulate(bins, keys, values, is_sparse);
        }
        return highest;
    }

    /// Loads a thread's next items, as far as they lie within `left` rows.
    template <class Element>
    OPS_DEVICE auto load(const Element* address, std::int64_t stride, int left) const {
        Array<Scalar<Element>, items> units{};
        OPS_UNROLL
        for (int d = 0; d < items; ++d) {
            const Element* current = advance(address, stride * plan.rows_per_load);
            if (d * plan.rows_per_load < left) units[d] = Scalar<Element>::load(current);
        }
        return units;
    }

    template <class Id>
    OPS_DEVICE Keys keys_of(std::int64_t row, int column, int left, std::int64_t& highest) const {
        using Bits = std::make_unsigned_t<Id>;
        const std::int64_t stride = layout.ids.places.batch[0].stride[0];
        const auto ids = load(static_cast<const Id*>(layout.ids.data) + row * stride, stride, left);
        Keys keys;
        Id most = 0;
        OPS_UNROLL
        for (int d = 0; d < items; ++d) {
            const bool kept =
                d * plan.rows_per_load < left &&
                static_cast<Bits>(ids[d].word) < static_cast<Bits>(layout.ids.segments);
            keys[d] = kept ? static_cast<int>(ids[d].word) * plan.width.value() + column : -1;
            const auto id = static_cast<Id>(ids[d].word);
            most = id > most ? id : most;
        }
        highest = higher(highest, most);
        return keys;
    }

    /// If each thread of the wave has one key, as in runs of equal ids, it reduces its items first.
    OPS_DEVICE static void accumulate(State* bins, const Keys& keys,
                                      const Array<Scalar<T>, items>& values, bool& is_sparse) {
        bool varied = false;
        OPS_UNROLL
        for (const int key : keys.items) varied |= key != keys[0];
        if (ballot(varied) == 0) {
            State total = M::lift(values[0].value());
            OPS_UNROLL
            for (int d = 1; d < items; ++d) total = M::append(total, values[d].value());
            accumulate(bins, keys[0], total);
            return;
        }
        if constexpr (!Atomic && alignof(State) >= sizeof(std::uint32_t)) {
            if (is_sparse) {
                int repeats = 0;
                OPS_UNROLL
                for (int d = 0; d < items; ++d) {
                    accumulate_optimistically(bins, keys[d], M::lift(values[d].value()), repeats);
                }
                is_sparse = ballot(repeats > 3 * items) == 0;  // or the ids are skewed or sorted
                return;
            }
        }
        OPS_UNROLL
        for (int d = 0; d < items; ++d) {
            if constexpr (Atomic) {
                if (keys[d] >= 0) add_atomic(bins + keys[d], M::lift(values[d].value()));
            } else {
                accumulate(bins, keys[d], M::lift(values[d].value()));
            }
        }
    }

    /// Among many bins most lanes have their own. So each adds 1 to the bits of its bin, and finds
    /// them changed only if another lane has that bin too. Only then are the keys matched.
    /// It counts those lanes in `repeats`.
    OPS_DEVICE static void accumulate_optimistically(State* bins, int key, State state,
                                                     int& repeats) {
        const bool is_present = key >= 0;
        State* bin = bins + (is_present ? key : 0);
        auto* bits = reinterpret_cast<std::uint32_t*>(bin);
        const State before = *bin;
        std::uint32_t expected = 0;
        __builtin_memcpy(&expected, &before, sizeof expected);
        sync_wave();
        const bool collides = is_present && add_atomic(bits, 1U) != expected;
        sync_wave();
        bool stores = is_present;
        if (ballot(collides) != 0) {
            const std::uint32_t lanes = warp_ballot(collides);
            repeats += count_bits(lanes);
            const std::uint32_t mask = match_repeats(key, is_present, lanes);
            state = reduce_matches<M>(state, mask);
            stores = is_leader(mask);
        }
        if (stores) *bin = M::merge(before, state);
        sync_wave();
    }

    OPS_DEVICE static void accumulate(State* bins, int key, State state) {
        const std::uint32_t mask = match_any<key_bits>(key, key >= 0);
        state = reduce_matches<M>(state, mask);
        if constexpr (Atomic) {
            if (is_leader(mask)) add_atomic(bins + key, state);
        } else {
            if (is_leader(mask)) bins[key] = M::merge(bins[key], state);
            sync_wave();
        }
    }
};

}  // namespace ops::detail
