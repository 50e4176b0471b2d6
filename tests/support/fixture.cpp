#include "support/fixture.hpp"

namespace gyre::test {

void TargetTest::SetUp() {
  if (const std::string obstacle = target_.obstacle(); !obstacle.empty()) GTEST_SKIP() << obstacle;
}

void TargetTest::run_and_check(const TaskGraph& graph, const std::function<void()>& check) const {
  if (target_.assembles()) {
    target_.assemble(graph, options_);
    return;
  }
  run(graph);
  check();
}

void TargetTest::expect_graph_refused(Phrases phrases, const std::function<void(TaskGraph&)>& add_task) const {
  std::vector<int> witness{1, 2, 3};
  TaskGraph graph("test");
  graph.task("before", increment, witness);
  phrases.emplace_back("task \"test.kernel\"");
  EXPECT_TRUE(fails_with(phrases, [&] {
    add_task(graph);
    (void)plan(graph);
  }));
  EXPECT_EQ(witness, (std::vector{1, 2, 3}));

  run_task(increment, witness);
  EXPECT_EQ(witness, (std::vector{2, 3, 4})) << "the device should still work";
}

}  // namespace gyre::test
