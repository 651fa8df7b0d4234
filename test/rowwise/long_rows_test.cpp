// Sizes at which the schedule changes, and which are too slow to try in every dtype.
#include "test/support/trial.hpp"

namespace ops::test {
namespace {

TEST(LongRows, OfTooManyTilesToWaitForAreReadTwice) {
    check_instances({{"layer_norm", {1, 300'001}, "--weight --bias"}});
    check_instances({{"layer_norm_backward", {1, 600'001}, "--weight --dweight"}});
}

TEST(LongRows, MergeTheirTilesInSeveralLevels) {
    for (const char* function : {"log_softmax", "cross_entropy"}) {
        check_instances({{function, {33'000, 2}, "--dim 0"}});
    }
}

TEST(ManyRows, ShareABlockAndItsWeights) {
    check_instances({{"rms_norm", {70'000, 8}, "--weight"}});
    check_instances({{"layer_norm_backward", {70'000, 8}, "--weight --dweight --dbias"}});
    check_instances({{"layer_norm_backward", {50, 17'001}, "--weight --dweight --dbias"}});
}

}  // namespace
}  // namespace ops::test
