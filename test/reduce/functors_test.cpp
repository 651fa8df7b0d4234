#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <numbers>

#include <gtest/gtest.h>

#include "ops/reduce.hpp"
#include "test/support/compose.hpp"
#include "test/support/user_functors.hpp"

namespace ops::reduce {
namespace {

constexpr auto Set = InMemoryDataOperationEnum::Set;
constexpr auto AtomicAdd = InMemoryDataOperationEnum::AtomicAdd;
constexpr auto AtomicMax = InMemoryDataOperationEnum::AtomicMax;

constexpr float inf = std::numeric_limits<float>::infinity();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

static_assert(Functor<test::Compose, std::int64_t> && !Functor<int, float>);
static_assert(ExtremeFunctor<Max, float> && ExtremeFunctor<Min, int> &&
              ExtremeFunctor<AMax, double>);
static_assert(!ExtremeFunctor<Add, float> && !StatefulFunctor<Add, float>);
static_assert(StatefulFunctor<LogAddExp, float> && StatefulFunctor<SquaredAdd, int>);

static_assert(WritableWith<Add, AtomicAdd, float> && WritableWith<SquaredAdd, AtomicAdd, double>);
static_assert(WritableWith<Add, AtomicAdd, bfloat16>, "16-bit data adds in f32");
static_assert(!WritableWith<Add, AtomicMax, float> && !WritableWith<Max, AtomicMax, float>);
static_assert(!WritableWith<Mul, AtomicAdd, float> && !WritableWith<LogAddExp, AtomicAdd, float>);
static_assert(WritableWith<test::RootOfSquares, AtomicAdd, float>);
static_assert(!WritableWith<test::EitherEvent, AtomicAdd, float> &&
                  !WritableWith<test::Variance, AtomicAdd, float>,
              "atomic addition passes only to functors that add");
static_assert(!InMemoryDataOperationSupportedOnDataType<AtomicAdd, half>::value);
static_assert(InMemoryDataOperationSupportedOnDataType<Set, half>::value);
static_assert(GetIdentityValueForInMemoryDataOperation<float>(AtomicMax) == -inf);
static_assert(GetIdentityValueForInMemoryDataOperation<int>(AtomicAdd) == 0);

template <class F, class T>
T fold(std::initializer_list<T> values) {
    T total = F::template GetIdentityValue<T>();
    for (const T value : values) F{}(total, value);
    return total;
}

template <class F>
class EveryFunctor : public testing::Test {};

using Functors = testing::Types<Add, SquaredAdd, AbsAdd, Mul, Max, Min, AMax, Hypot, LogAddExp>;
TYPED_TEST_SUITE(EveryFunctor, Functors);

TYPED_TEST(EveryFunctor, MergingStatesAgreesWithFolding) {
    using M = Monoid<TypeParam, double>;
    const auto left = M::append(M::lift(-3), 0.5);
    const auto right = M::merge(M::lift(2), M::lift(-1.5));
    EXPECT_DOUBLE_EQ(M::lower(M::merge(left, right)), fold<TypeParam>({-3.0, 0.5, 2.0, -1.5}));
    EXPECT_TRUE(TypeParam::IsCompatibleInMemoryDataOperation(Set));
}

TYPED_TEST(EveryFunctor, TheIdentityChangesNothing) {
    using M = Monoid<TypeParam, float>;
    for (const float value : {-inf, -2.5F, 0.0F, 1e30F, inf}) {
        EXPECT_EQ(M::lower(M::merge(M::identity(), M::lift(value))), M::lower(M::lift(value)));
        EXPECT_EQ(M::lower(M::merge(M::lift(value), M::identity())), M::lower(M::lift(value)));
    }
}

TYPED_TEST(EveryFunctor, NanPropagates) {
    using M = Monoid<TypeParam, float>;
    EXPECT_TRUE(std::isnan(fold<TypeParam>({1.0F, nan, inf, 2.0F})));
    EXPECT_TRUE(std::isnan(M::lower(M::merge(M::lift(nan), M::lift(1)))));
    EXPECT_TRUE(std::isnan(M::lower(M::merge(M::lift(1), M::lift(nan)))));
}

TEST(Functors, Results) {
    EXPECT_EQ(fold<Add>({2, -3, 4}), 3);
    EXPECT_EQ(fold<SquaredAdd>({2, -3, 4}), 29);
    EXPECT_EQ(fold<AbsAdd>({2, -3, 4}), 9);
    EXPECT_DOUBLE_EQ(fold<Hypot>({3e200, -4e200}), 5e200);
    EXPECT_EQ(fold<Mul>({2, -3, 4}), -24);
    EXPECT_EQ(fold<Max>({-2, -3}), -2);
    EXPECT_EQ(fold<Min>({2, 3}), 2);
    EXPECT_EQ(fold<AMax>({2, -5, 4}), 5);
    EXPECT_EQ(fold<Max>({-inf}), -inf);
    EXPECT_EQ(fold<Min>({inf}), inf);
    EXPECT_DOUBLE_EQ(fold<LogAddExp>({1000.0, 1000.0}), 1000 + std::numbers::ln2);
}

template <class F>
float variance_beside_padding() {
    using M = Monoid<F, float>;
    const auto left = M::append(M::merge(M::identity(), M::lift(101)), 102);
    const auto right = M::append(M::append(M::identity(), 103), 104);
    return M::lower(M::merge(M::merge(left, M::identity()), right));
}

TEST(Functors, AnEmptyStateHoldsNoSample) {
    EXPECT_EQ(variance_beside_padding<test::Variance>(), 1.25);
    EXPECT_EQ(variance_beside_padding<test::VarianceWithIdentity>(), 1.25);
    static_assert(sizeof(Monoid<test::VarianceWithIdentity, float>::State) == 12, "it has no flag");
}

TEST(Functors, ADerivedProductKeepsItsRange) {
    struct Times : Mul {};
    using M = Monoid<Times, float>;
    EXPECT_EQ(M::lower(M::append(M::append(M::lift(1e30F), 1e30F), 0)), 0);
}

TEST(Functors, IntegersWrap) {
    EXPECT_EQ(fold<Add>({INT32_MAX, 1}), INT32_MIN);
    EXPECT_EQ(fold<Mul>({INT64_MAX, std::int64_t{2}}), -2);
    EXPECT_EQ(fold<SquaredAdd>({1 << 16}), 0);
}

TEST(Functors, TheFirstTieAndTheFirstNanStay) {
    const auto changes = [](auto functor, float a, float b) {
        bool changed = false;
        functor(a, b, changed);
        return changed;
    };
    EXPECT_TRUE(changes(Max{}, 1, 2) && changes(Min{}, 2, 1) && changes(AMax{}, 1, -2));
    EXPECT_FALSE(changes(Max{}, 2, 2) || changes(Max{}, -0.0F, 0.0F) || changes(AMax{}, 2, -2));
    EXPECT_TRUE(changes(Min{}, 1, nan));
    EXPECT_FALSE(changes(Min{}, nan, nan) || changes(Max{}, nan, inf));
}

}  // namespace
}  // namespace ops::reduce
