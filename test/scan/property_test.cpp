// Seeded random shapes, strides and options. A failure prints its whole problem.
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "test/support/scan_trial.hpp"

namespace ops::test {
namespace {

class Generator {
  public:
    explicit Generator(std::uint32_t seed) : random_(seed) {}

    Trial trial() {
        Trial made{lengths()};
        const int rank = std::max(made.lengths.size(), 1);
        made.options = {below(2 * rank) - rank, one_in(2), one_in(2)};
        made.output = placement(made.lengths, false);
        made.x = one_in(2) ? made.output : placement(made.lengths, true);
        made.dy = one_in(2) ? made.output : placement(made.lengths, true);
        return made;
    }

  private:
    int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }
    bool one_in(int odds) { return below(odds) == 0; }

    Dims lengths() {
        std::vector<int> all(static_cast<std::size_t>(below(one_in(3) ? 9 : 4)));
        int room = 12000;
        for (int& length : all) {
            length = 1 + below(std::min(room, 2 << below(all.size() > 3 ? 3 : 14)));
            if (length > 8 && one_in(2)) length -= length % 8;
            room /= length;
        }
        std::ranges::shuffle(all, random_);
        return all;
    }

    /// A dense tensor, then permuted, padded, sliced, flipped or broadcast.
    Placement placement(const Dims& lengths, bool may_broadcast) {
        std::vector<int> order(static_cast<std::size_t>(lengths.size()));
        std::iota(order.rbegin(), order.rend(), 0);
        if (one_in(2)) std::ranges::shuffle(order, random_);
        Placement made{lengths, one_in(3) ? below(8) : 0, one_in(2) ? 64 : 0};
        std::int64_t stride = 1;
        for (const int dim : order) {
            if (one_in(10)) stride *= 2;
            made.strides[dim] = may_broadcast && one_in(10) ? 0 : one_in(8) ? -stride : stride;
            stride *= lengths[dim];
            if (one_in(5)) stride += one_in(2) ? 8 - stride % 8 : below(4);
        }
        return made;
    }

    std::mt19937 random_;
};

class RandomProblems : public testing::TestWithParam<std::uint32_t> {};

TEST_P(RandomProblems, EveryInstanceThatTakesOneIsRight) {
    Generator generator(GetParam());
    const std::vector<Kernel> kernels = all_kernels();
    for (std::size_t round = 0; round < 40 && !HasFailure(); ++round) {
        const Trial trial = generator.trial();
        const Kernel& sample = kernels[round * 11 % kernels.size()];
        EXPECT_TRUE(check({sample.dtype, sample.backward}, trial));
        bool is_first = true;
        for (const Kernel& kernel : kernels) {
            if (kernel.dtype != sample.dtype || kernel.backward != sample.backward) continue;
            EXPECT_TRUE(check(kernel, trial) || !is_first) << "instance 0 takes everything";
            is_first = false;
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Scan, RandomProblems, testing::Range(0U, 16U));

TEST(Workspace, IsAtMostASixteenthOfTheInputAndAMebibyte) {
    const std::vector<std::int64_t> sizes{1, 2, 3, 17, 33, 65, 129, 257, 4097, 100'000, 1 << 22};
    for (const Kernel& kernel : all_kernels()) {
        for (const std::int64_t length : sizes) {
            for (const std::int64_t inner : sizes) {
                const Dims lengths{std::max<std::int64_t>((1 << 30) / (length * inner), 1), length,
                                   inner};
                const std::int64_t elements = lengths[0] * length * inner;
                if (elements > std::int64_t{1} << 37) continue;
                const Dims dense = contiguous_strides(lengths);
                const auto [status, bytes] =
                    workspace_size(kernel, lengths, dense, dense, dense, {.dim = 1});
                EXPECT_TRUE(status.ok() || kernel.instance != "strided") << status.message();
                EXPECT_LE(bytes, elements * dtype_size(kernel.dtype) / 16 + (1 << 20))
                    << kernel << lengths;
            }
        }
    }
}

}  // namespace
}  // namespace ops::test
