// Every instance of every diagonal function, on chosen and on random problems.
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "test/support/fold_trial.hpp"

namespace ops::test {
namespace {

using Outcomes = std::map<std::string, Values>;

Outcomes check(const profiler::Case& call, const Placement& of_input = {},
               const Placement& of_output = {}, const Values& values = {}) {
    GuardedTensor input(call.dtype, call.input_shape(), of_input);
    input.write(values.empty() ? draw_input(call, input.size()) : values);
    return check_output(call, {input.view()}, {of_input, of_output});
}

class EveryDiagonalFunction : public testing::TestWithParam<profiler::Binding> {
  protected:
    static profiler::Case call(const Dims& shape, const DiagonalOptions& options = {}) {
        profiler::Case made = case_of(GetParam(), shape);
        made.diagonal = options;
        return made;
    }

    static DiagonalFunction function() { return call({}).diagonal_function(); }
};

TEST_P(EveryDiagonalFunction, AtEveryOffsetAroundTheEdges) {
    for (const Dims& shape : {Dims{3, 5}, Dims{4, 1}, Dims{0, 2}, Dims{2, 0}}) {
        for (int offset = -5; offset <= 5; ++offset) {
            const Outcomes outcomes = check(call(shape, {offset}));
            EXPECT_TRUE(outcomes.contains("strided") && outcomes.contains("small"));
        }
    }
}

TEST_P(EveryDiagonalFunction, OverSeveralBlocks) {
    const bool has_matrices =
        function() == DiagonalFunction::diag || function() == DiagonalFunction::diagonal;
    const Dims shape = has_matrices ? Dims{150, 131} : Dims{2, 67};
    const int takers = call(shape, {}).builds_matrices() ? 4 : 3;
    EXPECT_EQ(check(call(shape, {-2})).size(), takers);
    EXPECT_EQ(check(call(shape, {1}), {}, {.misalign = 1, .guard = 0}).size(), takers);
}

TEST_P(EveryDiagonalFunction, OnRandomProblems) {
    using enum DiagonalFunction;
    for (std::uint32_t seed = 0; seed < 30; ++seed) {
        Generator random(seed * 10 + GetParam().dtype);
        Dims shape;
        const auto fits = [&](int rank) {
            if (function() == diag) return rank == 1 || rank == 2;
            if (function() == diagonal) return rank >= 2;
            return function() == diagflat || (rank >= 1 && rank < OPS_MAX_RANK);
        };
        do {
            shape = random.lengths(function() == diagonal ? 2000 : 64);
        } while (!fits(shape.size()));

        DiagonalOptions options{random.one_in(2) ? 0 : random.below(7) - 3};
        if (function() == diagonal || function() == diag_embed) {
            const int rank = shape.size() + (function() == diag_embed ? 1 : 0);
            const int dim1 = random.below(rank);
            options.dim1 = dim1 - (random.one_in(2) ? rank : 0);
            options.dim2 = (dim1 + 1 + random.below(rank - 1)) % rank;
        }
        const profiler::Case made = call(shape, options);
        const Placement of_input = random.placement(made.input_shape(), true);
        check(made, of_input,
              random.one_in(2) ? Placement{} : random.placement(made.output_shape(), false));
    }
}

INSTANTIATE_TEST_SUITE_P(Diagonal, EveryDiagonalFunction,
                         testing::ValuesIn(folds_of(profiler::Family::diagonal)),
                         testing::PrintToStringParamName());

// These are what PyTorch gives.
TEST(DiagonalValues, OfEachFunction) {
    const auto expect = [](const char* name, const std::vector<std::int64_t>& shape,
                           const DiagonalOptions& options, const Dims& result, const Values& want) {
        const profiler::Case call{.name = name, .shape = shape, .diagonal = options};
        EXPECT_EQ(call.output_shape(), result) << name;
        for (const auto& [instance, got] : check(call, {}, {}, {1, 2, 3, 4, 5, 6, 7, 8})) {
            EXPECT_EQ(got, want) << name << " " << instance;
        }
    };
    expect("diag", {2}, {1}, {3, 3}, {0, 1, 0, 0, 0, 2, 0, 0, 0});
    expect("diag", {2}, {-1}, {3, 3}, {0, 0, 0, 1, 0, 0, 0, 2, 0});
    expect("diag", {0}, {2}, {2, 2}, {0, 0, 0, 0});
    expect("diag", {2, 3}, {1}, {2}, {2, 6});
    expect("diag", {2, 2}, {3}, {0}, {});
    expect("diag", {2, 2}, {INT64_MIN}, {0}, {});
    expect("diag_backward", {2, 3}, {1}, {2, 3}, {0, 1, 0, 0, 0, 2});
    expect("diag_backward", {2, 2}, {INT64_MAX}, {2, 2}, {0, 0, 0, 0});
    expect("diag_backward", {2}, {}, {2}, {1, 4});
    expect("diagonal", {2, 2, 2}, {}, {2, 2}, {1, 7, 2, 8});
    expect("diagonal", {2, 2, 2}, {1, -1, 1}, {2, 1}, {3, 7});
    expect("diag_embed", {2, 2}, {}, {2, 2, 2}, {1, 0, 0, 2, 3, 0, 0, 4});
    expect("diag_embed", {2, 2}, {0, 0, 1}, {2, 2, 2}, {1, 3, 0, 0, 0, 0, 2, 4});
    expect("diag_embed", {1}, {1, 1, 0}, {2, 2}, {0, 0, 1, 0});
    expect("diagflat", {}, {}, {1, 1}, {1});
    expect("diagflat", {2, 1}, {}, {2, 2}, {1, 0, 0, 2});
    expect("diagflat_backward", {2, 1}, {}, {2, 1}, {1, 4});
}

}  // namespace
}  // namespace ops::test
