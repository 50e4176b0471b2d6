// Finding devices, and the environment variables that steer a process.
#include <gyre/inspect.hpp>

#include "support/fixture.hpp"

namespace gyre::test {
namespace {

class Devices : public TargetTest {};
GYRE_ON_EVERY_DEVICE(Devices);

std::string probe(const Environment& environment) {
  return Process({sibling_program("gyre-test-probe"), "saxpy", "2"}, environment).wait().output;
}

TEST_P(Devices, DescribesItself) {
  const Device found = device();
  EXPECT_EQ(found.id(), found.is_gpu() ? "cuda:0" : "cpu");
  EXPECT_EQ(found, gyre::device(found.id()));
  EXPECT_EQ(std::ranges::count(devices(), found), 1);
  EXPECT_FALSE(found.name().empty());
  EXPECT_FALSE(found.architecture().empty());
  EXPECT_GT(found.memory_bytes(), 0U);
  EXPECT_GT(found.processors(), 0);
}

TEST_P(Devices, VariablesChooseTheDeviceAndPrintListings) {
  const std::string output = probe({{"GYRE_DEVICE", GetParam()}, {"GYRE_PRINT", "ir,ptx,launch,program"}});
  EXPECT_TRUE(says(output, {"on " + device().id() + ": right", "define ", "probe.saxpy"}));
  EXPECT_EQ(static_cast<bool>(says(output, {".entry"})), device().is_gpu());
}

TEST(DefaultDevice, IsTheBestOne) {
  EXPECT_EQ(devices().back().id(), "cpu");
  EXPECT_TRUE(says(probe({{"GYRE_DEVICE", ""}}), {"on " + devices().front().id() + ": right"}));
}

TEST(DefaultDevice, IsTheCpuWhereThereIsNoGpu) {
  EXPECT_TRUE(says(probe({{"GYRE_DEVICE", ""}, {"CUDA_VISIBLE_DEVICES", ""}}), {"on cpu: right"}));
}

TEST(Diagnosis, CoversEachDependency) {
  std::string subjects;
  for (const Diagnosis& finding : diagnose()) {
    subjects += finding.subject + "\n";
    EXPECT_FALSE(finding.detail.empty()) << finding.subject;
  }
  EXPECT_TRUE(says(subjects, {"LLVM", "CUDA driver", "libdevice", "vector math", "code cache"}));
}

}  // namespace
}  // namespace gyre::test
