#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <functional>
#include <span>
#include <vector>

#include "ops/segment/plan.hpp"
#include "profiler/device_tensor.hpp"
#include "profiler/dtypes.hpp"
#include "profiler/operands.hpp"
#include "profiler/verify.hpp"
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
          ids_(names("ids")),
          sources_(names("sources")),
          starts_(static_cast<std::size_t>(segments_) + 2),
          rows_(ids_.size()) {
        ops_reference_group(std::ssize(ids_), ids_.data(), segments_, starts_.data(), rows_.data());
    }

    double error(std::int64_t first, std::int64_t count) const {
        const bool integers = is_integer(case_.dtype);
        if (case_.function().is_softmax() || case_.function().is_gather()) {
            double worst = 0;
            for (std::int64_t column = first; column < first + count; ++column) {
                worst = std::max(
                    worst, case_.function().is_gather() ? of_gathered(column) : of_softmax(column));
            }
            return worst;
        }
        if (case_.function().is_gradient()) {
            return integers ? of_copies<std::int64_t>(first, count)
                            : of_copies<double>(first, count);
        }
        return integers ? of_integers(first, count) : of_floats(first, count);
    }

    bool has_right_count() const {
        const auto dropped = names("dropped");
        return dropped.empty() || dropped[0] == std::ssize(ids_) - starts_.end()[-2];
    }

    /// Of a plan whose ids are all in range; ops/segment/plan.hpp has its layout.
    bool has_right_plan() const {
        std::vector<std::int64_t> want{std::ssize(ids_), segments_, 0};
        want.insert(want.end(), ids_.begin(), ids_.end());
        if (!detail::has_wide_copy(segments_) && !ids_.empty()) {
            std::vector<std::int32_t> narrow(ids_.begin(), ids_.end());
            narrow.resize(2 * ids_.size());
            std::memcpy(&want[detail::PlanHeader::words], narrow.data(),
                        std::span(narrow).size_bytes());
        }
        want.insert(want.end(), starts_.begin(), starts_.end() - 1);
        const int row_bits = detail::bits_for(std::ssize(ids_) - 1);
        for (const std::int64_t row : rows_) {
            want.push_back(ids_[static_cast<std::size_t>(row)] << row_bits | row);
        }
        return names("plan") == want;
    }

  private:
    std::vector<std::int64_t> names(std::string_view slot) const {
        const auto tensor = tensor_named(case_, tensors_, slot);
        if (!tensor) return {};
        return read_lines<std::int64_t>(*tensor, detail::DimSet{}.set(), 0, 1);
    }

    /// A column of a tensor whose leading dims are those of the ids.
    std::vector<double> down(const InputTensor& tensor, std::int64_t column) const {
        return read_lines<double>(tensor, (1U << case_.segment.id_rank) - 1, column, 1);
    }

    std::vector<ops_folded> reduce(ops_fold fold, const double* column) const {
        std::vector<double> scratch(ids_.size());
        std::vector<ops_folded> folded(static_cast<std::size_t>(segments_));
        ops_reference_segment_reduce(fold, segments_, starts_.data(), rows_.data(), column,
                                     scratch.data(), folded.data());
        return folded;
    }

    double of_softmax(std::int64_t column) const {
        const bool is_gradient = case_.function().is_gradient();
        const std::int64_t n = std::ssize(ids_);
        const auto x = down(tensors_[0], column);
        std::vector<ops_folded> want(ids_.size());
        if (is_gradient) {
            const auto dy = down(tensors_[1], column);
            std::vector<double> products(ids_.size());
            std::ranges::transform(x, dy, products.begin(), std::multiplies{});
            ops_reference_segment_softmax_backward(n, ids_.data(), segments_, x.data(), dy.data(),
                                                   reduce(OPS_FOLD_SUM, products.data()).data(),
                                                   want.data());
        } else {
            std::vector<long double> scratch(static_cast<std::size_t>(segments_));
            ops_reference_segment_softmax(n, ids_.data(), segments_, x.data(),
                                          reduce(OPS_FOLD_MAX, x.data()).data(), scratch.data(),
                                          want.data());
        }
        return error_against(case_.dtype, down(tensors_[is_gradient ? 3 : 2], column), want, 2);
    }

    double of_gathered(std::int64_t column) const {
        std::vector<double> weight(ids_.size(), 1);
        if (const auto tensor = tensor_named(case_, tensors_, "weight")) {
            const std::int64_t served =
                contiguous_strides(case_.shape)[tensor->lengths.size() - 1];  // columns
            weight = down(*tensor, column / served);
        }
        std::vector<double> terms(ids_.size());
        ops_reference_gather(std::ssize(ids_), sources_.data(), case_.sources(),
                             down(tensors_[0], column).data(), weight.data(), terms.data());
        return error_against(case_.dtype, down(tensors_[3], column),
                             reduce(OPS_FOLD_SUM, terms.data()), std::ssize(ids_));
    }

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
                fold_of(case_.function()), 8 * dtype_size(case_.dtype), segments_, starts_.data(),
                rows_.data(), x.data() + column * std::ssize(ids_), scratch.data(),
                want.data() + column * segments_);
        }
        return std::ranges::equal(got, want, {}, {}, &ops_folded_integer::value) ? 0 : INFINITY;
    }

    double of_floats(std::int64_t first, std::int64_t count) const {
        const auto x = read<double>(0, first, count);
        const auto got = read<double>(2, first, count);
        std::vector<ops_folded> want;
        for (std::int64_t column = 0; column < count; ++column) {
            const auto folded =
                reduce(fold_of(case_.function()), x.data() + column * std::ssize(ids_));
            want.insert(want.end(), folded.begin(), folded.end());
        }
        return error_against(case_.dtype, got, want, std::ssize(ids_));
    }

    const Case& case_;
    Tensors tensors_;
    std::int64_t segments_;
    std::vector<std::int64_t> ids_, sources_, starts_, rows_;
};

}  // namespace

double largest_segment_error(const Case& which, Tensors tensors, std::int64_t elements) {
    std::int64_t width = 1;
    for (auto dim = static_cast<std::size_t>(which.segment.id_rank); dim < which.shape.size();
         ++dim) {
        width *= which.shape[dim];
    }
    const Columns columns(which, tensors);
    if (which.function().is_plan()) return columns.has_right_plan() ? 0 : INFINITY;
    if (!columns.has_right_count()) return INFINITY;
    return largest_of_samples(
        width, std::max(which.id_count(), which.segments()), elements,
        [&](std::int64_t first, std::int64_t count) { return columns.error(first, count); });
}

}  // namespace ops::profiler
