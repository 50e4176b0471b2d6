// The comparison that most tests rest on must be able to fail.
#include <gtest/gtest-spi.h>

#include "support/fixture.hpp"

namespace gyre::test {
namespace {

class Oracle : public TargetTest {};
GYRE_ON_EVERY_DEVICE(Oracle);

TEST_P(Oracle, NoticesADifference) {
  auto calls = zeros<int>(1);
  // The plan and the direct call share the captured counter, and so get different numbers.
  const auto kernel = [counter = Out<int>(calls)](Out<float> y) { y[2] = static_cast<float>(++counter[0]); };
  EXPECT_NONFATAL_FAILURE(expect_as_direct(kernel, zeros<float>(4)), "element 2 is 1 and should be 2");
  EXPECT_NONFATAL_FAILURE(expect_as_direct(kernel, misaligned(zeros<float>(4), 1)), "element 3 is 3 and should be 4");
}

}  // namespace
}  // namespace gyre::test
