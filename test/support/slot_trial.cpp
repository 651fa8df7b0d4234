#include "test/support/slot_trial.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <vector>

#include "ops/segment.hpp"
#include "profiler/verify.hpp"

namespace ops::test {
namespace {

using profiler::Content;
using profiler::Slot;

GuardedTensor make(const SlotTrial& trial, const Slot& slot) {
    const std::string name(slot.name);
    GuardedTensor tensor(slot.layout.dtype, slot.layout.lengths,
                         trial.places.contains(name) ? trial.places.at(name) : Placement{});
    if (slot.content != Content::output && slot.content != Content::plan) {
        tensor.write(trial.values.contains(name) ? trial.values.at(name)
                                                 : draw_slot(trial.call, slot, tensor.size()));
    }
    return tensor;
}

std::string error_of(const BaseOperator& instance, BaseArgument& argument) {
    try {
        invoke_with_dirty_workspace(instance, argument);
        return synchronize({}).message();
    } catch (const Error& error) {
        EXPECT_EQ(error.code(), OPS_INVALID_DATA);
        return error.what();
    }
}

}  // namespace

Values draw_slot(const profiler::Case& call, const Slot& slot, std::size_t count) {
    if (slot.content == Content::state) return profiler::draw_state(call, slot);
    if (slot.content == Content::ids || slot.content == Content::sources) {
        const auto names = profiler::draw_names(call, slot.content);
        return {names.begin(), names.end()};
    }
    if (slot.content == Content::factors || slot.name == "x") return draw_input(call, count);
    return random_values(count, static_cast<std::uint32_t>(slot.name.size() + 3));
}

void SlotTrial::scatter(Generator& random) {
    Dims shape;
    Placement place;
    for (const Slot& slot : profiler::slots_of(call)) {
        if (slot.content == Content::plan) continue;
        // The words of a state with indices differ, so they cannot be broadcast.
        const bool may_broadcast =
            slot.content != Content::output && slot.content != Content::state;
        const bool repeats = slot.layout.lengths == shape && random.one_in(2) &&
                             (may_broadcast || std::ranges::count(place.strides, 0) == 0);
        shape = slot.layout.lengths;
        if (!repeats) place = random.placement(shape, may_broadcast);
        places[std::string(slot.name)] = place;
    }
}

std::map<std::string, Outputs> check_instances(const SlotTrial& trial) {
    const profiler::Case& call = trial.call;
    const profiler::Binding& binding = profiler::binding_of(call);
    const std::vector<Slot> slots = profiler::slots_of(call);
    std::vector<GuardedTensor> tensors;
    std::vector<OutputTensor> views;
    std::vector<Placement> placements;
    for (const Slot& slot : slots) {
        views.push_back(tensors.emplace_back(make(trial, slot)).view());
        const auto place = trial.places.find(std::string(slot.name));
        placements.push_back(place == trial.places.end() ? Placement{} : place->second);
    }
    if (call.segment.planned) {
        const auto ids = std::ranges::find(slots, Content::ids, &Slot::content) - slots.begin();
        throw_on_error(detail::Call::of<detail::SegmentPlan<std::int64_t>>(
            {}, views[static_cast<std::size_t>(ids)], call.segments(), views.back()));
    }

    std::map<std::string, Outputs> outcomes;
    for (const auto& instance : binding.instances()) {
        for (std::size_t i = 0; i < slots.size(); ++i) {
            if (slots[i].content != Content::output) continue;
            tensors[i] = make(trial, slots[i]);
            views[i] = tensors[i].view();
        }
        const auto argument = binding.make_argument(views, call);
        argument->allow_nondeterministic = true;
        if (instance->CheckArgument(argument.get()).code() == OPS_UNSUPPORTED) {
            EXPECT_FALSE(outcomes.empty()) << "instance 0 takes everything";
            continue;
        }
        SCOPED_TRACE(describe_run(call, *instance, placements));
        const std::string error = error_of(*instance, *argument);
        EXPECT_EQ(error.empty(), trial.reports.empty()) << error;
        EXPECT_PRED_FORMAT2(testing::IsSubstring, trial.reports, error);
        EXPECT_LE(profiler::largest_error(call, views), profiler::error_bound(call));
        Outputs& outputs = outcomes[instance->GetTypeString()];
        for (std::size_t i = 0; i < slots.size(); ++i) {
            if (slots[i].content != Content::output) continue;
            EXPECT_TRUE(tensors[i].surroundings_intact()) << slots[i].name;
            outputs[std::string(slots[i].name)] = tensors[i].read();
        }
    }
    return outcomes;
}

std::vector<profiler::Binding> bindings_of(const std::set<std::string_view>& functions) {
    std::vector<profiler::Binding> found;
    std::ranges::copy_if(profiler::bindings(), std::back_inserter(found),
                         [&](const auto& binding) { return functions.contains(binding.name); });
    return found;
}

}  // namespace ops::test
