#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "profiler/device_tensor.hpp"
#include "profiler/dtypes.hpp"
#include "profiler/verify.hpp"
#include "reference/error.h"
#include "reference/segment.h"

namespace ops::profiler {
namespace {

/// The columns of a call, which share one grouping of the rows.
class Columns {
  public:
    Columns(const Case& which, Tensors tensors)
        : case_(which),
          tensors_(tensors),
          segments_(which.segments()),
          ids_(read_lines<std::int64_t>(tensors[1], detail::DimSet{}.set(), 0, 1)),
          starts_(static_cast<std::size_t>(segments_) + 2),
          rows_(ids_.size()) {
        ops_reference_group(std::ssize(ids_), ids_.data(), segments_, starts_.data(), rows_.data());
    }

    double error(std::int64_t first, std::int64_t count) const {
        const bool integers = is_integer(case_.dtype);
        if (case_.function().is_gradient()) {
            return integers ? of_copies<std::int64_t>(first, count)
                            : of_copies<double>(first, count);
        }
        return integers ? of_integers(first, count) : of_floats(first, count);
    }

  private:
    template <class Value>
    std::vector<Value> read(std::size_t operand, std::int64_t first, std::int64_t count) const {
        const bool by_id = (operand == 0) != case_.function().is_gradient();
        const int leading = by_id ? case_.segment.id_rank : 1;
        return read_lines<Value>(tensors_[operand], (1U << leading) - 1, first, count);
    }

    template <class Value>
    double of_copies(std::int64_t first, std::int64_t count) const {
        const auto dy = read<Value>(0, first, count);
        const auto dx = read<Value>(2, first, count);
        std::vector<Value> want(dx.size());
        for (std::int64_t column = 0; column < count; ++column) {
            ops_reference_segment_sum_backward(std::ssize(ids_), ids_.data(), segments_,
                                               dy.data() + column * segments_,
                                               want.data() + column * std::ssize(ids_));
        }
        return std::ranges::equal(std::as_bytes(std::span(dx)), std::as_bytes(std::span(want)))
                   ? 0
                   : INFINITY;
    }

    double of_integers(std::int64_t first, std::int64_t count) const {
        const auto x = read<std::int64_t>(0, first, count);
        const auto got = read<std::int64_t>(2, first, count);
        std::vector<std::int64_t> scratch(ids_.size());
        std::vector<ops_folded_integer> want(got.size());
        for (std::int64_t column = 0; column < count; ++column) {
            ops_reference_segment_reduce_integers(
                case_.function().fold, 8 * dtype_size(case_.dtype), segments_, starts_.data(),
                rows_.data(), x.data() + column * std::ssize(ids_), scratch.data(),
                want.data() + column * segments_);
        }
        return std::ranges::equal(got, want, {}, {}, &ops_folded_integer::value) ? 0 : INFINITY;
    }

    double of_floats(std::int64_t first, std::int64_t count) const {
        const auto x = read<double>(0, first, count);
        const auto got = read<double>(2, first, count);
        std::vector<double> scratch(ids_.size());
        std::vector<ops_folded> folded(got.size());
        for (std::int64_t column = 0; column < count; ++column) {
            ops_reference_segment_reduce(case_.function().fold, segments_, starts_.data(),
                                         rows_.data(), x.data() + column * std::ssize(ids_),
                                         scratch.data(), folded.data() + column * segments_);
        }
        std::vector<double> want(got.size());
        std::vector<double> scale(got.size());
        std::ranges::transform(folded, want.begin(), &ops_folded::value);
        std::ranges::transform(folded, scale.begin(), &ops_folded::scale);
        return ops_reference_error(case_.dtype, std::ssize(got), got.data(), want.data(),
                                   scale.data(), std::ssize(ids_));
    }

    const Case& case_;
    Tensors tensors_;
    std::int64_t segments_;
    std::vector<std::int64_t> ids_, starts_, rows_;
};

}  // namespace

double largest_segment_error(const Case& which, Tensors tensors, std::int64_t elements) {
    std::int64_t width = 1;
    for (auto dim = static_cast<std::size_t>(which.segment.id_rank); dim < which.shape.size();
         ++dim) {
        width *= which.shape[dim];
    }
    const Columns columns(which, tensors);
    return largest_of_samples(
        width, std::max(which.id_count(), which.segments()), elements,
        [&](std::int64_t first, std::int64_t count) { return columns.error(first, count); });
}

}  // namespace ops::profiler
