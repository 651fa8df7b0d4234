#include "profiler/check.hpp"

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include <fmt/format.h>

#include "profiler/binding.hpp"
#include "src/case/slots.hpp"

namespace ops::profiler {
namespace {

void check_ids(const Case& which, const std::vector<Slot>& slots) {
    const SegmentCase& segment = which.segment;
    if (segment.assume_sorted && segment.ids != IdPattern::sorted &&
        segment.ids != IdPattern::same) {
        throw std::invalid_argument("--assume-sorted needs --ids sorted or --ids same");
    }
    for (const Slot& slot : slots) {
        if (slot.content != Content::ids && slot.content != Content::sources) continue;
        const std::int64_t most = slot.content == Content::ids ? which.segments() : which.sources();
        if (slot.layout.dtype == OPS_I32 && most - 1 > INT32_MAX) {
            throw std::invalid_argument(
                fmt::format("{} rows or segments need --id-dtype i64", most));
        }
    }
}

}  // namespace

std::string check(const Case& which) {
    const std::vector<Slot> slots = slots_of(which);
    std::vector<OutputTensor> layouts;
    layouts.reserve(slots.size());
    for (const Slot& slot : slots) layouts.push_back(slot.layout);
    const Description described = binding_of(which).describe(layouts, which);
    throw_on_error(described.layouts);
    check_ids(which, slots);

    // The library finds this with the addresses, of which there are none yet.
    for (const auto& [name, tensor, role] : described.tensors) {
        if (role == detail::Role::input || !detail::overlaps_itself(tensor)) continue;
        throw Error(detail::invalid(name, " overlaps itself: lengths ", tensor.lengths,
                                    " with strides ", tensor.strides));
    }
    const auto canonical = canonical_case(which.name, described.settings, described.tensors);
    if (canonical) return command_line(*canonical);

    // The gradient of an empty diagonal still has zeros to write.
    if (which.function().family == Family::diagonal && !detail::is_empty(layouts.back().lengths) &&
        !detail::is_empty(which.shape)) {
        return command_line(which);
    }
    throw std::invalid_argument("the shape has no elements to time");
}

}  // namespace ops::profiler
