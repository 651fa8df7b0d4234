// Instances for test_audit.py. With FAULTY, one uses scratch memory and one has a kernel that is
// named after something that only the device's compiler sees.
#include <array>

#include "ops/backend/device.hpp"
#include "ops/core/instance.hpp"

namespace ops::detail {

struct alignas(16) Quad {
    int words[4];
};

struct WideKernel {
    static constexpr int threads = 64;
    Quad* data;

    OPS_DEVICE void operator()() const {
        auto& words = shared<int[threads]>();
        const Quad quad = data[thread_index()];
        words[thread_index()] = quad.words[0] ^ quad.words[1] ^ quad.words[2] ^ quad.words[3];
        sync_block();
        reinterpret_cast<short*>(data)[thread_index()] =
            static_cast<short>(words[threads - 1 - thread_index()]);
    }
};

// An array this large, at an index that is known only at run time, cannot stay in registers.
struct SpillingKernel {
    static constexpr int threads = 64;
    Quad* data;

    OPS_DEVICE void operator()() const {
        volatile int table[1024];
        table[data->words[0]] = 1;
        data->words[0] = table[data->words[1]];
    }
};

template <int Pass>
struct UnstableKernel : WideKernel {};

#if defined(__HIP_DEVICE_COMPILE__)
inline constexpr int pass = 1;
#else
inline constexpr int pass = 0;
#endif

template <class Kernel>
RuntimeError start(Quad* const& data, void* /*workspace*/, Stream stream) {
    Kernel kernel{};
    kernel.data = data;
    return launch(kernel, 1, stream);
}

template <class T>
struct Probe {
    using Problem = Quad*;
};

template <class T>
struct InstanceList<Probe<T>> {
    static constexpr std::array all{
        Instance<Quad*>{"first", nullptr, &start<WideKernel>},
        Instance<Quad*>{"second", nullptr, &start<WideKernel>},
#if defined(FAULTY)
        Instance<Quad*>{"spilling", nullptr, &start<SpillingKernel>},
        Instance<Quad*>{"unstable", nullptr, &start<UnstableKernel<pass>>},
#endif
    };
};

// As in src/instances.cpp.in.
namespace named {
template <class T, class Value, class Operation>
auto probe() {
    return &instances<Operation>;
}
template auto probe<float, float, Probe<float>>();
}  // namespace named

}  // namespace ops::detail
