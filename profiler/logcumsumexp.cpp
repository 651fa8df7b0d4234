#include "profiler/logcumsumexp.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <numeric>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ops/scan.hpp"
#include "profiler/device_tensor.hpp"
#include "profiler/dtypes.hpp"
#include "profiler/timing.hpp"
#include "reference/error.h"
#include "reference/logcumsumexp.h"

namespace ops::profiler {
namespace {

template <class DeviceOp>
std::vector<std::unique_ptr<BaseOperator>> instances_of() {
    auto typed = DeviceOperationInstanceFactory<DeviceOp>::GetInstances();
    return {std::make_move_iterator(typed.begin()), std::make_move_iterator(typed.end())};
}

class LogCumSumExp final : public Workload {
  public:
    explicit LogCumSumExp(const ScanCase& scan) : scan_(scan) {
        const Dims lengths = scan.shape;
        const auto or_dense = [&](const std::vector<std::int64_t>& strides) {
            return strides.empty() ? contiguous_strides(lengths) : Dims(strides);
        };
        const Dims in = or_dense(scan.input_strides);
        const Dims out = or_dense(scan.output_strides);
        title = command_line(scan);
        error_bound = ops_reference_bound(scan.dtype);
        instances = logcumsumexp_instances(scan.dtype, scan.backward);
        with_element(scan.dtype, [&]<class T>(T /*element*/) {
            const TensorView<T> x{nullptr, lengths, in};
            const TensorView<T> y{nullptr, lengths, out};
            throw_on_error(logcumsumexp_workspace_size(x, y, scan.options).status);
        });
        if (detail::is_empty(lengths)) {
            throw std::invalid_argument("the shape has no elements to time");
        }
        elements_ =
            std::accumulate(lengths.begin(), lengths.end(), std::int64_t{1}, std::multiplies{});

        // A broadcast input is read once, however often it is used.
        double inputs = 1;
        for (int dim = 0; dim < lengths.size(); ++dim) {
            if (in[dim] != 0) inputs *= static_cast<double>(lengths[dim]);
        }
        bytes = ((scan.backward ? 2 : 1) * inputs + static_cast<double>(elements_)) *
                dtype_size(scan.dtype);

        sets_.resize(static_cast<std::size_t>(buffer_sets(bytes)));
        std::uint32_t seed = 0;
        for (std::vector<DeviceTensor>& set : sets_) {
            for (int input = 0; input < (scan.backward ? 2 : 1); ++input) {
                set.emplace_back(scan.dtype, lengths, in, scan.misalign).randomize(++seed);
            }
            set.emplace_back(scan.dtype, lengths, out, scan.misalign);
            arguments.push_back(make_argument(set));
        }
    }

    void poison() const override { sets_.front().back().poison(); }

    /// Goes through the lines in batches, evenly spaced if there are too many, ending on the last.
    double error(std::int64_t elements) const override {
        const int rank = static_cast<int>(scan_.shape.size());
        const int dim = (scan_.options.dim + rank) % rank;
        const std::int64_t length = scan_.shape[static_cast<std::size_t>(dim)];
        const std::int64_t lines = elements_ / length;
        const std::int64_t batch = std::clamp<std::int64_t>((1 << 16) / length, 1, lines);
        const std::int64_t spacing = batch * std::max<std::int64_t>(elements_ / elements, 1);
        double worst = 0;
        for (std::int64_t first = 0; first < lines - batch; first += spacing) {
            worst = std::max(worst, batch_error(dim, first, batch));
        }
        return std::max(worst, batch_error(dim, lines - batch, batch));
    }

    std::string cpp_call(const std::string& instance) const override {
        return fmt::format(
            "ops::Status status = ops::logcumsumexp{}, {{.dim = {}{}{}}},\n"
            "    {{.stream = stream, .instance = \"{}\"}});",
            scan_.backward ? "_backward(x, dy, dx" : "(x, y", scan_.options.dim,
            scan_.options.exclusive ? ", .exclusive = true" : "",
            scan_.options.reverse ? ", .reverse = true" : "", instance);
    }

  private:
    std::unique_ptr<BaseArgument> make_argument(const std::vector<DeviceTensor>& set) const {
        return with_element(scan_.dtype, [&]<class T>(T /*element*/) {
            const BaseOperator& first = *instances.front();
            if (scan_.backward) {
                return dynamic_cast<const DeviceLogCumSumExpBackward<T>&>(first)
                    .MakeArgumentPointer(set[0].view(), set[1].view(), set[2].view(),
                                         scan_.options);
            }
            return dynamic_cast<const DeviceLogCumSumExp<T>&>(first).MakeArgumentPointer(
                set[0].view(), set[1].view(), scan_.options);
        });
    }

    double batch_error(int dim, std::int64_t first, std::int64_t count) const {
        std::vector<std::vector<double>> lines;
        for (const DeviceTensor& tensor : sets_.front()) {
            lines.push_back(tensor.read_lines(dim, first, count));
        }
        const auto size = static_cast<std::int64_t>(lines[0].size());
        const std::int64_t n = size / count;
        std::vector<double> want(lines[0].size());
        std::vector<double> scale(lines[0].size());
        const auto [unused, exclusive, reverse] = scan_.options;
        for (std::int64_t at = 0; at < size; at += n) {
            if (scan_.backward) {
                ops_reference_logcumsumexp_backward(n, lines[0].data() + at, lines[1].data() + at,
                                                    exclusive, reverse, want.data() + at,
                                                    scale.data() + at);
            } else {
                ops_reference_logcumsumexp(n, lines[0].data() + at, exclusive, reverse,
                                           want.data() + at, scale.data() + at);
            }
        }
        return ops_reference_error(scan_.dtype, size, lines.back().data(), want.data(),
                                   scale.data(), n);
    }

    ScanCase scan_;
    std::int64_t elements_ = 0;
    std::vector<std::vector<DeviceTensor>> sets_;  // each holds the inputs, then the output
};

}  // namespace

std::string command_line(const ScanCase& scan) {
    std::string text =
        fmt::format("logcumsumexp --shape {} --dim {} --dtype {}", fmt::join(scan.shape, "x"),
                    scan.options.dim, dtype_name(scan.dtype));
    if (!scan.input_strides.empty()) {
        text += fmt::format(" --strides {}", fmt::join(scan.input_strides, ","));
    }
    if (!scan.output_strides.empty()) {
        text += fmt::format(" --output-strides {}", fmt::join(scan.output_strides, ","));
    }
    if (scan.misalign != 0) text += fmt::format(" --misalign {}", scan.misalign);
    if (scan.options.exclusive) text += " --exclusive";
    if (scan.options.reverse) text += " --reverse";
    return scan.backward ? text + " --backward" : text;
}

std::vector<std::unique_ptr<BaseOperator>> logcumsumexp_instances(ops_dtype dtype, bool backward) {
    return with_element(dtype, [&]<class T>(T /*element*/) {
        return backward ? instances_of<DeviceLogCumSumExpBackward<T>>()
                        : instances_of<DeviceLogCumSumExp<T>>();
    });
}

std::unique_ptr<Workload> logcumsumexp_workload(const ScanCase& scan) {
    return std::make_unique<LogCumSumExp>(scan);
}

}  // namespace ops::profiler
