#pragma once

#include <cmath>

namespace ops::detail {

/// About how many microseconds an H100 takes to issue `instructions`, counted per thread, and to
/// move `bytes`, if its longest chain of waits takes `waiting`. The largest of the three sets the
/// pace, and one that comes close to it slows it further.
inline double pace(double instructions, double bytes, double waiting) {
    const auto fourth = [](double time) { return (time * time) * (time * time); };
    return std::sqrt(
        std::sqrt(fourth(instructions / 26e6) + fourth(bytes / 3e6) + fourth(waiting)));
}

}  // namespace ops::detail
