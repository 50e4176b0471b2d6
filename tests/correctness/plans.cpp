// The life of plans: order, threads, memory and how much they compile.
#include <malloc.h>

#include <future>
#include <latch>

#include "support/fixture.hpp"

namespace gyre::test {
namespace {

class Plans : public TargetTest {};
GYRE_ON_EVERY_TARGET(Plans);

// Loops of a thousand plans would take ptxas too long.
class ManyPlans : public TargetTest {};
GYRE_ON_EVERY_DEVICE(ManyPlans);

// A kernel that no earlier test has compiled: each use has a type of its own.
template <class Unique = decltype([] {})>
void add_index(Out<int> y, int offset) {
  for (auto i : parallel(y.size())) y[i] += static_cast<int>(i) + offset;
}

std::ptrdiff_t heap_bytes() {
  const auto heap = mallinfo2();
  return static_cast<std::ptrdiff_t>(heap.uordblks + heap.hblkhd);
}

TEST_P(Plans, BuildingRunsNothing) {
  std::vector y{1};
  const Plan planned = plan(TaskGraph("test").task("a", increment, y).task("b", fill, y, 3));
  EXPECT_EQ(y[0], 1);
  EXPECT_EQ(planned.device(), device());
  EXPECT_EQ(planned.stats().kernels, 1U);
  EXPECT_TRUE(says(planned.explain(), {"test.a", "test.b"}));
}

TEST_P(Plans, PlanIsASnapshot) {
  std::vector y{0};
  TaskGraph graph("test");
  Plan before = plan(graph.task("first", increment, y));
  Plan after = plan(graph.task("second", increment, y));
  graph = TaskGraph("other");
  before.execute();
  EXPECT_EQ(y[0], 1);
  after.execute();
  EXPECT_EQ(y[0], 3);
}

TEST_P(Plans, PlanIsMoveOnly) {
  static_assert(!std::is_copy_constructible_v<Plan> && std::is_nothrow_move_constructible_v<Plan>);
  std::vector y{0};
  Plan first = plan(TaskGraph("test").task("kernel", increment, y));
  Plan second = plan(TaskGraph("test").task("kernel", fill, y, 9));
  second = std::move(first);
  second.execute();
  EXPECT_EQ(y[0], 1);
  EXPECT_TRUE(fails_with({"moved from"}, [&] { first.execute(); }));  // NOLINT(bugprone-use-after-move)
}

TEST_P(Plans, ConflictingTasksKeepTheirOrder) {
  const auto mix = [](In<unsigned> a, In<unsigned> b, Out<unsigned> y) {
    for (auto i : parallel(y.size())) y[i] = (a[i] * 31) + b[i] + 1;
  };
  std::vector<std::vector<unsigned>> buffers(6);
  for (auto& buffer : buffers) buffer = random<unsigned>(50'000);
  auto expected = buffers;
  const auto picks = random<int>(3 * 60, 0, 5);
  TaskGraph graph("test");
  for (std::size_t i = 0; i < picks.size(); i += 3)
    graph.task(std::to_string(i), mix, buffers[picks[i]], buffers[picks[i + 1]], buffers[picks[i + 2]]);
  Plan planned = plan(graph);
  for (int round = 0; round < 3; ++round) {
    planned.execute();
    for (std::size_t i = 0; i < picks.size(); i += 3)
      mix(expected[picks[i]], expected[picks[i + 1]], expected[picks[i + 2]]);
  }
  for (std::size_t i = 0; i < buffers.size(); ++i) EXPECT_TRUE(same(buffers[i], expected[i])) << i;
}

TEST_P(Plans, ChunksStoreTheirOwnIndices) {
  const auto kernel = [](Out<int> chunk, int first) {
    for (auto i : parallel(chunk.size())) chunk[i] = first + static_cast<int>(i);
  };
  auto y = zeros<int>(1003);
  TaskGraph graph("test");
  for (int first = 0; first < 1003; first += 200)
    graph.task(std::to_string(first), kernel, std::span(y).subspan(first, std::min(200, 1003 - first)), first);
  Plan planned = plan(graph);
  for (int round = 0; round < 2; ++round) {
    std::ranges::fill(y, -1);
    planned.execute();
    EXPECT_TRUE(same(y, counting<int>(1003)));
  }
}

TEST_P(Plans, PlanRunsOnAnotherThread) {
  std::vector y{0};
  Plan planned = plan(TaskGraph("test").task("kernel", increment, y));
  std::async(std::launch::async, [moved = std::move(planned)]() mutable { moved.execute(); }).get();
  EXPECT_EQ(y[0], 1);
}

TEST_P(Plans, SecondPlanCompilesNothing) {
  auto y = zeros<int>(100);
  TaskGraph graph("test");
  run(graph.task("kernel", add_index<>, y, 3));
  EXPECT_TRUE(same(y, counting(100, 3)));
  EXPECT_EQ(plan(graph).stats().compiled_kernels, 0U);
}

TEST_P(ManyPlans, SixteenThreadsShareOneCompilation) {
  constexpr int threads = 16;
  std::latch start(threads);
  const auto work = [&](int number) {
    std::vector y(5000, number);
    TaskGraph graph("test");
    graph.task("kernel", add_index<>, y, 0);
    start.arrive_and_wait();
    Plan planned = plan(graph);
    planned.execute();
    EXPECT_TRUE(same(y, counting(5000, number)));
    return planned.stats().compiled_kernels;
  };
  std::vector<std::future<std::size_t>> results(threads);
  for (int number = 0; number < threads; ++number) results[number] = std::async(std::launch::async, work, number);
  std::size_t compiled = 0;
  for (auto& result : results) compiled += result.get();
  EXPECT_EQ(compiled, 1U);
}

TEST_P(ManyPlans, OneIsDestroyedWhileAnotherIsBuilt) {
  const auto work = [&] {
    auto y = zeros<int>(1000);
    for (int round = 0; round < 100; ++round) {
      TaskGraph graph("test");
      const auto temp = graph.temp<int>(1000);
      run(graph.task("a", twice, y, temp)
              .task("b", increment, y)
              .task("c", increment, DeviceArray<int>(device(), 1000)));
    }
    return y;
  };
  auto other = std::async(std::launch::async, work);
  EXPECT_TRUE(same(work(), std::vector(1000, 100)));
  EXPECT_TRUE(same(other.get(), std::vector(1000, 100)));
}

TEST_P(ManyPlans, VaryingSizesAndScalarsCompileAHandfulOfVariants) {
  std::size_t compiled = 0;
  for (int round = 0; round < 1000; ++round) {
    auto y = zeros<int>(round % 50 == 0 ? 1 + (round * 1013) : 1 + (round * 7));
    Plan planned = plan(TaskGraph("test").task("kernel", add_index<>, y, round));
    planned.execute();
    compiled += planned.stats().compiled_kernels;
    ASSERT_TRUE(same(y, counting(std::ssize(y), round)));
  }
  EXPECT_GE(compiled, 1U);
  EXPECT_LE(compiled, 10U);
}

TEST_P(ManyPlans, MemoryReturnsToItsBaseline) {
  // If they leaked, a GPU would run out of memory halfway. The CPU's are on the heap.
  const std::size_t scratch = device().is_gpu() ? device().memory_bytes() / 500 : 100'000;
  auto y = zeros<int>(1000);
  const auto cycle = [&](int times) {
    for (int round = 0; round < times; ++round) {
      TaskGraph graph("test");
      run(graph.task(
          "kernel", [](Out<int> out, Out<char> temp) { out[0] += temp[out[1]] = 1; }, y, graph.temp<char>(scratch)));
    }
  };
  cycle(20);
  const std::ptrdiff_t baseline = heap_bytes();
  cycle(1000);
  EXPECT_LT(heap_bytes() - baseline, 64'000);
  EXPECT_EQ(y[0], 1020);
}

TEST_P(ManyPlans, MemoryStaysFlatOverReplays) {
  const DeviceArray<int> counter(device(), 1);
  Plan planned = plan(TaskGraph("test").task("kernel", increment, counter));
  for (int round = 0; round < 1000; ++round) planned.execute();
  const std::ptrdiff_t baseline = heap_bytes();
  for (int round = 0; round < 100'000; ++round) planned.execute();
  EXPECT_LT(heap_bytes() - baseline, 64'000);
  int count = 0;
  counter.copy_to({&count, 1});
  EXPECT_EQ(count, 101'000);
}

}  // namespace
}  // namespace gyre::test
