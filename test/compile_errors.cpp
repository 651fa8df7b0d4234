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

ops::Status mistake(const ops::TensorView<float>& x) {
#if defined(MIXED_DTYPES)
    return ops::logcumsumexp(x, ops::TensorView<double>{nullptr, {}});
#elif defined(CONST_OUTPUT)
    return ops::logcumsumexp(x, ops::TensorView<const float>(x));
#elif defined(WRONG_PAIRING)
    return ops::scan<AtomicOnly>(x, x);
#elif defined(WIDE_STATE)
    return ops::scan<FiveNumbers>(x, x);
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
