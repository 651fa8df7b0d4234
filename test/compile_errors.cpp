// Mistakes that must not compile. The tests define each macro in turn and look for the message.
#include <array>

#include "ops/ops.hpp"

struct AtomicOnly : ops::reduce::Add {
    static constexpr bool IsCompatibleInMemoryDataOperation(
        ops::InMemoryDataOperationEnum operation) {
        return operation == ops::InMemoryDataOperationEnum::AtomicAdd;
    }
};

struct FiveNumbers : ops::reduce::Max {
    template <class T>
    using State = std::array<double, 5>;
    static State<float> Lift(float value);
    static State<float> Merge(State<float> a, State<float> b);
    static float Lower(State<float> state);
};

struct Range : ops::reduce::Max {
    template <class T>
    using State = std::array<T, 2>;
    static State<float> Lift(float value);
    static State<float> Merge(State<float> a, State<float> b);
    static float Lower(State<float> state);
};

struct MemberMerge : Range {
    State<float> Merge(State<float> a, State<float> b) const;
};

struct WrongLower : Range {
    static State<float> Lower(State<float> state);
};

struct WrongIdentity : Range {
    template <class T>
    static T Identity();
};

struct LoneLower : ops::reduce::Add {
    static float Lower(float total);
};

struct ReturnedResult : ops::reduce::Add {
    float operator()(float a, float b) const;
};

struct UnusedOperator : ops::reduce::SquaredAdd {
    void operator()(float& a, float b) const;
};

ops::Status mistake(const ops::TensorView<float>& x) {
#if defined(MIXED_DTYPES)
    return ops::logcumsumexp(x, ops::TensorView<double>{nullptr, {}});
#elif defined(CONST_OUTPUT)
    return ops::logcumsumexp(x, ops::TensorView<const float>(x));
#elif defined(WRONG_PAIRING)
    return ops::scan<AtomicOnly>(x, x);
#elif defined(WIDE_STATE)
    return ops::scan<FiveNumbers>(x, x);
#elif defined(MEMBER_MERGE)
    return ops::reduction<MemberMerge>(x, x);
#elif defined(WRONG_LOWER)
    return ops::scan<WrongLower>(x, x);
#elif defined(LONE_LOWER)
    return ops::reduction<LoneLower>(x, x);
#elif defined(WRONG_IDENTITY)
    return ops::segment_reduce<WrongIdentity>(x, ops::TensorView<int>{nullptr, {}}, x);
#elif defined(RETURNED_RESULT)
    return ops::reduction<ReturnedResult>(x, x);
#elif defined(UNUSED_OPERATOR)
    return ops::reduction<UnusedOperator>(x, x);
#elif defined(INTEGER_MEAN)
    return ops::mean(ops::TensorView<int>{nullptr, {}}, ops::TensorView<int>{nullptr, {}});
#elif defined(NARROWER_OUTPUT)
    return ops::sum(x, ops::TensorView<ops::half>{nullptr, {}});
#elif defined(INDEX_OF_A_SUM)
    return ops::reduce_with_index<ops::reduce::Add>(x, x, ops::TensorView<long>{nullptr, {}});
#elif defined(FLOAT_IDS)
    return ops::unsorted_segment_sum(x, x, x);
#elif defined(INTEGER_SEGMENT_MEAN)
    const ops::TensorView<int> integers{nullptr, {}};
    return ops::unsorted_segment_mean(integers, integers, integers);
#elif defined(INTEGER_LOSS)
    const ops::TensorView<int> integers{nullptr, {}};
    return ops::multilabel_soft_margin_loss(integers, integers, integers);
#elif defined(NO_GRADIENT)
    return ops::loss_backward(x, x, x, x, [](float logit, float target) { return logit - target; });
#else
    return ops::logcumsumexp(x, x);
#endif
}
