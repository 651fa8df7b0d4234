// The machine code of one source file for one target, as LLVM's "User Guide for AMDGPU Backend"
// lays it out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "test/emulator/memory.hpp"

namespace ops::emulator {

/// The 64 bytes from which the hardware starts a kernel.
struct KernelDescriptor {
    std::uint32_t lds_bytes, scratch_bytes, kernarg_bytes, reserved_0;
    std::int64_t entry_offset;
    std::uint32_t reserved_1[5];
    std::uint32_t rsrc3, rsrc1, rsrc2;
    std::uint16_t properties, preloaded_arguments;
    std::uint32_t reserved_2;
};

struct Argument {
    std::string kind;
    std::size_t offset, bytes;
};

struct Kernel {
    std::string name;
    KernelDescriptor descriptor;
    std::uint64_t entry;
    int vgprs, agprs, most_threads;
    std::vector<Argument> arguments;
};

/// The ELF file for each target in an offload bundle.
std::map<std::string, std::span<const std::byte>> unbundle(const void* bundle);

/// Puts an ELF file in device memory, and returns its kernels by name.
std::map<std::string, Kernel> load_code_object(std::span<const std::byte> elf, Memory& memory);

}  // namespace ops::emulator
