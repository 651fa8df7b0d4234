// Packs each id and its row into a sort key. A radix sort takes 8 bits in a pass, so if the ids
// have one or two more than whole passes, this also does the pass for the lowest, at a third of the
// cost: one launch counts those digits, and the next writes the keys in their stable order.
//
// Each logical warp has an even share of consecutive ids, which are striped over its lanes:
//
//   id of the share    0  1 ... 31 32 33 ...
//   lane               0  1 ... 31  0  1
#pragma once

#include <cstdint>

#include "ops/core/match.hpp"
#include "ops/segment/kernel/order.hpp"
#include "ops/segment/kernel/validate.hpp"

namespace ops::detail {

template <class Word>
struct PackKeysKernel {
    static constexpr int threads = 512;
    static constexpr int items = 8;
    static constexpr int warps = threads / min_wave_size;
    static constexpr int max_blocks = 256;  // each reads the counts of all
    static constexpr int max_digit_bits = 2;
    static constexpr int digits = 1 << max_digit_bits;

    struct alignas(16) Counts : Array<std::uint32_t, digits> {};

    SegmentIds ids;
    Word* keys;
    int row_bits, digit_bits;
    PlanCopy copy;
    Reporter reporter;
    Counts* counts;  // of each logical warp, in 64 KiB at most
    std::int64_t share = 0;
    int blocks = 0;
    bool only_counts = false;

    /// There is at least one id.
    static RuntimeError start(PackKeysKernel kernel, Stream stream) {
        constexpr int round = items * min_wave_size;
        const std::int64_t count = kernel.ids.count();
        kernel.share = ceil_div<std::int64_t>(count, max_blocks * warps * round) * round;
        kernel.blocks = static_cast<int>(ceil_div(count, kernel.share * warps));
        const auto run = [&](bool only_counts) {
            kernel.only_counts = only_counts;
            return launch(kernel, static_cast<std::uint32_t>(kernel.blocks), stream);
        };
        const RuntimeError error = kernel.digit_bits > 0 ? run(true) : RuntimeError{};
        return error ? error : run(false);
    }

    OPS_DEVICE void operator()() const {
        const int warp = static_cast<int>(block_index()) * warps + logical_warp_index();
        const std::int64_t first = warp * share;
        // Where the next key goes whose digit is the lane's own.
        std::int64_t next = digit_bits == 0 ? first : only_counts ? 0 : start_of_digit(warp);
        std::int64_t highest = -1;
        OPS_NO_UNROLL
        for (std::int64_t top = first; top < first + share; top += items * min_wave_size) {
            const int left = clamp_count(ids.count() - top, items * min_wave_size) - warp_lane();
            const auto exists = [&](int k) { return k * min_wave_size < left; };
            const auto row = [&](int k) {
                return exists(k) ? top + k * min_wave_size + warp_lane() : 0;
            };
            const auto read = ids.at(generate_array<items>(row));
            highest = higher(highest, highest_of(read));
            OPS_UNROLL
            for (int k = 0; k < items; ++k) {
                const std::int64_t segment = ids.keeps(read[k]) ? read[k] : ids.segments;
                const std::int64_t place =
                    rank(static_cast<int>(segment & ((1 << digit_bits) - 1)), exists(k), next);
                if (only_counts || !exists(k)) continue;
                keys[place] = segment << row_bits | row(k);
                if (copy.header != nullptr) copy.keep(ids, ids.count(), row(k), read[k]);
            }
        }
        if (!only_counts) return validate_id(ids, highest, reporter);
        if (warp_lane() < digits) counts[warp][warp_lane()] = static_cast<std::uint32_t>(next);
    }

  private:
    /// A sum for each digit.
    struct Starts {
        using State = Array<std::int64_t, digits>;

        OPS_DEVICE static State merge(const State& a, const State& b) {
            return generate_array<digits>([&](int digit) { return a[digit] + b[digit]; });
        }
    };

    /// The place of the lane's key. It moves `next` past the keys of the whole logical warp.
    OPS_DEVICE static std::int64_t rank(int digit, bool exists, std::int64_t& next) {
        const std::uint32_t present = warp_ballot(exists);
        const std::uint32_t low = warp_ballot((digit & 1) != 0);
        const std::uint32_t high = warp_ballot((digit & 2) != 0);
        const auto lanes_with = [&](int wanted) {
            return present & ((wanted & 1) != 0 ? low : ~low) & ((wanted & 2) != 0 ? high : ~high);
        };
        const std::int64_t start = shuffle_from(next, lane_index() - warp_lane() + digit);
        next += count_bits(lanes_with(warp_lane()));
        return start + warp_rank(lanes_with(digit));
    }

    /// The keys of lower digits, and those of the lane's own in the shares before the `warp`'s.
    OPS_DEVICE std::int64_t start_of_digit(int warp) const {
        const int first_of_block = warp - logical_warp_index();
        typename Starts::State starts{};
        for (int other = thread_index(); other < blocks * warps; other += threads) {
            const Counts its = counts[other];
            std::int64_t lower = 0;
            OPS_UNROLL
            for (int digit = 0; digit < digits; ++digit) {
                starts[digit] += lower + (other < first_of_block ? its[digit] : 0);
                lower += its[digit];
            }
        }
        auto& totals = shared<WaveTotals<Starts, threads>>();
        starts = reduce_lanes<Starts>(starts, max_wave_size);
        if (lane_index() == 0) totals[wave_index()] = starts;
        sync_block();
        const int digit = warp_lane() % digits;
        std::int64_t start = 0;
        for (int wave = 0; wave < threads / wave_size(); ++wave) start += totals[wave][digit];
        for (int other = first_of_block; other < warp; ++other) start += counts[other][digit];
        return start;
    }
};

}  // namespace ops::detail
