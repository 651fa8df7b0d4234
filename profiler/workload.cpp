#include "ops/profile/workload.hpp"

#include <algorithm>
#include <cstddef>
#include <stdexcept>

#include "ops/core/device_buffer.hpp"
#include "ops/profile/timing.hpp"

namespace ops::profiler {
namespace {

auto prior_in(Slots slots) { return std::ranges::find(slots, "prior", &Slot::name); }

std::vector<const BaseOperator*> choose(const Workload& workload, const MeasureOptions& options) {
    const BaseArgument* argument = workload.sets.front().argument.get();
    // Instance 0 takes every valid problem, but for one that must be batch-invariant.
    const Status validity = workload.subject.instances.front()->CheckArgument(argument);
    if (validity.code() != OPS_UNSUPPORTED || !argument->batch_invariant) throw_on_error(validity);
    std::vector<const BaseOperator*> chosen;
    std::string names;
    for (const auto& instance : workload.subject.instances) {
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
    const BaseArgument* first = workload.sets.front().argument.get();
    Measurement result{instance.GetTypeString(), instance.IsDefaultPick(first)};
    result.workspace_bytes = instance.GetWorkSpaceSize(first);
    const DeviceBuffer<std::byte> workspace(result.workspace_bytes);
    for (const Buffers& set : workload.sets) {
        instance.SetWorkSpacePointer(set.argument.get(), workspace.data(), workspace.size());
    }

    // What is verified is what the timed runs wrote, unless they built on each other.
    const Slots slots = workload.sets.front().slots;
    if (verified_elements > 0) reset_outputs(slots);
    const auto invoker = instance.MakeInvokerPointer();
    const auto enqueue = [&](int set, Stream stream) {
        invoker->Run(workload.sets[static_cast<std::size_t>(set)].argument.get(),
                     {.stream = stream});
    };
    result.seconds = time_call(workload.bytes, enqueue, options.sampling);
    result.bytes_per_second = workload.bytes / result.seconds;
    if (options.compares_with_copy && is_memory_bound(workload.bytes)) {
        result.share_of_copy = result.bytes_per_second / copy_speed();
    }
    if (verified_elements > 0) {
        if (prior_in(slots) != slots.end()) {
            reset_outputs(slots);
            invoker->Run(first);
        }
        result.error = largest_error(workload.subject.oracle, slots, verified_elements);
        result.wrong = !(*result.error <= workload.subject.oracle.bound);
    }
    return result;
}

}  // namespace

void draw_normal(Slots slots, std::uint32_t seed) {
    seed *= static_cast<std::uint32_t>(slots.size());
    for (const Slot& slot : slots) {
        if (!slot.is_written) randomize(slot.tensor, {seed++});
    }
}

void reset_outputs(Slots slots) {
    for (const Slot& slot : slots) {
        if (slot.is_written) poison(slot.tensor);
    }
    if (const auto prior = prior_in(slots); prior != slots.end()) {
        copy_elements(std::ranges::find(slots, true, &Slot::is_written)->tensor, prior->tensor);
    }
}

Buffers::Buffers(const Subject& subject, std::uint32_t seed) : slots(subject.slots) {
    for (Slot& slot : slots) {
        const OutputTensor layout = slot.tensor;
        slot.tensor =
            memory_.emplace_back(layout.dtype, layout.lengths, layout.strides, subject.misalign)
                .view();
    }
    subject.draw(slots, seed);
    if (prior_in(slots) != Slots(slots).end()) reset_outputs(slots);
    argument = subject.argument(slots);
}

Workload::Workload(Subject given) : subject(std::move(given)) {
    for (const Slot& slot : subject.slots) bytes += distinct_bytes(slot.tensor);
    bytes = subject.bytes.value_or(bytes);
    while (std::ssize(sets) < buffer_sets(bytes)) {
        sets.emplace_back(subject, static_cast<std::uint32_t>(sets.size() + 1));
    }
}

std::vector<Measurement> measure(const Workload& workload, const MeasureOptions& options) {
    std::vector<Measurement> results;
    for (const BaseOperator* instance : choose(workload, options)) {
        results.push_back(measure_one(workload, *instance, options));
    }
    std::ranges::sort(results, {}, &Measurement::seconds);
    return results;
}

}  // namespace ops::profiler
