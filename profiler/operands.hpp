// What the tensors of a call hold, which the workloads, the checks and the tests share.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "profiler/case.hpp"
#include "src/case/slots.hpp"

namespace ops::profiler {

/// Whether a case is a scan or a segment operation.
bool has_slots(const Case& which);

/// The tensor in the slot of this name, if the case has one.
std::optional<OutputTensor> tensor_named(const Case& which, std::span<const OutputTensor> tensors,
                                         std::string_view name);

/// Values for a slot of ids, of sources or of a state, in row-major order.
std::vector<std::int64_t> draw_names(const Case& which, Content content);
std::vector<double> draw_state(const Case& which, const Slot& slot);

}  // namespace ops::profiler
