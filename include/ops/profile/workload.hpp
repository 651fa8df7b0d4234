// Measures the instances of any operation.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ops/core/device_operation.hpp"
#include "ops/profile/timing.hpp"
#include "ops/profile/verify.hpp"

namespace ops::profiler {

using Slots = std::span<const Slot>;

/// Gives each input normal values.
void draw_normal(Slots slots, std::uint32_t seed);

/// Fills the outputs with NaN. If a slot is called "prior", the first gets a copy of that instead.
void reset_outputs(Slots slots);

/// One problem of one operation: its tensors, how to call it, and what it should write.
struct Subject {
    std::vector<Slot> slots;
    std::vector<std::unique_ptr<BaseOperator>> instances;
    std::function<std::unique_ptr<BaseArgument>(Slots)> argument;
    Oracle oracle{};
    std::function<void(Slots, std::uint32_t seed)> draw = draw_normal;
    std::optional<double> bytes{};  // that a call moves, if not those of each tensor once
    int misalign = 0;               // elements by which every tensor is off alignment
};

/// That of a device op. `argument(op, slots)` returns `op.MakeArgumentPointer(...)`.
template <class DeviceOp, class MakeArgument>
Subject subject_of(std::vector<Slot> slots, MakeArgument argument, Oracle oracle = {}) {
    auto all = DeviceOperationInstanceFactory<DeviceOp>::GetInstances();
    const DeviceOp first = *all.front();
    return {std::move(slots),
            {std::make_move_iterator(all.begin()), std::make_move_iterator(all.end())},
            [first, argument](Slots given) { return argument(first, given); },
            std::move(oracle)};
}

/// A subject's tensors in device memory, with their inputs drawn, and the argument that has them.
class Buffers {
  public:
    Buffers(const Subject& subject, std::uint32_t seed);

    std::vector<Slot> slots;
    std::unique_ptr<BaseArgument> argument;

  private:
    std::vector<DeviceTensor> memory_;
};

/// A subject with as many sets of buffers as keep it out of the cache.
struct Workload {
    explicit Workload(Subject given);

    Subject subject;
    double bytes = 0;
    std::vector<Buffers> sets;
};

struct MeasureOptions {
    std::string instance{};              // if not empty, the only one to run
    bool default_only = false;           // run just the default pick
    std::int64_t verified_elements = 0;  // 0 to skip verification
    bool compares_with_copy = true;      // which takes 2 GiB more memory
    Sampling sampling{};
};

struct Measurement {
    std::string instance;
    bool is_default = false;
    double seconds = 0;
    double bytes_per_second = 0;
    std::size_t workspace_bytes = 0;
    std::optional<double> share_of_copy{};
    std::optional<double> error{};
    bool wrong = false;
};

/// Times the chosen instances that take the problem, and returns them fastest first.
std::vector<Measurement> measure(const Workload& workload, const MeasureOptions& options = {});

}  // namespace ops::profiler
