// Which steps a GPU's program orders, and which it leaves free. No GPU is needed.
#include "support/plan_fixture.hpp"

namespace gyre::test {
namespace {

std::vector<StepInfo> steps_of(const TaskGraph& graph, Options options = {}) {
  options.fuse = false;
  std::vector<StepInfo> steps = list_steps(graph, 90, options);
  EXPECT_TRUE(has_no_hazard(steps));
  return steps;
}

auto count_overlapping(const std::vector<StepInfo>& steps) {
  return std::ranges::count_if(steps, [](const StepInfo& step) { return step.overlaps.has_value(); });
}

DeviceArray<int> on_device(std::size_t size) { return {device("cpu"), size}; }

TEST(Schedules, TheHazardCheckFindsAMissingEdge) {
  const auto y = on_device(100);
  std::vector<StepInfo> steps = steps_of(TaskGraph("t").task("a", increment, y).task("b", increment, y));
  steps[1].after.clear();
  EXPECT_FALSE(has_no_hazard(steps));
}

TEST(Schedules, EdgesFollowRanges) {
  const auto y = on_device(100);
  const auto z = on_device(50);
  TaskGraph graph("t");
  graph.task("all", fill, y, 1).task("low", increment, y.slice(0, 50)).task("high", twice, y.slice(50, 50), z);
  graph.task("middle", increment, y.slice(40, 20));
  const auto steps = steps_of(graph, {.cuda_graphs = false});
  EXPECT_FALSE(is_ordered(steps, "t.low", "t.high"));
  EXPECT_TRUE(is_ordered(steps, "t.all", "t.high") && is_ordered(steps, "t.high", "t.middle"));
  EXPECT_EQ(steps[3].after, (std::vector<std::size_t>{1, 2}));
  EXPECT_TRUE(is_ordered(steps_of(graph, {.overlap = false}), "t.low", "t.high"));
}

TEST(Schedules, BriefKernelsThatForkAndJoinGoInOneLineAndLongOnesDoNot) {
  for (const std::size_t size : {1000, 4'000'000}) {
    const auto x = on_device(size);
    const auto y = on_device(size);
    const auto z = on_device(size);
    TaskGraph graph("t");
    graph.task("fork", fill, x, 1).task("left", twice, x, y).task("right", twice, x, z).task("join", add, y, z);
    EXPECT_EQ(is_ordered(steps_of(graph), "t.left", "t.right"), size == 1000);
  }
}

TEST(Schedules, CopiesOverlapOtherTasks) {
  const Array<int> x(100);
  const Array<int> y(100);
  const auto steps = steps_of(TaskGraph("t").task("a", increment, x).task("b", increment, y));
  EXPECT_FALSE(is_ordered(steps, "t.a", "upload r1"));
  EXPECT_FALSE(is_ordered(steps, "t.b", "to r0"));
}

TEST(Schedules, ALongChainHasOneEdgeAStepAndEachIsADependentLaunch) {
  const auto weights = on_device(100);
  const auto y = on_device(100);
  TaskGraph graph("t");
  graph.task("first", fill, weights, 1).repeat(1000, [&] { graph.task("add", add, weights, y); });
  const auto steps = steps_of(graph);
  EXPECT_TRUE(std::all_of(steps.begin() + 1, steps.end(), [](const StepInfo& step) { return step.after.size() == 1; }));
  EXPECT_EQ(count_overlapping(steps), 1000);
  EXPECT_EQ(count_overlapping(steps_of(graph, {.dependent_launch = false})), 0);
  EXPECT_EQ(count_overlapping(list_steps(graph, 80)), 0);
}

TEST(Schedules, ManyWritersAndManyReadersNeedFewEdges) {
  const auto y = on_device(300);
  TaskGraph graph("t");
  for (int part = 0; part < 300; ++part) graph.task("write " + std::to_string(part), fill, y.slice(part, 1), 1);
  for (int part = 0; part < 300; ++part) graph.task("read " + std::to_string(part), twice, y, on_device(300));
  std::size_t edges = 0;
  for (const StepInfo& step : steps_of(graph)) edges += step.after.size();
  EXPECT_LT(edges, 1000);
}

TEST(Schedules, SharedTempsHoldNothingUp) {
  TaskGraph graph("t");
  for (const std::string chain : {"a", "b"}) {
    const auto temp = graph.temp<int>(100);
    graph.task(chain + "1", fill, temp, 1).task(chain + "2", twice, temp, on_device(100));
  }
  EXPECT_FALSE(is_ordered(steps_of(graph), "t.a2", "t.b1"));
}

TEST(Schedules, LargeCopiesAreCutSoThatTheyOverlap) {
  const Array<int> x(32 << 20);
  const Array<int> y(32 << 20);
  TaskGraph graph("t");
  graph.task("twice", twice, x, y);
  const auto steps = steps_of(graph);
  EXPECT_GE(steps.size(), 3 * 8);
  const auto has = [](const char* word) {
    return [word](const StepInfo& step) { return step.description.starts_with(word); };
  };
  EXPECT_TRUE(std::any_of(std::ranges::find_if(steps, has("download")), steps.end(), has("upload")));
  EXPECT_FALSE(is_ordered(steps, "download", "upload"));
  EXPECT_EQ(std::ranges::count_if(steps_of(graph, {.batches = false}), has("launch")), 1);
}

void prefetching(KernelContext ctx, In<int> weights, In<int> x, Out<int> y) {
  ctx.launch_dependents();
  const int weight = weights[ctx.global_id()];
  ctx.wait_for_predecessors();
  y[ctx.global_id()] = weight * x[ctx.global_id()];
}

constexpr Grid grid{.groups = {4}, .threads = {64}};

TEST(DependentLaunch, OnlyWhatNoKernelWritesIsLoadedNonCoherently) {
  const auto weights = on_device(256);
  const auto x = on_device(256);
  TaskGraph graph("t");
  graph.task("a", twice, weights, x).task("b", twice, x, on_device(256)).task("c", grid, prefetching, weights, x, x);
  const std::vector<std::string> ptx = generate_ptx(graph, 90, {.fuse = false});
  const auto at = [&](int kernel, const char* instruction) { return ptx[kernel].find(instruction); };
  EXPECT_NE(at(0, "ld.global.nc"), std::string::npos);
  EXPECT_EQ(at(1, "ld.global.nc"), std::string::npos);
  EXPECT_LT(at(1, "griddepcontrol.wait"), at(1, "ld.global"));
  EXPECT_LT(at(2, "griddepcontrol.launch_dependents"), at(2, "ld.global.nc"));
  EXPECT_LT(at(2, "ld.global.nc"), at(2, "griddepcontrol.wait"));
  EXPECT_LT(at(2, "griddepcontrol.wait"), at(2, "ld.global.b32"));
  for (const std::string& alone : generate_ptx(graph, 90, {.dependent_launch = false}))
    EXPECT_EQ(alone.find("griddepcontrol"), std::string::npos);
}

TEST(DependentLaunch, StopsWhereAnEarlyReadCouldMeetAnOlderKernel) {
  const auto weights = on_device(256);
  const auto x = on_device(256);
  TaskGraph graph("t");
  graph.task("a", fill, weights, 2)
      .task("b", twice, weights, x)
      .task("c", grid, prefetching, weights, x, on_device(256));
  const auto steps = steps_of(graph);
  EXPECT_TRUE(steps[1].overlaps);
  EXPECT_FALSE(steps[2].overlaps);
}

class Prefetching : public PlanTest {};
GYRE_ON_EVERY_TARGET(Prefetching);

TEST_P(Prefetching, AChainGivesTheSameAtEveryReplay) {
  const DeviceArray<int> weights(device(), 256);
  const DeviceArray<int> x(device(), 256);
  const DeviceArray<int> y(device(), 256);
  weights.copy_from(std::vector(256, -1));
  TaskGraph graph("t");
  graph.repeat(10, [&] {
    graph.task("a", increment, x)
        .task("b", grid, prefetching, weights, x, y)
        .task("c", grid, prefetching, weights, y, x);
  });
  Plan planned = plan(graph);
  EXPECT_EQ(planned.stats().dependent_launches, has_dependent_launch() ? 29 : 0);
  for (int replay = 0; replay < 2000; ++replay) planned.execute();
  EXPECT_TRUE(same(contents(x), std::vector(256, 20'000)));
}

TEST_P(Prefetching, ScalarsAndOtherGraphsAreNoReasonToRefuse) {
  const auto waiting = [](KernelContext ctx, int value, Out<int> y) {
    ctx.wait_for_predecessors();
    y[ctx.global_id()] = value;
  };
  auto x = zeros<int>(256);
  auto y = std::vector(256, 2);
  const Scalar<int> value;
  Plan planned = plan_all({TaskGraph("load").task("a", fill, value, 3).task("b", grid, waiting, value, x),
                           TaskGraph("step").task("c", grid, prefetching, x, y, y)});
  planned.execute();
  planned.execute();
  EXPECT_EQ(y[255], 18);
}

TEST_P(Prefetching, AReadOfThePredecessorsOutputBeforeTheWaitIsRefused) {
  auto x = zeros<int>(256);
  auto y = zeros<int>(256);
  EXPECT_TRUE(fails_with({"t.b", "before its wait_for_predecessors", "t.a"},
                         [&] { run(TaskGraph("t").task("a", fill, x, 1).task("b", grid, prefetching, x, y, y)); }));
  EXPECT_EQ(x[0], 0);
}

}  // namespace
}  // namespace gyre::test
