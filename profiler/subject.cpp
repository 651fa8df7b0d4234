#include "profiler/subject.hpp"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>
#include <random>
#include <stdexcept>

#include <fmt/format.h>

#include "ops/profile/error.h"
#include "src/case/canonical.hpp"

#define OPS_OPERATION(family, name, ...) extern "C" const ops_reference ops_reference_of_##name;
#define OPS_WIDENING(...)
#include "ops/ops.def"

namespace ops::profiler {
namespace {

constexpr const ops_reference* references[] = {
#define OPS_OPERATION(family, name, ...) &ops_reference_of_##name,
#define OPS_WIDENING(...)
#include "ops/ops.def"
};

bool are_names(const Slot& slot) {
    return slot.content == Content::ids || slot.content == Content::sources;
}

std::int64_t element_count(const Slot& slot) {
    const Dims& lengths = slot.tensor.lengths;
    return std::accumulate(lengths.begin(), lengths.end(), std::int64_t{1}, std::multiplies{});
}

/// Runs the default instance, and returns its workspace size.
std::size_t run_case(const Case& which, Slots slots, const Execution& execution) {
    const table::Call call = call_of(which, slots);
    std::size_t bytes = 0;
    which.operation->variant(call).describe(call, [&](const table::Problem& problem) {
        const table::Pick picked = problem.pick(execution);
        throw_on_error(problem.run(picked, execution));
        bytes = picked.workspace_bytes;
    });
    return bytes;
}

/// How many things ids or sources can name.
std::int64_t choices_of(const Case& which, const Slot& slot) {
    return slot.content == Content::ids ? which.segments() : which.sources();
}

Oracle oracle_of(const Case& which) {
    const ops_reference& reference = reference_of(*which.operation);
    const table::Variant& variant = which.variant();
    Oracle oracle{[&reference](ops_verifier* v) { reference.oracle(v, reference.mode); },
                  ops_reference_bound(variant.accumulator), variant.accumulator};
    if (reference.bound == OPS_IN_ROUNDINGS) {
        oracle.bound = variant.accumulator == OPS_F64 ? 0x1p-53 : 0x1p-24;
    }
    if (reference.bound == OPS_EXACT || is_integer(variant.dtype)) oracle.bound = 0;
    for (const Parameter& option : which.operation->parameters()) {
        if (option.is_tensor() || !option.is_taken()) continue;
        const schema::Value value = which.value(option);
        if (value.index() != 0) oracle.options.emplace(option.name, value);
    }
    if (which.operation->find(Content::ids) != nullptr) {
        oracle.options["segments"] = which.segments();
        oracle.options["rows"] = which.id_count();
    }
    return oracle;
}

/// Draws the inputs of a case by their contents.
class Drawing {
  public:
    Drawing(const Case& which, bool is_rough) : case_(which), is_rough_(is_rough) {
        if (which.has_offsets()) {
            offsets_ = offsets(1);
        } else if (which.operation->find(Content::ids) != nullptr) {
            ids_ = names({"ids", layout_of(which.id_dtype, {}), {}, false, Content::ids}, 1);
        }
    }

    void operator()(Slots slots, std::uint32_t seed) const {
        std::uint32_t own = seed * static_cast<std::uint32_t>(slots.size());
        for (const Slot& slot : slots) {
            ++own;
            if (slot.is_written || slot.content == Content::plan) continue;
            if (slot.content == Content::state) {
                write_elements(slot.tensor, state(slot, own));
            } else if (slot.content == Content::offsets) {
                write_elements(slot.tensor, is_rough_ ? offsets(own) : offsets_);
            } else if (slot.content == Content::ids && !is_rough_) {
                write_elements(slot.tensor, ids_);  // every set of buffers has the same work
            } else if (slot.content == Content::indices || slot.content == Content::classes) {
                write_elements(slot.tensor, steps(slot, own));
            } else if (are_names(slot)) {
                write_elements(slot.tensor, names(slot, is_rough_ ? own : 2));
            } else {
                randomize(slot.tensor, {own, is_rough_ ? 3.0F : 1.0F,
                                        is_rough_ && reference_of(*case_.operation).has_ties,
                                        slot.content == Content::labels,
                                        slot.content == Content::factors ? factors() : 0});
            }
        }
        make_plan(case_, slots);
        make_saved(case_, slots);
    }

    /// How many rows each segment has.
    std::vector<std::int64_t> counts() const {
        std::vector<std::int64_t> all(static_cast<std::size_t>(case_.segments()));
        for (std::size_t i = 1; i < offsets_.size(); ++i) {
            all[i - 1] = offsets_[i] - offsets_[i - 1];
        }
        for (const std::int64_t id : ids_) {
            if (id >= 0 && id < case_.segments()) ++all[static_cast<std::size_t>(id)];
        }
        return all;
    }

  private:
    /// About the most that are multiplied together.
    std::int64_t factors() const {
        const bool are_grouped = !ids_.empty() && case_.segments() > 0;
        return std::max<std::int64_t>(
            are_grouped ? std::ranges::max(counts()) : case_.line_length(), 1);
    }

    /// One of each line. In rough data a fifth are ignored, if the operation can do that.
    std::vector<std::int64_t> steps(const Slot& slot, unsigned seed) const {
        auto all = draw_ids(IdPattern::uniform, element_count(slot),
                            std::max<std::int64_t>(case_.line_length(), 1), seed);
        if (!is_rough_ || case_.operation->find("ignore_index") == nullptr) return all;
        for (std::size_t i = 1 + seed % 4; i < all.size(); i += 5) {
            all[i] = static_cast<std::int64_t>(case_.number("ignore_index"));
        }
        return all;
    }

    std::vector<std::int64_t> names(const Slot& slot, unsigned seed) const {
        const bool are_ids = slot.content == Content::ids;
        const std::int64_t choices = choices_of(case_, slot);
        auto all = draw_ids(are_ids ? case_.ids : IdPattern::uniform, case_.id_count(),
                            std::max<std::int64_t>(choices, 1), seed);
        if (!is_rough_ || case_.number("drop_out_of_range") == 0) return all;
        std::mt19937 random(seed);
        const std::int64_t strays[] = {-1, INT32_MIN, INT32_MAX, choices};
        for (std::int64_t& name : all) {
            if (random() % 10 == 0) name = strays[random() % 4];
        }
        if (are_ids && case_.number("sorted") != 0) std::ranges::sort(all);
        return all;
    }

    /// In rough data either end may have padding, and about a fifth of the segments are emptied.
    std::vector<std::int64_t> offsets(unsigned seed) const {
        const std::int64_t steps = case_.line_length();
        if (!is_rough_) return draw_offsets(case_.ids, steps, case_.segments(), seed);
        std::mt19937_64 random(seed + static_cast<std::uint64_t>(steps + case_.segments()));
        std::uniform_int_distribution<std::int64_t> padding(-steps / 3, steps / 3);
        const std::int64_t before = std::max<std::int64_t>(padding(random), 0);
        const std::int64_t after = std::max<std::int64_t>(padding(random), 0);
        auto all = draw_offsets(case_.ids, steps - before - after, case_.segments(), seed);
        for (std::size_t i = 0; i < all.size(); ++i) {
            all[i] = i > 1 && random() % 5 == 0 ? all[i - 1] : all[i] + before;
        }
        return all;
    }

    /// Small odd numbers, which every dtype holds. An extreme stands just before the line.
    std::vector<std::int64_t> state(const Slot& slot, unsigned seed) const {
        const auto count = static_cast<std::size_t>(element_count(slot));
        std::vector<std::int64_t> words(count);
        std::mt19937 random(seed);
        std::ranges::generate(words, [&] { return 2 * static_cast<int>(random() % 4) - 3; });
        const bool reverse = case_.number("reverse") != 0;
        const bool has_indices = case_.operation->find(slot.name)->words > 0;
        for (std::size_t at = 0; has_indices && at < count; at += 3) {
            words[at + 1] = reverse ? case_.line_length() : -1;
            words[at + 2] = words[at + 1] + (reverse ? -1 : 1);
        }
        return words;
    }

    Case case_;
    bool is_rough_;
    std::vector<std::int64_t> ids_, offsets_;
};

/// Each input read once and each output written once.
double bytes_of(const Case& which, Slots slots, const Drawing& drawing) {
    const double first = distinct_bytes(slots.front().tensor);
    double bytes = 0;
    for (const Slot& slot : slots) {
        if (slot.is_written || slot.content != Content::plan) bytes += distinct_bytes(slot.tensor);
    }
    const Shape rule = which.operation->parameters()[0].shape;
    if (const auto shapes = which.diagonals(); shapes && shapes->builds != (rule == Shape::full)) {
        return 2 * (bytes - first);  // of the matrices only the diagonals are read
    }
    if (rule == Shape::segments && which.segments() > 0) {  // and no row of an empty segment
        bytes -= first * static_cast<double>(std::ranges::count(drawing.counts(), 0)) /
                 static_cast<double>(which.segments());
    }
    return bytes;
}

void check_names(const Case& which, Slots slots) {
    if (which.number("sorted") != 0 && which.ids != IdPattern::sorted &&
        which.ids != IdPattern::same) {
        throw std::invalid_argument("--assume-sorted needs --ids sorted or --ids same");
    }
    if (which.operation->find(Content::ids) == nullptr && !which.has_offsets() &&
        (which.segment_count || which.ids != IdPattern::uniform || which.id_dtype != OPS_I32)) {
        throw std::invalid_argument("--segments, --ids and --id-dtype need --offsets");
    }
    for (const Slot& slot : slots) {
        if (slot.content == Content::offsets && slot.tensor.dtype == OPS_I32 &&
            which.line_length() > INT32_MAX) {
            throw std::invalid_argument(
                fmt::format("offsets up to {} need --id-dtype i64", which.line_length()));
        }
        if (are_names(slot) && slot.tensor.dtype == OPS_I32 &&
            choices_of(which, slot) - 1 > INT32_MAX) {
            throw std::invalid_argument(
                fmt::format("{} rows or segments need --id-dtype i64", choices_of(which, slot)));
        }
    }
}

}  // namespace

const ops_reference& reference_of(const table::Operation& operation) {
    return *references[&operation - table::operations().data()];
}

std::string check(const Case& which) {
    const std::vector<Slot> slots = slots_of(which);
    const table::Call call = call_of(which, slots);
    which.variant().describe(call,
                             [](const table::Problem& each) { throw_on_error(each.layouts); });
    check_names(which, slots);

    // The library finds this with the addresses, of which there are none yet.
    for (const auto& [name, tensor, steps, is_written, content] : slots) {
        if (!is_written || detail::is_empty(tensor.lengths)) continue;
        const bool sums = which.operation->find(name)->sums;
        if (!detail::overlaps_itself(sums ? detail::unbroadcast(tensor) : InputTensor(tensor))) {
            continue;
        }
        throw Error(detail::invalid(name, " overlaps itself: lengths ", tensor.lengths,
                                    " with strides ", tensor.strides));
    }
    if (const auto canonical = canonical_case(call)) return command_line(*canonical);

    // The gradient of an empty diagonal still has zeros to write.
    if (which.diagonals() && !detail::is_empty(slots.back().tensor.lengths) &&
        !detail::is_empty(which.shape)) {
        return command_line(which);
    }
    throw std::invalid_argument("the shape has no elements to time");
}

Subject subject_of(const Case& which, bool is_rough) {
    std::vector<Slot> slots = slots_of(which);
    if (which.number("beta") != 0) {
        Slot prior = *std::ranges::find(slots, true, &Slot::is_written);
        prior.name = "prior";
        prior.is_written = false;
        slots.push_back(prior);
    }
    const auto argument = [which](Slots given) {
        auto made = which.variant().argument(call_of(which, given));
        made->allow_nondeterministic = which.allow_nondeterministic;
        return made;
    };
    Drawing drawing(which, is_rough);
    const double bytes = bytes_of(which, slots, drawing);
    return {std::move(slots), which.variant().operators(), argument,
            oracle_of(which), std::move(drawing),          bytes,
            which.misalign};
}

Workload make_workload(const Case& which) {
    check(which);
    return Workload(subject_of(which));
}

std::size_t make_plan(const Case& which, Slots slots, const Execution& execution) {
    std::size_t bytes = 0;
    for (const auto& [name, of] : {std::pair{"plan", "ids"}, {"source_plan", "sources"}}) {
        const Slot* plan = slot_named(slots, name);
        if (plan == nullptr || plan->is_written) continue;
        const Slot& names = *slot_named(slots, of);
        const Slot both[] = {{"ids", names.tensor}, {"plan", plan->tensor}};
        Case planning(table::operation(table::Id::plan_segments));
        planning.segment_count = choices_of(which, names);
        bytes = std::max(bytes, run_case(planning, both, execution));
    }
    return bytes;
}

void make_saved(const Case& which, Slots slots) {
    const Slot* saved = slot_named(slots, "saved");
    if (saved == nullptr || saved->is_written || detail::is_empty(which.shape)) return;
    schema::Spelling spelling = which.operation->spelling();
    spelling.backward = false;
    Case forward = which;
    forward.operation =
        &*std::ranges::find(table::operations(), spelling, &table::Operation::spelling);

    const Dims lengths = which.shape_of(*forward.operation->find("y"));
    const DeviceTensor y(which.dtype, lengths, contiguous_strides(lengths));
    std::vector<Slot> all(slots.begin(), slots.end());
    all.push_back({"y", y.view()});
    run_case(forward, all, {});
    throw_on_error(detail::wait_for({}));
}

std::vector<std::int64_t> draw_ids(IdPattern pattern, std::int64_t count, std::int64_t segments,
                                   unsigned seed) {
    std::vector<std::int64_t> ids(static_cast<std::size_t>(count), segments - 1);
    std::mt19937_64 random(seed);
    std::uniform_int_distribution<std::int64_t> uniform(0, segments - 1);
    if (pattern == IdPattern::uniform) {
        std::ranges::generate(ids, [&] { return uniform(random); });
    } else if (pattern == IdPattern::zipf) {
        std::discrete_distribution<std::int64_t> zipf(static_cast<std::size_t>(segments), 0.5,
                                                      static_cast<double>(segments) + 0.5,
                                                      [](double rank) { return 1 / rank; });
        std::ranges::generate(ids, [&] { return zipf(random); });
    } else if (pattern == IdPattern::sorted) {
        // Each segment takes its share of the rows that are left, which is faster than a sort.
        auto next = ids.begin();
        for (std::int64_t id = 0; id < segments; ++id) {
            std::binomial_distribution<std::int64_t> share(ids.end() - next,
                                                           1 / static_cast<double>(segments - id));
            next = std::fill_n(next, share(random), id);
        }
    }
    return ids;
}

// Each segment takes its share of the steps that are left, from the last segment to the first.
std::vector<std::int64_t> draw_offsets(IdPattern pattern, std::int64_t count, std::int64_t segments,
                                       unsigned seed) {
    std::vector<std::int64_t> offsets(static_cast<std::size_t>(segments) + 1);
    if (segments > 0) offsets.back() = count;
    if (pattern == IdPattern::same) return offsets;
    const auto weight = [&](std::size_t rank) {
        return pattern == IdPattern::zipf ? 1 / static_cast<double>(rank) : 1;
    };
    std::vector<double> totals(offsets.size());
    for (std::size_t i = 1; i < totals.size(); ++i) totals[i] = totals[i - 1] + weight(i);
    std::mt19937_64 random(seed);
    for (std::size_t i = offsets.size() - 1; i > 1; --i) {
        std::binomial_distribution<std::int64_t> share(offsets[i], weight(i) / totals[i]);
        offsets[i - 1] = offsets[i] - share(random);
    }
    return offsets;
}

}  // namespace ops::profiler
