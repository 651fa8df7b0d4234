// Mistakes that must not compile. The tests define each macro in turn and look for the message.
#include "ops/scan.hpp"

struct AtomicOnly : ops::reduce::Add {
    static constexpr bool IsCompatibleInMemoryDataOperation(
        ops::InMemoryDataOperationEnum operation) {
        return operation == ops::InMemoryDataOperationEnum::AtomicAdd;
    }
};

ops::Status mistake(const ops::TensorView<float>& x) {
#if defined(MIXED_DTYPES)
    return ops::logcumsumexp(x, ops::TensorView<double>{nullptr, {}});
#elif defined(CONST_OUTPUT)
    return ops::logcumsumexp(x, ops::TensorView<const float>(x));
#elif defined(WRONG_PAIRING)
    return ops::scan<AtomicOnly>(x, x);
#else
    return ops::logcumsumexp(x, x);
#endif
}
