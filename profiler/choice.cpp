#include "profiler/choice.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <stdexcept>

namespace ops::profiler {
namespace {

/// The share of the default's time that an instance must save.
constexpr double noise = 0.03;

constexpr std::int64_t verified_sample = 1 << 18;

/// The results of the instances that a caller without `allow_nondeterministic` has.
std::vector<Measurement> deterministic_among(const std::vector<Measurement>& results,
                                             const Workload& workload) {
    BaseArgument& argument = *workload.sets.front().argument;
    argument.allow_nondeterministic = false;
    std::vector<Measurement> kept;
    for (const Measurement& each : results) {
        const auto& instance = *std::ranges::find(workload.subject.instances, each.instance,
                                                  &BaseOperator::GetTypeString);
        if (!instance->IsSupportedArgument(&argument)) continue;
        kept.emplace_back(each).is_default = instance->IsDefaultPick(&argument);
    }
    argument.allow_nondeterministic = true;
    return kept;
}

}  // namespace

Choice choose(const std::vector<Measurement>& results,
              const std::function<double(const std::string&)>& time_again) {
    const auto best = std::ranges::find(results, false, &Measurement::wrong);
    if (best == results.end()) throw std::runtime_error("every instance failed verification");
    const Measurement& fallback = *std::ranges::find(results, true, &Measurement::is_default);

    // The fastest of several is often just the luckiest, which a second timing shows.
    const bool wins = fallback.wrong ||
                      (best->seconds < (1 - noise) * fallback.seconds &&
                       time_again(best->instance) < (1 - noise) * time_again(fallback.instance));
    return {wins ? *best : fallback, fallback};
}

Choices tune(Case which, bool verify) {
    which.allow_nondeterministic = true;
    const Workload workload = make_workload(which);
    // Picks are for calls that are not batch-invariant, whatever OPS_BATCH_INVARIANT says here.
    for (const Buffers& set : workload.sets) set.argument->batch_invariant = false;
    const auto results = measure(
        workload, {.verified_elements = verify ? verified_sample : 0, .compares_with_copy = false});

    // Kept, so that where no atomic instance is in the running the two choices agree.
    std::map<std::string, double> second_times;
    const auto time_again = [&](const std::string& instance) {
        const auto [known, is_new] = second_times.try_emplace(instance);
        if (is_new) {
            known->second =
                measure(workload, {.instance = instance, .compares_with_copy = false})[0].seconds;
        }
        return known->second;
    };
    Choices choices{choose(deterministic_among(results, workload), time_again),
                    choose(results, time_again),
                    {}};
    for (const Measurement& each : results) {
        if (each.wrong) choices.wrong.push_back(each.instance);
    }
    return choices;
}

}  // namespace ops::profiler
