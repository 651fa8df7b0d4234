// Seeded random values, shapes and layouts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <random>
#include <vector>

#include "test/support/guarded_tensor.hpp"

namespace ops::test {

using Values = std::vector<double>;

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// Whether this build holds instances for the dtype.
bool is_built(ops_dtype dtype);
std::vector<ops_dtype> built_floats();

Values random_values(std::size_t count, std::uint32_t seed, double deviation = 3);

class Generator {
  public:
    explicit Generator(std::uint32_t seed) : random_(seed) {}

    int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }
    bool one_in(int odds) { return below(odds) == 0; }

    template <class T>
    T pick(const std::vector<T>& choices) {
        return choices.begin()[below(static_cast<int>(choices.size()))];
    }

    /// A shape of any rank with at most `room` elements.
    Dims lengths(int room = 12000);

    /// A dense tensor, then permuted, padded, sliced, flipped or broadcast.
    Placement placement(const Dims& lengths, bool may_broadcast);

  private:
    std::mt19937 random_;
};

}  // namespace ops::test
