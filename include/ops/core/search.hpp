// A k-ary search of rising entries, for offsets, merge paths and sorted keys.
#pragma once

#include <cstdint>

#include "ops/core/array.hpp"

namespace ops::detail {

/// The last i from `low` to `high` for which `at(i)` + `weight` · i is at most `place`, or else
/// `low`. Each round has `Probes` loads in flight.
template <int Probes, class Entries>
OPS_DEVICE std::int64_t search_path(const Entries& at, int weight, std::int64_t place,
                                    std::int64_t low, std::int64_t high) {
    OPS_NO_UNROLL
    while (low < high) {
        const auto step = static_cast<std::int64_t>(
            static_cast<std::uint64_t>(high - low + Probes) / (Probes + 1));
        const auto probe = [&](int k) { return low + k * step < high ? low + k * step : high; };
        const auto read = generate_array<Probes>([&](int k) { return at(probe(k + 1)); });
        int passed = 0;
        OPS_UNROLL
        for (int k = 0; k < Probes; ++k) passed += read[k] <= place - weight * probe(k + 1) ? 1 : 0;
        low = probe(passed);
        high = passed < Probes && low + step <= high ? low + step - 1 : high;
    }
    return low;
}

}  // namespace ops::detail
