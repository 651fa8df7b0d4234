// Written by script/fit_policy. Do not edit.
#pragma once

#include "ops/policy/generic.hpp"
#include "ops/policy/sm_90.hpp"

namespace ops::detail::policy {

/// The generic one is first.
inline constexpr Policy all[] = {
    {"generic", generic},
    {"sm_90", sm_90},
};

}  // namespace ops::detail::policy
