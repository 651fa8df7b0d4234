// Reads an f32 tensor in step with one of 16-bit elements.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/core/reader.hpp"

namespace ops::detail {

/// The f32 values that go with a vector of 16-bit elements.
struct WideVector {
    static constexpr int part = Vector<float>::size;
    static constexpr int size = 2 * part;

    Vector<float> low, high;

    template <class ValueAt>
    OPS_DEVICE static WideVector generate(const ValueAt& value_at) {
        return {Vector<float>::generate(value_at),
                Vector<float>::generate([&](int i) { return value_at(part + i); })};
    }

    OPS_DEVICE float get(int i) const { return i < part ? low.get(i) : high.get(i - part); }

    OPS_DEVICE void store(float* address) const {
        low.store(address);
        high.store(address + part);
    }
};

/// Reads those. Unlike a `ConvertingReader`, it does not wait for its loads.
class WideReader {
  public:
    template <class Unit>
    using Loaded = std::conditional_t<Unit::size == 1, Scalar<float>, WideVector>;

    explicit WideReader(const Traversal& tensor) : reader_(tensor) {}

    template <class Unit>
    OPS_DEVICE Loaded<Unit> read(std::int64_t place) const {
        if constexpr (Unit::size == 1) {
            return reader_.read<Scalar<float>>(place);
        } else {
            return {reader_.read<Vector<float>>(place),
                    reader_.read<Vector<float>>(place + WideVector::part)};
        }
    }

  private:
    Reader<float> reader_;
};

}  // namespace ops::detail
