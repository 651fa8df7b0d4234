#include "test/support/trial.hpp"

#include <algorithm>
#include <cstddef>

#include "ops/core/deferred_error.hpp"

namespace ops::test {
namespace {

using profiler::Content;
using profiler::Slot;
using Images = std::vector<GuardedTensor::Image>;

std::string describe(const Trial& trial) {
    testing::Message text;
    text << profiler::command_line(trial.call) << (trial.in_place ? ", in place" : "");
    for (const auto& [name, place] : trial.places) {
        text << ", " << name << " at " << place.strides << " + " << place.misalign;
    }
    return text.GetString();
}

/// Returns the error that a kernel found.
std::string run_in_dirty_workspace(const BaseOperator& instance, BaseArgument& argument) {
    const std::size_t bytes = instance.GetWorkSpaceSize(&argument);
    const GuardedTensor workspace(OPS_I8, {bytes});
    instance.SetWorkSpacePointer(&argument, detail::moved(workspace.view(), 0), bytes);
    std::string found;
    try {
        instance.MakeInvokerPointer()->Run(&argument);
        found = synchronize({}).message();
    } catch (const Error& error) {
        EXPECT_EQ(error.code(), OPS_INVALID_DATA);
        found = error.what();
    }
    EXPECT_TRUE(workspace.surroundings_intact());
    return found;
}

/// One kernel reads labels of all other dtypes, and the random problems draw each of those.
std::vector<ops_dtype> other_dtypes(const schema::Parameter& tensor, ops_dtype of_call) {
    if (tensor.may_be_narrow && of_call == OPS_F32) return {OPS_F16, OPS_BF16};
    if (tensor.content == Content::labels) return {OPS_I8};
    return {};
}

class Bench {
  public:
    explicit Bench(const Trial& trial) : trial_(trial), tensors_(trial), used_(tensors_.slots) {
        for (const GuardedTensor& each : tensors_.memory) before_.push_back(each.image());
        for (std::size_t i = 0; i < used_.size(); ++i) {
            if (used_[i].is_written) outputs_.push_back(i);
        }
        if (trial.in_place) {
            const GuardedTensor& output = tensors_.memory[outputs_.front()];
            output.write(tensors_.memory.front().read());
            before_[outputs_.front()] = output.image();
            used_.front().tensor = output.view();
        }
    }

    std::map<std::string, Outputs> run() {
        const auto argument = tensors_.subject.argument(used_);
        std::map<std::string, Outputs> outcomes;
        for (const auto& instance : tensors_.subject.instances) {
            const std::string name = instance->GetTypeString();
            if (!trial_.instance.empty() && name != trial_.instance) continue;
            if (instance->CheckArgument(argument.get()).code() == OPS_UNSUPPORTED) {
                EXPECT_NE(instance, tensors_.subject.instances.front()) << "it takes everything";
                continue;
            }
            SCOPED_TRACE(name);
            const std::string error = run_in_dirty_workspace(*instance, *argument);
            EXPECT_EQ(error.empty(), trial_.reports.empty()) << error;
            EXPECT_PRED_FORMAT2(testing::IsSubstring, trial_.reports, error);
            outcomes[name] = take_outputs();
        }
        for (std::size_t i = 0; i < used_.size(); ++i) {
            EXPECT_TRUE(used_[i].is_written || tensors_.memory[i].image() == before_[i])
                << used_[i].name << " has changed";
        }
        return outcomes;
    }

  private:
    /// Checks them, unless an earlier instance wrote the same bytes, and readies them for the next.
    Outputs take_outputs() {
        Images images;
        for (const std::size_t i : outputs_) {
            images.push_back(tensors_.memory[i].image());
            tensors_.memory[i].restore(before_[i]);
        }
        for (const auto& [earlier, outputs] : checked_) {
            if (earlier == images) return outputs;
        }
        std::vector<Slot> slots = tensors_.slots;
        for (std::size_t i = 0; i < slots.size(); ++i) {
            slots[i].tensor = tensors_.memory[i].view_in(before_[i]);
        }
        Outputs outputs;
        for (std::size_t k = 0; k < images.size(); ++k) {
            const GuardedTensor& tensor = tensors_.memory[outputs_[k]];
            Slot& slot = slots[outputs_[k]];
            slot.tensor = tensor.view_in(images[k]);
            EXPECT_TRUE(tensor.surroundings_intact(images[k])) << "around " << slot.name;
            outputs[std::string(slot.name)] = tensor.read(images[k]);
        }
        const profiler::Oracle& oracle = tensors_.subject.oracle;
        EXPECT_LE(largest_error(oracle, slots, INT64_MAX, profiler::Memory::host), oracle.bound);
        checked_.emplace_back(std::move(images), outputs);
        return outputs;
    }

    const Trial& trial_;
    Tensors tensors_;
    std::vector<Slot> used_;
    std::vector<std::size_t> outputs_;
    Images before_;
    std::vector<std::pair<Images, Outputs>> checked_;
};

}  // namespace

void Trial::scatter(Generator& random) {
    Dims shape;
    Placement place;
    for (const Slot& slot : profiler::slots_of(call)) {
        if (slot.content == Content::plan) continue;
        // Broadcasting would mix up the words of a state, and undo the order of sorted ids.
        const bool sums = call.operation->find(slot.name)->sums;
        const bool may_broadcast = (!slot.is_written || sums) && slot.content != Content::state &&
                                   slot.content != Content::saved &&
                                   slot.content != Content::offsets &&
                                   (slot.content != Content::ids || call.number("sorted") == 0);
        const bool repeats = slot.tensor.lengths == shape && random.one_in(2) &&
                             (may_broadcast || std::ranges::count(place.strides, 0) == 0);
        shape = slot.tensor.lengths;
        if (!repeats) place = random.placement(shape, may_broadcast);
        places[std::string(slot.name)] = place;
    }
}

Tensors::Tensors(const Trial& trial, std::uint32_t seed)
    : subject(profiler::subject_of(trial.call, true)), slots(subject.slots) {
    for (Slot& slot : slots) {
        const auto given = trial.places.find(std::string(slot.name));
        const int misalign = trial.call.misalign;
        const Placement place =
            given != trial.places.end()
                ? given->second
                : Placement{slot.tensor.strides, misalign, misalign == 0 ? 64 : 0};
        slot.tensor = memory.emplace_back(slot.tensor.dtype, slot.tensor.lengths, place).view();
    }
    subject.draw(slots, seed);
    for (const auto& [name, values] : trial.values) {
        const Slot* slot = profiler::slot_named(slots, name);
        if (slot == nullptr) throw std::invalid_argument("the call has no tensor called " + name);
        const GuardedTensor& tensor = memory[static_cast<std::size_t>(slot - slots.data())];
        tensor.write(values.size() == 1 ? Values(tensor.size(), values[0]) : values);
    }
    if (trial.values.contains("ids")) profiler::make_plan(trial.call, slots);
    if (trial.values.contains("x") && !trial.values.contains("saved")) {
        profiler::make_saved(trial.call, slots);
    }
    if (profiler::slot_named(slots, "prior") != nullptr) profiler::reset_outputs(slots);
}

std::map<std::string, Outputs> check_instances(const Trial& trial) {
    SCOPED_TRACE(describe(trial));
    return Bench(trial).run();
}

Case Variant::case_of(std::string_view flags) const {
    Case made(*operation);
    (profiler::has_dtype(*operation) ? made.dtype : made.id_dtype) = typed->dtype;
    if (&made.variant() != typed) made.output_dtype = typed->accumulator;
    made.dtype_of = dtype_of;
    profiler::read_flags(made, flags, true);
    return made;
}

std::ostream& operator<<(std::ostream& out, const Variant& variant) {
    out << variant.operation->name << "_" << dtype_name(variant.typed->dtype) << "_in_"
        << dtype_name(variant.typed->accumulator);
    for (const auto& [name, dtype] : variant.dtype_of) {
        out << "_" << name << "_" << dtype_name(dtype);
    }
    return out;
}

std::vector<Variant> variants_in(const std::vector<ops_dtype>& dtypes) {
    std::vector<Variant> found;
    for (const table::Operation& operation : table::operations()) {
        for (const auto& each : operation.variants) {
            if (!dtypes.empty() && std::ranges::count(dtypes, each->dtype) == 0) continue;
            found.push_back({&operation, each.get()});
            for (const schema::Parameter& tensor : operation.parameters()) {
                for (const ops_dtype own : other_dtypes(tensor, each->dtype)) {
                    found.push_back({&operation, each.get(), {{std::string(tensor.name), own}}});
                }
            }
        }
    }
    return found;
}

std::vector<std::string> problems_in(const char* const* list, std::int64_t scale) {
    std::vector<std::string> problems;
    for (; list != nullptr && *list != nullptr; ++list) {
        std::string& text = problems.emplace_back(*list);
        for (std::size_t end = 0; (end = text.find('S')) != std::string::npos;) {
            const std::size_t first = text.find_last_not_of("0123456789", end - 1) + 1;
            text.replace(first, end + 1 - first,
                         std::to_string(std::stoll(text.substr(first)) * scale));
        }
    }
    return problems;
}

}  // namespace ops::test
