#include "test/emulator/permutations.hpp"

#include <map>
#include <string>

#include "test/emulator/fault.hpp"

namespace ops::emulator {
namespace {

template <class Source>
std::vector<int> for_all_lanes(const Source& source) {
    std::vector<int> sources(64);
    for (int lane = 0; lane < 64; ++lane) sources[lane] = source(lane);
    return sources;
}

}  // namespace

std::vector<int> take_dpp_control(Syntax& syntax) {
    if (const auto places = syntax.take("quad_perm")) {  // [a,b,c,d]
        return for_all_lanes([&](int i) { return i / 4 * 4 + places->at(1 + i % 4 * 2) - '0'; });
    }
    static const std::map<std::string, int (*)(int lane, int n)> controls{
        {"row_shr", [](int i, int n) { return i % 16 < n ? -1 : i - n; }},
        {"row_ror", [](int i, int n) { return i / 16 * 16 + ((i - n) & 15); }},
        {"row_half_mirror", [](int i, int /*n*/) { return i ^ 7; }},
        {"row_bcast", [](int i, int n) { return i / (n + 1) * (n + 1) - 1; }},
        {"wave_shr", [](int i, int n) { return i - n; }},
        {"wave_shl", [](int i, int n) { return i + n < 64 ? i + n : -1; }}};
    for (const auto& control : controls) {
        if (const auto text = syntax.take(control.first)) {
            const int n = text->empty() ? 0 : std::stoi(*text);
            return for_all_lanes([&](int i) { return control.second(i, n); });
        }
    }
    return {};
}

std::vector<int> take_swizzle(Syntax& syntax) {
    const std::string pattern = syntax.take("offset").value_or("");
    const std::string arguments = pattern.substr(pattern.find(',') + 1);
    if (pattern.starts_with("swizzle(SWAP,")) {
        return for_all_lanes([&](int i) { return i ^ std::stoi(arguments); });
    }
    if (!pattern.starts_with("swizzle(BROADCAST,")) fail("the pattern is not defined");
    const int group = std::stoi(arguments);
    const int source = std::stoi(arguments.substr(arguments.find(',') + 1));
    return for_all_lanes([&](int i) { return i / group * group + source; });
}

}  // namespace ops::emulator
