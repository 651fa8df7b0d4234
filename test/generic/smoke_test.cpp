// Every instance of every operation, on problems small enough for `script/sanitize`.
#include <string>
#include <vector>

#include "test/generic/job.hpp"

namespace ops::test {
namespace {

/// The library allocates each workspace, so it has its exact size and has never been written.
void run_every_instance(const Variant& variant, int misalign) {
    std::vector<Case> calls = scaled_cases(variant, 1);
    for (const std::string& flags : problems_in(variant.reference().samples->small)) {
        calls.push_back(variant.case_of(flags));
        for (const schema::Parameter& tensor : variant.operation->parameters()) {
            if (!tensor.sums) continue;
            const std::string summing = flags + " --strides-of " + std::string(tensor.name);
            calls.push_back(variant.case_of(summing + "=1,0"));
            calls.push_back(variant.case_of(summing + "=0,1"));
        }
    }
    for (Case& call : calls) {
        call.misalign = misalign;
        call.allow_nondeterministic = true;
    }
    for_each_instance(calls, [](const Job& job, const BaseOperator& instance) {
        job.enqueue(instance, Scratch::allocated);
        job.expect_right();
        job.poison();
    });
}

using Smoke = testing::TestWithParam<Variant>;

TEST_P(Smoke, Aligned) { run_every_instance(GetParam(), 0); }
TEST_P(Smoke, Unaligned) { run_every_instance(GetParam(), 1); }

// On the host, the other tests are a more thorough use of the time.
INSTANTIATE_TEST_SUITE_P(, Smoke,
                         testing::ValuesIn(backend == Backend::host ? variants_in({OPS_F32})
                                                                    : variants_in()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ops::test
