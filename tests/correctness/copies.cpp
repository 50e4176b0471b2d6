// What a plan copies is inferred from what its kernels touch, and the rest of a buffer keeps its values.
#include "support/fixture.hpp"

namespace gyre::test {
namespace {

constexpr Index n = 4096;

class Copies : public TargetTest {
 protected:
  // In elements of four bytes. The CPU works in place.
  void expect_copies(const TaskGraph& graph, std::size_t to_device, std::size_t to_host) {
    const Stats stats = plan(graph).stats();
    EXPECT_EQ(stats.bytes_to_device, device().is_gpu() ? to_device * 4 : 0);
    EXPECT_EQ(stats.bytes_to_host, device().is_gpu() ? to_host * 4 : 0);
  }

  // The host changes the buffer between executions, so that stale values on the device would show.
  template <class Kernel, class... Value>
  void expect_rest_is_kept(Kernel kernel, Value... values) {
    auto y = zeros<int>(n);
    Plan planned = plan(TaskGraph("test").task("kernel", kernel, y, values...));
    for (int round = 0; round < 2; ++round) {
      auto expected = random<int>(n, 1, 1000);
      std::ranges::copy(expected, y.begin());
      planned.execute();
      kernel(expected, for_call(values)...);
      EXPECT_TRUE(same(y, expected));
    }
  }

  std::vector<int> a = counting<int>(n);
  std::vector<int> b = zeros<int>(n);
};
GYRE_ON_EVERY_TARGET(Copies);

TEST_P(Copies, InputGoesInAndOutputComesOut) { expect_copies(TaskGraph("test").task("kernel", twice, a, b), n, n); }

TEST_P(Copies, UpdatedBufferGoesBothWays) { expect_copies(TaskGraph("test").task("kernel", increment, a), n, n); }

TEST_P(Copies, TheCodeDecidesAndNotConst) {
  const auto kernel = [](Out<int> x, Out<int> y, Out<int> /*unused*/) { twice(x, y); };
  auto unused = zeros<int>(n);
  expect_copies(TaskGraph("test").task("kernel", kernel, a, b, unused), n, n);
}

TEST_P(Copies, MatrixThatIsOverwrittenIsNotCopiedIn) {
  expect_copies(TaskGraph("test").task("kernel", transpose, matrix(a, 32, 128), matrix(b, 128, 32)), n, n);
}

TEST_P(Copies, ChainCopiesEachBufferOnce) {
  expect_copies(TaskGraph("test").task("fill", fill, a, 1).task("twice", twice, a, b).task("more", increment, b), 0,
                2 * n);
}

TEST_P(Copies, OverlappingRangesAreCopiedOnce) {
  TaskGraph graph("test");
  expect_copies(
      graph.task("front", increment, std::span(a).first(3000)).task("back", increment, std::span(a).last(3000)), n, n);
}

TEST_P(Copies, TempsAndDeviceArraysAreNeverCopied) {
  TaskGraph graph("test");
  const auto temp = graph.temp<int>(n);
  expect_copies(graph.task("fill", fill, temp, 1).task("twice", twice, temp, DeviceArray<int>(device(), n)), 0, 0);
}

TEST_P(Copies, PartOfTheRange) {
  expect_rest_is_kept([](Out<int> y) { fill(y.subspan(1, n - 2), -1); });
  expect_rest_is_kept([](Out<int> y, int count) { fill(y.first(count), -1); }, Param(100));
  expect_rest_is_kept([](Out<int> y) {
    fill(y.first(100), -1);
    fill(y.last(n - 101), -2);
  });
}

TEST_P(Copies, StridesLeaveGaps) {
  expect_rest_is_kept([](Out<int> y) {
    for (auto i : parallel(0, n, 3)) y[i] = -1;
  });
  expect_rest_is_kept([](Out<int> y) {
    for (auto row : parallel(64))
      for (auto col : parallel(63)) y[(row * 64) + col] = -1;
  });
  expect_rest_is_kept([](Out<int> y) {
    for (auto i : parallel(n)) *reinterpret_cast<char*>(&y[i]) = 1;
  });
}

TEST_P(Copies, AsManyWritesAsElementsButNotToAll) {
  expect_rest_is_kept([](Out<int> y) {
    for (auto i : parallel(n)) y[i & ~Index{2}] = -1;
  });
  expect_rest_is_kept([](Out<int> y) {
    for (auto row : parallel(64))
      for (auto col : parallel(row + 1)) y[(row * 64) + col] = -1;
  });
}

TEST_P(Copies, ConditionalWrites) {
  expect_rest_is_kept([](Out<int> y) {
    for (auto i : parallel(n))
      if (i != 77) y[i] = -1;
  });
  expect_rest_is_kept(
      [](Out<int> y, In<int> mask) {
        for (auto i : parallel(n))
          if (mask[i] != 0) y[i] = -1;
      },
      random<int>(n, 0, 1));
  const auto guarded = [](Out<int> y, bool is_wanted) {
    if (is_wanted) fill(y, -1);
  };
  expect_rest_is_kept(guarded, false);
  expect_rest_is_kept(guarded, Param(false));
}

TEST_P(Copies, LoopsThatEndEarlyOrNeverStart) {
  expect_rest_is_kept(
      [](Out<int> y, In<int> stop) {
        for (auto row : parallel(64)) {
          for (int col = 0; col < 64; ++col) {
            if (col == stop[row]) break;
            y[(row * 64) + col] = -1;
          }
        }
      },
      random<int>(64));
  const auto repeat = [](Out<int> y, int times) {
    for (int step = 0; step < times; ++step) fill(y, step);
  };
  expect_rest_is_kept(repeat, 0);
  expect_rest_is_kept(repeat, Param(0));
}

TEST_P(Copies, ScatteredWrites) {
  expect_rest_is_kept(
      [](Out<int> y, In<int> index) {
        for (auto i : parallel(n)) y[index[i]] = -1;
      },
      random<int>(n, 0, n - 1));
}

TEST_P(Copies, ReadBeforeItIsOverwritten) {
  expect_rest_is_kept([](Out<int> y) { fill(y, y[n - 1]); });
  TaskGraph graph("test");
  run(graph.task("read", twice, a, b).task("overwrite", fill, a, 0));
  EXPECT_EQ(b.back(), 2 * (n - 1));
}

TEST_P(Copies, EitherBufferMayBeWritten) {
  expect_as_direct(
      [](In<int> mask, Out<int> x, Out<int> y) {
        for (auto i : parallel(n)) (mask[i] != 0 ? x : y)[i] = -1;
      },
      random<int>(n, 0, 1), random<int>(n), random<int>(n));
}

TEST_P(Copies, ReadOnlyMemoryIsNeverWritten) {
  static constexpr std::array<int, 4> constants{1, 2, 3, 4};
  const auto kernel = [](In<int> x, Out<int> y) {
    for (auto i : parallel(y.size())) y[i] += (y[i] % 2 == 0 ? x[i % 4] : 0);
  };
  run_task(kernel, constants, a);
  EXPECT_EQ(a[2], 5);
}

}  // namespace
}  // namespace gyre::test
