// The boundaries between segments, as head flags: a bit for each step of the axis, which all lines
// share. A short launch sets them from the offsets, with a thread for each. So neither it nor a
// kernel that reads them depends on how long the segments are.
//
//     offsets   1 3 3 4 7              of a line of 8 steps
//     step      0 1 2 3 4 5 6 7 8
//     flag      0 1 0 1 1 0 0 1 0      steps 0 and 7 are padding
//
// What a kernel keeps for each boundary lies in a *slot*. The boundaries in one word of flags have
// consecutive slots, from the index of the first offset in that word, so finding one takes no
// search.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ops/backend/atomics.hpp"
#include "ops/core/for_each.hpp"
#include "ops/core/instance.hpp"
#include "ops/core/offsets.hpp"

namespace ops::detail {

/// A word with a bit for each of so many items.
template <int Items>
using ItemBits = std::conditional_t<(Items > 32), std::uint64_t, std::uint32_t>;

/// A bit for each of the first `count` items, or for all.
template <int Items, class Integer>
OPS_DEVICE ItemBits<Items> bits_below(Integer count) {
    static_assert(Items <= 64);
    // ptxas 13.0 gets a test of the clamped count against its limit wrong.
    if (Items == 64 && count >= 64) return ~ItemBits<Items>{0};
    return static_cast<ItemBits<Items>>(
        (std::uint64_t{1} << clamp_count(count, Items < 64 ? Items : 63)) - 1);
}

/// Offsets in the order of the steps, which in `reverse` count from the end of the axis.
struct OrderedOffsets {
    Offsets given;
    bool reverse = false;

    OPS_DEVICE std::int64_t operator[](std::int64_t i) const {
        return reverse ? given.length - given[given.segments - i] : given[i];
    }
};

/// The flags around so many consecutive steps, as they are loaded.
template <int Items>
struct BoundaryWords {
    using Bits = ItemBits<Items>;

    Array<std::uint32_t, sizeof(Bits) / 4 + 1> words;
    std::int64_t first, end;  // of the steps that are not padding

    /// Bit i is set if a boundary lies before `step` + i, or with a `shift` of 1 after it.
    OPS_DEVICE Bits flags_from(std::int64_t step, int shift = 0) const {
        Bits flags = 0;
        OPS_UNROLL
        for (int i = 0; i + 1 < words.size; ++i) {
            const std::uint64_t pair = std::uint64_t{words[i + 1]} << 32 | words[i];
            flags |= Bits{static_cast<std::uint32_t>(pair >> ((step & 31) + shift))} << 32 * i;
        }
        return flags & bits_below<Items>(Items);
    }

    /// Bit i is set if `step` + i is in a segment.
    OPS_DEVICE Bits inside_from(std::int64_t step) const {
        if (step >= first && step + Items <= end) [[likely]] {
            return bits_below<Items>(Items);
        }
        return bits_below<Items>(end - step) & ~bits_below<Items>(first - step);
    }
};

/// They lie in a workspace.
class Boundaries {
  public:
    Boundaries() = default;
    Boundaries(const Offsets& offsets, bool has_slots, void* workspace)
        : ends_(static_cast<std::int64_t*>(workspace)),
          flags_(reinterpret_cast<std::uint32_t*>(ends_ + 2)),
          first_slots_(has_slots ? flags_ + count_words(offsets) : nullptr),
          last_word_(count_words(offsets) - 3),
          last_slot_(static_cast<std::uint32_t>(offsets.segments)) {}

    static std::size_t workspace_bytes(const Offsets& offsets, bool has_slots) {
        const auto words = static_cast<std::size_t>(count_words(offsets)) * (has_slots ? 2 : 1);
        return padded(2 * sizeof(std::int64_t) + words * sizeof(std::uint32_t));
    }

    /// Sets them, and reports bad offsets. As a template, only its callers compile its kernel.
    template <class Ordered>
    RuntimeError mark(const Ordered& offsets, const Reporter& reporter, Stream stream) const {
        const std::size_t bytes = workspace_bytes(offsets.given, first_slots_ != nullptr);
        if (auto error = zero_async(ends_, bytes, stream)) return error;
        return for_each<1>(offsets.given.segments + 1, Mark<Ordered>{*this, offsets, reporter},
                           stream);
    }

    /// From a step that may lie past the end, or up to 32 before the start.
    template <int Items>
    OPS_DEVICE BoundaryWords<Items> load(std::int64_t step) const {
        const std::int64_t word = word_of(step) < last_word_ ? word_of(step) : last_word_;
        const auto own = [&](int i) { return flags_[word + i]; };
        return {generate_array<(Items > 32 ? 3 : 2)>(own), ends_[0], ends_[1]};
    }

    /// Starts the same load into L2.
    OPS_DEVICE void prefetch(std::int64_t step) const {
        if (word_of(step) < last_word_) detail::prefetch(flags_ + word_of(step));
    }

    /// That of the boundary before a step. It is below 2^31 and at most the number of segments.
    OPS_DEVICE int slot(std::int64_t step) const {
        const std::int64_t word = word_of(step);
        const auto earlier = count_bits(flags_[word] & (bit_of(step) - 1));
        const std::uint32_t own = first_slots_[word] + static_cast<std::uint32_t>(earlier);
        return static_cast<int>(own < last_slot_ ? own : last_slot_);
    }

    template <class Ordered>
    struct Mark;

    OPS_DEVICE auto preload(auto load) const { return load(ends_, flags_, last_word_); }

  private:
    /// There is a spare word in front, and two at the end.
    static std::int64_t count_words(const Offsets& offsets) { return offsets.length / 32 + 4; }
    OPS_DEVICE static std::int64_t word_of(std::int64_t step) { return (step >> 5) + 1; }
    OPS_DEVICE static std::uint32_t bit_of(std::int64_t step) { return 1U << (step & 31); }

    std::int64_t* ends_ = nullptr;  // the first offset and the last
    std::uint32_t* flags_ = nullptr;
    std::uint32_t* first_slots_ = nullptr;
    std::int64_t last_word_ = 0;  // at which a load may start
    std::uint32_t last_slot_ = 0;
};

/// Of equal offsets only the first sets its flag, so empty segments do not contend for a word.
template <class Ordered>
struct Boundaries::Mark {
    Boundaries all;
    Ordered offsets;
    Reporter reporter;

    OPS_DEVICE void operator()(std::int64_t i) const {
        const std::int64_t step = offsets[i];
        const std::int64_t before = i > 0 ? offsets[i - 1] : -1;
        if (i == 0) all.ends_[0] = step;
        if (i == offsets.given.segments) all.ends_[1] = step;
        if (step != before) or_atomic(all.flags_ + word_of(step), bit_of(step));
        if (all.first_slots_ != nullptr && word_of(step) != word_of(before)) {
            all.first_slots_[word_of(step)] = static_cast<std::uint32_t>(i);
        }
        validate_offset(offsets.given, i, reporter);
    }
};

}  // namespace ops::detail
