#include "test/support/guarded_tensor.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "ops/profile/device_tensor.hpp"
#include "src/table/dtypes.hpp"

namespace ops::test {
namespace {

constexpr std::byte poison{0xff};

bool is_poison(const GuardedTensor::Image& bytes) {
    return bytes == GuardedTensor::Image(bytes.size(), poison);
}

void walk(std::byte* first, const InputTensor& tensor, int dim, const auto& visit) {
    if (dim == tensor.lengths.size()) return visit(first);
    const std::int64_t step = tensor.strides[dim] * dtype_size(tensor.dtype);
    const bool is_last = dim + 1 == tensor.lengths.size();
    for (std::int64_t i = 0, length = tensor.lengths[dim]; i < length; ++i) {
        is_last ? visit(first + i * step) : walk(first + i * step, tensor, dim + 1, visit);
    }
}

}  // namespace

GuardedTensor::GuardedTensor(ops_dtype dtype, const Dims& lengths, const Placement& placement)
    : view_(nullptr, dtype, lengths,
            placement.strides.size() > 0 ? placement.strides : contiguous_strides(lengths)) {
    std::int64_t below = placement.guard + placement.misalign;
    std::int64_t above = placement.guard + 1;
    for (int dim = 0; dim < lengths.size(); ++dim) {
        size_ *= static_cast<std::size_t>(lengths[dim]);
        (view_.strides[dim] < 0 ? below : above) +=
            (lengths[dim] - 1) * std::abs(view_.strides[dim]);
    }
    if (size_ == 0) return;
    origin_ = below * dtype_size(dtype);
    memory_ = DeviceBuffer<std::byte>(
        Image(static_cast<std::size_t>((below + above) * dtype_size(dtype)), poison));
    view_.data = memory_.data() + origin_;
}

void GuardedTensor::for_each_element(Image& image, const auto& visit) const {
    if (size_ > 0) walk(image.data() + origin_, view_, 0, visit);
}

void GuardedTensor::write(const std::vector<double>& values) const {
    Image bytes(memory_.size(), poison);
    detail::for_each_element<detail::numbers, false>([&]<class T, class Value>() {
        if (dtype_of<T> != view_.dtype) return;
        std::size_t next = 0;
        for_each_element(bytes, [&](std::byte* place) {
            const T element = convert<T>(values.at(next++));
            std::memcpy(place, &element, sizeof element);
        });
    });
    restore(bytes);
}

std::vector<double> GuardedTensor::read(const Image& image) const {
    return profiler::read_lines<double>(view_in(image), {}, 0, static_cast<std::int64_t>(size_),
                                        profiler::Memory::host);
}

void GuardedTensor::restore(const Image& image) const {
    if (size_ > 0) throw_on_error(copy_memory(memory_.data(), image.data(), image.size()));
}

OutputTensor GuardedTensor::view_in(const Image& image) const {
    OutputTensor view = view_;
    view.data = image.data() + origin_;
    return view;
}

bool GuardedTensor::surroundings_intact(Image image) const {
    const int bytes = dtype_size(view_.dtype);
    for_each_element(image, [bytes](std::byte* place) {
        for (int i = 0; i < bytes; ++i) place[i] = poison;
    });
    return is_poison(image);
}

bool GuardedTensor::untouched() const { return is_poison(image()); }

}  // namespace ops::test
