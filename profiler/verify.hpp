// Holds what a call wrote against the references.
#pragma once

#include <cstdint>

#include "profiler/binding.hpp"

namespace ops::profiler {

/// The largest error that the case's outputs may have.
double error_bound(const Case& which);

/// The largest error in the outputs among `tensors`. A wrong index, integer or extreme is an
/// infinite error. Only the lines of about `elements` inputs are looked at. If the case has a beta,
/// `prior` holds what the values were before the call.
double largest_error(const Case& which, Tensors tensors, const InputTensor* prior = nullptr,
                     std::int64_t elements = INT64_MAX);

}  // namespace ops::profiler
