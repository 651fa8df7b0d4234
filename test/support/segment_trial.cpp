#include "test/support/segment_trial.hpp"

#include "ops/segment.hpp"

namespace ops::test {
namespace {

Values ids_of(const SegmentTrial& trial) {
    const profiler::Case& call = trial.call;
    if (!trial.ids.empty()) return trial.ids;
    const auto ids = profiler::draw_ids(call.segment.ids, call.id_count(),
                                        std::max<std::int64_t>(call.segments(), 1));
    return {ids.begin(), ids.end()};
}

void make_plan(const GuardedTensor& ids, std::int64_t segments, const GuardedTensor& plan) {
    throw_on_error(ids.view().dtype == OPS_I32
                       ? plan_segments(ids.as<std::int32_t>(), segments, plan.as<std::int64_t>())
                       : plan_segments(ids.as<std::int64_t>(), segments, plan.as<std::int64_t>()));
    EXPECT_TRUE(plan.surroundings_intact());
}

}  // namespace

SegmentTrial segment_trial(const profiler::Binding& binding, const Dims& shape,
                           const profiler::SegmentCase& segment) {
    SegmentTrial trial{case_of(binding, shape)};
    trial.call.segment = segment;
    return trial;
}

std::map<std::string, Values> check_instances(const SegmentTrial& trial) {
    const profiler::Case& call = trial.call;
    GuardedTensor input(call.dtype, call.input_shape(), trial.of_input);
    input.write(trial.input.empty() ? draw_input(call, input.size()) : trial.input);
    GuardedTensor ids(call.segment.id_dtype, call.id_shape(), trial.of_ids);
    ids.write(ids_of(trial));
    const GuardedTensor plan(
        OPS_I64,
        {call.segment.planned ? segment_plan_length(call.id_count(), call.segments()) : 0});
    if (call.segment.planned) make_plan(ids, call.segments(), plan);

    return check_output(call, {input.view(), ids.view()},
                        {trial.of_input, trial.of_ids, trial.of_output},
                        std::vector(call.segment.planned ? 1 : 0, plan.view()));
}

}  // namespace ops::test
