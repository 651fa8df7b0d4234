// The stand-in's memory calls. It refuses what some ROCm releases get wrong: there is no
// `hipMallocAsync`, which uses the default pool, and a memset cannot be captured.
#include <cstring>
#include <memory>

#include "test/emulator/fault.hpp"
#include "test/emulator/runtime.hpp"

struct ihipMemPoolHandle_t {};

using namespace ops::emulator;

namespace {

hipError_t allocate(void** pointer, std::size_t bytes) {
    const auto held = lock();
    *pointer = bytes == 0 ? nullptr : device().memory.allocate(bytes);
    return *pointer != nullptr || bytes == 0 ? hipSuccess : noted(hipErrorOutOfMemory);
}

hipError_t release(void* pointer) {
    const auto held = lock();
    return pointer == nullptr || device().memory.release(pointer) ? hipSuccess
                                                                  : noted(hipErrorInvalidValue);
}

hipError_t refuse_in_capture() { return noted(hipErrorStreamCaptureUnsupported); }

}  // namespace

hipError_t hipMalloc(void** ptr, size_t size) {
    return forbids_unsafe_calls() ? refuse_in_capture() : allocate(ptr, size);
}

hipError_t hipFree(void* ptr) {
    return forbids_unsafe_calls() ? refuse_in_capture() : release(ptr);
}

hipError_t hipMemPoolCreate(hipMemPool_t* mem_pool, const hipMemPoolProps* /*pool_props*/) {
    if (forbids_unsafe_calls()) return refuse_in_capture();
    *mem_pool = new ihipMemPoolHandle_t;
    return hipSuccess;
}

hipError_t hipMemPoolSetAttribute(hipMemPool_t /*mem_pool*/, hipMemPoolAttr /*attr*/,
                                  void* /*value*/) {
    return hipSuccess;
}

hipError_t hipMemPoolDestroy(hipMemPool_t mem_pool) {
    delete mem_pool;
    return hipSuccess;
}

// A graph owns what is allocated in its capture, and each replay finds that poisoned.
hipError_t hipMallocFromPoolAsync(void** dev_ptr, size_t size, hipMemPool_t /*mem_pool*/,
                                  hipStream_t stream) {
    const hipError_t error = allocate(dev_ptr, size);
    if (error == hipSuccess && is_capturing(stream)) {
        const std::shared_ptr<void> owned(*dev_ptr, release);
        submit(stream, [owned, size] { fill_with_poison(owned.get(), size); });
    }
    return error;
}

hipError_t hipFreeAsync(void* dev_ptr, hipStream_t stream) {
    return is_capturing(stream) ? hipSuccess : release(dev_ptr);
}

hipError_t hipHostRegister(void* hostPtr, size_t sizeBytes, unsigned int /*flags*/) {
    if (forbids_unsafe_calls()) return refuse_in_capture();
    const auto held = lock();
    device().memory.map(hostPtr, sizeBytes);
    return hipSuccess;
}

hipError_t hipHostUnregister(void* hostPtr) {
    const auto held = lock();
    device().memory.unmap(hostPtr);
    return hipSuccess;
}

hipError_t hipHostGetDevicePointer(void** devPtr, void* hstPtr, unsigned int /*flags*/) {
    *devPtr = hstPtr;
    return hipSuccess;
}

hipError_t hipMemcpy(void* dst, const void* src, size_t sizeBytes, hipMemcpyKind /*kind*/) {
    if (forbids_unsafe_calls()) return refuse_in_capture();
    if (sizeBytes != 0) submit(nullptr, [=] { std::memmove(dst, src, sizeBytes); });
    return hipSuccess;
}

hipError_t hipMemsetAsync(void* dst, int value, size_t sizeBytes, hipStream_t stream) {
    if (is_capturing(stream)) return refuse_in_capture();
    if (sizeBytes == 0) return hipSuccess;
    submit(stream,
           [=] { std::memset(device().memory.at(address_of(dst), sizeBytes), value, sizeBytes); });
    return hipSuccess;
}
