// From the arguments of a call to the one case that stands for its problem. The profiler goes from
// a command line to a call and comes back this way too, so every spelling ends as the same text.
#pragma once

#include <optional>
#include <string_view>

#include "src/case/flags.hpp"

namespace ops::profiler {

/// As much of an option's value as tells problems apart.
schema::Value in_key(const Parameter& option, const schema::Value& value);

/// The case of a call whose layouts are checked. There is none if one of its tensors is empty,
/// which leaves nothing worth timing.
std::optional<Case> canonical_case(const table::Call& call);

/// Throws the reason why no call has this tuning key, unless one does in some build.
void check_key(std::string_view key);

}  // namespace ops::profiler
