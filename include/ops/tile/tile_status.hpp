// How a block tells others of its tile, within one launch.
#pragma once

#include <cstdint>

#include "ops/backend/device.hpp"

namespace ops::detail {

/// A state that one block writes and others spin on. Each 64-bit word holds 32 bits of it and a
/// valid flag, so neither side needs a fence. It starts as zeros. If the state's 32-bit parts come
/// in threes, the words also hold the last third of the parts, half a part each.
template <class State>
struct TileStatus {
    static constexpr int count = (sizeof(State) + 3) / 4;
    static constexpr int size = count % 3 == 0 ? count / 3 * 2 : count;
    static constexpr std::uint64_t flag = std::uint64_t{1} << 48;

    std::uint64_t words[size];

    OPS_DEVICE void publish(State state) {
        std::uint32_t parts[count] = {};
        __builtin_memcpy(parts, &state, sizeof(State));
        OPS_UNROLL
        for (int i = 0; i < size; ++i) {
            std::uint64_t half = 0;
            if constexpr (size < count) half = parts[size + i / 2] >> i % 2 * 16 & 0xffffU;
            store_atomic(&words[i], flag | half << 32 | parts[i]);
        }
    }

    /// Whether it is published. If not, `state` is left with no meaning.
    OPS_DEVICE bool poll(State& state) const {
        std::uint32_t parts[count];
        std::uint64_t flags = flag;
        OPS_UNROLL
        for (int i = 0; i < size; ++i) {
            const std::uint64_t word = load_atomic(&words[i]);
            flags &= word;
            parts[i] = static_cast<std::uint32_t>(word);
            if constexpr (size < count) {
                const auto half = static_cast<std::uint32_t>(word >> 32) & 0xffffU;
                std::uint32_t& third = parts[size + i / 2];
                third = i % 2 == 0 ? half : third | half << 16;
            }
        }
        __builtin_memcpy(static_cast<void*>(&state), parts, sizeof(State));
        return flags != 0;
    }

    OPS_DEVICE State wait() const {
        State state;
        while (!poll(state)) back_off();
        return state;
    }
};

}  // namespace ops::detail
