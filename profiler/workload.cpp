#include "profiler/workload.hpp"

#include <algorithm>
#include <cstddef>
#include <stdexcept>

#include "ops/core/device_buffer.hpp"
#include "profiler/timing.hpp"

namespace ops::profiler {
namespace {

std::vector<const BaseOperator*> choose(const Workload& workload, const MeasureOptions& options) {
    const BaseArgument* argument = workload.arguments.front().get();
    throw_on_error(workload.instances.front()->CheckArgument(argument));
    std::vector<const BaseOperator*> chosen;
    std::string names;
    for (const auto& instance : workload.instances) {
        names.append(" ").append(instance->GetTypeString());
        if (instance->GetTypeString() == options.instance) {
            throw_on_error(instance->CheckArgument(argument));
            return {instance.get()};
        }
        if (options.default_only ? instance->IsDefaultPick(argument)
                                 : instance->IsSupportedArgument(argument)) {
            chosen.push_back(instance.get());
        }
    }
    if (options.instance.empty()) return chosen;
    throw std::invalid_argument("no instance is called '" + options.instance +
                                "'; there are:" + names);
}

Measurement measure_one(const Workload& workload, const BaseOperator& instance,
                        const MeasureOptions& options) {
    const std::int64_t verified_elements = options.verified_elements;
    const BaseArgument* first = workload.arguments.front().get();
    Measurement result{instance.GetTypeString(), instance.IsDefaultPick(first)};
    result.workspace_bytes = instance.GetWorkSpaceSize(first);
    const DeviceBuffer<std::byte> workspace(result.workspace_bytes);
    for (const auto& argument : workload.arguments) {
        instance.SetWorkSpacePointer(argument.get(), workspace.data(), workspace.size());
    }

    // What is verified is what the timed runs wrote, unless they built on each other.
    if (verified_elements > 0) workload.reset();
    const auto invoker = instance.MakeInvokerPointer();
    result.seconds = time_call(workload.bytes, [&](int set, Stream stream) {
        invoker->Run(workload.arguments[static_cast<std::size_t>(set)].get(), {.stream = stream});
    });
    result.bytes_per_second = workload.bytes / result.seconds;
    if (options.compares_with_copy && is_memory_bound(workload.bytes)) {
        result.share_of_copy = result.bytes_per_second / copy_speed();
    }
    if (verified_elements > 0) {
        if (workload.reads_output) {
            workload.reset();
            invoker->Run(first);
        }
        result.error = workload.error(verified_elements);
        result.wrong = !(*result.error <= workload.error_bound);
    }
    return result;
}

}  // namespace

std::vector<Measurement> measure(const Workload& workload, const MeasureOptions& options) {
    std::vector<Measurement> results;
    for (const BaseOperator* instance : choose(workload, options)) {
        results.push_back(measure_one(workload, *instance, options));
    }
    std::ranges::sort(results, {}, &Measurement::seconds);
    return results;
}

}  // namespace ops::profiler
