// CUB's forms of the operations that it has, for the side-by-side benchmark. They accumulate in
// f32.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <cuda_bf16.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cuda/functional>

namespace {

struct LogAddExp {
    __device__ float operator()(float a, float b) const {
        return fmaxf(a, b) + log1pf(expf(-fabsf(a - b)));
    }
};

struct RowStart {
    int length;
    __host__ __device__ int operator()(int row) const { return row * length; }
};

template <class T>
cudaError_t run(std::string_view function, const T* x, T* y, int rows, int length, void* workspace,
                std::size_t& bytes, cudaStream_t stream) {
    const auto reduce = [&](auto combine, float identity) {
        if (rows == 1) {
            return cub::DeviceReduce::Reduce(workspace, bytes, x, y, length, combine, identity,
                                             stream);
        }
        const thrust::transform_iterator starts(thrust::counting_iterator(0), RowStart{length});
        return cub::DeviceSegmentedReduce::Reduce(workspace, bytes, x, y, rows, starts, starts + 1,
                                                  combine, identity, stream);
    };
    const auto scan = [&](auto combine, float identity) {
        return cub::DeviceScan::InclusiveScanInit(workspace, bytes, x, y, combine, identity, length,
                                                  stream);
    };
    if (function == "sum") return reduce(cuda::std::plus<float>{}, 0);
    if (function == "amax") return reduce(cuda::maximum<float>{}, -INFINITY);
    if (function == "cumsum") return scan(cuda::std::plus<float>{}, 0);
    if (function == "logcumsumexp") return scan(LogAddExp{}, -INFINITY);
    if (function != "argmax") return cudaErrorNotSupported;
    return cub::DeviceReduce::ArgMax(workspace, bytes, x, y, reinterpret_cast<std::int64_t*>(y) + 1,
                                     length, stream);
}

}  // namespace

/// Reduces or scans each of the dense rows of x, or sets `bytes` if there is no workspace. Only
/// `sum` and `amax` take several rows. `argmax` writes the value at y and the index 8 bytes later.
extern "C" [[gnu::visibility("default")]] int cub_peer_run(const char* function, bool bf16, void* x,
                                                           void* y, int rows, int length,
                                                           void* workspace, std::size_t* bytes,
                                                           cudaStream_t stream) {
    const auto run_as = [&]<class T>(T* input) {
        return run(function, input, static_cast<T*>(y), rows, length, workspace, *bytes, stream);
    };
    return bf16 ? run_as(static_cast<__nv_bfloat16*>(x)) : run_as(static_cast<float*>(x));
}
