#include "test/support/guarded_tensor.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "profiler/dtypes.hpp"

namespace ops::test {
namespace {

constexpr std::byte poison{0xff};

bool is_poison(const std::vector<std::byte>& bytes) {
    return std::ranges::count(bytes, poison) == std::ssize(bytes);
}

}  // namespace

GuardedTensor::GuardedTensor(ops_dtype dtype, const Dims& lengths, const Placement& placement)
    : view_(nullptr, dtype, lengths,
            placement.strides.size() > 0 ? placement.strides : contiguous_strides(lengths)) {
    std::vector<std::int64_t> offsets{0};
    for (int dim = 0; dim < lengths.size(); ++dim) {
        std::vector<std::int64_t> deeper(offsets.size() * static_cast<std::size_t>(lengths[dim]));
        const std::int64_t length = lengths[dim];
        const std::int64_t stride = view_.strides[dim];
        auto next = deeper.begin();
        for (const std::int64_t offset : offsets) {
            for (std::int64_t i = 0; i < length; ++i) *next++ = offset + i * stride;
        }
        offsets = std::move(deeper);
    }
    if (offsets.empty()) return;
    const auto [low, high] = std::ranges::minmax(offsets);
    const std::int64_t origin = placement.guard + placement.misalign - low;
    const std::int64_t element_bytes = dtype_size(dtype);
    const auto in_bytes = [=](std::int64_t offset) {
        return static_cast<std::size_t>((origin + offset) * element_bytes);
    };
    offsets_.resize(offsets.size());
    std::ranges::transform(offsets, offsets_.begin(), in_bytes);
    memory_ = DeviceBuffer<std::byte>(std::vector(in_bytes(high + 1 + placement.guard), poison));
    view_.data = memory_.data() + in_bytes(0);
}

void GuardedTensor::write(const std::vector<double>& values) {
    if (size() == 0) return;
    std::vector<std::byte> bytes(memory_.size(), poison);
    profiler::with_element(view_.dtype, [&]<class T>(T element) {
        for (std::size_t i = 0; i < size(); ++i) {
            element = convert<T>(values.at(i));
            std::memcpy(&bytes[offsets_[i]], &element, sizeof(T));
        }
    });
    throw_on_error(copy_memory(memory_.data(), bytes.data(), bytes.size()));
}

std::vector<double> GuardedTensor::read() const {
    const std::vector<std::byte> bytes = memory_.to_host();
    std::vector<double> values(size());
    profiler::with_element(view_.dtype, [&]<class T>(T element) {
        for (std::size_t i = 0; i < size(); ++i) {
            std::memcpy(&element, &bytes[offsets_[i]], sizeof(T));
            values[i] = convert<double>(element);
        }
    });
    return values;
}

bool GuardedTensor::surroundings_intact() const {
    std::vector<std::byte> bytes = memory_.to_host();
    for (const std::size_t offset : offsets_) {
        std::fill_n(&bytes[offset], dtype_size(view_.dtype), poison);
    }
    return is_poison(bytes);
}

bool GuardedTensor::untouched() const { return is_poison(memory_.to_host()); }

}  // namespace ops::test
