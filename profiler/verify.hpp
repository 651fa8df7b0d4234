// Holds what a call wrote against the references.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "profiler/binding.hpp"

namespace ops::profiler {

/// The largest error that the case's outputs may have.
double error_bound(const Case& which);

/// The largest error in the outputs among `tensors`. A wrong index, integer or extreme is an
/// infinite error. Only the lines of about `elements` inputs are looked at. If the case has a beta,
/// `prior` holds what the values were before the call.
double largest_error(const Case& which, Tensors tensors, const InputTensor* prior = nullptr,
                     std::int64_t elements = INT64_MAX);

/// The same for a segment operation, whose lines are its columns.
double largest_segment_error(const Case& which, Tensors tensors, std::int64_t elements = INT64_MAX);

/// The same for the gradient of a sum of gathered rows, whose lines are the edges.
double largest_edge_error(const Case& which, Tensors tensors, std::int64_t elements);

/// The same for a loss. A sum or a mean needs every element.
double largest_loss_error(const Case& which, Tensors tensors, std::int64_t elements = INT64_MAX);

/// The same for a diagonal function, whose lines are the rows of its matrices.
double largest_diagonal_error(const Case& which, Tensors tensors,
                              std::int64_t elements = INT64_MAX);

/// The largest error in `count` lines of a recurrence, or of a scan that carries a state.
double error_with_states(const Case& which, Tensors tensors, std::int64_t first,
                         std::int64_t count);

/// The largest error in results of a dtype that each have up to so many terms.
double error_against(ops_dtype dtype, const std::vector<double>& got,
                     const std::vector<ops_folded>& want, std::int64_t terms);

/// The largest `error(first, count)` over batches of lines that hold about `elements` elements.
/// They are evenly spaced if there are too many, and take in the last line.
double largest_of_samples(std::int64_t lines, std::int64_t length, std::int64_t elements,
                          const std::function<double(std::int64_t, std::int64_t)>& error);

}  // namespace ops::profiler
