#include "test/emulator/memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <iterator>

#include "test/emulator/fault.hpp"

namespace ops::emulator {

void fill_with_poison(void* memory, std::size_t bytes) {
    std::fill_n(static_cast<std::uint32_t*>(memory), (bytes + 3) / 4, poison);
}

std::byte* Memory::allocate(std::size_t bytes) {
    if (bytes > capacity - allocated_) return nullptr;
    const std::size_t padded = (bytes + alignment - 1) / alignment * alignment;
    auto* start = static_cast<std::byte*>(std::aligned_alloc(alignment, padded + 2 * guard));
    if (start == nullptr) return nullptr;
    fill_with_poison(start + guard, bytes);
    map(start + guard, bytes);
    allocated_ += bytes;
    return start + guard;
}

bool Memory::release(void* pointer) {
    const auto found = ranges_.find(address_of(pointer));
    if (found == ranges_.end()) return false;
    allocated_ -= found->second.size();
    unmap(pointer);
    std::free(static_cast<std::byte*>(pointer) - guard);
    return true;
}

void Memory::map(void* pointer, std::size_t bytes) {
    ranges_[address_of(pointer)] = {static_cast<std::byte*>(pointer), bytes};
}

void Memory::unmap(void* pointer) {
    ranges_.erase(address_of(pointer));
    recent_ = {};
}

std::byte* Memory::find(std::uint64_t address, std::size_t bytes) {
    const auto above = ranges_.upper_bound(address);
    if (above != ranges_.begin()) {
        const auto& [start, range] = *std::prev(above);
        const std::uint64_t offset = address - start;
        if (offset + bytes <= range.size()) return (recent_ = range).data() + offset;
        if (offset < range.size() + guard) {
            fail("{} bytes at offset {} overrun an allocation of {}", bytes, offset, range.size());
        }
    }
    fail("address {:#x} is in no allocation", address);
}

}  // namespace ops::emulator
