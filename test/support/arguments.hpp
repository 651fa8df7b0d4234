#pragma once

#include <string>

#include <gtest/gtest.h>

#include "test/support/guarded_tensor.hpp"

namespace ops::test {

/// Memory for calls that must fail.
class ArgumentsTest : public testing::Test {
  protected:
    /// Expects the error, and that nothing was written.
    void expect(const Status& status, const std::string& words,
                ops_status code = OPS_INVALID_ARGUMENT) const {
        EXPECT_EQ(status.code(), code);
        EXPECT_PRED_FORMAT2(testing::IsSubstring, words, status.message());
        EXPECT_TRUE(output.untouched());
    }

    const GuardedTensor input{OPS_F32, {40'000}};
    const GuardedTensor output{OPS_F32, {40'000}};
    float* const in = input.as<float>().data;
    float* const out = output.as<float>().data;
};

}  // namespace ops::test
