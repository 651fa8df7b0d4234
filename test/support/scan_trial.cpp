#include "test/support/scan_trial.hpp"

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <type_traits>

#include "profiler/binding.hpp"
#include "profiler/dtypes.hpp"
#include "reference/error.h"
#include "reference/logcumsumexp.h"

namespace ops::test {
namespace {

std::string describe(const Kernel& kernel, const Trial& trial) {
    testing::Message text;
    text << kernel << " shape " << trial.lengths << " dim " << trial.options.dim
         << (trial.options.exclusive ? " exclusive" : "")
         << (trial.options.reverse ? " reverse" : "") << (trial.in_place ? " in place" : "");
    for (const Placement* each : {&trial.x, &trial.dy, &trial.output}) {
        text << ", strides " << each->strides << " + " << each->misalign;
    }
    return text.GetString();
}

/// Calls `action` with a value of the element type of a floating-point dtype of this build.
template <class Result, class Action>
Result with_built_float(ops_dtype dtype, const Action& action) {
    std::optional<Result> result;
    detail::for_each_built_element([&]<class T>(T element) {
        if constexpr (!std::is_integral_v<T>) {
            if (dtype_of<T> == dtype) result.emplace(action(element));
        }
    });
    if (!result) throw std::invalid_argument("this build lacks the dtype");
    return *result;
}

struct Outcome {
    Values x, dy, output;
};

std::optional<Outcome> perform(const Kernel& kernel, const Trial& trial) {
    GuardedTensor x(kernel.dtype, trial.lengths, trial.x);
    GuardedTensor dy(kernel.dtype, kernel.backward ? trial.lengths : Dims{0},
                     kernel.backward ? trial.dy : Placement{});
    const GuardedTensor separate(kernel.dtype, trial.lengths, trial.output);
    const GuardedTensor& output = trial.in_place ? x : separate;
    const auto [status, bytes] =
        workspace_size(kernel, trial.lengths, x.view().strides, dy.view().strides,
                       output.view().strides, trial.options);
    if (status.code() == OPS_UNSUPPORTED) return {};
    throw_on_error(status);
    EXPECT_LE(bytes, x.size() * static_cast<std::size_t>(dtype_size(kernel.dtype)) / 16 + 256);

    x.write(trial.x_values.empty() ? random_values(x.size(), 1) : trial.x_values);
    dy.write(trial.dy_values.empty() ? random_values(dy.size(), 2) : trial.dy_values);
    Outcome outcome{x.read(), dy.read(), {}};

    constexpr std::size_t guard = 64;
    const DeviceBuffer<std::byte> workspace(std::vector(bytes + guard, std::byte{0xff}));
    throw_on_error(
        call(kernel, x, dy, output, trial.options, {.workspace = {workspace.data(), bytes}}));
    const std::vector<std::byte> used = workspace.to_host();
    EXPECT_EQ(std::count(used.end() - guard, used.end(), std::byte{0xff}), guard);
    EXPECT_TRUE(output.surroundings_intact());
    outcome.output = output.read();
    return outcome;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Kernel& kernel) {
    return out << dtype_name(kernel.dtype) << (kernel.backward ? "_backward_" : "_forward_")
               << (kernel.instance.empty() ? "default" : kernel.instance);
}

std::vector<Kernel> all_kernels(bool backward) {
    std::vector<Kernel> kernels;
    for (const ops_dtype dtype : profiler::built_floats()) {
        const char* name = backward ? "logcumsumexp_backward" : "logcumsumexp";
        for (const auto& instance :
             profiler::binding_of({.name = name, .dtype = dtype}).instances()) {
            kernels.push_back({dtype, backward, instance->GetTypeString()});
        }
    }
    return kernels;
}

std::vector<Kernel> all_kernels() {
    std::vector<Kernel> kernels = all_kernels(false);
    std::ranges::copy(all_kernels(true), std::back_inserter(kernels));
    return kernels;
}

Status call(const Kernel& kernel, const GuardedTensor& x, const GuardedTensor& dy,
            const GuardedTensor& output, const ScanOptions& options, Execution execution) {
    execution.instance = kernel.instance;
    return with_built_float<Status>(kernel.dtype, [&]<class T>(T /*element*/) {
        if (!kernel.backward) {
            return logcumsumexp(x.as<const T>(), output.as<T>(), options, execution);
        }
        return logcumsumexp_backward(x.as<const T>(), dy.as<T>(), output.as<T>(), options,
                                     execution);
    });
}

WorkspaceSize workspace_size(const Kernel& kernel, const Dims& lengths, const Dims& x_strides,
                             const Dims& dy_strides, const Dims& output_strides,
                             const ScanOptions& options) {
    return with_built_float<WorkspaceSize>(kernel.dtype, [&]<class T>(T /*element*/) {
        const TensorView<T> x{nullptr, lengths, x_strides};
        const TensorView<T> dy{nullptr, lengths, dy_strides};
        const TensorView<T> output{nullptr, lengths, output_strides};
        const Execution execution{.instance = kernel.instance};
        return kernel.backward
                   ? logcumsumexp_backward_workspace_size(x, dy, output, options, execution)
                   : logcumsumexp_workspace_size(x, output, options, execution);
    });
}

std::optional<Values> run(const Kernel& kernel, const Trial& trial) {
    SCOPED_TRACE(describe(kernel, trial));
    auto outcome = perform(kernel, trial);
    if (!outcome) return {};
    return std::move(outcome->output);
}

void expect_right(const Kernel& kernel, const Dims& lengths, const ScanOptions& options,
                  const Values& x, const Values& dy, const Values& output) {
    const int rank = lengths.size();
    const int dim = options.dim < 0 ? options.dim + rank : options.dim;
    const std::int64_t n = rank == 0 ? 1 : lengths[dim];
    const auto length = static_cast<std::size_t>(n);
    const auto inner = static_cast<std::size_t>(rank == 0 ? 1 : contiguous_strides(lengths)[dim]);
    Values want(length);
    Values scale(length);
    for (std::size_t line = 0; line * length < x.size(); ++line) {
        const auto along = [&](const Values& all) {
            Values steps(length);
            const std::size_t first = line / inner * inner * length + line % inner;
            for (std::size_t i = 0; i < length; ++i) steps[i] = all[first + i * inner];
            return steps;
        };
        if (kernel.backward) {
            ops_reference_logcumsumexp_backward(n, along(x).data(), along(dy).data(),
                                                options.exclusive, options.reverse, want.data(),
                                                scale.data());
        } else {
            ops_reference_logcumsumexp(n, along(x).data(), options.exclusive, options.reverse,
                                       want.data(), scale.data());
        }
        ASSERT_LE(ops_reference_error(kernel.dtype, n, along(output).data(), want.data(),
                                      scale.data(), n),
                  ops_reference_bound(kernel.dtype))
            << "in line " << line;
    }
}

bool check(const Kernel& kernel, const Trial& trial) {
    SCOPED_TRACE(describe(kernel, trial));
    const auto outcome = perform(kernel, trial);
    if (outcome) {
        expect_right(kernel, trial.lengths, trial.options, outcome->x, outcome->dy,
                     outcome->output);
    }
    return outcome.has_value();
}

}  // namespace ops::test
