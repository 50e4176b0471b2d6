// Temps that share memory, and graphs that stream through a limit.
#include "support/plan_fixture.hpp"

namespace gyre::test {
namespace {

constexpr Index n = 100'003;
constexpr std::size_t limit = 60'000;

class Batches : public PlanTest {
 protected:
  Batches() { options().memory_limit = limit; }

  void expect_uncut(const Phrases& phrases, const TaskGraph& graph) {
    if (!copies()) GTEST_SKIP() << "the CPU needs no memory for the host's";
    Phrases all{"out of memory", "cannot be cut into batches"};
    all.insert(all.end(), phrases.begin(), phrases.end());
    EXPECT_TRUE(fails_with(all, [&] { (void)plan(graph); }));
  }

  std::vector<int> x = counting<int>(n);
  std::vector<int> y = zeros<int>(n);
};
GYRE_WITH_AND_WITHOUT_COPIES(Batches);

TEST_P(Batches, AKernelKeepsItsIndicesAndTheLastBatchIsShort) {
  const auto kernel = [](Out<int> out) {
    for (auto i : parallel(out.size())) out[i] = static_cast<int>(i);
  };
  Plan planned = plan(TaskGraph("t").task("kernel", kernel, y));
  for (int round = 0; round < 3; ++round) {
    std::ranges::fill(y, -1);
    planned.execute();
    EXPECT_TRUE(same(y, x));
  }
  EXPECT_LE(planned.stats().device_bytes, limit);
  EXPECT_EQ(planned.stats().batches > 1, copies());
  EXPECT_EQ(planned.stats().bytes_to_device, 0);
}

TEST_P(Batches, TempsAndAWholeTableGoAlong) {
  options().fuse = false;
  const auto look_up = [](In<int> keys, In<int> table, Out<int> out) {
    for (auto i : parallel(out.size())) out[i] = table[keys[i] % table.size()];
  };
  const std::vector<int> table = random<int>(1000);
  TaskGraph graph("t");
  const auto temp = graph.temp<int>(n);
  Plan planned = plan(graph.task("twice", twice, x, temp).task("look_up", look_up, temp, table, y));
  planned.execute();
  EXPECT_GT(planned.stats().batches, 1);
  EXPECT_EQ(planned.stats().bytes_to_device, copies() ? (n + 1000) * sizeof(int) : 0);
  twice(x, x);
  look_up(x, table, x);
  EXPECT_TRUE(same(y, x));
}

TEST_P(Batches, StencilsRowsGridsAndHistograms) {
  const auto blur = [](Matrix<const int> in, Matrix<int> out) {
    for (auto row : parallel(out.rows()))
      for (auto col : parallel(out.cols())) out(row, col) = in(std::max<Index>(row - 1, 0), col) + in(row, col);
  };
  const auto row_sums = [](Matrix<const int> in, Out<int> out) {
    for (auto row : parallel(in.rows())) {
      int sum = 0;
      for (auto col : parallel(in.cols())) sum += in(row, col);
      out[row] = sum;
    }
  };
  const auto count = [](In<int> keys, Out<int> bins) {
    for (auto i : parallel(keys.size())) ++bins[keys[i]];
  };
  expect_as_direct(blur, as_matrix(random<int>(301 * 203), 203), as_matrix(zeros<int>(301 * 203), 203));
  expect_as_direct(row_sums, as_matrix(random<int>(301 * 203), 203), zeros<int>(301));
  expect_as_direct(count, random<int>(n, 0, 9), zeros<int>(10));
  const auto by_groups = [](KernelContext ctx, Out<int> out) {
    if (ctx.global_id() < std::ssize(out)) out[ctx.global_id()] = static_cast<int>(ctx.global_id()) + ctx.group_count();
  };
  run(TaskGraph("t").task("kernel", Grid::covering(n, 128), by_groups, y));
  EXPECT_TRUE(same(y, counting<int>(n, 782)));
}

TEST_P(Batches, AReductionFeedsALaterPass) {
  const auto sum = [](In<int> values, Sum<long> total, ArgMax<int> peak) {
    for (auto i : parallel(values.size())) {
      total += values[i];
      peak.combine(values[i] % 70'001, i);
    }
  };
  const auto subtract = [](Out<int> values, long total) {
    for (auto i : parallel(values.size())) values[i] -= static_cast<int>(total / std::ssize(values));
  };
  options().memory_limit = 120'000;
  const Scalar<long> total;
  const Scalar<Indexed<int>> peak;
  Plan planned = plan(TaskGraph("t").task("sum", sum, x, total, peak).task("subtract", subtract, x, total));
  planned.execute();
  EXPECT_EQ(total.get(), n * (n - 1) / 2);
  EXPECT_EQ(peak.get().index, 70'000);
  EXPECT_TRUE(same(x, counting<int>(n, -50'001)));
  planned.execute();
  EXPECT_EQ(total.get(), 0);
}

TEST_P(Batches, AGatherIsRefusedWithTheReason) {
  const auto gather = [](In<int> from, Out<int> out) {
    for (auto i : parallel(out.size())) out[i] = from[out[i]];
  };
  expect_uncut({"t.gather", "may touch most of argument 1"}, TaskGraph("t").task("gather", gather, x, y));
}

TEST_P(Batches, SoAreSerialCodeAndATempWithAHalo) {
  options().fuse = false;
  expect_uncut({"t.serial", "not one nest of parallel loops"},
               TaskGraph("t").task("serial", [](Out<int> out) { std::iota(out.begin(), out.end(), 0); }, y));
  const auto shift = [](In<int> in, Out<int> out) {
    for (auto i : parallel(out.size() - 1)) out[i] = in[i + 1];
  };
  TaskGraph graph("t");
  const auto temp = graph.temp<int>(n);
  expect_uncut({"t.shift", "a temp"}, graph.task("twice", twice, x, temp).task("shift", shift, temp, y));
}

TEST_P(Batches, WhatStaysOnTheDeviceCounts) {
  if (!copies()) GTEST_SKIP() << "the CPU keeps no copy";
  EXPECT_TRUE(fails_with({"out of memory", "keeps 400", "room for 60000"},
                         [&] { run(TaskGraph("t").task("fill", fill, y, 1).to_host(Transfer::on_demand, y)); }));
}

TEST_P(Batches, TempsShareMemoryByLifetime) {
  options().fuse = false;
  options().memory_limit.reset();
  TaskGraph graph("t");
  Temp<int> last = graph.temp<int>(1024);
  graph.task("fill", fill, last, 1);
  for (int step = 0; step < 10; ++step) {
    const Temp<int> next = graph.temp<int>(1024);
    graph.task(std::to_string(step), twice, std::exchange(last, next), next);
  }
  graph.task("last", twice, last, std::span(y).first(1024));
  Plan shared = plan(graph);
  shared.execute();
  EXPECT_EQ(y[1023], 2048);
  EXPECT_EQ(shared.stats().temp_bytes, 2 * 4096);
  options().share_temps = false;
  EXPECT_EQ(plan(graph).stats().temp_bytes, 11 * 4096);
}

TEST_P(Batches, SlicesAreChecked) {
  EXPECT_TRUE(
      fails_with({"slice", "6 elements from 5", "10"}, [&] { (void)DeviceArray<int>(device(), 10).slice(5, 6); }));
  EXPECT_TRUE(fails_with({"slice"}, [] { (void)TaskGraph("t").temp<int>(10).slice(SIZE_MAX, 2); }));
}

TEST_P(Batches, ATempLargerThanTheDevice) {
  if (!device().is_gpu()) GTEST_SKIP() << "it would take the CPU minutes";
  options().memory_limit.reset();
  const auto mark = [](Out<std::uint64_t> words) {
    for (auto i : parallel(words.size())) words[i] = i % 4;
  };
  const auto sum = [](In<std::uint64_t> words, Sum<std::uint64_t> total) {
    for (auto i : parallel(words.size())) total += words[i];
  };
  const std::size_t size = device().memory_bytes() / 16 * 4;
  const Scalar<std::uint64_t> total;
  TaskGraph graph("t");
  const auto temp = graph.temp<std::uint64_t>(size);
  run(graph.task("mark", mark, temp).task("sum", sum, temp, total));
  EXPECT_EQ(total.get(), size / 4 * 6);
}

}  // namespace
}  // namespace gyre::test
