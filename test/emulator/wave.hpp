// The state of a wave, and how instructions read and write their operands.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <type_traits>

#include "test/emulator/instruction.hpp"
#include "test/emulator/memory.hpp"

namespace ops::emulator {

using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using f16 = _Float16;
using f32 = float;
using f64 = double;

template <class T>
using BitsOf =
    std::conditional_t<sizeof(T) == 8, u64, std::conditional_t<sizeof(T) == 4, u32, u16>>;

template <class T>
inline constexpr bool is_float = !std::is_integral_v<T>;

template <class T>
inline constexpr int words_of = sizeof(T) == 8 ? 2 : 1;

/// A value for each lane, laid out as in vector registers. A `bool` is a word of 0 or 1.
template <class T>
struct Registers {
    alignas(64) std::array<Lanes<u32>, words_of<T>> words;

    void set(int lane, T value) {
        if constexpr (std::is_same_v<T, bool>) {
            words[0][lane] = value;
        } else {
            const auto bits = std::bit_cast<BitsOf<T>>(value);
            words[0][lane] = static_cast<u32>(bits);
            if constexpr (sizeof(T) == 8) words[1][lane] = static_cast<u32>(bits >> 32);
        }
    }
};

/// Memory instructions of one kind, which return in order. The interpreter does each at once, and
/// counts it as outstanding until the code waits for it.
class Counter {
  public:
    void issue() { ++issued_; }

    /// The latest instruction writes these registers.
    void fills(const Operand& destination) {
        std::fill_n(filled_by_.begin() + destination.first, destination.words, issued_);
    }

    void wait(u64 left) { returned_ = std::max(returned_, issued_ - std::min(left, issued_)); }
    bool is_idle() const { return returned_ == issued_; }
    bool is_filling(int number) const { return filled_by_[number] > returned_; }

    /// After a wait: whether it was for an access that no earlier wait has overlapped.
    bool took_a_trip() {
        if (returned_ <= overlapped_) return false;
        overlapped_ = issued_;
        return true;
    }

  private:
    u64 issued_ = 0, returned_ = 0;
    u64 overlapped_ = 0;  // those that were in flight during the last trip
    std::array<u64, reg::count> filled_by_{};
};

struct Wave {
    enum State { running, sleeping, at_barrier, ended } state = ended;
    int size = 64;
    bool counts_stores = false;  // on gfx9 `vmcnt` does

    u64 pc = 0;  // of the next instruction
    const Instruction* latest = nullptr;
    bool scc = false;
    std::array<u32, reg::vgpr> scalars{};
    alignas(64) std::array<Lanes<u32>, reg::count - reg::vgpr> vectors{};

    /// Scalar loads return in any order, so only a wait for all of them counts.
    Counter vector_loads, lds_accesses, scalar_loads;

    Counts counts;
    Counts before_last_poll;
    const Instruction* last_sleep = nullptr;

    std::span<std::byte> lds;
    Memory* memory = nullptr;

    Lanes<u32>& vector(int number) { return vectors[number - reg::vgpr]; }
    const Lanes<u32>& vector(int number) const { return vectors[number - reg::vgpr]; }

    /// The lane mask that starts at a scalar register.
    u64 mask(int number) const { return scalars[number] | (size == 64 ? pair(number) : 0); }
    u64 pair(int number) const { return scalars[number] | u64{scalars[number + 1]} << 32; }
    u64 exec() const { return mask(reg::exec); }

    void set_mask(int number, u64 lanes) {
        scalars[number] = static_cast<u32>(lanes);
        if (size == 64) scalars[number + 1] = static_cast<u32>(lanes >> 32);
    }

    /// A scalar register or a constant.
    template <class T>
    T read_scalar(const Operand& operand) const;

    template <class T>
    void write_scalar(const Operand& operand, T value);

    /// As `bool`, the operand is a lane mask.
    template <class T>
    void read(const Operand& operand, Registers<T>& values) const;

    /// Inactive lanes keep their value, but in a lane mask they are cleared.
    template <class T>
    void write(const Operand& operand, const Registers<T>& values);
};

/// Each lane's value of an operand. Plain registers are read in place, so it must not outlive a
/// write to those.
template <class T>
class Source {
  public:
    Source(const Wave& wave, const Operand& operand) {
        if (!std::is_same_v<T, bool> && operand.is_plain_vector(words_of<T>)) {
            words_ = &wave.vector(operand.first);
        } else {
            wave.read(operand, copy_);
        }
    }
    Source(const Source&) = delete;

    T operator[](int lane) const {
        if constexpr (std::is_same_v<T, bool>) {
            return words_[0][lane] != 0;
        } else if constexpr (sizeof(T) == 8) {
            return std::bit_cast<T>(words_[0][lane] | u64{words_[1][lane]} << 32);
        } else {
            return std::bit_cast<T>(static_cast<BitsOf<T>>(words_[0][lane]));
        }
    }

  private:
    Registers<T> copy_;
    const Lanes<u32>* words_ = copy_.words.data();
};

template <class T, class From>
Lanes<T> copy_of(const Source<From>& source) {
    Lanes<T> values;
    for (int i = 0; i < 64; ++i) values[i] = source[i];
    return values;
}

/// Writes `value(lane)`, after every lane has worked out its own.
template <class Value>
void write_lanes(Wave& wave, const Operand& operand, const Value& value) {
    Registers<decltype(value(0))> values;
    for (int i = 0; i < 64; ++i) values.set(i, value(i));
    wave.write(operand, values);
}

template <class Action>
void for_each_lane(u64 lanes, const Action& action) {
    for (; lanes != 0; lanes &= lanes - 1) action(std::countr_zero(lanes));
}

}  // namespace ops::emulator
