#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ops/backend/runtime.hpp"
#include "ops/core/status.hpp"

namespace ops {

/// An array in device memory that frees itself: a convenience for programs that run on every
/// backend. The operations take any device pointer. Failures throw `Error`.
template <class T>
class DeviceBuffer {
  public:
    /// Allocates `size` uninitialised elements.
    explicit DeviceBuffer(std::size_t size = 0) : size_(size) {
        if (size > SIZE_MAX / sizeof(T)) {
            throw Error(detail::invalid("the size ", size, " overflows"));
        }
        void* pointer = nullptr;
        if (size > 0) throw_on_error(allocate(&pointer, size * sizeof(T)));
        data_.reset(static_cast<T*>(pointer));
    }

    /// Allocates a copy of `values`.
    explicit DeviceBuffer(std::span<const T> values) : DeviceBuffer(values.size()) {
        if (size_ > 0) throw_on_error(copy_memory(data(), values.data(), values.size_bytes()));
    }

    T* data() const { return data_.get(); }
    std::size_t size() const { return size_; }

    /// Copies the elements back, after the work on the default stream.
    std::vector<T> to_host() const {
        std::vector<T> values(size_);
        if (size_ > 0) throw_on_error(copy_memory(values.data(), data(), size_ * sizeof(T)));
        return values;
    }

  private:
    struct Release {
        void operator()(T* pointer) const { static_cast<void>(release(pointer)); }
    };

    std::unique_ptr<T, Release> data_;
    std::size_t size_;
};

}  // namespace ops
