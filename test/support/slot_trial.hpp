// Runs a scan or a segment operation with any number of tensors, and holds it against the
// reference.
#pragma once

#include <map>
#include <set>
#include <string>

#include "profiler/operands.hpp"
#include "test/support/fold_trial.hpp"

namespace ops::test {

/// Random values for an input. `count` is its size, which ids, sources and states do not need.
Values draw_slot(const profiler::Case& call, const profiler::Slot& slot, std::size_t count);

/// Tensors go by the names of their slots.
struct SlotTrial {
    profiler::Case call;                        // its strides are not used
    std::map<std::string, Values> values{};     // random where there are none
    std::map<std::string, Placement> places{};  // dense where there is none
    std::string reports{};                      // part of the error that a kernel must find

    /// Gives each tensor a random layout, which is often that of the one before.
    void scatter(Generator& random);
};

/// The outputs of a run.
using Outputs = std::map<std::string, Values>;

/// Runs every instance that takes the problem, with a dirty workspace of exactly the size asked
/// for. Expects that each writes the reference's results and nothing else, and returns those.
std::map<std::string, Outputs> check_instances(const SlotTrial& trial);

/// Every dtype of these functions in this build.
std::vector<profiler::Binding> bindings_of(const std::set<std::string_view>& functions);

}  // namespace ops::test
