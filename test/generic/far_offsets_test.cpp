// Offsets past 2^32 elements without a GPU, in address space of which little is touched.
#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <deque>

#include "src/hardware.hpp"
#include "test/support/trial.hpp"

namespace ops::test {
namespace {

constexpr std::int64_t far = (std::int64_t{1} << 32) + 64;

class AddressSpace {
  public:
    explicit AddressSpace(std::size_t size)
        : bytes(size),
          data(::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
#if defined(OPS_EMULATED)
        EXPECT_EQ(::hipHostRegister(data, bytes, 0), hipSuccess);
#endif
    }
    AddressSpace(AddressSpace&&) = delete;
    ~AddressSpace() {
#if defined(OPS_EMULATED)
        EXPECT_EQ(::hipHostUnregister(data), hipSuccess);
#endif
        ::munmap(data, bytes);
    }

    std::size_t bytes;
    void* data;
};

using FarOffsets = testing::TestWithParam<Variant>;

// Each dim in turn has the far stride, in every tensor that has it.
TEST_P(FarOffsets, AreReachedByEveryInstance) {
    for (const char* flags :
         {"--shape 3x4 --dim 0 --segments 2", "--shape 3x4 --dim 1 --reduction none --carry"}) {
        for (const int dim : {0, 1}) {
            const Case call = GetParam().case_of(std::string(flags) + " --allow-nondeterministic");
            profiler::Subject subject = profiler::subject_of(call);
            std::deque<AddressSpace> memory;
            for (profiler::Slot& slot : subject.slots) {
                OutputTensor& tensor = slot.tensor;
                std::int64_t span = far;
                if (dim < tensor.lengths.size() && slot.content != profiler::Content::plan) {
                    tensor.strides[dim] = far;
                    span *= tensor.lengths[dim];
                }
                tensor.data = memory.emplace_back(span * dtype_size(tensor.dtype)).data;
                ASSERT_NE(tensor.data, MAP_FAILED);
            }
            subject.draw(subject.slots, 1);
            const auto argument = subject.argument(subject.slots);
            for (const auto& instance : subject.instances) {
                if (instance->CheckArgument(argument.get()).code() == OPS_UNSUPPORTED) continue;
                profiler::reset_outputs(subject.slots);
                instance->MakeInvokerPointer()->Run(argument.get());
                EXPECT_LE(largest_error(subject.oracle, subject.slots), subject.oracle.bound)
                    << command_line(call) << ", dim " << dim << " far, "
                    << instance->GetTypeString();
            }
        }
    }
}

// A GPU has test/core/huge_test.cpp.
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(FarOffsets);
INSTANTIATE_TEST_SUITE_P(, FarOffsets,
                         testing::ValuesIn(on_gpu ? std::vector<Variant>{}
                                                  : variants_in({OPS_F32, OPS_BF16, OPS_I32})),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ops::test
