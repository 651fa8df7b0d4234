// Recurrences, and scans that go on from a state.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <type_traits>
#include <vector>

#include "profiler/device_tensor.hpp"
#include "profiler/dtypes.hpp"
#include "profiler/operands.hpp"
#include "profiler/verify.hpp"
#include "reference/logcumsumexp.h"
#include "reference/recurrence.h"

namespace ops::profiler {
namespace {

/// Some consecutive lines of a call.
class Lines {
  public:
    Lines(const Case& which, Tensors tensors, std::int64_t first, std::int64_t count)
        : case_(which),
          tensors_(tensors),
          first_(first),
          count_(static_cast<std::size_t>(count)),
          length_(static_cast<std::size_t>(which.line_length())),
          words_(which.function().indexed ? 3 : 1) {}

    double error() const {
        const Function& function = case_.function();
        if (function.is_recurrence()) {
            return function.is_gradient() ? of_gradients() : of_recurrences();
        }
        return is_integer(case_.dtype) ? of_scans<std::int64_t, ops_folded_integer>()
                                       : of_scans<double, ops_folded>();
    }

  private:
    template <class Value = double>
    std::vector<Value> steps(std::size_t operand) const {
        return read_lines<Value>(tensors_[operand], case_.steps(), first_,
                                 static_cast<std::int64_t>(count_));
    }

    /// Zeros if the call has no such state.
    template <class Value = double>
    std::vector<Value> state(std::string_view name) const {
        const auto tensor = tensor_named(case_, tensors_, name);
        if (!tensor) return std::vector<Value>(count_ * words_);
        const unsigned last_dim = words_ > 1 ? 1U << (tensor->lengths.size() - 1) : 0;
        return read_lines<Value>(*tensor, last_dim, first_, static_cast<std::int64_t>(count_));
    }

    /// A reference is itself rounded to f64, which matters where the bound counts such roundings.
    double distance(const std::vector<double>& got, std::vector<ops_folded> want,
                    bool is_wide = false) const {
        const ops_dtype dtype = is_wide ? binding_of(case_).accumulator : case_.dtype;
        if (dtype == OPS_F64 && case_.function().is_recurrence()) {
            for (ops_folded& each : want) each.scale += std::fabs(each.value);
        }
        return error_against(dtype, got, want, case_.line_length() + 1);
    }

    static double distance(const std::vector<std::int64_t>& got,
                           const std::vector<ops_folded_integer>& want, bool /*is_wide*/ = false) {
        return std::ranges::equal(got, want, {}, {}, &ops_folded_integer::value) ? 0 : INFINITY;
    }

    /// 0 if the call has no such state.
    template <class Value, class Folded>
    double state_error(std::string_view name, const std::vector<Value>& got,
                       const std::vector<Folded>& want) const {
        const auto tensor = tensor_named(case_, tensors_, name);
        return tensor ? distance(got, want, tensor->dtype != case_.dtype) : 0;
    }

    /// A value that changes no result if it stands before a line that starts with `first`.
    template <class Value>
    Value neutral(Value first) const {
        const ops_fold fold = fold_of(case_.function());
        if (fold == OPS_FOLD_LOGSUMEXP) return detail::lowest<Value>;
        return words_ > 1 ? first : static_cast<Value>(fold == OPS_FOLD_PROD ? 1 : 0);
    }

    double of_recurrences() const {
        const auto a = steps(0);
        const auto b = steps(1);
        const auto initial = state("initial");
        std::vector<ops_folded> h(a.size());
        std::vector<ops_folded> last(count_);
        for (std::size_t line = 0, at = 0; line < count_; ++line, at += length_) {
            last[line] = ops_reference_recurrence(case_.line_length(), a.data() + at, b.data() + at,
                                                  initial[line], case_.scan.reverse, h.data() + at);
        }
        return std::max(distance(steps(2), h), state_error("final", state("final"), last));
    }

    double of_gradients() const {
        const auto a = steps(0);
        const auto h = steps(1);
        const auto dh = steps(2);
        const auto initial = state("initial");
        const auto d_final = state("d_final");
        std::vector<ops_folded> da(a.size());
        std::vector<ops_folded> db(a.size());
        std::vector<ops_folded> d_initial(count_);
        for (std::size_t line = 0, at = 0; line < count_; ++line, at += length_) {
            d_initial[line] = ops_reference_recurrence_backward(
                case_.line_length(), a.data() + at, h.data() + at, dh.data() + at, initial[line],
                d_final[line], case_.scan.reverse, da.data() + at, db.data() + at);
        }
        return std::max({distance(steps(3), da), distance(steps(4), db),
                         state_error("d_initial", state("d_initial"), d_initial)});
    }

    std::vector<ops_folded> scan(const std::vector<double>& x) const {
        const ops_fold fold = fold_of(case_.function());
        std::vector<ops_folded> y(x.size());
        if (fold != OPS_FOLD_LOGSUMEXP) {
            ops_reference_scan(fold, std::ssize(x), x.data(), false, case_.scan.reverse, y.data());
            return y;
        }
        std::vector<double> values(x.size());
        std::vector<double> scales(x.size());
        ops_reference_logcumsumexp(std::ssize(x), x.data(), false, case_.scan.reverse,
                                   values.data(), scales.data());
        for (std::size_t i = 0; i < y.size(); ++i) y[i] = {values[i], scales[i], 0};
        return y;
    }

    std::vector<ops_folded_integer> scan(const std::vector<std::int64_t>& x) const {
        std::vector<ops_folded_integer> y(x.size());
        ops_reference_scan_integers(fold_of(case_.function()), 8 * dtype_size(case_.dtype),
                                    std::ssize(x), x.data(), false, case_.scan.reverse, y.data());
        return y;
    }

    /// The state is one more step before the line, as `draw_state` has placed it.
    template <class Value, class Folded>
    double of_scans() const {
        const bool reverse = case_.scan.reverse;
        const auto x = steps<Value>(0);
        const auto initial = state<Value>("initial");
        const auto final = state<Value>("final");
        const std::int64_t length = case_.line_length();
        const bool has_initial = !case_.without.contains("initial");
        const bool counts_on = words_ > 1 && !case_.without.contains("final");
        std::vector<Folded> y, last;
        std::vector<Value> left;
        bool indices_agree = true;
        for (std::size_t line = 0; line < count_; ++line) {
            const Value* own = x.data() + line * length_;
            std::vector<Value> longer(own, own + length_);
            longer.insert(reverse ? longer.end() : longer.begin(),
                          has_initial ? initial[line * words_]
                                      : neutral(reverse ? longer.back() : longer.front()));
            auto all = scan(longer);
            for (Folded& each : all) each.index -= reverse ? 0 : 1;
            const auto from = all.begin() + (reverse == case_.scan.exclusive ? 1 : 0);
            y.insert(y.end(), from, from + length);
            last.push_back(reverse ? all.front() : all.back());

            const Value* words = final.data() + line * words_;
            left.push_back(words[0]);
            indices_agree &= !counts_on || (words[1] == static_cast<Value>(last.back().index) &&
                                            words[2] == static_cast<Value>(reverse ? -1 : length));
        }
        if (words_ > 1) {
            indices_agree &= std::ranges::equal(steps<std::int64_t>(2), y, {}, {}, &Folded::index);
        }
        if (!indices_agree) return INFINITY;
        return std::max(distance(steps<Value>(1), y), state_error("final", left, last));
    }

    const Case& case_;
    Tensors tensors_;
    std::int64_t first_;
    std::size_t count_, length_, words_;
};

}  // namespace

double error_with_states(const Case& which, Tensors tensors, std::int64_t first,
                         std::int64_t count) {
    return Lines(which, tensors, first, count).error();
}

}  // namespace ops::profiler
