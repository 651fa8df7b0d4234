// Ways to make a valid call invalid.
#pragma once

#include <span>

#include "test/c/property/valid_call.hpp"

namespace ops::test {

/// What a fault works on: a copy of the call's request, and a random one of its tensors.
struct Victim {
    const ValidCall& call;
    Request& request;
    Descriptor& tensor;
    Generator& random;
};

struct Fault {
    const char* name;
    bool (*apply)(const Victim&);  // false unless the request is now certain to be invalid
    bool is_in_addresses = false;  // which a workspace query does not look at
};

std::span<const Fault> faults();

}  // namespace ops::test
