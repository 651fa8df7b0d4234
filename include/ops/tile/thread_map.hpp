// Divides a block into logical warps of any size, which may be interleaved so that consecutive
// threads are on neighbouring lines. With three lanes each, interleaved in twos:
//
//     thread         0 1 2 3 4 5 6 7 8 9 10 11
//     logical warp   0 1 0 1 0 1 2 3 2 3  2  3
//     lane           0 0 1 1 2 2 0 0 1 1  2  2
#pragma once

#include "ops/core/integer.hpp"

namespace ops::detail {

class ThreadMap {
  public:
    ThreadMap() = default;
    ThreadMap(int lanes, int interleave) : interleave_(interleave), lanes_(lanes) {}

    OPS_DEVICE int interleave() const { return interleave_.value(); }
    OPS_DEVICE int lanes() const { return lanes_.value(); }
    OPS_DEVICE int lane(int thread) const { return lanes_.remainder(interleave_.divide(thread)); }
    OPS_DEVICE int warp(int thread) const {
        return lanes_.divide(interleave_.divide(thread)) * interleave() +
               interleave_.remainder(thread);
    }
    OPS_DEVICE int first_thread(int warp) const {
        return interleave_.divide(warp) * interleave() * lanes() + interleave_.remainder(warp);
    }

    OPS_DEVICE auto preload(auto load) const { return load(interleave_, lanes_); }

  private:
    Divisor interleave_, lanes_;
};

}  // namespace ops::detail
