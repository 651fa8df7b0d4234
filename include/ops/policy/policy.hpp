// The policy of the current device. Its weights are constants, so the pick, and with it the bits of
// a result, depend on nothing but the problem and the kind of GPU.
#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>

#include "ops/backend/current_gpu.hpp"
#include "ops/policy/model.hpp"
#include "ops/policy/tables.hpp"

namespace ops::detail {

/// That of an architecture such as "sm_90", or else the generic one.
inline const Policy& policy_for(std::string_view architecture) {
    const auto found = std::ranges::find(policy::all, architecture, &Policy::architecture);
    return found != std::end(policy::all) ? *found : policy::all[0];
}

/// A kernel that is newer than a table has the generic weights, and without those is picked last.
inline double microseconds(const Launches& launches, const Policy& own, const GpuSize& gpu) {
    double time = 0;
    for (const Work& work : launches) {
        const Weights* weights = own.find(work.kernel);
        if (weights == nullptr) weights = policy::all[0].find(work.kernel);
        time += weights != nullptr ? microseconds(work, *weights, gpu) : HUGE_VAL;
    }
    return time;
}

/// Compares work on the device that is current when it is made.
class CostModel {
  public:
    double operator()(const Launches& launches) const {
        return microseconds(launches, policy_, gpu_.size);
    }

  private:
    const Gpu& gpu_ = current_gpu();
    const Policy& policy_ = policy_for(gpu_.architecture);
};

}  // namespace ops::detail
