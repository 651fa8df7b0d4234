#include "test/emulator/decoder.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>

#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>

#include "test/emulator/fault.hpp"
#include "test/emulator/permutations.hpp"
#include "test/emulator/syntax.hpp"

namespace ops::emulator {
namespace {

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](auto start) { return name.starts_with(start); });
}

Operand lane_mask(int first, const Target& target) {
    return {.kind = Operand::scalar, .first = first, .words = target.wave_size() / 32};
}

/// Writes out the operands that an encoding implies, so that a definition finds them all in order.
void add_implied_operands(Syntax& syntax, const Target& target) {
    const std::string& name = syntax.name;
    std::vector<Operand>& operands = syntax.operands;
    if (starts_with_any(name, {"s_movk", "s_addk", "s_mulk", "s_cmpk"}) && name.ends_with("i32")) {
        operands[1].value = static_cast<std::int16_t>(operands[1].value);
    }
    if (starts_with_any(name, {"v_fmac", "s_fmac", "v_mac", "s_addk", "s_mulk", "s_bitset"})) {
        operands.push_back(operands[0]);
    }
    if (name.starts_with("v_div_fmas") || (name == "v_cndmask_b32" && operands.size() == 3)) {
        operands.push_back(lane_mask(reg::vcc, target));
    }
    if (name.starts_with("v_cmpx")) operands.insert(operands.begin(), lane_mask(reg::exec, target));
    if (name.starts_with("v_bitop3")) {
        operands.push_back({.kind = Operand::literal, .value = syntax.take_number("bitop3", 0)});
    }
}

/// A carry is a second result.
std::size_t first_source_of(const Syntax& syntax) {
    return syntax.name.find("_co_") == std::string::npos ? 1 : 2;
}

void select_half(Operand& operand, int half) {
    operand.bits = 16;
    operand.shift = 16 * half;
}

/// SDWA names a field as BYTE_n, WORD_n or DWORD.
void select_field(Operand& operand, const std::string& field) {
    if (field == "DWORD") return;
    operand.bits = field.starts_with("BYTE") ? 8 : 16;
    operand.shift = operand.bits * (field.back() - '0');
}

void select_fields(Syntax& syntax, const Definition& definition, const Target& target) {
    std::vector<Operand>& operands = syntax.operands;
    Operand& result = operands[0];
    const std::size_t first_source = first_source_of(syntax);
    // On CDNA a 16-bit result of one or two sources clears the other half.
    if (definition.has_16_bit_result && (!target.is_cdna() || operands.size() > 3)) {
        result.bits = 16;
        result.preserves = true;
    }
    if (const auto field = syntax.take("dst_sel")) select_field(result, *field);
    if (const auto field = syntax.take("src0_sel")) select_field(operands[first_source], *field);
    if (const auto field = syntax.take("src1_sel")) {
        select_field(operands[first_source + 1], *field);
    }
    if (const auto others = syntax.take("dst_unused")) {
        if (*others == "UNUSED_SEXT") fail("a sign-extended result is not defined");
        result.preserves = *others == "UNUSED_PRESERVE";
    }

    std::vector<int> halves = syntax.take_bits("op_sel");
    if (definition.kind == Definition::mixed) {
        const std::vector<int> is_f16 = syntax.take_bits("op_sel_hi");
        halves.resize(is_f16.size());
        for (std::size_t i = 0; i < is_f16.size(); ++i) {
            if (is_f16[i] == 1) select_half(operands[1 + i], halves[i]);
        }
        if (syntax.name == "v_fma_mixhi_f16") select_half(result, 1);
    } else {
        for (std::size_t i = 0; i < halves.size(); ++i) {  // the last is the result's
            if (halves[i] == 1) select_half(operands[(1 + i) % halves.size()], 1);
        }
    }
}

void read_addressing(Syntax& syntax, Instruction& instruction) {
    if (syntax.name == "ds_swizzle_b32") instruction.source_lanes = take_swizzle(syntax);
    if (syntax.name.starts_with("ds_")) instruction.space = Space::lds;
    if (syntax.name.starts_with("flat_")) instruction.space = Space::flat;
    instruction.offsets = {syntax.take_number("offset", 0) + syntax.take_number("offset0", 0),
                           syntax.take_number("offset1", 0)};
    for (const char* caching : {"glc", "slc", "dlc", "sc0", "sc1", "nt", "scope", "th"}) {
        syntax.take(caching);
    }
}

/// Makes a DPP instruction of a plain one, if the modifiers say so. A row is 16 lanes.
Instruction with_permutation(Syntax& syntax, Instruction plain) {
    const std::vector<int> sources = take_dpp_control(syntax);
    if (sources.empty()) return plain;
    if (syntax.name.starts_with("v_cmpx")) fail("DPP is not defined for a write of the mask");
    const std::int64_t rows = syntax.take_number("row_mask", 15);
    const std::int64_t banks = syntax.take_number("bank_mask", 15);
    Instruction permuting;
    permuting.execute = execute_dpp;
    permuting.source_lanes = sources;
    permuting.reads_zero_out_of_range = syntax.take("bound_ctrl").has_value();
    for (int i = 0; i < 64; ++i) {
        permuting.writable_lanes |=
            static_cast<std::uint64_t>(rows >> i / 16 & banks >> i % 16 / 4 & 1) << i;
    }
    Operand& permuted = plain.operands[first_source_of(syntax)];
    if (permuted.words != 1) fail("DPP is not defined for 64 bits");
    permuting.operands = {permuted};
    permuting.awaited = plain.awaited;
    permuted.first = reg::spare;
    permuting.parts = {plain};
    return permuting;
}

std::vector<int> awaited_by(const Syntax& syntax, const Definition& definition) {
    std::vector<int> awaited;
    // Loads of one kind return in order, so one may overwrite another.
    for (std::size_t i = definition.kind == Definition::load ? 1 : 0; i < syntax.operands.size();
         ++i) {
        const Operand& operand = syntax.operands[i];
        if (operand.kind != Operand::scalar && operand.kind != Operand::vector) continue;
        for (int k = 0; k < operand.words; ++k) awaited.push_back(operand.first + k);
    }
    return awaited;
}

Instruction single(Syntax syntax, const Target& target) {
    static const Definitions table;
    const Definition* definition = table.find(syntax.name);
    if (definition != nullptr && !definition->has_float_result && syntax.take("clamp")) {
        definition = table.find(syntax.name + ":clamp");
    }
    if (definition == nullptr) fail("the instruction is not defined");
    Instruction instruction;
    instruction.execute = definition->execute;
    const Definition::Kind kind = definition->kind;
    if (kind == Definition::hint) return instruction;

    add_implied_operands(syntax, target);
    if (kind == Definition::vector || kind == Definition::mixed) {
        select_fields(syntax, *definition, target);
    } else if (kind == Definition::load || kind == Definition::store) {
        read_addressing(syntax, instruction);
    } else if (kind == Definition::wait) {
        instruction.vmcnt = static_cast<int>(syntax.take_number("vmcnt", INT32_MAX));
        instruction.lgkmcnt = static_cast<int>(syntax.take_number("lgkmcnt", INT32_MAX));
        syntax.take("expcnt");
    }
    if (definition->has_float_result) {
        instruction.clamps = syntax.take("clamp").has_value();
        instruction.output_scale = static_cast<float>(syntax.take_number("mul", 1)) /
                                   static_cast<float>(syntax.take_number("div", 1));
    }
    instruction.operands = syntax.operands;
    instruction.awaited = awaited_by(syntax, *definition);
    if (kind == Definition::vector) instruction = with_permutation(syntax, instruction);
    if (!syntax.modifiers.empty()) fail("'{}' is not defined", syntax.modifiers.begin()->first);
    return instruction;
}

Instruction pair(const std::array<Syntax, 2>& parts, const Target& target) {
    Instruction both;
    both.execute = execute_pair;
    for (const Syntax& part : parts) {
        const std::vector<int>& awaited = both.parts.emplace_back(single(part, target)).awaited;
        both.awaited.insert(both.awaited.end(), awaited.begin(), awaited.end());
    }
    return both;
}

/// The plain instruction that computes one half of a packed one.
Syntax unpack(Syntax syntax, int half) {
    syntax.name.erase(1, std::string_view("_pk").size());
    const std::array selections{syntax.take_bits("op_sel"), syntax.take_bits("op_sel_hi")};
    const std::array negations{syntax.take_bits("neg_lo"), syntax.take_bits("neg_hi")};
    const auto select = [&](Operand& operand, int which) {
        const bool is_register = operand.kind == Operand::scalar || operand.kind == Operand::vector;
        if (syntax.name.ends_with("16")) {
            select_half(operand, which);
            operand.preserves = true;
        } else if (is_register) {
            operand.first += which;
            operand.words = 1;
        } else if (which == 1 && (operand.kind != Operand::integer || operand.value != 0)) {
            fail("the upper half of a constant is not defined");
        }
    };
    std::vector<Operand>& operands = syntax.operands;
    const bool is_move = syntax.name == "v_mov_b32";  // each half comes from a source of its own
    const std::vector<int>& selected = selections[is_move ? 0 : half];
    select(operands[0], half);
    for (std::size_t i = 0; i + 1 < operands.size(); ++i) {
        select(operands[1 + i], selected.empty() ? (is_move ? 0 : half) : selected[i]);
        operands[1 + i].negates = !negations[half].empty() && negations[half][i] == 1;
    }
    if (is_move) operands.erase(operands.end() - 1 - half);
    return syntax;
}

Syntax one_of_dual(std::string_view text) {
    Syntax syntax(text);
    syntax.name.erase(1, std::string_view("_dual").size());
    return syntax;
}

void* create_disassembler(const Target& target) {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    return LLVMCreateDisasmCPU("amdgcn-amd-amdhsa", target.name.c_str(), nullptr, 0, nullptr,
                               nullptr);
}

}  // namespace

Instruction parse(std::string_view text, const Target& target) {
    if (const std::size_t middle = text.find(" :: "); middle != std::string_view::npos) {
        return pair({one_of_dual(text.substr(0, middle)), one_of_dual(text.substr(middle + 4))},
                    target);
    }
    const Syntax syntax(text);
    if (syntax.name.starts_with("v_pk_")) {
        return pair({unpack(syntax, 0), unpack(syntax, 1)}, target);
    }
    return single(syntax, target);
}

Decoder::Decoder(Target target, Memory& memory)
    : target_(std::move(target)),
      memory_(memory),
      disassembler_(create_disassembler(target_), LLVMDisasmDispose) {}

const Instruction& Decoder::at(std::uint64_t address) {
    if (const auto found = decoded_.find(address); found != decoded_.end()) return found->second;
    constexpr std::size_t longest = 12;
    auto* code = reinterpret_cast<std::uint8_t*>(memory_.at(address, longest));
    std::array<char, 256> printed{};
    const std::size_t bytes = LLVMDisasmInstruction(disassembler_.get(), code, longest, address,
                                                    printed.data(), printed.size());
    if (bytes == 0) fail("LLVM cannot decode the next instruction");
    const std::string text = printed.data() + 1;  // after a tab
    try {
        Instruction& instruction = decoded_[address] = parse(text, target_);
        instruction.text = text;
        instruction.pipeline = pipeline_of(text);
        instruction.address = address;
        instruction.bytes = bytes;
        return instruction;
    } catch (const Fault& fault) {
        fail("{}: {}", text, fault.what());
    }
}

}  // namespace ops::emulator
