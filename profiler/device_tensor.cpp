#include "profiler/device_tensor.hpp"

#include <cstdlib>
#include <type_traits>

#include "ops/backend/device.hpp"
#include "ops/core/batch.hpp"
#include "ops/core/checks.hpp"
#include "ops/core/for_each.hpp"
#include "ops/core/vector_io.hpp"
#include "profiler/dtypes.hpp"

namespace ops::profiler {
namespace {

using detail::for_each;

OPS_DEVICE std::uint64_t random_bits(std::uint64_t seed, std::int64_t i) {
    std::uint64_t bits = static_cast<std::uint64_t>(i) + (seed << 40);
    for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15U;
    return bits;
}

template <class T>
struct Randomize {
    T* data;
    std::uint64_t seed;
    std::int64_t factors;

    OPS_DEVICE void operator()(std::int64_t i) const {
        const std::uint64_t bits = random_bits(seed, i);
        if constexpr (std::is_integral_v<T>) {
            data[i] = static_cast<T>(bits >> (64 - 8 * sizeof(T)) | (factors > 0 ? 1U : 0U));
        } else {
            data[i] = convert<T>(factors > 0 ? factor(bits) : normal(bits));
        }
    }

    /// The sum of four 16-bit uniform values.
    OPS_DEVICE static float normal(std::uint64_t bits) {
        int total = -2 * 0xffff;
        for (int shift = 0; shift < 64; shift += 16) {
            total += static_cast<int>(bits >> shift & 0xffff);
        }
        return static_cast<float>(total) / 37837.0F;
    }

    /// All but about eight factors are 1 or -1.
    OPS_DEVICE float factor(std::uint64_t bits) const {
        const bool stands_out = static_cast<std::int64_t>(bits >> 8) % factors < 8;
        return (bits >> 63 == 0 ? 1.0F : -1.0F) * (stands_out ? 1 + normal(bits) / 4 : 1.0F);
    }
};

template <class T>
struct Label {
    T* data;
    std::uint64_t seed;

    OPS_DEVICE void operator()(std::int64_t i) const {
        const float uniform = static_cast<float>(random_bits(seed, i) >> 40) * 0x1p-24F;
        data[i] = convert<T>(detail::saturate(3 * uniform - 1));
    }
};

struct Poison {
    std::byte* data;
    OPS_DEVICE void operator()(std::int64_t i) const { data[i] = std::byte{0xff}; }
};

template <class T, class Value>
struct Gather {
    const T* data;
    Value* lines;
    std::int64_t first;  // element, counted with the steps fastest
    detail::Batch<1> elements;

    OPS_DEVICE void operator()(std::int64_t i) const {
        lines[i] = convert<Value>(data[elements.offset(0, first + i)]);
    }
};

struct Copy {
    detail::Vector<float>* to;
    const detail::Vector<float>* from;
    OPS_DEVICE void operator()(std::int64_t i) const { to[i] = from[i]; }
};

struct Zero {
    detail::Vector<float>* to;
    OPS_DEVICE void operator()(std::int64_t i) const { to[i] = {}; }
};

}  // namespace

DeviceTensor::DeviceTensor(ops_dtype dtype, const Dims& lengths, const Dims& strides, int misalign)
    : view_(nullptr, dtype, lengths, strides) {
    if (detail::is_empty(lengths)) return;
    std::int64_t below = misalign;
    std::int64_t above = 1;
    for (int dim = 0; dim < lengths.size(); ++dim) {
        (strides[dim] < 0 ? below : above) += std::abs((lengths[dim] - 1) * strides[dim]);
    }
    memory_ =
        DeviceBuffer<std::byte>(static_cast<std::size_t>((below + above) * dtype_size(dtype)));
    view_.data = memory_.data() + below * dtype_size(dtype);
}

void DeviceTensor::randomize(std::uint32_t seed, std::int64_t factors) const {
    with_element(view_.dtype, [&]<class T>(T /*element*/) {
        const Randomize<T> action{reinterpret_cast<T*>(memory_.data()), seed, factors};
        throw_on_error(for_each<16>(static_cast<std::int64_t>(memory_.size() / sizeof(T)), action));
    });
}

void DeviceTensor::randomize_labels(std::uint32_t seed) const {
    with_element(view_.dtype, [&]<class T>(T /*element*/) {
        const Label<T> action{reinterpret_cast<T*>(memory_.data()), seed};
        throw_on_error(for_each<16>(static_cast<std::int64_t>(memory_.size() / sizeof(T)), action));
    });
}

void DeviceTensor::poison() const {
    throw_on_error(for_each<16>(static_cast<std::int64_t>(memory_.size()), Poison{memory_.data()}));
}

double distinct_bytes(const InputTensor& tensor) {
    double bytes = dtype_size(tensor.dtype);
    for (int dim = 0; dim < tensor.lengths.size(); ++dim) {
        if (tensor.strides[dim] != 0) bytes *= static_cast<double>(tensor.lengths[dim]);
    }
    return bytes;
}

std::vector<OutputTensor> views_of(const std::vector<DeviceTensor>& tensors) {
    std::vector<OutputTensor> views;
    views.reserve(tensors.size());
    for (const DeviceTensor& tensor : tensors) views.push_back(tensor.view());
    return views;
}

template <class Value>
std::vector<Value> read_lines(const InputTensor& tensor, std::bitset<OPS_MAX_RANK> steps,
                              std::int64_t first, std::int64_t count) {
    std::vector<detail::Axis<1>> axes;
    std::int64_t length = 1;
    for (const bool is_step : {true, false}) {
        for (int dim = tensor.lengths.size() - 1; dim >= 0; --dim) {
            if (steps[static_cast<std::size_t>(dim)] != is_step) continue;
            axes.push_back({tensor.lengths[dim], {{tensor.strides[dim]}}});
            if (is_step) length *= tensor.lengths[dim];
        }
    }
    if (length == 0) return {};
    const DeviceBuffer<Value> lines(static_cast<std::size_t>(count * length));
    with_element(tensor.dtype, [&]<class T>(T /*element*/) {
        const Gather<T, Value> action{static_cast<const T*>(tensor.data), lines.data(),
                                      first * length, detail::Batch<1>::of(axes)};
        throw_on_error(for_each<16>(count * length, action));
    });
    return lines.to_host();
}

template std::vector<double> read_lines(const InputTensor&, std::bitset<OPS_MAX_RANK>, std::int64_t,
                                        std::int64_t);
template std::vector<std::int64_t> read_lines(const InputTensor&, std::bitset<OPS_MAX_RANK>,
                                              std::int64_t, std::int64_t);

RuntimeError copy_vectors(void* to, const void* from, std::size_t bytes, Stream stream) {
    using Vector = detail::Vector<float>;
    return for_each<1>(static_cast<std::int64_t>(bytes / sizeof(Vector)),
                       Copy{static_cast<Vector*>(to), static_cast<const Vector*>(from)}, stream);
}

RuntimeError zero_vectors(void* to, std::size_t bytes, Stream stream) {
    using Vector = detail::Vector<float>;
    return for_each<2>(static_cast<std::int64_t>(bytes / sizeof(Vector)),
                       Zero{static_cast<Vector*>(to)}, stream);
}

}  // namespace ops::profiler
