// Turns machine code into instructions. LLVM reads the bits, and this reads what LLVM prints.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "test/emulator/instruction.hpp"
#include "test/emulator/memory.hpp"

namespace ops::emulator {

/// What differs between targets, besides their instructions.
struct Target {
    std::string name;

    bool is_cdna() const { return name.starts_with("gfx9"); }
    bool is_gfx12() const { return name.starts_with("gfx12"); }
    int wave_size() const { return is_cdna() ? 64 : 32; }
};

/// Fails on a mnemonic, an operand or a modifier that has no definition.
Instruction parse(std::string_view text, const Target& target);

class Decoder {
  public:
    Decoder(Target target, Memory& memory);

    /// Decodes an instruction when a wave first reaches it.
    const Instruction& at(std::uint64_t address);

  private:
    Target target_;
    Memory& memory_;
    std::unique_ptr<void, void (*)(void*)> disassembler_;
    std::unordered_map<std::uint64_t, Instruction> decoded_;
};

}  // namespace ops::emulator
