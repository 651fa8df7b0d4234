// From timings to the picks for one problem.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "profiler/subject.hpp"

namespace ops::profiler {

/// An instance to use, and how it compares with the default pick.
struct Choice {
    Measurement chosen;
    Measurement fallback;  // the default pick
};

/// Chooses among `results`, which are fastest first and hold the default pick. That stays unless it
/// is wrong, or another beats it by more than timing noise both there and when `time_again` has
/// the two. Throws if all are wrong.
Choice choose(const std::vector<Measurement>& results,
              const std::function<double(const std::string& instance)>& time_again);

struct Choices {
    Choice deterministic;
    Choice nondeterministic;
    std::vector<std::string> wrong;
};

/// Times every instance, and chooses for both kinds of caller, whichever the case is.
Choices tune(Case which, bool verify);

}  // namespace ops::profiler
