#include "test/generic/kernels.hpp"

#include "ops/core/for_each.hpp"
#include "src/hardware.hpp"

namespace ops::test {
namespace {

struct CompareAndPoison {
    std::byte* result;
    const std::byte* expected;
    int* differs;

    OPS_DEVICE void operator()(std::int64_t i) const {
        if (result[i] != expected[i]) *differs = 1;
        result[i] = std::byte{0xff};
    }
};

struct Churn {
    static constexpr int threads = on_gpu ? 1024 : 64;
    static constexpr int blocks = on_gpu ? 96 : 1;
    std::uint64_t* words;
    std::size_t count;

    OPS_DEVICE void operator()() const {
        const auto first =
            std::size_t{block_index()} * threads + static_cast<unsigned>(thread_index());
        for (std::size_t i = first; i < count; i += std::size_t{blocks} * threads) ++words[i];
    }
};

}  // namespace

void compare_and_poison(void* result, const DeviceBuffer<std::byte>& expected, int* differs,
                        Stream stream) {
    constexpr int bytes_per_thread = on_gpu ? 4 : 1024;  // a fiber is slow to start
    const CompareAndPoison action{static_cast<std::byte*>(result), expected.data(), differs};
    throw_on_error(detail::for_each<bytes_per_thread>(static_cast<std::int64_t>(expected.size()),
                                                      action, stream));
}

void churn(const DeviceBuffer<std::uint64_t>& words, Stream stream) {
    throw_on_error(launch(Churn{words.data(), words.size()}, Churn::blocks, stream));
}

}  // namespace ops::test
