// What the CUDA driver sees of a plan, by NVIDIA's own tracing library, and a caller's stream.
#include <dlfcn.h>

#include <map>

#include "support/plan_fixture.hpp"

namespace gyre::test {
namespace {

template <class... Argument>
int call(const char* library, const char* function, Argument... arguments) {
  void* address = dlsym(dlopen(library, RTLD_NOW), function);
  return address != nullptr ? reinterpret_cast<int (*)(Argument...)>(address)(arguments...) : -1;
}

using Counts = std::map<std::string, int>;

/// Empty if CUPTI is missing, or another tool has it.
std::optional<Counts> count_driver_calls(const std::function<void()>& work) {
  constexpr const char* cupti = "libcupti.so";
  constexpr int driver_domain = 1;
  struct Call {
    int is_exit;
    const char* function;
  };
  const auto note = +[](Counts* counts, int /*domain*/, unsigned /*id*/, const Call* one) {
    const std::string_view name = one->function;
    if (one->is_exit == 0 && !name.starts_with("cuCtx")) ++(*counts)[std::string(name.substr(0, name.find('_')))];
  };
  Counts counts;
  void* subscriber = nullptr;
  if (call(cupti, "cuptiSubscribe", &subscriber, note, &counts) != 0) return std::nullopt;
  EXPECT_EQ(call(cupti, "cuptiEnableDomain", 1U, subscriber, driver_domain), 0);
  work();
  EXPECT_EQ(call(cupti, "cuptiUnsubscribe", subscriber), 0);
  return counts;
}

class Driver : public PlanTest {};
INSTANTIATE_TEST_SUITE_P(, Driver, testing::Values("cuda"), target_name);

TEST_P(Driver, AReplayIsOneGraphLaunchAndNoAllocation) {
  auto x = counting<int>(1000);
  const Array<int> y(1000);
  const Param<int> value;
  const Scalar<int> rounds;
  TaskGraph graph("t");
  const auto temp = graph.temp<int>(1000);
  options().fuse = false;
  graph.task("fill", fill, temp, value).task("add", add, x, temp);
  graph.repeat_until(rounds, [&] { graph.task("stop", fill, rounds, 1); });
  Plan planned = plan(graph.task("twice", twice, temp, y));
  planned.warm_up();
  auto counts = count_driver_calls([&] {
    for (int replay = 1; replay <= 100; ++replay) {
      value.set(replay / 50);
      planned.execute();
    }
  });
  if (!counts) GTEST_SKIP() << "CUPTI is not available";
  EXPECT_EQ(y[10], 24);
  for (const char* waiting : {"cuStreamSynchronize", "cuEventRecord", "cuEventSynchronize"}) counts->erase(waiting);
  EXPECT_EQ(*counts, (Counts{{"cuGraphExecKernelNodeSetParams", 2}, {"cuGraphLaunch", 100}}));
}

TEST_P(Driver, APlanTakesItsPlaceOnTheCallersStream) {
  constexpr const char* cuda = "libcuda.so.1";
  constexpr std::size_t size = 20'000'000;
  const DeviceArray<int> x(device(), size);
  const DeviceArray<int> y(device(), size);
  const DeviceArray<int> seen(device(), size);
  void* context = nullptr;
  void* stream = nullptr;
  ASSERT_EQ(call(cuda, "cuDevicePrimaryCtxRetain", &context, 0), 0);
  ASSERT_EQ(call(cuda, "cuCtxPushCurrent_v2", context), 0);
  ASSERT_EQ(call(cuda, "cuStreamCreate", &stream, 1U), 0);
  options().stream = stream;
  {
    Plan planned = plan(TaskGraph("t").task("increment", increment, x).task("add", add, y, y));
    std::vector<Execution> queued;
    for (int round = 1; round <= 5; ++round) {
      EXPECT_EQ(call(cuda, "cuMemsetD32Async", y.address(), round, size, stream), 0);
      queued.push_back(planned.execute_async());
      EXPECT_EQ(call(cuda, "cuMemcpyDtoDAsync_v2", seen.address(), y.address(), size * sizeof(int), stream), 0);
      EXPECT_EQ(call(cuda, "cuStreamSynchronize", stream), 0);
      EXPECT_EQ(contents(seen.slice(size - 1, 1))[0], 2 * round);
    }
  }
  EXPECT_EQ(call(cuda, "cuStreamDestroy_v2", stream), 0);
  EXPECT_EQ(call(cuda, "cuCtxPopCurrent_v2", &context), 0);
}

TEST(CallersStream, IsRefusedOnTheCpu) {
  EXPECT_TRUE(fails_with({"Options::stream", "cpu"},
                         [] { Plan(TaskGraph("t"), {.device = device("cpu"), .stream = nullptr}).execute(); }));
}

}  // namespace
}  // namespace gyre::test
