#include "profiler/operands.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>

namespace ops::profiler {

bool has_slots(const Case& which) {
    return which.function().family == Family::scan || which.function().family == Family::segment;
}

std::optional<OutputTensor> tensor_named(const Case& which, std::span<const OutputTensor> tensors,
                                         std::string_view name) {
    const std::vector<Slot> slots = slots_of(which);
    const auto found = std::ranges::find(slots, name, &Slot::name);
    if (found == slots.end()) return {};
    return tensors[static_cast<std::size_t>(found - slots.begin())];
}

std::vector<std::int64_t> draw_names(const Case& which, Content content) {
    const bool are_ids = content == Content::ids;
    const std::int64_t choices =
        std::max<std::int64_t>(are_ids ? which.segments() : which.sources(), 1);
    return draw_ids(are_ids ? which.segment.ids : IdPattern::uniform, which.id_count(), choices,
                    are_ids ? 1 : 2);
}

// Small odd numbers, which every dtype holds. An extreme stands just before the line.
std::vector<double> draw_state(const Case& which, const Slot& slot) {
    std::size_t count = 1;
    for (const std::int64_t length : slot.layout.lengths) count *= static_cast<std::size_t>(length);
    std::vector<double> words(count);
    std::mt19937 random(static_cast<unsigned>(slot.name.front()));
    std::ranges::generate(words, [&] { return 2 * static_cast<int>(random() % 4) - 3; });
    const bool reverse = which.scan.reverse;
    for (std::size_t at = 0; which.function().indexed && at < words.size(); at += 3) {
        words[at + 1] = reverse ? static_cast<double>(which.line_length()) : -1;
        words[at + 2] = words[at + 1] + (reverse ? -1 : 1);
    }
    return words;
}

}  // namespace ops::profiler
