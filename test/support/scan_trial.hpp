// Runs a logcumsumexp, forward or backward, and holds it against the reference.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "ops/scan.hpp"
#include "test/support/generator.hpp"

namespace ops::test {

/// Which kernel runs. An empty `instance` is the default pick.
struct Kernel {
    ops_dtype dtype;
    bool backward = false;
    std::string instance{};
};

std::ostream& operator<<(std::ostream& out, const Kernel& kernel);

/// Every instance of every dtype in this build, in one direction.
std::vector<Kernel> all_kernels(bool backward);

/// The same in both directions.
std::vector<Kernel> all_kernels();

struct Trial {
    Dims lengths;
    ScanOptions options{.dim = -1};
    Placement x{};
    Placement dy{};
    Placement output{};
    Values x_values{};  // random if empty
    Values dy_values{};
    bool in_place = false;
};

/// Makes the call through the one-call function. `dy` is ignored in a forward pass.
Status call(const Kernel& kernel, const GuardedTensor& x, const GuardedTensor& dy,
            const GuardedTensor& output, const ScanOptions& options, Execution execution = {});

WorkspaceSize workspace_size(const Kernel& kernel, const Dims& lengths, const Dims& x_strides,
                             const Dims& dy_strides, const Dims& output_strides,
                             const ScanOptions& options);

/// Runs a trial with a dirty workspace of exactly the size asked for, and expects that nothing but
/// the output was written. Returns the output, or nothing if the instance refuses the problem.
std::optional<Values> run(const Kernel& kernel, const Trial& trial);

/// Expects an output within the error bound of the reference.
void expect_right(const Kernel& kernel, const Dims& lengths, const ScanOptions& options,
                  const Values& x, const Values& dy, const Values& output);

/// `run` and `expect_right`. Returns whether the instance took the problem.
bool check(const Kernel& kernel, const Trial& trial);

}  // namespace ops::test
