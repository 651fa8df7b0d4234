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

  private:
    u64 issued_ = 0, returned_ = 0;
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
    Lanes<T> read(const Operand& operand) const;

    /// Inactive lanes keep their value, but in a lane mask they are cleared.
    template <class T>
    void write(const Operand& operand, const Lanes<T>& values);
};

template <class Action>
void for_each_lane(u64 lanes, const Action& action) {
    for (; lanes != 0; lanes &= lanes - 1) action(std::countr_zero(lanes));
}

}  // namespace ops::emulator
