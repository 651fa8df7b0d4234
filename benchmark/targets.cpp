#include "benchmark/targets.hpp"

#include <vector>

#include "profiler/subject.hpp"
#include "src/case/values.hpp"

namespace ops::benchmark {

std::vector<Target> built_targets() {
    std::vector<Target> targets;
    for (const table::Operation& operation : table::operations()) {
        const ops_reference& reference = profiler::reference_of(operation);
        for (const ops_target* each = reference.targets; each && each->name; ++each) {
            targets.push_back({.group = reference.group,
                               .name = each->name,
                               .function = std::string(operation.name),
                               .figure = Figure::share_of_copy,
                               .mean = {each->f32, each->sixteen_bit},
                               .worst = {},
                               .cases = {{each->flags}}});
        }
    }
    for (const auto& some :
         {logcumsumexp_targets(), rowwise_targets(), segment_targets(), loss_targets(),
          diagonal_targets(), pattern_targets(), scan_offsets_targets(), f64_targets()}) {
        targets.insert(targets.end(), some.begin(), some.end());
    }
    std::erase_if(targets, [](const Target& target) {
        return table::operation(target.function).variants.empty();
    });
    return targets;
}

profiler::Case case_of(const Target& target, const std::string& flags, ops_dtype dtype) {
    profiler::Case call(target.function, {}, flags);
    call.dtype = dtype;
    return call;
}

std::string shaped(const Dims& lengths) { return "--shape " + profiler::joined(lengths, "x"); }

}  // namespace ops::benchmark
