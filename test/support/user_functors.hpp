// Functors as a user would write them.
#pragma once

#include <cstdint>

#include "ops/reduce.hpp"

namespace ops::test {

/// A functor with only Composable Kernel's three members.
struct Xor {
    template <class T>
    OPS_HOST_DEVICE static constexpr T GetIdentityValue() {
        return 0;
    }

    OPS_HOST_DEVICE static constexpr bool IsCompatibleInMemoryDataOperation(
        InMemoryDataOperationEnum operation) {
        return operation == InMemoryDataOperationEnum::Set;
    }

    OPS_HOST_DEVICE void operator()(std::int32_t& a, std::int32_t b) const { a ^= b; }
};

/// Its parts may be added atomically, but not its results.
struct RootOfSquares : reduce::SquaredAdd {
    OPS_HOST_DEVICE static float Lower(float total) { return map::Sqrt{}(total); }
};

}  // namespace ops::test
