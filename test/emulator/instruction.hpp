// A decoded instruction, and the table that gives each mnemonic its meaning.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "test/emulator/counts.hpp"

namespace ops::emulator {

/// A value for each lane. A wave of 32 uses the lower half.
template <class T>
using Lanes = std::array<T, 64>;

/// Scalar registers are numbered as in the encoding, and the vector ones follow them.
namespace reg {
inline constexpr int vcc = 106, ttmp = 108, m0 = 124, exec = 126;
inline constexpr int vgpr = 128, agpr = vgpr + 256;
inline constexpr int spare = agpr + 256;  // the interpreter's own
inline constexpr int count = spare + 1;
}  // namespace reg

/// The flat addresses of LDS start here.
inline constexpr std::uint64_t lds_aperture = std::uint64_t{1} << 48;

struct Operand {
    /// An `integer` or a `real` is an inline constant, whose bits depend on the type that reads it.
    enum Kind { null, scalar, vector, integer, real, literal } kind = null;
    int first = 0, words = 1;
    std::int64_t value = 0;
    double real_value = 0;

    /// The field of a register that is meant, and whether writing it keeps the other bits.
    int shift = 0, bits = 32;
    bool sign_extends = false, preserves = false;

    bool absolute = false, negates = false;

    bool is_plain_vector(int width) const {
        return kind == vector && words == width && bits == 32 && !absolute && !negates;
    }
};

enum class Space { global, flat, lds };

struct Wave;
struct Instruction;
using Execute = void (*)(Wave&, const Instruction&);

struct Instruction {
    Execute execute = nullptr;
    std::vector<Operand> operands;

    /// Memory: the second offset is that of a two-address LDS instruction.
    Space space = Space::global;
    std::array<std::int64_t, 2> offsets{};

    /// `s_waitcnt`.
    int vmcnt = INT32_MAX, lgkmcnt = INT32_MAX;

    /// Float results.
    bool clamps = false;
    float output_scale = 1;

    /// DPP and swizzles: the lane that each reads or -1, and those that may be written.
    std::vector<int> source_lanes;
    std::uint64_t writable_lanes = 0;
    bool reads_zero_out_of_range = false;

    /// Two for a dual or packed instruction; for DPP, what is done after the permutation.
    std::vector<Instruction> parts;

    /// The registers that no load may still be filling.
    std::vector<int> awaited;

    std::string text;
    Pipeline pipeline = Pipeline::none;
    std::uint64_t address = 0, bytes = 0;
    mutable const Instruction* last_successor = nullptr;
};

struct Definition {
    /// It decides which modifiers an instruction may have. A hint's operands are not read.
    enum Kind { scalar, vector, mixed, load, store, wait, hint };

    Execute execute;
    Kind kind;
    bool has_float_result = false, has_16_bit_result = false;
};

class Definitions {
  public:
    /// Calls each `define_` function.
    Definitions();

    /// `names` are the spellings on all targets, with spaces between. Each gets every prefix.
    /// NAME:clamp is the saturating form of an integer instruction.
    void add(std::string_view names, Definition definition, std::string_view prefixes = "");

    const Definition* find(std::string_view name) const;

  private:
    std::map<std::string, Definition, std::less<>> all_;
};

/// The words of a text.
std::vector<std::string> split(std::string_view text);

void define_comparisons(Definitions& table);
void define_control(Definitions& table);
void define_integers(Definitions& table);
void define_floats(Definitions& table);
void define_lanes(Definitions& table);
void define_memory(Definitions& table);

/// Executes the two `parts` as if at once.
void execute_pair(Wave& wave, const Instruction& instruction);

/// Permutes the first source, and executes the one part on that.
void execute_dpp(Wave& wave, const Instruction& instruction);

}  // namespace ops::emulator
