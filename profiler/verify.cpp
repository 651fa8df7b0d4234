#include "profiler/verify.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "profiler/device_tensor.hpp"
#include "profiler/dtypes.hpp"
#include "reference/error.h"
#include "reference/logcumsumexp.h"

namespace ops::profiler {
namespace {

/// The relative error of one rounding in the accumulator.
double roundoff(const Case& which) {
    return binding_of(which).accumulator == OPS_F64 ? 0x1p-53 : 0x1p-24;
}

/// Some consecutive lines of a call.
class Sample {
  public:
    Sample(const Case& which, Tensors tensors, const InputTensor* prior, std::int64_t length,
           std::int64_t first, std::int64_t count)
        : case_(which),
          function_(which.function()),
          scans_(function_.family == Family::scan),
          tensors_(tensors),
          prior_(prior),
          length_(length),
          first_(first),
          count_(count) {}

    double error() const { return is_integer(case_.dtype) ? of_integers() : of_floats(); }

  private:
    template <class Value>
    std::vector<Value> input(std::size_t operand) const {
        return read_lines<Value>(tensors_[operand], case_.steps(), first_, count_);
    }

    template <class Value>
    std::vector<Value> output(const InputTensor& tensor) const {
        return read_lines<Value>(tensor, scans_ ? case_.steps() : detail::DimSet{}, first_, count_);
    }

    const InputTensor& values() const { return tensors_[function_.is_gradient() ? 2 : 1]; }
    bool has_values() const { return !function_.indexed || tensors_.size() == 3; }
    std::size_t outputs() const {
        return static_cast<std::size_t>(count_ * (scans_ ? length_ : 1));
    }

    template <class Folded>
    bool indices_agree(const std::vector<Folded>& want) const {
        return !function_.indexed || std::ranges::equal(output<std::int64_t>(tensors_.back()), want,
                                                        {}, {}, &Folded::index);
    }

    double of_integers() const {
        const auto x = input<std::int64_t>(0);
        const int bits = 8 * dtype_size(binding_of(case_).accumulator);
        std::vector<ops_folded_integer> want(outputs());
        for (std::int64_t line = 0, at = 0; line < count_; ++line, at += length_) {
            if (scans_) {
                ops_reference_scan_integers(fold_of(function_), bits, length_, x.data() + at,
                                            case_.scan.exclusive, case_.scan.reverse,
                                            want.data() + at);
            } else {
                want[static_cast<std::size_t>(line)] =
                    ops_reference_reduce_integers(fold_of(function_), bits, length_, x.data() + at);
            }
        }
        if (!indices_agree(want)) return INFINITY;
        if (!has_values()) return 0;

        const auto got = output<std::int64_t>(values());
        const auto before = prior_ != nullptr ? output<std::int64_t>(*prior_) : got;
        const int output_bits = 8 * dtype_size(values().dtype);
        if (fold_of(function_) == OPS_FOLD_ABS_MAX && output_bits < bits) {
            const std::int64_t highest = (std::int64_t{1} << (output_bits - 1)) - 1;
            for (ops_folded_integer& each : want) each.value = std::min(each.value, highest);
        }
        const auto times = [](double factor, std::int64_t value) {
            return static_cast<std::uint64_t>(static_cast<std::int64_t>(factor)) *
                   static_cast<std::uint64_t>(value);
        };
        for (std::size_t i = 0; i < got.size(); ++i) {
            const std::uint64_t blended =
                times(case_.reduce.alpha, want[i].value) + times(case_.reduce.beta, before[i]);
            if (got[i] != ops_reference_wrap(blended, output_bits)) return INFINITY;
        }
        return 0;
    }

    double of_floats() const {
        const auto x = input<double>(0);
        std::vector<double> want(outputs());
        std::vector<double> scale(outputs());
        if (scans_ && fold_of(function_) == OPS_FOLD_LOGSUMEXP) {
            expect_logcumsumexp(x, want, scale);
        } else {
            const std::vector<ops_folded> folded = fold(x);
            if (!indices_agree(folded)) return INFINITY;
            if (!has_values()) return 0;
            std::ranges::transform(folded, want.begin(), &ops_folded::value);
            std::ranges::transform(folded, scale.begin(), &ops_folded::scale);
        }
        if (case_.reduce.alpha != 1 || case_.reduce.beta != 0) blend(want, scale);
        return ops_reference_error(values().dtype, std::ssize(want),
                                   output<double>(values()).data(), want.data(), scale.data(),
                                   length_);
    }

    std::vector<ops_folded> fold(const std::vector<double>& x) const {
        std::vector<ops_folded> folded(outputs());
        for (std::int64_t line = 0, at = 0; line < count_; ++line, at += length_) {
            if (scans_) {
                ops_reference_scan(fold_of(function_), length_, x.data() + at, case_.scan.exclusive,
                                   case_.scan.reverse, folded.data() + at);
            } else {
                folded[static_cast<std::size_t>(line)] =
                    ops_reference_reduce(fold_of(function_), length_, x.data() + at);
            }
        }
        return folded;
    }

    void expect_logcumsumexp(const std::vector<double>& x, std::vector<double>& want,
                             std::vector<double>& scale) const {
        const bool exclusive = case_.scan.exclusive;
        const bool reverse = case_.scan.reverse;
        const auto dy = function_.is_gradient() ? input<double>(1) : std::vector<double>{};
        for (std::int64_t at = 0; at < std::ssize(x); at += length_) {
            if (function_.is_gradient()) {
                ops_reference_logcumsumexp_backward(length_, x.data() + at, dy.data() + at,
                                                    exclusive, reverse, want.data() + at,
                                                    scale.data() + at);
            } else {
                ops_reference_logcumsumexp(length_, x.data() + at, exclusive, reverse,
                                           want.data() + at, scale.data() + at);
            }
        }
    }

    /// Each of the two terms takes three more roundings: of its factor, its product and their sum.
    void blend(std::vector<double>& want, std::vector<double>& scale) const {
        const auto& [unused, alpha, beta] = case_.reduce;
        const auto before = beta != 0 ? output<double>(*prior_) : std::vector<double>(want.size());
        const double weight = 3 * roundoff(case_) / error_bound(case_);
        for (std::size_t i = 0; i < want.size(); ++i) {
            scale[i] = std::fabs(alpha) * scale[i] +
                       weight * (std::fabs(alpha * want[i]) + std::fabs(beta * before[i]));
            want[i] = alpha * want[i] + beta * before[i];
        }
    }

    const Case& case_;
    const Function& function_;
    bool scans_;
    Tensors tensors_;
    const InputTensor* prior_;
    std::int64_t length_, first_, count_;
};

}  // namespace

double error_bound(const Case& which) {
    if (is_integer(which.dtype) || which.function().family == Family::diagonal) return 0;
    if (fold_of(which.function()) == OPS_FOLD_PROD) return roundoff(which);
    return ops_reference_bound(binding_of(which).accumulator);
}

double largest_error(const Case& which, Tensors tensors, const InputTensor* prior,
                     std::int64_t elements) {
    const Family family = which.function().family;
    if (which.name == "gather_segment_sum_backward") {
        return largest_edge_error(which, tensors, elements);
    }
    if (family == Family::segment) return largest_segment_error(which, tensors, elements);
    if (family == Family::loss) return largest_loss_error(which, tensors, elements);
    if (family == Family::diagonal) return largest_diagonal_error(which, tensors, elements);
    const std::int64_t length = which.line_length();
    std::int64_t lines = 1;
    for (const std::int64_t each : which.lines_shape()) lines *= each;
    return largest_of_samples(lines, length, elements, [&](std::int64_t first, std::int64_t count) {
        return which.carries || which.function().is_recurrence()
                   ? error_with_states(which, tensors, first, count)
                   : Sample(which, tensors, prior, length, first, count).error();
    });
}

double error_against(ops_dtype dtype, const std::vector<double>& got,
                     const std::vector<ops_folded>& want, std::int64_t terms) {
    std::vector<double> values(want.size());
    std::vector<double> scales(want.size());
    std::ranges::transform(want, values.begin(), &ops_folded::value);
    std::ranges::transform(want, scales.begin(), &ops_folded::scale);
    return ops_reference_error(dtype, std::ssize(got), got.data(), values.data(), scales.data(),
                               terms);
}

double largest_of_samples(std::int64_t lines, std::int64_t length, std::int64_t elements,
                          const std::function<double(std::int64_t, std::int64_t)>& error) {
    if (lines == 0) return 0;
    const std::int64_t batch = std::clamp<std::int64_t>((1 << 16) / (length + 1), 1, lines);
    const std::int64_t spacing = batch * std::max<std::int64_t>(lines * length / elements, 1);
    double worst = error(lines - batch, batch);
    for (std::int64_t first = 0; first < lines - batch; first += spacing) {
        worst = std::max(worst, error(first, batch));
    }
    return worst;
}

}  // namespace ops::profiler
