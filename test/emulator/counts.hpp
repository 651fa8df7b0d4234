// What the interpreter counts while a kernel runs. None of it is a time.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ops::emulator {

/// Where an instruction is issued. Waits and other hints go nowhere.
enum class Pipeline : std::uint8_t { none, scalar, vector, transcendental, lds, memory };

Pipeline pipeline_of(std::string_view mnemonic);

/// Of a wave, or of a block's waves together.
struct Counts {
    std::array<std::uint64_t, 6> instructions{};
    std::uint64_t bytes = 0;  // that vector instructions move to or from device memory

    /// Dependent trips: waits for an access that was issued after the previous such wait.
    std::uint64_t vector_trips = 0, scalar_trips = 0;

    std::uint64_t& operator[](Pipeline which) {
        return instructions[static_cast<std::size_t>(which)];
    }

    /// Waves that meet at a barrier have all waited as long as the slowest.
    void wait_for(const Counts& other) {
        vector_trips = std::max(vector_trips, other.vector_trips);
        scalar_trips = std::max(scalar_trips, other.scalar_trips);
    }

    void add_wave(const Counts& wave) {
        for (std::size_t i = 0; i < instructions.size(); ++i) {
            instructions[i] += wave.instructions[i];
        }
        bytes += wave.bytes;
        wait_for(wave);
    }
};

}  // namespace ops::emulator
