#include "test/generic/job.hpp"

#include <algorithm>
#include <set>

#include "test/generic/kernels.hpp"

namespace ops::test {

Job::Job(const Case& call, std::uint32_t seed)
    : call_(call), subject_(profiler::subject_of(call, true)), buffers_(subject_, seed) {
    for (const profiler::Slot& slot : buffers_.slots) {
        if (!slot.is_written && slot.content != profiler::Content::plan) continue;
        const auto bytes = static_cast<std::size_t>(profiler::distinct_bytes(slot.tensor));
        results_.push_back({slot.tensor, DeviceBuffer<std::byte>(bytes)});
    }
    std::size_t bytes = profiler::make_plan(call, buffers_.slots);
    BaseArgument* argument = buffers_.argument.get();
    for (auto& each : subject_.instances) {
        argument->allow_nondeterministic = true;
        if (each->CheckArgument(argument).code() == OPS_UNSUPPORTED) continue;
        throw_on_error(each->CheckArgument(argument));
        argument->allow_nondeterministic = call.allow_nondeterministic;
        if (each->IsSupportedArgument(argument)) {
            bytes = std::max(bytes, each->GetWorkSpaceSize(argument));
            instances_.push_back(each.get());
        } else {
            left_out_.push_back(each->GetTypeString());
        }
    }
    argument->allow_nondeterministic = call.allow_nondeterministic;
    workspace_ = {OPS_I8, {std::max<std::size_t>(bytes, 1)}, {1}};
    poison();
}

void Job::enqueue(const BaseOperator& instance, Scratch scratch) const {
    const OutputTensor& own = workspace_.view();
    Workspace& workspace = buffers_.argument->workspace = {};
    if (scratch == Scratch::given) {
        workspace = {detail::moved(own, 0), static_cast<std::size_t>(own.lengths[0])};
    }
    profiler::make_plan(call_, buffers_.slots, {stream(), workspace});
    instance.MakeInvokerPointer()->Run(buffers_.argument.get(), {.stream = stream()});
}

void Job::expect_right(std::int64_t elements) const {
    throw_on_error(synchronize(stream()));
    EXPECT_LE(largest_error(subject_.oracle, buffers_.slots, elements), subject_.oracle.bound);
}

// Work on the default stream is in order with that on the job's.
void Job::poison() const {
    for (const Result& result : results_) profiler::poison(result.tensor);
    profiler::poison(workspace_.view());
}

void Job::keep() const {
    for (const auto& [tensor, kept] : results_) {
        throw_on_error(copy_memory(kept.data(), tensor.data, kept.size()));
    }
    poison();
    const int no = 0;
    throw_on_error(copy_memory(differs_.data(), &no, sizeof no));
}

void Job::compare() const {
    for (const auto& [tensor, kept] : results_) {
        compare_and_poison(detail::moved(tensor, 0), kept, differs_.data(), stream());
    }
}

std::vector<Case> scaled_cases(const Variant& variant, std::int64_t scale) {
    std::vector<Case> calls;
    for (const std::string& flags : problems_in(variant.reference().samples->scaled, scale)) {
        calls.push_back(variant.case_of(flags));
    }
    return calls;
}

void for_each_instance(const std::vector<Case>& calls,
                       const std::function<void(const Job&, const BaseOperator&)>& test) {
    const std::vector<const char*>& names = calls.front().variant().instances;
    std::set<std::string> left(names.begin(), names.end());
    std::erase_if(left, [&](const std::string& name) {
        return is_idle(profiler::reference_of(*calls.front().operation), name);
    });
    for (const Case& call : calls) {
        const Job job(call);
        for (const BaseOperator* instance : job.instances()) {
            SCOPED_TRACE(command_line(call) + " --instance " + instance->GetTypeString());
            test(job, *instance);
            left.erase(instance->GetTypeString());
        }
        for (const std::string& name : job.left_out()) left.erase(name);
    }
    EXPECT_EQ(left, std::set<std::string>{}) << "these instances take none of the cases";
}

}  // namespace ops::test
