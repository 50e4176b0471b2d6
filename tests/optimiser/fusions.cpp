// Each fusion that must happen, and each that must not, with the reason that `explain` gives.

#include "optimiser/twin_graph.hpp"

namespace gyre::test {
namespace {

using namespace steps;

constexpr Index cols = 200;
constexpr std::size_t rows = 150;
constexpr std::size_t size = rows * cols;

class Fusion : public TargetTest {
 protected:
  Fusion() {
    options().advice = false;
    options().batches = false;
  }

  /// Checks the results, the number of launches and a phrase of the explanation.
  Stats expect(std::size_t kernels, const std::string& phrase) {
    Plan fused = plan(twins.graph);
    EXPECT_TRUE(twins.agrees_with(fused));
    EXPECT_EQ(fused.stats().kernels, kernels) << fused.explain();
    EXPECT_NE(fused.explain().find(phrase), std::string::npos) << fused.explain();
    return fused.stats();
  }
  void expect_one_kernel_and_no_temp(const std::string& phrase) { EXPECT_EQ(expect(1, phrase).temp_bytes, 0U); }

  TwinGraph twins;
  Ref x = twins.buffer(size);
  Ref y = twins.buffer(size);
  Ref z = twins.buffer(size);
  Ref t = twins.temp(size);
  Ref u = twins.temp(size);
  Ref result = twins.buffer(2);
};
GYRE_ON_EVERY_TARGET(Fusion);

TEST_P(Fusion, JoinsMapsOfAnyRank) {
  twins.add("a", map, x, x, t).add("b", map_2d, t, t, u, cols).add("c", accumulate, t, t, u).add("d", zip, u, t, y);
  expect_one_kernel_and_no_temp(R"(fused "g.a", "g.b", "g.c", "g.d": in one loop)");
  options().fuse = false;
  EXPECT_EQ(plan(twins.graph).stats().kernels, 4U);
}

TEST_P(Fusion, KeepsWhatTheUserCanSee) {
  twins.add("a", map, x, x, y).add("b", map, y, y, z);
  const Stats stats = expect(1, "in one loop");
  EXPECT_EQ(stats.bytes_to_device, device().is_gpu() ? size * sizeof(U) : 0);
}

TEST_P(Fusion, KeepsATempThatIsReadLater) {
  twins.add("a", map, x, x, t).add("b", map, t, t, y).add("check", guarded, y, y, z).add("c", zip, t, z, x);
  EXPECT_EQ(expect(3, R"("g.check" can throw or fail an assertion)").temp_bytes, size * sizeof(U));
}

TEST_P(Fusion, KeepsATempForTheNextRound) {
  twins.add("start", fill, x, x, t).repeat(3, [&] { twins.add("a", accumulate, t, t, y).add("b", map, y, y, t); });
  expect(4, R"(fused "g.a", "g.b")");
}

TEST_P(Fusion, LinesUpUnequalRangesAndShiftedViews) {
  twins.add("a", map, x, x, t).add("b", inner_map, t, t, y).add("c", map, t.part(3, size - 3), x, z.part(0, size - 3));
  expect(1, "in one loop");
}

TEST_P(Fusion, FoldsMapsAndScalarsIntoAReduction) {
  const Ref sum = twins.temp(1);
  twins.add("a", map, x, x, t).add("sum", total, t, t, sum).add("more", two_totals, t, x, result);
  twins.add("scalar", scalar, sum, result, z.part(0, 1));
  expect_one_kernel_and_no_temp(R"("g.sum", "g.more", "g.scalar")");
}

TEST_P(Fusion, ComputesAScalarInTheTaskThatUsesIt) {
  const Ref factor = twins.temp(1);
  twins.add("scalar", scalar, x, z, factor).add("scale", by_scalar, x, factor, y);
  expect_one_kernel_and_no_temp(R"(recomputing "g.scalar")");
}

TEST_P(Fusion, RunsReductionsAndMapsRowByRow) {
  const Ref first = twins.temp(rows);
  const Ref second = twins.temp(rows);
  twins.add("most", row_sums, x, x, first, cols).add("shift", by_row, x, first, t, cols);
  twins.add("sum", row_sums, t, t, second, cols).add("divide", by_row, t, second, y, cols);
  expect_one_kernel_and_no_temp(R"(row by row, recomputing "g.shift")");
}

TEST_P(Fusion, RunsFlatLoopsRowByRowToo) {
  const Ref sums = twins.temp(rows);
  twins.add("add", zip, x, z, t).add("sum", row_sums, t, t, sums, cols).add("divide", by_row, t, sums, y, cols);
  expect_one_kernel_and_no_temp("row by row");
}

void weigh(In<U> a, In<U> b, Out<U> y, Index width, U k) {
  for (auto row : parallel(std::ssize(y) / width)) {
    for (auto col : parallel(width)) {
      U sum = 0;
      for (U term = 0; term < k; ++term) sum += a[(row * k) + term] * b[(col * k) + term];
      y[(row * width) + col] = sum;
    }
  }
}

TEST_P(Fusion, RecomputesTheRowThatAnIterationReduces) {
  twins.add("weigh", weigh, x, z, t, cols, 8).add("sum", row_sums, t, t, y, cols);
  expect_one_kernel_and_no_temp(R"(recomputing "g.weigh")");
}

TEST_P(Fusion, RecomputesNeighbours) {
  twins.add("a", map, x, x, t).add("b", clamped_2d, t, t, u, cols).add("c", map, u, u, y);
  expect_one_kernel_and_no_temp(R"(recomputing "g.a")");
}

TEST_P(Fusion, RecomputesAStencilAndItsUntouchedBorder) {
  twins.add("border", fill, x, x, t).add("wait", guarded, z, z, z);
  twins.add("a", cross, x, x, t, cols).add("b", wrapping, t, t, y, cols);
  expect(3, R"(recomputing "g.a")");
}

TEST_P(Fusion, RecomputesThroughATransposeAndAGather) {
  twins.add("a", map, x, x, t).add("b", transpose, t, t, u, cols).add("c", gather, u, z, y);
  expect_one_kernel_and_no_temp(R"(recomputing "g.a", "g.b")");
}

void shade(Volume<U> volume) {
  for (auto layer : parallel(volume.layers()))
    for (auto row : parallel(volume.rows()))
      for (auto col : parallel(volume.cols())) volume(layer, row, col) += static_cast<U>((layer * 100) + (row * col));
}

TEST_P(Fusion, RecomputesInThreeDimensions) {
  const std::vector<U> keys = random<U>(7 * 5 * 33, 0, 1e6);
  std::vector<U> picked(keys.size());
  TaskGraph graph("g");
  const auto values = graph.temp<U>(keys.size());
  graph.task("a", map, keys, keys, values, 1, 1U).task("b", shade, volume(values, 7, 5, 33));
  Plan fused = plan(graph.task("c", reverse, values, keys, picked, 1, 1U));
  fused.execute();
  std::vector<U> plain(keys.size());
  std::vector<U> expected(keys.size());
  map(keys, keys, plain, 1, 1);
  shade(volume(plain, 7, 5, 33));
  reverse(plain, keys, expected, 1, 1);
  EXPECT_EQ(picked, expected);
  EXPECT_EQ(fused.stats().temp_bytes, 0U) << fused.explain();
}

TEST_P(Fusion, PutsSmallTasksSideBySide) {
  twins.add("a", map, x, x, y.part(0, 1000)).add("b", accumulate, z, z, result).add("c", fill, t, t, y.part(2000, 33));
  device().is_gpu() ? expect(1, "side by side") : expect(3, "they share no data");
  const auto is_launch = [](const StepInfo& step) { return step.description.starts_with("launch"); };
  EXPECT_EQ(std::ranges::count_if(list_steps(twins.graph, 90), is_launch), 1);
}

TEST_P(Fusion, RunsSweepsInTiles) {
  if (!device().is_gpu()) options().tile_sweeps = 7;  // These would stay in its cache anyway.
  const Ref a = twins.buffer(300 * 1030);
  const Ref b = twins.buffer(300 * 1030);
  twins.repeat(6, [&] { twins.add("there", cross, a, a, b, 1030).add("back", cross, b, b, a, 1030); });
  Plan fused = plan(twins.graph);
  EXPECT_TRUE(twins.agrees_with(fused));
  EXPECT_LE(fused.stats().kernels, 6U) << fused.explain();
  EXPECT_NE(fused.explain().find("sweeps in tiles"), std::string::npos) << fused.explain();
}

void relax(Out<U> from, Out<U> to, int sweeps) {
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    cross(from, from, to, 1030, 1);
    std::swap(from, to);
  }
}

TEST_P(Fusion, TilesTheSweepsOfOneTask) {
  options().tile_sweeps = 5;
  std::vector<U> a = random<U>(300 * 1030);
  std::vector<U> b = random<U>(300 * 1030);
  expect_as_direct(relax, a, b, 13);
  EXPECT_LE(plan(TaskGraph("g").task("relax", relax, a, b, 13)).stats().kernels, 7U);
}

TEST_P(Fusion, NotWhereANeighbourIsOverwritten) {
  twins.add("a", smooth, x, x, y).add("b", map, z, z, x);
  expect(2, "an iteration of one touches what another iteration of the other writes");
}

TEST_P(Fusion, NotWhereTheProducersInputIsOverwritten) {
  twins.add("a", map, x, x, t).add("b", smooth, t, t, x);
  expect(2, "the second overwrites what the first reads");
}

TEST_P(Fusion, NotThroughNeighboursOfAVisibleResult) {
  twins.add("a", map, x, x, y).add("b", smooth, y, y, z);
  expect(2, "the result of the first is needed elsewhere too");
}

TEST_P(Fusion, NotAfterAScatter) {
  twins.add("a", scatter, x, x, y).add("b", map, y, y, z);
  expect(2, "an index that cannot be followed");
}

TEST_P(Fusion, NotPastAWholeReduction) {
  twins.add("sum", total, x, x, result).add("scale", by_scalar, x, result, y);
  expect(2, "the second needs the result of a whole reduction");
}

TEST_P(Fusion, NotRowsWithColumns) {
  const Ref square = x.part(0, 100 * 100);
  twins.add("sums", column_sums, square, x, z.part(0, 100), 100).add("rows", by_row, y, z, square, 100);
  expect(2, "another iteration");
}

TEST_P(Fusion, NotViewsThatAreShiftedBothWays) {
  twins.add("a", map, x, x, y).add("b", zip, y.part(1, size - 1), y, z.part(0, size - 1));
  expect(2, "another iteration");
}

void costly(In<U> a, In<U>, Out<U> y, Index, U k) {
  for (auto i : parallel(y.size())) {
    U value = a[i];
    for (U round = 0; round < k; ++round) value = (value * value) + round;
    y[i] = value;
  }
}

TEST_P(Fusion, NotWhereRecomputingWouldCostMore) {
  twins.add("a", costly, x, x, t, 1, 500).add("b", clamped_2d, t, t, y, cols);
  expect(2, "that would cost more than it saves");
}

TEST_P(Fusion, NotAcrossAHostTask) {
  twins.add("a", map, x, x, y).graph.host_task("host", [] {});
  twins.add("b", map, y, y, z);
  expect(2, R"("g.host" runs on the host)");
}

TEST_P(Fusion, NotWithOtherOptions) {
  twins.add("a", map, x, x, y).add("b", map, y, y, z).graph.set_options("b", {.fast_math = true});
  expect(2, "only one has fast_math");
}

TEST_P(Fusion, NotAcrossGraphs) {
  std::vector<float> values(100, 1);
  const auto twice = [](Out<float> all) {
    for (auto i : parallel(all.size())) all[i] *= 2;
  };
  Plan both(
      {TaskGraph("one").task("a", twice, values).task("b", twice, values), TaskGraph("two").task("c", twice, values)},
      {.device = device()});
  EXPECT_EQ(both.stats().kernels, 2U);
  both.execute("one");
  both.execute("two");
  both.execute("two");
  EXPECT_EQ(values[99], 16);
  EXPECT_EQ(both.explain("two").find("fused"), std::string::npos);
}

TEST_P(Fusion, NothingMovesAheadOfATaskThatFails) {
  std::vector<int> keys{0, 1, 1 << 30};
  std::vector<int> copies(3);
  std::vector<int> picked(3);
  const auto copy = [](In<int> from, Out<int> to) {
    for (auto i : parallel(to.size())) to[i] = from[i];
  };
  const auto check = [](In<int> all) {
    for (auto i : parallel(all.size())) {
      if (all[i] > 2) throw std::out_of_range("a key");
    }
  };
  const auto pick = [](In<int> from, In<int> at, Out<int> to) {
    for (auto i : parallel(to.size())) to[i] = from[at[i]];
  };
  TaskGraph graph("g");
  graph.task("copy", copy, keys, copies).task("check", check, keys).task("pick", pick, keys, copies, picked);
  EXPECT_TRUE(fails_with({R"(task "g.check" failed)"}, [&] { run(graph); }));
}

TEST_P(Fusion, RecomputesGuardedNeighboursBackwards) {
  const auto neighbours = [](In<U> a, In<U> /*b*/, Out<U> to, Index width, U /*k*/) {
    const auto count = static_cast<int>(to.size());
    const auto pitch = static_cast<int>(width);
    for (auto row : parallel(count / pitch)) {
      for (auto column : parallel(pitch)) {
        const int i = (static_cast<int>(row) * pitch) + static_cast<int>(column);
        to[i] = (i > 0 ? a[i - 1] : 9) + (i + 1 < count ? a[i + 1] : 1);
      }
    }
  };
  twins.add("a", neighbours, x.part(0, 560), z, t.part(0, 560), 70);
  twins.add("b", reverse, t.part(0, 560), z, y.part(0, 560));
  expect_one_kernel_and_no_temp(R"("g.a")");
}

TEST_P(Fusion, RecomputesForTheCodeAfterAReduction) {
  const auto number = [](Matrix<U> to) {
    for (auto row : parallel(to.rows())) {
      for (auto column : parallel(to.cols())) to(row, column) = static_cast<U>((row * 1000) + column);
    }
  };
  const auto largest = [](In<U> from, ArgMax<U> best) {
    for (auto i : parallel(2, from.size())) best.combine(from[i], i);
  };
  const auto before = [](In<Indexed<U>> best, In<U> from, Out<U> to) { to[0] = from[best[0].index - 1]; };
  std::vector<U> found(1);
  TaskGraph graph("g");
  const auto numbers = graph.temp<U>(500);
  const auto best = graph.temp<Indexed<U>>(1);
  graph.task("a", number, matrix(numbers, 5, 100)).task("b", largest, numbers, best);
  run(graph.task("c", before, best, numbers, found));
  EXPECT_EQ(found[0], 4098U);
}

TEST_P(Fusion, TilesNoSliceThatAnUntouchedArgumentOverlaps) {
  const auto weigh = [](In<U> a, In<U> /*b*/, Out<U> to, Index /*cols*/, U /*k*/) {
    const Index last = std::ssize(to) - 1;
    for (auto i : parallel(to.size())) to[i] = a[std::max<Index>(i - 1, 0)] + (3 * a[std::min(i + 1, last)]);
  };
  const Ref whole = twins.buffer(2 * size);
  const Ref front = whole.part(0, size);
  const Ref back = whole.part(size, size);
  twins.add("a", weigh, back, whole, front).add("b", weigh, front, whole, y).add("c", weigh, y, whole, z);
  options().tile_sweeps = 5;
  Plan fused = plan(twins.graph);
  EXPECT_TRUE(twins.agrees_with(fused));
}

TEST_P(Fusion, KeepsTempsWhoseAddressesAreCompared) {
  const auto in_place = [](In<U> a, In<U> /*b*/, Out<U> to, Index /*cols*/, U /*k*/) {
    for (auto i : parallel(to.size())) to[i] = a[i] + (a.data() == to.data() ? 100 : 1);
  };
  twins.add("a", in_place, x, x, t).add("b", in_place, t, x, u).add("c", in_place, u, x, y);
  expect(3, "compares the addresses of its buffers");
}

TEST_P(Fusion, FollowsParamsAndRebinding) {
  const auto scale = [](In<float> from, Out<float> to, float factor) {
    for (auto i : parallel(to.size())) to[i] = from[i] * factor;
  };
  std::vector<float> in(1001, 1);
  std::vector<float> out(1000);
  const Param<float> factor(2);
  TaskGraph graph("g");
  const auto between = graph.temp<float>(1000);
  graph.task("a", scale, in, between, factor).task("b", scale, between, out, factor);
  options().profile = true;
  Plan fused = plan(graph);
  factor.set(3);
  fused.execute();
  EXPECT_EQ(out[999], 9);
  EXPECT_TRUE(
      std::ranges::any_of(fused.profile().tasks, [](const TaskProfile& task) { return task.name == "g.a + g.b"; }));
  std::iota(in.begin(), in.end(), 0);
  fused.rebind(out, std::span(in).subspan(1));
  fused.execute();
  EXPECT_EQ(fused.stats().kernels, 2U);
  EXPECT_EQ(in[1000], 999 * 9);
}

}  // namespace
}  // namespace gyre::test
