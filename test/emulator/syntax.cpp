#include "test/emulator/syntax.hpp"

#include <algorithm>
#include <cctype>

namespace ops::emulator {
namespace {

/// Removes both ends, if the text has them.
bool strip(std::string& text, std::string_view start, std::string_view end) {
    if (!text.starts_with(start) || !text.ends_with(end)) return false;
    text = text.substr(start.size(), text.size() - start.size() - end.size());
    return true;
}

std::int64_t number_in(const std::string& text) {
    return static_cast<std::int64_t>(std::stoull(text, nullptr, 0));
}

bool is_number(std::string_view text) {
    return std::isdigit(text[text.starts_with('-') ? 1 : 0]) != 0;
}

std::optional<Operand> plain_operand(const std::string& text) {
    static const std::map<std::string, Operand> named{
        {"null", {}},
        {"off", {}},
        {"vcc", {.kind = Operand::scalar, .first = reg::vcc, .words = 2}},
        {"vcc_lo", {.kind = Operand::scalar, .first = reg::vcc}},
        {"vcc_hi", {.kind = Operand::scalar, .first = reg::vcc + 1}},
        {"exec", {.kind = Operand::scalar, .first = reg::exec, .words = 2}},
        {"exec_lo", {.kind = Operand::scalar, .first = reg::exec}},
        {"exec_hi", {.kind = Operand::scalar, .first = reg::exec + 1}},
        {"m0", {.kind = Operand::scalar, .first = reg::m0}},
        {"src_shared_base", {.kind = Operand::integer, .value = lds_aperture}}};
    static const std::map<std::string, int> files{
        {"s", 0}, {"ttmp", reg::ttmp}, {"v", reg::vgpr}, {"a", reg::agpr}};

    if (const auto found = named.find(text); found != named.end()) return found->second;
    if (is_number(text)) {
        if (text.find('.') != std::string::npos) {
            return Operand{.kind = Operand::real, .real_value = std::stod(text)};
        }
        const bool is_hex = text.find('x') != std::string::npos;
        return Operand{.kind = is_hex ? Operand::literal : Operand::integer,
                       .value = number_in(text)};
    }
    const std::size_t index = text.find_first_of("[0123456789");
    const auto file = files.find(text.substr(0, index));
    if (index == std::string::npos || file == files.end()) return {};
    const bool is_range = text[index] == '[';
    const int first = std::stoi(text.substr(index + (is_range ? 1 : 0)));
    const int last = is_range ? std::stoi(text.substr(text.find(':') + 1)) : first;
    return Operand{.kind = file->second < reg::vgpr ? Operand::scalar : Operand::vector,
                   .first = file->second + first,
                   .words = last - first + 1};
}

std::optional<Operand> operand_in(std::string text) {
    const bool negates = strip(text, "neg(", ")") || (!is_number(text) && strip(text, "-", ""));
    const bool absolute = strip(text, "|", "|");
    const bool sign_extends = strip(text, "sext(", ")");
    const bool is_high = strip(text, "", ".h");
    const bool is_half = is_high || strip(text, "", ".l");
    strip(text, "lit(", ")");
    std::optional<Operand> operand = plain_operand(text);
    if (!operand) return {};
    operand->negates = negates;
    operand->absolute = absolute;
    operand->sign_extends = sign_extends;
    operand->shift = is_high ? 16 : 0;
    operand->bits = is_half ? 16 : 32;
    operand->preserves = is_half;
    return operand;
}

}  // namespace

Syntax::Syntax(std::string_view text) {
    std::vector<std::string> words = split(text);
    name = words.front();
    for (const char* encoding : {"_dpp", "_sdwa", "_e32", "_e64"}) strip(name, "", encoding);
    words.erase(words.begin());
    for (std::string& word : words) {
        strip(word, "", ",");
        if (const std::optional<Operand> operand = operand_in(word)) {
            operands.push_back(*operand);
        } else {  // NAME, NAME:VALUE or NAME(VALUE)
            const std::size_t end = std::min(word.find_first_of(":("), word.size());
            modifiers[word.substr(0, end)] = word.substr(std::min(end + 1, word.size()));
        }
    }
}

std::optional<std::string> Syntax::take(const std::string& modifier) {
    const auto node = modifiers.extract(modifier);
    return node.empty() ? std::nullopt : std::optional(node.mapped());
}

std::int64_t Syntax::take_number(const std::string& modifier, std::int64_t otherwise) {
    const std::optional<std::string> value = take(modifier);
    return value ? number_in(*value) : otherwise;
}

std::vector<int> Syntax::take_bits(const std::string& modifier) {
    std::vector<int> bits;
    for (const char each : take(modifier).value_or("")) {
        if (each == '0' || each == '1') bits.push_back(each - '0');
    }
    return bits;
}

}  // namespace ops::emulator
