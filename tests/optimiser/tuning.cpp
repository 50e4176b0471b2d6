#include "optimiser/twin_graph.hpp"

namespace gyre::test {
namespace {

using namespace steps;

class Tuning : public TargetTest {
 protected:
  Tuning() {
    options().tune = true;
    options().advice = false;
  }
};
GYRE_ON_EVERY_DEVICE(Tuning);

TEST_P(Tuning, RunsEachTaskOnlyAsOftenAsAskedAndIsKept) {
  TwinGraph twins;
  const Ref a = twins.buffer(90 * 300);
  const Ref b = twins.buffer(90 * 300);
  twins.add("add", accumulate, b, b, a).repeat(3, [&] {
    twins.add("there", cross, a, a, b, 300).add("back", cross, b, b, a, 300);
  });
  Plan first = plan(twins.graph);
  EXPECT_TRUE(twins.agrees_with(first));
  const auto outcome = [](const Plan& tuned) { return tuned.explain().substr(tuned.explain().find("\ntuned")); };
  Plan second = plan(twins.graph);
  EXPECT_TRUE(twins.agrees_with(second));
  EXPECT_EQ(outcome(second), outcome(first));
  EXPECT_EQ(second.stats().compiled_kernels, 0U);
}

// A second run on the same data would write outside the buffer.
void push(Out<int> count, Out<int> stack) {
  if (count[0] >= std::ssize(stack)) throw std::length_error("full");
  stack[count[0]++] = 7;
}

TEST_P(Tuning, StartsEachTrialFromWhatTheDeviceHas) {
  std::vector<int> count{1};
  std::vector<int> stack(2);
  TaskGraph start("start");
  start.to_host(Transfer::on_demand, count).task("add", add, std::span(count), count);
  start.task("less", [](Out<int> value) { value[0] -= 1; }, count);
  options().device = device();
  Plan both({start, TaskGraph("push").task("push", push, count, stack)}, options());
  both.execute("start");
  both.execute("push");
  both.download(count);
  EXPECT_EQ(count[0], 2);
  EXPECT_EQ(stack, (std::vector{0, 7}));
  EXPECT_TRUE(says(both.explain("push"), {"\ntuned"}));
}

TEST_P(Tuning, LeavesHostTasksAndFailuresToTheExecution) {
  int calls = 0;
  Plan with_host = plan(TaskGraph("g").host_task("count", [&] { ++calls; }));
  with_host.execute();
  EXPECT_EQ(calls, 1);
  EXPECT_TRUE(says(with_host.explain(), {"not tuned: a host task"}));

  std::vector<int> count{5};
  std::vector<int> stack(2);
  EXPECT_TRUE(
      fails_with({R"(task "g.push" failed)", "full"}, [&] { run(TaskGraph("g").task("push", push, count, stack)); }));
}

}  // namespace
}  // namespace gyre::test
