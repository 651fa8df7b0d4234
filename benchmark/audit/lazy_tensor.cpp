#include "benchmark/audit/lazy_tensor.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>

#include "ops/core/dtype.hpp"
#include "ops/core/integer.hpp"
#include "test/emulator/runtime.hpp"

namespace ops::emulator {
namespace {

/// A tensor repeats its values after so many bytes.
constexpr std::size_t period = std::size_t{4} << 20;

std::byte* map_pages(void* address, std::size_t bytes, int flags, int file = -1) {
    void* pages = mmap(address, bytes, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE, file, 0);
    if (pages == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
    return static_cast<std::byte*>(pages);
}

/// A file in memory that holds one period.
template <class T>
int fractions() {
    static const int only = [] {
        const int file = memfd_create("fractions", 0);
        if (ftruncate(file, period) != 0) throw std::system_error(errno, std::generic_category());
        std::minstd_rand random;
        std::uniform_real_distribution<float> fraction(0.5F, 1);
        std::generate_n(reinterpret_cast<T*>(map_pages(nullptr, period, MAP_SHARED, file)),
                        period / sizeof(T), [&] { return convert<T>(fraction(random)); });
        return file;
    }();
    return only;
}

}  // namespace

LazyTensor::LazyTensor(const OutputTensor& layout, int misalign) : view_(layout) {
    std::int64_t elements = misalign + 1;
    for (int dim = 0; dim < layout.lengths.size(); ++dim) {
        elements += std::max<std::int64_t>(layout.lengths[dim] - 1, 0) * layout.strides[dim];
    }
    const std::int64_t size = dtype_size(layout.dtype);
    const std::size_t bytes = detail::ceil_div<std::size_t>(elements * size, period) * period;
    pages_ = {map_pages(nullptr, bytes, MAP_PRIVATE | MAP_ANONYMOUS), bytes};
    view_.data = pages_.data() + misalign * size;
    device().memory.map(pages_.data(), bytes);
}

LazyTensor::~LazyTensor() {
    device().memory.unmap(pages_.data());
    munmap(pages_.data(), pages_.size());
}

void LazyTensor::fill_with_fractions() const {
    const int file = view_.dtype == OPS_F32    ? fractions<float>()
                     : view_.dtype == OPS_F16  ? fractions<half>()
                     : view_.dtype == OPS_BF16 ? fractions<bfloat16>()
                     : view_.dtype == OPS_F64  ? fractions<double>()
                                               : -1;
    for (std::size_t at = 0; file >= 0 && at < pages_.size(); at += period) {
        map_pages(&pages_[at], period, MAP_PRIVATE | MAP_FIXED, file);
    }
}

void LazyTensor::write(const std::vector<std::int64_t>& values) const {
    if (view_.dtype == OPS_I64) {
        std::ranges::copy(values, static_cast<std::int64_t*>(data()));
    } else {
        std::ranges::transform(values, static_cast<std::int32_t*>(data()),
                               [](std::int64_t each) { return static_cast<std::int32_t>(each); });
    }
}

}  // namespace ops::emulator
