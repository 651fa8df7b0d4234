// The calls that clang writes to register kernels and to launch them.
#include <map>
#include <string>
#include <tuple>

#include "test/emulator/fault.hpp"
#include "test/emulator/runtime.hpp"

using namespace ops::emulator;

namespace {

/// The kernels of one source file, which are loaded at the first launch of any.
struct Module {
    const void* bundle;
    std::optional<std::map<std::string, Kernel>> kernels;
};

struct Function {
    Module* module;
    std::string name;
};

std::map<const void*, Function>& functions() {
    static auto* const by_stub = new std::map<const void*, Function>;
    return *by_stub;
}

thread_local std::tuple<dim3, dim3, std::size_t, hipStream_t> configuration;

hipError_t find_kernel(const void* stub, const Kernel*& kernel) {
    const auto held = lock();
    const auto function = functions().find(stub);
    if (function == functions().end()) return hipErrorInvalidDeviceFunction;
    const auto& [module, name] = function->second;
    if (!module->kernels) {
        const auto files = unbundle(module->bundle);
        const auto file = files.find(device().target.name);
        if (file == files.end()) return hipErrorNoBinaryForGpu;
        module->kernels = load_code_object(file->second, device().memory);
    }
    const auto found = module->kernels->find(name);
    if (found == module->kernels->end()) return hipErrorInvalidDeviceFunction;
    kernel = &found->second;
    return hipSuccess;
}

bool is_possible(const Launch& launch) {
    for (int i = 0; i < 3; ++i) {
        const u64 threads = u64{launch.grid[i]} * launch.block[i];
        if (threads == 0 || threads > UINT32_MAX) return false;
    }
    return std::cmp_less_equal(launch.threads(), launch.kernel->most_threads) &&
           launch.lds_bytes() <= (device().target.name == "gfx950" ? 160 : 64) * std::size_t{1024};
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the compiler chose these names
extern "C" {

void* __hipRegisterFatBinary(const void* wrapper) {
    struct Wrapper {
        u32 magic, version;
        const void* bundle;
    };
    return new Module{static_cast<const Wrapper*>(wrapper)->bundle, {}};
}

// A graph may outlive this, so the kernels stay.
void __hipUnregisterFatBinary(void* /*module*/) {}

// More parameters follow, none of which HIP uses.
void __hipRegisterFunction(void* module, const void* stub, const char* name) {
    const auto held = lock();
    functions()[stub] = {static_cast<Module*>(module), name};
}

hipError_t __hipPushCallConfiguration(dim3 gridDim, dim3 blockDim, size_t sharedMem,
                                      hipStream_t stream) {
    configuration = {gridDim, blockDim, sharedMem, stream};
    return hipSuccess;
}

hipError_t __hipPopCallConfiguration(dim3* gridDim, dim3* blockDim, size_t* sharedMem,
                                     hipStream_t* stream) {
    std::tie(*gridDim, *blockDim, *sharedMem, *stream) = configuration;
    return hipSuccess;
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)

hipError_t hipLaunchKernel(const void* function_address, dim3 numBlocks, dim3 dimBlocks,
                           void** args, size_t sharedMemBytes, hipStream_t stream) {
    Launch launch{.kernel = nullptr,
                  .grid = {numBlocks.x, numBlocks.y, numBlocks.z},
                  .block = {dimBlocks.x, dimBlocks.y, dimBlocks.z},
                  .dynamic_lds_bytes = sharedMemBytes,
                  .kernarg = {},
                  .packet = {}};
    if (const hipError_t error = find_kernel(function_address, launch.kernel)) return noted(error);
    if (!is_possible(launch)) return noted(hipErrorInvalidConfiguration);
    launch.bind(args);
    submit(stream, [launch]() mutable {
        try {
            device().on_launch ? device().on_launch(launch) : device().run(launch);
        } catch (const Fault& fault) {
            fail("{}\n  in {}", fault.what(), launch.kernel->name);
        }
    });
    return hipSuccess;
}
