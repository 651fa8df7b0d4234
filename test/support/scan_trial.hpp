// One instance of logcumsumexp or of its gradient, as the parameter of a test.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "test/support/trial.hpp"

namespace ops::test {

struct Kernel {
    ops_dtype dtype;
    bool backward;
    std::string instance;

    /// `check_instances` on this one alone. Returns its output, or nothing if it refuses the
    /// problem. Values are random if there are none, and `dy` is for the gradient.
    std::optional<Values> check(const Dims& shape, std::string_view flags, const Values& x = {},
                                const Values& dy = {}, bool in_place = false) const {
        Trial trial{.call = {backward ? "logcumsumexp_backward" : "logcumsumexp", shape, flags},
                    .instance = instance,
                    .in_place = in_place};
        trial.call.dtype = dtype;
        if (!x.empty()) trial.values["x"] = x;
        if (!dy.empty() && backward) trial.values["dy"] = dy;
        const auto outcomes = check_instances(trial);
        return outcomes.empty() ? std::nullopt
                                : std::optional(outcomes.at(instance).begin()->second);
    }

    friend std::ostream& operator<<(std::ostream& out, const Kernel& kernel) {
        return out << dtype_name(kernel.dtype) << (kernel.backward ? "_backward_" : "_forward_")
                   << kernel.instance;
    }
};

/// Every instance of every dtype in this build, in one direction or in both.
inline std::vector<Kernel> all_kernels(std::optional<bool> only_backward = {}) {
    std::vector<Kernel> kernels;
    for (const bool backward : {false, true}) {
        if (backward != only_backward.value_or(backward)) continue;
        for (const auto& variant :
             table::operation(backward ? "logcumsumexp_backward" : "logcumsumexp").variants) {
            for (const char* name : variant->instances) {
                kernels.push_back({variant->dtype, backward, name});
            }
        }
    }
    return kernels;
}

}  // namespace ops::test
