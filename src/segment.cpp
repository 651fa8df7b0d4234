// The sort, which serves every dtype.
#include "ops/segment.hpp"
#include "ops/segment/planning.hpp"

namespace ops::detail {

template Instances<SegmentPlan<std::int64_t>> instances<SegmentPlan<std::int64_t>>();

}  // namespace ops::detail
