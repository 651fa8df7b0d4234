#include "profiler/device_tensor.hpp"

#include <algorithm>
#include <cstdlib>

#include "ops/backend/device.hpp"
#include "ops/core/lines.hpp"
#include "ops/core/vector_io.hpp"
#include "profiler/dtypes.hpp"

namespace ops::profiler {
namespace {

/// Calls `action(i)` for each i below `size`, `Items` times on each thread.
template <class Action, int Items>
struct ForEach {
    static constexpr int threads = 256;
    Action action;
    std::int64_t size;

    OPS_DEVICE void operator()() const {
        std::int64_t i = std::int64_t{block_index()} * threads * Items + thread_index();
        for (int item = 0; item < Items && i < size; ++item, i += threads) action(i);
    }
};

template <int Items, class Action>
RuntimeError for_each(std::int64_t size, const Action& action, Stream stream = {}) {
    using Kernel = ForEach<Action, Items>;
    const auto blocks = detail::ceil_div(size, std::int64_t{Kernel::threads} * Items);
    return launch(Kernel{action, size}, static_cast<std::uint32_t>(blocks), stream);
}

template <class T>
struct Randomize {
    T* data;
    std::uint64_t seed;

    /// Hashes the index, and adds up four 16-bit uniform values.
    OPS_DEVICE void operator()(std::int64_t i) const {
        std::uint64_t bits = static_cast<std::uint64_t>(i) + (seed << 40);
        for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15U;
        int sum = -2 * 0xffff;
        for (int shift = 0; shift < 64; shift += 16) {
            sum += static_cast<int>(bits >> shift & 0xffff);
        }
        data[i] = convert<T>(static_cast<float>(sum) / 37837.0F);
    }
};

struct Poison {
    std::uint16_t* data;
    OPS_DEVICE void operator()(std::int64_t i) const { data[i] = 0xffff; }
};

template <class T>
struct Gather {
    const T* data;
    double* lines;
    std::int64_t first;  // element, counted with the steps fastest
    int rank;
    detail::Array<detail::Axis<1>, OPS_MAX_RANK> axes;

    OPS_DEVICE void operator()(std::int64_t i) const {
        std::int64_t rest = first + i;
        std::int64_t offset = 0;
        for (int dim = 0; dim < rank; ++dim) {
            offset += rest % axes[dim].length * axes[dim].stride[0];
            rest /= axes[dim].length;
        }
        lines[i] = convert<double>(data[offset]);
    }
};

struct Copy {
    detail::Vector<float>* to;
    const detail::Vector<float>* from;
    OPS_DEVICE void operator()(std::int64_t i) const { to[i] = from[i]; }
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

void DeviceTensor::randomize(std::uint32_t seed) const {
    with_element(view_.dtype, [&]<class T>(T /*element*/) {
        const Randomize<T> action{reinterpret_cast<T*>(memory_.data()), seed};
        throw_on_error(for_each<16>(static_cast<std::int64_t>(memory_.size() / sizeof(T)), action));
    });
}

void DeviceTensor::poison() const {
    const Poison action{reinterpret_cast<std::uint16_t*>(memory_.data())};
    throw_on_error(for_each<16>(static_cast<std::int64_t>(memory_.size() / 2), action));
}

std::vector<double> DeviceTensor::read_lines(int dim, std::int64_t first,
                                             std::int64_t count) const {
    const std::int64_t length = view_.lengths[dim];
    const DeviceBuffer<double> lines(static_cast<std::size_t>(count * length));
    with_element(view_.dtype, [&]<class T>(T /*element*/) {
        Gather<T> action{static_cast<const T*>(view_.data), lines.data(), first * length, 1, {}};
        action.axes[0] = {length, {{view_.strides[dim]}}};
        for (int other = view_.lengths.size() - 1; other >= 0; --other) {
            if (other == dim) continue;
            action.axes[action.rank++] = {view_.lengths[other], {{view_.strides[other]}}};
        }
        throw_on_error(for_each<16>(count * length, action));
    });
    return lines.to_host();
}

RuntimeError copy_vectors(void* to, const void* from, std::size_t bytes, Stream stream) {
    using Vector = detail::Vector<float>;
    return for_each<1>(static_cast<std::int64_t>(bytes / sizeof(Vector)),
                       Copy{static_cast<Vector*>(to), static_cast<const Vector*>(from)}, stream);
}

}  // namespace ops::profiler
