// The sort, which serves every dtype.
#include "ops/segment.hpp"
#include "ops/segment/planning.hpp"

namespace ops::detail {

OPS_INSTANCES(, SegmentPlan<std::int64_t>);

}  // namespace ops::detail
