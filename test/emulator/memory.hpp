// Device memory. It is the host's, and a kernel may touch only the bytes listed here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <span>

namespace ops::emulator {

/// What registers, LDS and allocations start as: NaN in every float type, and far out of range as
/// an index.
inline constexpr std::uint32_t poison = 0x7ff7'7ff7;

/// Rounds up to whole words.
void fill_with_poison(void* memory, std::size_t bytes);

template <class T>
T load(std::span<const std::byte> bytes, std::size_t offset) {
    T value;
    std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
}

inline std::uint64_t address_of(const void* pointer) {
    return reinterpret_cast<std::uintptr_t>(pointer);
}

class [[gnu::visibility("default")]] Memory {
  public:
    /// Null if the device is full.
    std::byte* allocate(std::size_t bytes);

    /// False if no allocation starts there.
    bool release(void* pointer);

    /// Lets kernels reach memory that someone else owns.
    void map(void* pointer, std::size_t bytes);
    void unmap(void* pointer);

    /// Fails unless the bytes lie in one allocation.
    std::byte* at(std::uint64_t address, std::size_t bytes) {
        const std::uint64_t start = address_of(recent_.data());
        if (address < start || address - start + bytes > recent_.size()) {
            return find(address, bytes);
        }
        return recent_.data() + (address - start);
    }

  private:
    static constexpr std::size_t capacity = std::size_t{4} << 30;
    static constexpr std::size_t alignment = 256;

    /// Unlisted bytes on each side of an allocation, so that an overrun cannot land in the next.
    static constexpr std::size_t guard = 4096;

    std::byte* find(std::uint64_t address, std::size_t bytes);

    std::map<std::uint64_t, std::span<std::byte>> ranges_;
    std::span<std::byte> recent_;
    std::size_t allocated_ = 0;
};

}  // namespace ops::emulator
