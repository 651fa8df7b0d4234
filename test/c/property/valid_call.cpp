#include "test/c/property/valid_call.hpp"

#include <algorithm>
#include <cstddef>
#include <set>
#include <span>
#include <utility>

#include "profiler/device_tensor.hpp"
#include "profiler/operands.hpp"
#include "profiler/verify.hpp"
#include "test/c/property/random_case.hpp"
#include "test/support/loss_trial.hpp"
#include "test/support/slot_trial.hpp"

namespace ops::test {
namespace {

using profiler::Content;
using profiler::Family;
using profiler::Slot;

const Operation& operation_named(std::string_view name) {
    return *std::ranges::find(operations(), name, &Operation::name);
}

/// A stride that leads to no element may be anything.
Descriptor describe(const Slot& slot, const OutputTensor& view, Generator& random) {
    static const std::set<std::string_view> options{"initial", "final", "d_final", "d_initial",
                                                    "weight",  "plan",  "dropped"};
    Descriptor made{slot.name,
                    slot.content == Content::output,
                    options.contains(slot.name),
                    detail::moved(view, 0),
                    view.dtype,
                    view.lengths.size(),
                    {view.lengths.begin(), view.lengths.end()},
                    {view.strides.begin(), view.strides.end()},
                    view.strides == contiguous_strides(view.lengths) && random.one_in(2)};
    for (std::size_t dim = 0; dim < made.lengths.size(); ++dim) {
        if ((made.is_empty() || made.lengths[dim] == 1) && random.one_in(3)) {
            made.strides[dim] = random.pick<std::int64_t>({INT64_MIN, INT64_MAX, -1, 0});
        }
    }
    return made;
}

}  // namespace

ValidCall::ValidCall(const Operation& operation, Generator& random)
    : problem_(random_case(operation.name, random)) {
    const profiler::Function& function = problem_.function();
    const bool keeps_dims = function.family == Family::reduce && random.one_in(2);
    for (Slot slot : profiler::slots_of(problem_)) {
        if (keeps_dims && slot.content == Content::output) {
            slot.layout.lengths = problem_.shape;
            for (int dim = 0; dim < slot.layout.lengths.size(); ++dim) {
                if (problem_.steps()[static_cast<std::size_t>(dim)]) slot.layout.lengths[dim] = 1;
            }
        }
        add_tensor(slot, random);
    }
    set_options(random);
    if (problem_.segment.planned) {
        prepare_plan(std::string_view(operation.name) == "ops_plan_segments");
    }

    ops_handle handle = nullptr;
    EXPECT_EQ(ops_create(&handle), OPS_SUCCESS);
    handle_.reset(handle);
    EXPECT_EQ(ops_allow_nondeterministic(handle, problem_.allow_nondeterministic), OPS_SUCCESS);
    if (!plans()) pick_instance(operation, random);

    for (const GuardedTensor& tensor : tensors_) before_.push_back(tensor.read());
}

void ValidCall::add_tensor(const Slot& slot, Generator& random) {
    const Content content = slot.content;
    const bool are_names = content == Content::ids || content == Content::sources;
    // Broadcasting would undo the order of sorted ids, and mix up the words of a state.
    const bool may_broadcast = content == Content::values || content == Content::factors ||
                               (are_names && !problem_.segment.assume_sorted);
    const Placement place = content == Content::plan || random.one_in(3)
                                ? Placement{}
                                : random.placement(slot.layout.lengths, may_broadcast);
    GuardedTensor& tensor = tensors_.emplace_back(slot.layout.dtype, slot.layout.lengths, place);
    if (are_names) {
        tensor.write(draw_names(slot, random));
    } else if (slot.name == "target") {
        tensor.write(random_labels(tensor.size()));
    } else if (content != Content::output && content != Content::plan && tensor.size() > 0) {
        tensor.write(draw_slot(problem_, slot, tensor.size()));
    }
    request_.tensors.push_back(describe(slot, tensor.view(), random));
    is_written_.push_back(content == Content::output);
}

/// Some name no row.
Values ValidCall::draw_names(const Slot& slot, Generator& random) const {
    Values names = draw_slot(problem_, slot, 0);
    for (double& name : names) {
        if (random.one_in(10)) name = random.pick<double>({-1, INT32_MIN, INT32_MAX, 40});
    }
    if (slot.content == Content::ids && problem_.segment.assume_sorted) std::ranges::sort(names);
    return names;
}

void ValidCall::set_options(Generator& random) {
    const profiler::Function& function = problem_.function();
    request_.alpha = problem_.reduce.alpha;
    request_.beta = problem_.reduce.beta;
    // In C, anything but 0 is true.
    request_.exclusive = problem_.scan.exclusive ? -1 : 0;
    request_.reverse = problem_.scan.reverse ? 256 : 0;
    request_.sorted = problem_.segment.assume_sorted ? 2 : 0;
    request_.reduction = static_cast<int>(problem_.loss.reduction);
    request_.offset = problem_.diagonal.offset;
    for (const std::int64_t dim : problem_.reduce.dims) {
        request_.dims.push_back(static_cast<int>(dim));
    }
    if (function.family == Family::diagonal) {
        request_.dims = {problem_.diagonal.dim1.value_or(0), problem_.diagonal.dim2.value_or(0)};
    }
    if (request_.beta != 0) {
        tensors_[1].write(random_values(tensors_[1].size(), 2));
        prior_.emplace(tensors_[1].view().dtype, tensors_[1].view().lengths)
            .write(tensors_[1].read());
    }
    if (function.family == Family::scan) {
        request_.dims = {problem_.scan.dim};
        // To run in place, the output starts as a copy of the input, which the reference reads.
        if (!function.is_gradient() && random.one_in(4)) {
            const std::size_t output = function.is_recurrence() ? 2 : 1;
            tensors_[output].write(tensors_[0].read());
            request_.tensors[0] = request_.tensors[output];
            request_.tensors[0].is_output = false;
        }
    }
    if (function.family != Family::segment) return;
    request_.segments = problem_.segments();
    request_.drop_out_of_range = 4;
    if (!function.is_gather() && !function.is_gradient() && random.one_in(3)) {
        dropped_ = std::ranges::count_if(tensors_[1].read(), [&](double id) {
            return id < 0 || id >= static_cast<double>(request_.segments);
        });
        const Dims shape = random.one_in(2) ? Dims{} : Dims{1};
        add_tensor({"dropped", Content::output, profiler::layout_of(OPS_I64, shape),
                    profiler::Group::none},
                   random);
    }
}

void ValidCall::prepare_plan(bool is_the_call) {
    const auto find = [&](std::string_view name) {
        return std::ranges::find(request_.tensors, name, &Descriptor::name);
    };
    Request planning{{*find("ids"), *find("plan")}, request_.segments};
    planning.tensors[1].is_output = true;
    planning.tensors[1].is_option = false;
    if (is_the_call) {
        is_written_[static_cast<std::size_t>(find("plan") - request_.tensors.begin())] = true;
        user_ = std::exchange(request_, planning);
    } else {
        EXPECT_EQ(operation_named("ops_plan_segments").call(nullptr, planning, nullptr),
                  OPS_SUCCESS)
            << ops_last_error();
    }
}

/// Keeps the default pick if the instance drawn does not take the problem.
void ValidCall::pick_instance(const Operation& operation, Generator& random) {
    const char* const* names = nullptr;
    int count = 0;
    ASSERT_EQ(ops_list_instances(operation.name, problem_.dtype, &names, &count), OPS_SUCCESS);
    if (random.one_in(3)) return;
    const int drawn = random.below(count);
    request_.instance = names[drawn];
    std::size_t bytes = 0;
    const ops_status status = operation.query(handle(), request_, &bytes);
    if (drawn > 0 && status == OPS_UNSUPPORTED) request_.instance = nullptr;
}

void ValidCall::expect_done() const {
    if (user_) {
        ASSERT_EQ(
            operation_named("ops_unsorted_segment_sum_forward").call(nullptr, *user_, nullptr),
            OPS_SUCCESS)
            << ops_last_error();
    }
    expect_unchanged(false);
    std::vector<OutputTensor> views;
    views.reserve(tensors_.size());
    for (const GuardedTensor& tensor : tensors_) views.push_back(tensor.view());
    EXPECT_LE(profiler::largest_error(problem_, views, prior_ ? &prior_->view() : nullptr),
              profiler::error_bound(problem_));
    if (dropped_) {
        EXPECT_EQ(tensors_.back().read(), Values{static_cast<double>(*dropped_)});
    }
}

void ValidCall::expect_nothing_written() const { expect_unchanged(true); }

void ValidCall::expect_unchanged(bool outputs_too) const {
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
        EXPECT_TRUE(tensors_[i].surroundings_intact()) << "around tensor " << i;
        if (is_written_[i] && !outputs_too) continue;
        const Values now = tensors_[i].read();
        // Bytes, because NaN does not equal itself.
        EXPECT_TRUE(
            std::ranges::equal(std::as_bytes(std::span(now)), std::as_bytes(std::span(before_[i]))))
            << "in tensor " << i;
    }
}

}  // namespace ops::test
