#include <iterator>
#include <sstream>

#include "test/emulator/instruction.hpp"

namespace ops::emulator {

std::vector<std::string> split(std::string_view text) {
    std::istringstream stream{std::string(text)};
    return {std::istream_iterator<std::string>(stream), {}};
}

Definitions::Definitions() {
    for (const auto define : {define_comparisons, define_control, define_floats, define_integers,
                              define_lanes, define_memory}) {
        define(*this);
    }
}

void Definitions::add(std::string_view names, Definition definition, std::string_view prefixes) {
    for (const std::string& prefix :
         prefixes.empty() ? std::vector<std::string>{""} : split(prefixes)) {
        for (const std::string& name : split(names)) all_[prefix + name] = definition;
    }
}

const Definition* Definitions::find(std::string_view name) const {
    const auto found = all_.find(name);
    return found == all_.end() ? nullptr : &found->second;
}

}  // namespace ops::emulator
