// How a program writes and reads the checkpoints of saved.hpp, and how a kernel plans for them.
#pragma once

#include <cstdint>

#include "ops/reduce/log_add_exp.hpp"
#include "ops/scan/saved.hpp"
#include "ops/tile/tile.hpp"

namespace ops::detail {

/// A tensor that has any has fewer than 2^30 lines, and fewer checkpoints in each, so both count in
/// 32 bits.
template <class Value>
struct Checkpoints : SavedSteps {
    using State = reduce::LogAddExp::State<Value>;

    OPS_DEVICE auto preload(auto load) const { return load(count); }

    /// Writes the one that lies among a thread's items `x`, if any does. `prefix` is the state
    /// before them.
    template <class Tile, class Values>
    OPS_DEVICE void save(const Tile& tile, State prefix, const Values& x) const {
        if constexpr (LineTile<Tile>) {
            static_assert(Tile::items <= checkpoint_steps);
            if (!any()) return;
            const auto last = static_cast<std::uint64_t>(tile.first_step() + Tile::items - 1);
            const auto place = static_cast<std::uint32_t>(last / checkpoint_steps) - 1;
            const int item = Tile::items - 1 - static_cast<int>(last % checkpoint_steps);
            if (item < 0 || place >= count || !tile.coord().valid) return;
            // If the items divide the steps between two, only a peel moves it from item 0.
            constexpr bool is_near = checkpoint_steps % Tile::items == 0 && Tile::items > 8;
            constexpr int furthest = is_near ? 7 : Tile::items - 1;
            if (item > 0) {
                OPS_UNROLL
                for (int i = 0; i < furthest; ++i) {
                    if (i < item) prefix = reduce::LogAddExp::Append(prefix, x[i]);
                }
            }
            Value* words = words_of(tile, place);
            words[0] = prefix.max;
            words[word_stride] = prefix.tail;
        }
    }

    /// Whether the call has one just before this thread, the first of its line in a tile that was
    /// planned with their `tile_period`.
    template <class Tile>
    OPS_DEVICE bool precede([[maybe_unused]] const Tile& tile) const {
        if constexpr (LineTile<Tile>) {
            return any() && tile.index_along() > 0 && tile.coord().thread == 0 &&
                   tile.coord().valid;
        } else {
            return false;
        }
    }

    /// Issues the loads of that one.
    template <class Tile>
    OPS_DEVICE State load(const Tile& tile) const {
        if constexpr (LineTile<Tile>) {
            if (precede(tile)) {
                const Value* words = words_before(tile);
                return {words[0], words[word_stride]};
            }
        }
        return {};
    }

    template <class Tile>
    OPS_DEVICE void prefetch(const Tile& tile) const {
        if (!precede(tile)) return;
        const Value* words = words_before(tile);
        detail::prefetch(words);
        detail::prefetch(words + word_stride);
    }

  private:
    template <class Tile>
    OPS_DEVICE Value* words_of(const Tile& tile, std::uint32_t place) const {
        return static_cast<Value*>(data) +
               (lines.offset(0, static_cast<int>(tile.line())) + std::int64_t{place} * stride);
    }

    template <class Tile>
    OPS_DEVICE const Value* words_before(const Tile& tile) const {
        const auto in_tile =
            static_cast<std::uint32_t>(tile.coord().threads * Tile::items) / checkpoint_steps;
        return words_of(tile, static_cast<std::uint32_t>(tile.index_along()) * in_tile - 1);
    }
};

/// What a scan with any other functor has in their place.
struct NoCheckpoints {
    NoCheckpoints() = default;
    explicit NoCheckpoints(const SavedSteps& /*saved*/) {}

    OPS_DEVICE static void save(const auto& /*tile*/, const auto& /*prefix*/, const auto& /*x*/) {}
};

template <class Program>
concept ReadsCheckpoints = requires { requires Program::reads_checkpoints; };

/// Whether a gradient has its tiles' prefixes from the checkpoints, and so from no upsweep.
template <class Program>
OPS_HOST_DEVICE bool is_checkpointed(const Tiling& tiling) {
    return ReadsCheckpoints<Program> && tiling.period == checkpoint_steps;
}

/// The `TileLimits::period` that starts every tile at a checkpoint, if the program will read any.
template <class Program, class Problem>
int tile_period(const Problem& problem) {
    return ReadsCheckpoints<Program> && problem.saved.any() ? checkpoint_steps : 1;
}

}  // namespace ops::detail
