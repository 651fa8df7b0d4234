// The diagonal functions, which serve every dtype.
#include "ops/diagonal.hpp"

namespace ops::detail {

OPS_DIAGONAL();

}  // namespace ops::detail
