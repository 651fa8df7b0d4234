// One instruction as LLVM prints it, taken apart.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "test/emulator/instruction.hpp"

namespace ops::emulator {

struct Syntax {
    explicit Syntax(std::string_view text);

    /// Each removes the modifier, so that those which nobody knows are left.
    std::optional<std::string> take(const std::string& modifier);
    std::int64_t take_number(const std::string& modifier, std::int64_t otherwise);

    /// A list such as "[0,1,0]".
    std::vector<int> take_bits(const std::string& modifier);

    /// Without the suffix that names its encoding.
    std::string name;
    std::vector<Operand> operands;
    std::map<std::string, std::string> modifiers;
};

}  // namespace ops::emulator
