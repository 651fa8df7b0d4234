#include <algorithm>
#include <cstddef>
#include <vector>

#include "profiler/device_tensor.hpp"
#include "profiler/verify.hpp"
#include "reference/error.h"
#include "reference/loss.h"

namespace ops::profiler {
namespace {

using Values = std::vector<double>;

/// The tensor with the shape of `x`, whose last dims its own stand for.
InputTensor broadcast(const InputTensor& tensor, const InputTensor& x) {
    Dims strides;
    for (int dim = tensor.lengths.size() - x.lengths.size(); dim < tensor.lengths.size(); ++dim) {
        strides.push_back(dim >= 0 && tensor.lengths[dim] > 1 ? tensor.strides[dim] : 0);
    }
    return {tensor.data, tensor.dtype, x.lengths, strides};
}

class Rows {
  public:
    Rows(const Case& which, Tensors tensors)
        : case_(which), tensors_(tensors), classes_(which.shape.back()) {
        for (const std::int64_t length : std::span(which.shape).first(which.shape.size() - 1)) {
            count_ *= length;
        }
    }

    double largest_error(std::int64_t elements) const {
        const bool is_gradient = case_.function().is_gradient();
        if (!is_gradient && case_.loss.reduction != LossReduction::none) return of_total();
        return largest_of_samples(
            count_, classes_, elements, [&](std::int64_t first, std::int64_t count) {
                return is_gradient ? of_gradients(first, count) : of_losses(first, count);
            });
    }

  private:
    struct Inputs {
        Values x, target, weight;

        const double* weight_at(std::int64_t i) const {
            return weight.empty() ? nullptr : weight.data() + i;
        }
    };

    struct Expected {
        Values want, scale;
    };

    Values read(const InputTensor& tensor, std::int64_t first, std::int64_t count) const {
        return read_lines<double>(tensor, 1U << (case_.shape.size() - 1), first, count);
    }

    Inputs inputs(std::int64_t first, std::int64_t count) const {
        return {read(tensors_[0], first, count), read(tensors_[1], first, count),
                case_.loss.is_weighted() ? read(broadcast(tensors_[2], tensors_[0]), first, count)
                                         : Values{}};
    }

    Expected losses(std::int64_t first, std::int64_t count) const {
        const Inputs in = inputs(first, count);
        const auto size = static_cast<std::size_t>(count);
        Expected rows{Values(size), Values(size)};
        for (std::int64_t row = 0, at = 0; row < count; ++row, at += classes_) {
            ops_reference_soft_margin(classes_, in.x.data() + at, in.target.data() + at,
                                      in.weight_at(at), rows.want.data() + row,
                                      rows.scale.data() + row);
        }
        return rows;
    }

    double divisor() const {
        return case_.loss.reduction == LossReduction::mean ? static_cast<double>(count_) : 1;
    }

    double error(const Values& got, const Expected& expected) const {
        return ops_reference_error(case_.dtype, std::ssize(got), got.data(), expected.want.data(),
                                   expected.scale.data(), count_ * classes_);
    }

    double of_losses(std::int64_t first, std::int64_t count) const {
        return error(read_lines<double>(tensors_.back(), {}, first, count), losses(first, count));
    }

    double of_total() const {
        long double want = 0;
        long double scale = 0;
        const std::int64_t batch = (1 << 20) / (classes_ + 1) + 1;
        for (std::int64_t first = 0; first < count_; first += batch) {
            const Expected rows = losses(first, std::min(batch, count_ - first));
            for (const double each : rows.want) want += each;
            for (const double each : rows.scale) scale += each;
        }
        return error(
            read_lines<double>(tensors_.back(), {}, 0, 1),
            {{static_cast<double>(want / divisor())}, {static_cast<double>(scale / divisor())}});
    }

    double of_gradients(std::int64_t first, std::int64_t count) const {
        const Inputs in = inputs(first, count);
        const bool is_shared = case_.loss.reduction != LossReduction::none;
        const Values dy = read_lines<double>(tensors_.last(2)[0], {}, is_shared ? 0 : first,
                                             is_shared ? 1 : count);
        Expected dx{in.x, in.x};
        for (std::int64_t row = 0, at = 0; row < count; ++row, at += classes_) {
            ops_reference_soft_margin_backward(
                classes_, in.x.data() + at, in.target.data() + at, in.weight_at(at),
                dy[is_shared ? 0 : static_cast<std::size_t>(row)] / divisor(), dx.want.data() + at,
                dx.scale.data() + at);
        }
        return error(read(tensors_.back(), first, count), dx);
    }

    const Case& case_;
    Tensors tensors_;
    std::int64_t classes_;
    std::int64_t count_ = 1;
};

}  // namespace

double largest_loss_error(const Case& which, Tensors tensors, std::int64_t elements) {
    return Rows(which, tensors).largest_error(elements);
}

}  // namespace ops::profiler
