// Runs the instances of any operation on guarded tensors, and holds them against the reference.
#pragma once

#include <cstdint>
#include <map>
#include <ostream>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "profiler/subject.hpp"
#include "test/support/generator.hpp"

namespace ops::test {

using profiler::Case;

/// Tensors go by their names.
struct Trial {
    Case call;
    std::map<std::string, Values> values{};     // random where there are none
    std::map<std::string, Placement> places{};  // as the call says where there is none
    std::string instance{};                     // if not all
    std::string reports{};                      // part of the error that a kernel must find
    bool in_place = false;                      // the first output is the first input

    /// Gives each tensor a random layout, which is often that of the one before.
    void scatter(Generator& random);
};

/// The tensors of a trial, with their inputs drawn.
struct Tensors {
    explicit Tensors(const Trial& trial, std::uint32_t seed = 1);

    profiler::Subject subject;
    std::vector<GuardedTensor> memory;
    std::vector<profiler::Slot> slots;
};

using Outputs = std::map<std::string, Values>;

/// Runs every instance that takes the problem, with a dirty workspace of exactly the size asked
/// for. Expects that each writes the reference's results and nothing else, and returns those.
std::map<std::string, Outputs> check_instances(const Trial& trial);

/// An operation for one dtype, as the parameter of a test.
struct Variant {
    const table::Operation* operation;
    const table::Variant* typed;
    profiler::ByName<ops_dtype> dtype_of{};  // the tensors that have one of their own

    const ops_reference& reference() const { return profiler::reference_of(*operation); }

    /// A case with its dtypes. It leaves out the flags that the operation lacks.
    Case case_of(std::string_view flags) const;

    friend std::ostream& operator<<(std::ostream& out, const Variant& variant);
};

/// Those of this build, for any dtype if none is named. A mix of dtypes takes other kernels, and so
/// is a variant too.
std::vector<Variant> variants_in(const std::vector<ops_dtype>& dtypes = {});

/// A list of problems in a reference, in which a number before an S is multiplied by `scale`.
std::vector<std::string> problems_in(const char* const* list, std::int64_t scale = 1);

/// A valid case with about `room` elements at most, which may be none if it `may_be_empty`.
Case random_case(const Variant& variant, Generator& random, int room, bool may_be_empty);

/// Whether an instance takes no problem of the operation.
inline bool is_idle(const ops_reference& reference, const std::string& instance) {
    for (const char* const* idle = reference.idle_instances; idle && *idle; ++idle) {
        if (instance == *idle) return true;
    }
    return false;
}

}  // namespace ops::test
