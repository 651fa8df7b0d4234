// The calls of the reliability and smoke tests.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "test/reliability/job.hpp"
#include "test/support/fold_trial.hpp"

namespace ops::test {

/// Every function, for those of these dtypes that the build has.
std::vector<profiler::Binding> bindings_in(const std::vector<ops_dtype>& dtypes);

/// Calls that give each instance of a function something to take. At a `scale` of 1 they are just
/// large enough to be split between blocks and passes, and they grow in proportion to it.
std::vector<profiler::Case> main_cases(const profiler::Binding& binding, std::int64_t scale);

/// Small calls for the kernels and routes that those pass by.
std::vector<profiler::Case> side_cases(const profiler::Binding& binding);

/// Makes a job of each call, all of one function, and has `test` try each instance that takes it.
/// Expects that this leaves none out, but for atomic ones if the calls do not allow them.
void for_each_instance(const std::vector<profiler::Case>& calls,
                       const std::function<void(const Job&, const BaseOperator&)>& test);

}  // namespace ops::test
