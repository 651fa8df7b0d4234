#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

#include "ops/reduce.hpp"

namespace ops::test {

/// A user's functor with only Composable Kernel's three members. It composes the maps
/// v → scale · v + shift on 32-bit words, which is exact, associative and not commutative.
struct Compose {
    template <class T>
    OPS_HOST_DEVICE static constexpr T GetIdentityValue() {
        return 1;  // the scale is the low word
    }

    OPS_HOST_DEVICE static constexpr bool IsCompatibleInMemoryDataOperation(
        InMemoryDataOperationEnum operation) {
        return operation == InMemoryDataOperationEnum::Set;
    }

    OPS_HOST_DEVICE void operator()(std::int64_t& first, std::int64_t then) const {
        const auto word = [](std::int64_t map, int index) {
            return static_cast<std::uint32_t>(map >> 32 * index);
        };
        const std::uint64_t scale = word(then, 0) * word(first, 0);
        const std::uint64_t shift = word(then, 0) * word(first, 1) + word(then, 1);
        first = static_cast<std::int64_t>(shift << 32 | scale);
    }
};

/// Maps with odd scales, so that a product never forgets a factor.
inline std::vector<std::int64_t> random_maps(std::size_t count) {
    std::mt19937_64 random(count);
    std::vector<std::int64_t> maps(count);
    for (std::int64_t& map : maps) map = static_cast<std::int64_t>(random() | 1U);
    return maps;
}

/// The serial scan of a [lines, length, inner] tensor along its middle dim.
inline std::vector<std::int64_t> compose_serially(std::vector<std::int64_t> maps,
                                                  std::size_t length, std::size_t inner,
                                                  bool exclusive, bool reverse) {
    for (std::size_t line = 0; line < maps.size() / length; ++line) {
        auto total = Compose::GetIdentityValue<std::int64_t>();
        for (std::size_t i = 0; i < length; ++i) {
            const std::size_t step = reverse ? length - 1 - i : i;
            std::int64_t& map = maps[(line / inner * length + step) * inner + line % inner];
            const std::int64_t before = total;
            Compose{}(total, map);
            map = exclusive ? before : total;
        }
    }
    return maps;
}

}  // namespace ops::test
