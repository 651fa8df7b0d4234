// Errors, the one-call functions, and bits that are not numbers.
#include <cstdint>
#include <vector>

#include "ops/diagonal.hpp"
#include "test/support/arguments.hpp"

namespace ops::test {
namespace {

using Floats = TensorView<float>;

class DiagonalArguments : public ArgumentsTest {
  protected:
    const Floats vector{in, {3}}, matrix{in, {3, 3}}, cube{in, {3, 3, 3}};
    const Floats line{out, {3}}, square{out, {3, 3}};
};

TEST_F(DiagonalArguments, Ranks) {
    expect(diag(cube, square), "x has shape [3, 3, 3], but diag takes a vector or a matrix");
    expect(diag(Floats{in, {}}, square), "diag takes a vector or a matrix");
    expect(diag_backward(vector, Floats{out, {3, 3, 3}}), "dx has shape [3, 3, 3]");
    expect(diagonal(vector, line), "x has shape [3], which holds no matrix");
    expect(diag_embed(Floats{in, {}}, square), "x has rank 0, but diagonals have rank 1 to 7");
    expect(diag_embed(Floats{in, {1, 1, 1, 1, 1, 1, 1, 1}}, square), "x has rank 8");
}

TEST_F(DiagonalArguments, DimsAndShapes) {
    expect(diagonal(cube, square, {.dim2 = 3}),
           "dim2 3 is out of range for x of shape [3, 3, 3]: expected -3 to 2");
    expect(diagonal(cube, square, {.dim1 = -2}), "dim1 and dim2 are both dim 1");
    expect(diag_embed(vector, square, {.dim1 = 2}), "expected -2 to 1");
    expect(diagonal(Floats{in, {0, 3}}, Floats{out, {0}}, {.dim1 = 9}), "dim1 9 is out of range");
    expect(diag(matrix, line, {.dim1 = 1}), "not for diag or diagflat");
    expect(diag(vector, square, {-1}),
           "y has shape [3, 3] but x of shape [3] with offset -1 needs [4, 4]");
    expect(diagflat_backward(matrix, square),
           "dy has shape [3, 3] but dx of shape [3, 3] with offset 0 needs [9, 9]");
}

TEST_F(DiagonalArguments, OffsetsThatOverflow) {
    for (const std::int64_t offset :
         {INT64_MAX, INT64_MIN, std::int64_t{1} << 32, std::int64_t{-400'000}}) {
        expect(diag(vector, square, {offset}), "the size of a matrix overflows");
        expect(diag_embed(vector, square, {offset}), "the size of a matrix overflows");
    }
}

TEST_F(DiagonalArguments, Addresses) {
    expect(diag(Floats{nullptr, {3}}, square), "x has null data");
    expect(diag(line, square), "overlaps x");
    expect(diag(vector, Floats{out, {3, 3}, {1, 1}}), "y overlaps itself");
    expect(diag(vector, Floats{out, {3, 3}, {5, 1}}, {}, {.instance = "vectors"}),
           "not made of whole vectors", OPS_UNSUPPORTED);
}

TEST_F(DiagonalArguments, DtypesOfTheDeviceOp) {
    const auto op =
        std::move(DeviceOperationInstanceFactory<DeviceDiagonal<float>>::GetInstances()[0]);
    const auto check = [&](const InputTensor& x) {
        return op->CheckArgument(
            op->MakeArgumentPointer(DiagonalFunction::diag, x, square, {}).get());
    };
    expect(check(TensorView<double>{nullptr, {3}}), "x has dtype f64, expected one of 4 bytes");
    expect(check(TensorView<int>{nullptr, {3}}), "y has dtype f32, expected i32");
}

// A signalling NaN with a payload, -0 and a subnormal.
template <class T, class Bits>
void expect_bits_kept(const std::vector<Bits>& bits) {
    const DeviceBuffer<Bits> given(bits);
    const TensorView x{reinterpret_cast<const T*>(given.data()), {3}};
    for (const char* instance : {"strided", "small", "vectors"}) {
        const DeviceBuffer<Bits> built(9), taken(3);
        const TensorView square{reinterpret_cast<T*>(built.data()), {3, 3}};
        throw_on_error(diag(x, square, {}, {.instance = instance}));
        throw_on_error(diagonal(square, TensorView{reinterpret_cast<T*>(taken.data()), {3}}, {},
                                {.instance = instance}));
        EXPECT_EQ(built.to_host(),
                  (std::vector<Bits>{bits[0], 0, 0, 0, bits[1], 0, 0, 0, bits[2]}));
        EXPECT_EQ(taken.to_host(), bits);
    }
}

TEST(DiagonalValues, AreCopiedBitForBit) {
    expect_bits_kept<float, std::uint32_t>({0xff80'1234, 0x8000'0000, 1});
    expect_bits_kept<half, std::uint16_t>({0xfc12, 0x8000, 1});
    expect_bits_kept<bfloat16, std::uint16_t>({0xff82, 0x8000, 1});
#if defined(OPS_WITH_F64)
    expect_bits_kept<double, std::uint64_t>({0xfff0'0000'0000'1234, 1ULL << 63, 1});
#endif
#if defined(OPS_WITH_I8)
    expect_bits_kept<std::int8_t, std::uint8_t>({0xff, 0x80, 1});
#endif
}

}  // namespace
}  // namespace ops::test
