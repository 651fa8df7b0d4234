// Seeded random shapes, strides and options. A failure prints its whole problem.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "test/support/scan_trial.hpp"

namespace ops::test {
namespace {

Trial random_trial(Generator& random) {
    Trial made{random.lengths()};
    const int rank = std::max(made.lengths.size(), 1);
    made.options = {random.below(2 * rank) - rank, random.one_in(2), random.one_in(2)};
    made.output = random.placement(made.lengths, false);
    made.x = random.one_in(2) ? made.output : random.placement(made.lengths, true);
    made.dy = random.one_in(2) ? made.output : random.placement(made.lengths, true);
    return made;
}

class RandomProblems : public testing::TestWithParam<std::uint32_t> {};

TEST_P(RandomProblems, EveryInstanceThatTakesOneIsRight) {
    Generator generator(GetParam());
    const std::vector<Kernel> kernels = all_kernels();
    for (std::size_t round = 0; round < 40 && !HasFailure(); ++round) {
        const Trial trial = random_trial(generator);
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
