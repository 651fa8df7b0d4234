// The gradient of a sum of gathered rows by its weight.
#include <cstddef>
#include <functional>
#include <numeric>
#include <vector>

#include "profiler/device_tensor.hpp"
#include "profiler/verify.hpp"
#include "reference/fold.h"

namespace ops::profiler {

double largest_edge_error(const Case& which, Tensors tensors, std::int64_t elements) {
    const detail::DimSet all = detail::DimSet{}.set();
    const auto x = read_lines<double>(tensors[0], all, 0, 1);
    const auto dy = read_lines<double>(tensors[1], all, 0, 1);
    const auto sources = read_lines<std::int64_t>(tensors[2], all, 0, 1);
    const auto ids = read_lines<std::int64_t>(tensors[3], all, 0, 1);
    const auto product = [](auto from, auto to) {
        return std::accumulate(from, to, std::int64_t{1}, std::multiplies{});
    };
    const auto summed = which.shape.begin() + which.segment.weight_rank;
    const std::int64_t heads = product(which.shape.begin() + 1, summed);
    const std::int64_t length = product(summed, which.shape.end());

    const auto dot = [&](std::int64_t output) {
        const std::int64_t source = sources[static_cast<std::size_t>(output / heads)];
        const std::int64_t id = ids[static_cast<std::size_t>(output / heads)];
        const bool is_kept =
            source >= 0 && source < which.sources() && id >= 0 && id < which.segments();
        std::vector<double> terms;
        for (std::int64_t i = 0; is_kept && i < length; ++i) {
            const auto at = [&](std::int64_t row) {
                return static_cast<std::size_t>((row * heads + output % heads) * length + i);
            };
            terms.push_back(x[at(source)] * dy[at(id)]);
        }
        return ops_reference_reduce(OPS_FOLD_SUM, std::ssize(terms), terms.data());
    };
    return largest_of_samples(
        std::ssize(ids) * heads, length, elements, [&](std::int64_t first, std::int64_t count) {
            std::vector<ops_folded> want;
            want.reserve(static_cast<std::size_t>(count));
            for (std::int64_t i = 0; i < count; ++i) want.push_back(dot(first + i));
            return error_against(which.dtype, read_lines<double>(tensors[4], {}, first, count),
                                 want, length);
        });
}

}  // namespace ops::profiler
