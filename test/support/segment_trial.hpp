// Runs a segment operation through its device op, and holds it against the reference.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "test/support/fold_trial.hpp"

namespace ops::test {

struct SegmentTrial {
    profiler::Case call;  // its strides are not used
    Values ids{};         // if empty: drawn as the call says
    Values input{};       // if empty: random
    Placement of_input{}, of_ids{}, of_output{};
};

/// A trial of the binding's function and dtype on data of this shape.
SegmentTrial segment_trial(const profiler::Binding& binding, const Dims& shape,
                           const profiler::SegmentCase& segment);

/// `check_output` on the trial's tensors.
std::map<std::string, Values> check_instances(const SegmentTrial& trial);

}  // namespace ops::test
