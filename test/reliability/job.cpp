#include "test/reliability/job.hpp"

#include <algorithm>
#include <utility>

#include <gtest/gtest.h>

#include "ops/segment.hpp"
#include "profiler/operands.hpp"
#include "profiler/verify.hpp"
#include "test/reliability/kernels.hpp"

namespace ops::test {
namespace {

using profiler::Content;

/// Writes a dense tensor of elements of `T`.
template <class T>
void upload(const OutputTensor& tensor, const auto& values) {
    std::vector<T> elements(values.size());
    std::ranges::transform(values, elements.begin(),
                           [](auto each) { return static_cast<T>(each); });
    throw_on_error(
        copy_memory(detail::moved(tensor, 0), elements.data(), values.size() * sizeof(T)));
}

}  // namespace

template <class Way>
auto Job::plan(const Execution& execution) const {
    return Way::template of<detail::SegmentPlan<std::int64_t>>(
        execution, profiler::tensor_named(call_, views_, "ids").value_or(views_.front()),
        call_.segments(), views_.back());
}

Job::Job(const profiler::Case& call, std::uint32_t seed)
    : call_(call), slots_(profiler::slots_of(call)) {
    for (const auto& [name, content, layout, group] : slots_) {
        if (content == Content::output || content == Content::plan) {
            const auto bytes = static_cast<std::size_t>(profiler::distinct_bytes(layout));
            results_.push_back({tensors_.size(), DeviceBuffer<std::byte>(bytes)});
        }
        tensors_.emplace_back(layout.dtype, layout.lengths, layout.strides, call.misalign);
    }
    views_ = profiler::views_of(tensors_);

    const profiler::Binding& binding = profiler::binding_of(call);
    argument_ = binding.make_argument(views_, call);
    for (auto& each : binding.instances()) {
        argument_->allow_nondeterministic = true;
        if (each->CheckArgument(argument_.get()).code() == OPS_UNSUPPORTED) continue;
        throw_on_error(each->CheckArgument(argument_.get()));
        argument_->allow_nondeterministic = call.allow_nondeterministic;
        if (each->IsSupportedArgument(argument_.get())) {
            instances_.push_back(std::move(each));
        } else {
            left_out_.push_back(each->GetTypeString());
        }
    }

    std::size_t bytes = call.segment.planned ? plan<detail::Query>({}).bytes : 0;
    for (const auto& each : instances_) {
        bytes = std::max(bytes, each->GetWorkSpaceSize(argument_.get()));
    }
    workspace_ = {OPS_I8, {std::max<std::size_t>(bytes, 1)}, {1}};
    draw(seed);
    poison();
}

void Job::draw(std::uint32_t seed) const {
    const bool is_segmented = call_.function().family == profiler::Family::segment;
    const std::int64_t factors = is_segmented ? call_.id_count() : call_.line_length();
    seed *= static_cast<std::uint32_t>(slots_.size());
    for (std::size_t i = 0; i < slots_.size(); ++i, ++seed) {
        const auto& [name, content, layout, group] = slots_[i];
        if (name == "target") {
            tensors_[i].randomize_labels(seed);
        } else if (content == Content::values || content == Content::factors) {
            tensors_[i].randomize(seed, content == Content::factors ? factors : 0);
        } else if (content == Content::state) {
            const auto words = profiler::draw_state(call_, slots_[i]);
            layout.dtype == OPS_F64 ? upload<double>(views_[i], words)
                                    : upload<std::int64_t>(views_[i], words);
        } else if (content == Content::ids || content == Content::sources) {
            const auto names =
                profiler::draw_ids(call_.segment.ids, call_.id_count(), call_.segments(), seed);
            layout.dtype == OPS_I32 ? upload<std::int32_t>(views_[i], names)
                                    : upload<std::int64_t>(views_[i], names);
        }
    }
}

void Job::enqueue(const BaseOperator& instance, Scratch scratch) const {
    const OutputTensor& own = workspace_.view();
    argument_->workspace = {};
    if (scratch == Scratch::given) {
        argument_->workspace = {detail::moved(own, 0), static_cast<std::size_t>(own.lengths[0])};
    }
    if (call_.segment.planned) throw_on_error(plan<detail::Call>({stream(), argument_->workspace}));
    instance.MakeInvokerPointer()->Run(argument_.get(), {.stream = stream()});
}

void Job::expect_right(std::int64_t elements) const {
    throw_on_error(synchronize(stream()));
    EXPECT_LE(profiler::largest_error(call_, views_, nullptr, elements),
              profiler::error_bound(call_));
}

// Work on the default stream is in order with that on the job's.
void Job::poison() const {
    for (const Result& result : results_) tensors_[result.slot].poison();
    workspace_.poison();
}

void Job::keep() const {
    for (const auto& [slot, kept] : results_) {
        throw_on_error(copy_memory(kept.data(), views_[slot].data, kept.size()));
    }
    poison();
    const int no = 0;
    throw_on_error(copy_memory(differs_.data(), &no, sizeof no));
}

void Job::compare() const {
    for (const auto& [slot, kept] : results_) {
        compare_and_poison(detail::moved(views_[slot], 0), kept, differs_.data(), stream());
    }
}

}  // namespace ops::test
