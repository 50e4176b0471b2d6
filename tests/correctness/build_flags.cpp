// One set of kernels means the same however its file was built.
#include "support/fixture.hpp"

namespace gyre::test {
namespace {

class BuildFlags : public TargetTest {
 protected:
  static void expect_passes(const std::string& variant, const std::string& place = "allocates") {
    // CUDA maps memory into the shadow gap, and Gyre keeps its caches until the process ends.
    const Environment sanitizers{{"ASAN_OPTIONS", "protect_shadow_gap=0:detect_leaks=0"}};
    const Outcome outcome =
        Process({sibling_program("gyre-test-flags-" + variant), GetParam(), place}, sanitizers).wait();
    EXPECT_EQ(outcome.status, 0) << outcome.output;
    EXPECT_TRUE(says(outcome.output, {"every check passed"}));
  }
};
GYRE_ON_EVERY_TARGET(BuildFlags);

TEST_P(BuildFlags, O0) { expect_passes("o0"); }
TEST_P(BuildFlags, O1) { expect_passes("o1"); }
TEST_P(BuildFlags, O3) { expect_passes("o3"); }
TEST_P(BuildFlags, DebugInformation) { expect_passes("debug", "allocates (flag_kernels.cpp:"); }
TEST_P(BuildFlags, ThinLto) { expect_passes("lto"); }
TEST_P(BuildFlags, FastMath) { expect_passes("fast-math"); }
TEST_P(BuildFlags, Hardened) { expect_passes("hardened"); }
TEST_P(BuildFlags, Sanitizers) { expect_passes("sanitizers"); }

}  // namespace
}  // namespace gyre::test
