// The large sums in f64. Their cases in the other dtypes are those of other groups.
#include <vector>

#include "benchmark/targets.hpp"

namespace ops::benchmark {

std::vector<Target> f64_targets() {
    const auto of = [](const char* function, const char* name, const char* flags) -> Target {
        return {"f64", name, function, Figure::share_of_copy, {.f64 = 85}, {}, {{flags}}};
    };
    return {of("sum", "2^28", "--shape 268435456"),
            of("sum", "65536x4096, dim 1", "--shape 65536x4096 --dim 1"),
            of("sum", "65536x4096, dim 0", "--shape 65536x4096 --dim 0"),
            of("cumsum", "65536x4096, dim 1", "--shape 65536x4096"),
            of("cumsum", "2^28", "--shape 268435456"),
            of("unsorted_segment_sum", "2315598x128 into 169,343",
               "--shape 2315598x128 --segments 169343")};
}

}  // namespace ops::benchmark
