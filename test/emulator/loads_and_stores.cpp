// Loads, stores and atomics, in device memory and in LDS.
#include <algorithm>
#include <cstring>
#include <string>

#include "test/emulator/fault.hpp"
#include "test/emulator/wave.hpp"

namespace ops::emulator {
namespace {

std::byte* in_lds(const Wave& wave, u64 address, std::size_t bytes) {
    if (address + bytes > wave.lds.size()) {
        fail("{} bytes at offset {} overrun an LDS of {}", bytes, address, wave.lds.size());
    }
    return wave.lds.data() + address;
}

/// Calls `action(lane, pointer)` for each active lane.
template <class Action>
void access(Wave& wave, const Instruction& instruction, const Operand& address, i64 offset,
            std::size_t bytes, const Action& action) {
    const Lanes<u32>& low = wave.vector(address.first);
    const Lanes<u32>& high = wave.vector(address.first + address.words - 1);
    if (instruction.space == Space::lds) {
        return for_each_lane(wave.exec(), [&](int i) {
            action(i, in_lds(wave, static_cast<u32>(low[i] + offset), bytes));
        });
    }
    wave.counts.bytes += bytes * std::popcount(wave.exec());
    // An address is a pair of vector registers, or one that is added to a scalar pair.
    const bool has_base = address.words == 1;
    const u64 base = offset + (has_base ? wave.read_scalar<u64>(instruction.operands.back()) : 0);
    for_each_lane(wave.exec(), [&](int i) {
        const u64 at = base + (low[i] | (has_base ? 0 : u64{high[i]} << 32));
        const bool is_lds = instruction.space == Space::flat && at >> 32 == lds_aperture >> 32;
        action(i, is_lds ? in_lds(wave, at - lds_aperture, bytes) : wave.memory->at(at, bytes));
    });
}

/// Counts an access as outstanding. A flat one is so on both counters.
void issue(Wave& wave, const Instruction& instruction, const Operand* result) {
    const auto count = [&](Counter& counter) {
        counter.issue();
        if (result != nullptr) counter.fills(*result);
    };
    if (instruction.space != Space::global) count(wave.lds_accesses);
    if (instruction.space != Space::lds && (result != nullptr || wave.counts_stores)) {
        count(wave.vector_loads);
    }
}

/// A signed item is extended.
template <class T>
u32 item_at(const std::byte* items, int index) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse)
    return load<T>({items + index * sizeof(T), sizeof(T)}, 0);
}

template <class T, int Count>
void load_into(Wave& wave, const Instruction& instruction, const Operand& address, i64 offset,
               std::span<Lanes<u32>> words) {
    access(wave, instruction, address, offset, Count * sizeof(T), [&](int i, std::byte* from) {
        for (int k = 0; k < Count; ++k) {
            words[k][i] = item_at<T>(from, k);
        }
    });
}

template <class T, int Count>
void store_from(Wave& wave, const Instruction& instruction, const Operand& data, i64 offset,
                int shift = 0) {
    access(wave, instruction, instruction.operands[0], offset, Count * sizeof(T),
           [&](int i, std::byte* to) {
               for (int k = 0; k < Count; ++k) {
                   const auto value = static_cast<T>(wave.vector(data.first + k)[i] >> shift);
                   std::memcpy(to + k * sizeof(T), &value, sizeof(T));
               }
           });
}

/// `Half` is the half of a register that a d16 load fills.
template <class T, int Count = 1, int Half = -1>
constexpr Definition vector_load{
    [](Wave& wave, const Instruction& instruction) {
        const Operand& to = instruction.operands[0];
        const std::span words(&wave.vector(to.first), Count);
        if constexpr (Half < 0) {
            load_into<T, Count>(wave, instruction, instruction.operands[1], instruction.offsets[0],
                                words);
        } else {
            Registers<u32> values{};
            load_into<T, 1>(wave, instruction, instruction.operands[1], instruction.offsets[0],
                            values.words);
            wave.write({.first = to.first, .shift = 16 * Half, .bits = 16, .preserves = true},
                       values);
        }
        issue(wave, instruction, &to);
    },
    Definition::load,
};

template <class T, int Count = 1, int Shift = 0>
constexpr Definition vector_store{
    [](Wave& wave, const Instruction& instruction) {
        store_from<T, Count>(wave, instruction, instruction.operands[1], instruction.offsets[0],
                             Shift);
        issue(wave, instruction, nullptr);
    },
    Definition::store,
};

/// The two offsets count `Stride` items of `Count` words.
template <int Count, int Stride>
constexpr Definition load_two{
    [](Wave& wave, const Instruction& instruction) {
        const Operand& to = instruction.operands[0];
        wave.vector(reg::spare) = wave.vector(instruction.operands[1].first);  // it may be in `to`
        for (int k = 0; k < 2; ++k) {
            load_into<u32, Count>(wave, instruction, {.first = reg::spare},
                                  instruction.offsets[k] * 4 * Count * Stride,
                                  {&wave.vector(to.first + k * Count), Count});
        }
        issue(wave, instruction, &to);
    },
    Definition::load,
};

template <int Count, int Stride>
constexpr Definition store_two{
    [](Wave& wave, const Instruction& instruction) {
        for (int k = 0; k < 2; ++k) {
            store_from<u32, Count>(wave, instruction, instruction.operands[1 + k],
                                   instruction.offsets[k] * 4 * Count * Stride);
        }
        issue(wave, instruction, nullptr);
    },
    Definition::store,
};

template <class T>
constexpr Definition scalar_load{
    [](Wave& wave, const Instruction& instruction) {
        const Operand& to = instruction.operands[0];
        const Operand& offset = instruction.operands[2];
        const u64 address =
            wave.read_scalar<u64>(instruction.operands[1]) + instruction.offsets[0] +
            (offset.kind == Operand::scalar ? wave.scalars[offset.first] : offset.value);
        if (address % sizeof(T) != 0) fail("a scalar load from {:#x} is misaligned", address);
        const std::byte* from = wave.memory->at(address, to.words * sizeof(T));
        for (int k = 0; k < to.words; ++k) {
            wave.scalars[to.first + k] = item_at<T>(from, k);
        }
        wave.scalar_loads.issue();
        wave.scalar_loads.fills(to);
    },
    Definition::load,
};

/// `Update(old, data, compared)` gives the new value. Only a compare-and-swap has the third, which
/// follows the data. An atomic returns the old value if it has an operand for that.
template <class T, auto Update>
constexpr Definition atomic{
    [](Wave& wave, const Instruction& instruction) {
        const bool returns =
            instruction.operands.size() > (instruction.space == Space::global ? 3 : 2);
        const Operand* operands = instruction.operands.data() + (returns ? 1 : 0);
        constexpr int words = words_of<T>;
        const auto part = [&](int first) {
            return Source<T>(wave, {.kind = Operand::vector, .first = first, .words = words});
        };
        const Source<T> data = part(operands[1].first);
        const Operand& last =
            instruction.space == Space::lds ? instruction.operands.back() : operands[1];
        const Source<T> compared = part(last.first + last.words - words);
        Registers<T> old{};
        access(wave, instruction, operands[0], instruction.offsets[0], sizeof(T),
               [&](int i, std::byte* at) {
                   if (address_of(at) % sizeof(T) != 0) fail("an atomic is misaligned");
                   T& word = *reinterpret_cast<T*>(at);
                   old.set(i, word);
                   word = Update(word, data[i], compared[i]);
               });
        if (returns) wave.write(instruction.operands[0], old);
        issue(wave, instruction, returns ? instruction.operands.data() : nullptr);
    },
    Definition::store,
};

constexpr auto add = [](auto old, auto data, auto /*compared*/) { return old + data; };
constexpr auto bit_or = [](auto old, auto data, auto /*compared*/) { return old | data; };
constexpr auto larger = [](auto old, auto data, auto /*compared*/) { return std::max(old, data); };
constexpr auto exchange = [](auto /*old*/, auto data, auto /*compared*/) { return data; };
constexpr auto compare_and_swap = [](auto old, auto data, auto compared) {
    return old == compared ? data : old;
};

}  // namespace

void define_memory(Definitions& table) {
    table.add("dword dwordx2 dwordx4 dwordx8 dwordx16 b32 b64 b96 b128 b256 b512", scalar_load<u32>,
              "s_load_");
    table.add("s_load_u8", scalar_load<std::uint8_t>);
    table.add("s_load_i8", scalar_load<std::int8_t>);
    table.add("s_load_u16", scalar_load<u16>);
    table.add("s_load_i16", scalar_load<i16>);

    const char* const loads = "global_load_ flat_load_ ds_read_ ds_load_";
    table.add("ubyte u8", vector_load<std::uint8_t>, loads);
    table.add("sbyte i8", vector_load<std::int8_t>, loads);
    table.add("ushort u16", vector_load<u16>, loads);
    table.add("sshort i16", vector_load<i16>, loads);
    table.add("dword b32", vector_load<u32>, loads);
    table.add("dwordx2 b64", vector_load<u32, 2>, loads);
    table.add("dwordx3 b96", vector_load<u32, 3>, loads);
    table.add("dwordx4 b128", vector_load<u32, 4>, loads);
    table.add("d16_u8 u8_d16", vector_load<std::uint8_t, 1, 0>, loads);
    table.add("d16_i8 i8_d16", vector_load<std::int8_t, 1, 0>, loads);
    table.add("d16_b16 u16_d16", vector_load<u16, 1, 0>, loads);
    table.add("d16_hi_u8 u8_d16_hi", vector_load<std::uint8_t, 1, 1>, loads);
    table.add("d16_hi_i8 i8_d16_hi", vector_load<std::int8_t, 1, 1>, loads);
    table.add("d16_hi_b16 u16_d16_hi", vector_load<u16, 1, 1>, loads);

    const char* const stores = "global_store_ flat_store_ ds_write_ ds_store_";
    table.add("byte b8", vector_store<std::uint8_t>, stores);
    table.add("short b16", vector_store<u16>, stores);
    table.add("dword b32", vector_store<u32>, stores);
    table.add("dwordx2 b64", vector_store<u32, 2>, stores);
    table.add("dwordx3 b96", vector_store<u32, 3>, stores);
    table.add("dwordx4 b128", vector_store<u32, 4>, stores);
    table.add("byte_d16_hi d16_hi_b8 b8_d16_hi", vector_store<std::uint8_t, 1, 16>, stores);
    table.add("short_d16_hi d16_hi_b16 b16_d16_hi", vector_store<u16, 1, 16>, stores);

    table.add("b32", load_two<1, 1>, "ds_read2_ ds_load_2addr_");
    table.add("b64", load_two<2, 1>, "ds_read2_ ds_load_2addr_");
    table.add("b32", load_two<1, 64>, "ds_read2st64_ ds_load_2addr_stride64_");
    table.add("b64", load_two<2, 64>, "ds_read2st64_ ds_load_2addr_stride64_");
    table.add("b32", store_two<1, 1>, "ds_write2_ ds_store_2addr_");
    table.add("b64", store_two<2, 1>, "ds_write2_ ds_store_2addr_");
    table.add("b32", store_two<1, 64>, "ds_write2st64_ ds_store_2addr_stride64_");
    table.add("b64", store_two<2, 64>, "ds_write2st64_ ds_store_2addr_stride64_");

    const char* const atomics = "global_atomic_ flat_atomic_ ds_";
    table.add("add add_u32 add_rtn_u32", atomic<u32, add>, atomics);
    table.add("add_x2 add_u64 add_rtn_u64", atomic<u64, add>, atomics);
    table.add("add_f32 add_rtn_f32", atomic<f32, add>, atomics);
    table.add("add_f64 add_rtn_f64", atomic<f64, add>, atomics);
    table.add("or or_b32", atomic<u32, bit_or>, atomics);
    table.add("umax max_u32", atomic<u32, larger>, atomics);
    table.add("umax_x2 max_u64", atomic<u64, larger>, atomics);
    table.add("swap_x2 swap_b64", atomic<u64, exchange>, atomics);
    table.add("cmpswap cmpswap_b32 cmpstore_rtn_b32", atomic<u32, compare_and_swap>, atomics);
    table.add("cmpswap_x2 cmpswap_b64 cmpstore_rtn_b64", atomic<u64, compare_and_swap>, atomics);
}

}  // namespace ops::emulator
