#include "test/support/generator.hpp"

#include <algorithm>
#include <numeric>

#include "src/table/table.hpp"

namespace ops::test {

bool is_built(ops_dtype dtype) {
    return std::ranges::count(table::operation(table::Id::sum).variants, dtype,
                              [](const auto& each) { return each->dtype; }) > 0;
}

std::vector<ops_dtype> built_floats() {
    std::vector<ops_dtype> dtypes{OPS_F32, OPS_F16, OPS_BF16, OPS_F64};
    std::erase_if(dtypes, [](ops_dtype dtype) { return !is_built(dtype); });
    return dtypes;
}

Values random_values(std::size_t count, std::uint32_t seed, double deviation) {
    std::minstd_rand random(seed);
    std::normal_distribution<double> normal(0, deviation);
    Values values(count);
    for (double& value : values) value = normal(random);
    return values;
}

Dims Generator::lengths(int room) {
    std::vector<int> all(static_cast<std::size_t>(below(one_in(3) ? 9 : 4)));
    for (int& length : all) {
        length = 1 + below(std::min(room, 2 << below(all.size() > 3 ? 3 : 14)));
        if (length > 8 && one_in(2)) length -= length % 8;
        room /= length;
    }
    std::ranges::shuffle(all, random_);
    return all;
}

Placement Generator::placement(const Dims& lengths, bool may_broadcast) {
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

}  // namespace ops::test
