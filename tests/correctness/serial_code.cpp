// Code around parallel loops: it takes effect once, and the loops keep their order.
#include <array>

#include "support/fixture.hpp"

namespace gyre::test {
namespace {

class SerialCode : public TargetTest {};
GYRE_ON_EVERY_TARGET(SerialCode);

TEST_P(SerialCode, FunctionWithNoParallelLoop) {
  expect_as_direct(
      [](Out<int> y) {
        for (std::size_t i = 1; i < y.size(); ++i) y[i] += y[i - 1];
      },
      random<int>(1000));
}

TEST_P(SerialCode, TaskThatDoesNothing) {
  expect_as_direct([](Out<int> /*y*/) {}, random<int>(4));
  EXPECT_NO_THROW(run_task([] {}));
  EXPECT_NO_THROW(run(TaskGraph("empty")));
}

TEST_P(SerialCode, RunsOnceBeforeBetweenAndAfterLoops) {
  expect_as_direct(
      [](Out<int> y, Out<int> calls) {
        ++calls[0];
        for (auto i : parallel(y.size())) y[i] += calls[0];
        calls[1] += y[7];
        for (auto i : parallel(y.size())) y[i] -= calls[1];
        calls[2] += y.back();
      },
      random<int>(5000), random<int>(3));
}

TEST_P(SerialCode, RunsOnceForEachOuterIteration) {
  expect_as_direct(
      [](Matrix<int> m, Out<int> before, Out<int> after) {
        for (auto row : parallel(m.rows())) {
          ++before[row];
          for (auto col : parallel(m.cols())) m(row, col) += before[row];
          after[row] += m(row, m.cols() - 1);
        }
      },
      as_matrix(random<int>(40 * 70), 70), random<int>(40), random<int>(40));
}

TEST_P(SerialCode, RunsEvenIfTheLoopIsEmpty) {
  expect_as_direct(
      [](Out<int> y, int inner) {
        ++y[0];
        for (auto i : parallel(inner)) y[i] = -1;
        for (auto i : parallel(y.size())) {
          y[i] += 5;
          for (auto j : parallel(inner)) y[i] += static_cast<int>(j);
        }
      },
      random<int>(10), 0);
}

TEST_P(SerialCode, LoopsInARowAreOrdered) {
  expect_as_direct(
      [](Out<int> a, Out<int> b) {
        const Index n = std::ssize(a);
        for (auto i : parallel(n)) b[i] = a[n - 1 - i] + 1;
        for (auto i : parallel(n)) a[i] = b[(i + 4099) % n] * 2;
        for (auto i : parallel(n / 2)) b[i] += a[2 * i];
      },
      random<int>(100'003), zeros<int>(100'003));
}

TEST_P(SerialCode, InnerLoopsInARowAreOrdered) {
  expect_as_direct(
      [](Matrix<int> a, Matrix<int> b) {
        for (auto row : parallel(a.rows())) {
          for (auto col : parallel(a.cols())) b(row, col) = a(row, a.cols() - 1 - col);
          for (auto col : parallel(a.cols())) a(row, col) += b(row, col / 2);
        }
      },
      as_matrix(random<int>(9 * 300), 300), as_matrix(zeros<int>(9 * 300), 300));
}

TEST_P(SerialCode, SequentialLoopBetweenParallelOnes) {
  expect_as_direct(
      [](Volume<int> v) {
        for (auto z : parallel(v.layers()))
          for (Index y = 1; y < v.rows(); ++y)
            for (auto x : parallel(v.cols())) v(z, y, x) += v(z, y - 1, v.cols() - 1 - x);
      },
      as_volume(random<int>(5 * 9 * 70), 9, 70));
}

TEST_P(SerialCode, ValueIsReadBeforeTheLoopOverwritesIt) {
  expect_as_direct(
      [](Out<int> y) {
        const int first = y[0];
        for (auto i : parallel(y.size())) y[i] -= first;
        for (auto i : parallel(y.size())) y[i] *= first;
      },
      random<int>(100'003, 5, 100));
}

TEST_P(SerialCode, RowValueIsReadBeforeTheInnerLoopOverwritesIt) {
  expect_as_direct(
      [](Matrix<int> m) {
        for (auto row : parallel(m.rows())) {
          const int first = m(row, 0);
          for (auto col : parallel(m.cols())) m(row, col) -= first;
        }
      },
      as_matrix(random<int>(20 * 3000, 5, 100), 3000));
}

TEST_P(SerialCode, ValuesOfEveryTypeReachTheLoop) {
  expect_as_direct(
      [](Out<double> y, float scale) {
        double sum = 0;
        for (const double value : y.first(10)) sum += value;
        const bool is_large = sum > 100;
        const auto small = static_cast<std::int8_t>(-y[1]);
        const float root = std::sqrt(scale + static_cast<float>(y[2]));
        const Out<double> part = y.subspan(static_cast<std::size_t>(y[3]));
        for (auto i : parallel(part.size())) part[i] = (is_large ? sum : -sum) + small + root;
      },
      random<double>(500), 2.0F);
}

TEST_P(SerialCode, InnerLoopAccumulatesIntoALocal) {
  expect_as_direct(
      [](Matrix<const int> m, Out<int> sums) {
        for (auto row : parallel(m.rows())) {
          int sum = 0;
          for (auto col : parallel(m.cols())) sum += m(row, col);
          sums[row] = sum;
        }
      },
      as_matrix(random<int>(33 * 65), 65), zeros<int>(33));
}

TEST_P(SerialCode, GuardedStoresAndEarlyReturns) {
  const auto kernel = [](Out<int> y, Out<int> flags, int stop) {
    if (stop == 0) return;
    if (flags[0] > 0) flags[1] = 7;
    for (auto i : parallel(y.size())) y[i] += 1;
    if (stop == 1 || flags[2] > 0) return;
    if (y[0] > 0) flags[3] += 1;
    for (auto i : parallel(y.size())) y[i] *= 3;
  };
  for (const int stop : {0, 1, 2}) {
    expect_as_direct(kernel, random<int>(300), std::vector{1, 0, 0, 0}, stop);
    expect_as_direct(kernel, random<int>(300), std::vector{0, 0, 1, 0}, Param(stop));
  }
}

TEST_P(SerialCode, ConditionChoosesALoop) {
  const auto kernel = [](Out<int> y, int mode) {
    switch (mode) {
      case 0:
        for (auto i : parallel(y.size())) y[i] += 1;
        [[fallthrough]];
      case 1:
        for (auto i : parallel(y.size() / 2)) y[i] *= 2;
        break;
      default:
        for (auto i : parallel(1, y.size(), 2)) y[i] = mode;
    }
  };
  for (const int mode : {0, 1, 5}) {
    expect_as_direct(kernel, random<int>(99), mode);
    expect_as_direct(kernel, random<int>(99), Param(mode));
  }
}

TEST_P(SerialCode, LoopChangesTheConditionThatGuardsIt) {
  const auto kernel = [](Out<int> y) {
    if (y[0] == 0) {
      for (auto i : parallel(y.size())) y[i] += 1;
    } else {
      for (auto i : parallel(y.size())) y[i] = 0;
    }
  };
  expect_as_direct(kernel, counting<int>(100'003));
  expect_as_direct(kernel, counting<int>(100'003, 1));
}

void diffuse(Out<unsigned> from, Out<unsigned> to, int steps) {
  const Index n = std::ssize(from);
  for (int step = 0; step < steps; ++step) {
    for (auto i : parallel(n)) to[i] = from[(i + n - 1) % n] + (3 * from[(i + 1) % n]) + step;
    std::swap(from, to);
  }
}

TEST_P(SerialCode, SequentialLoopSwapsSpans) {
  for (const int steps : {7, 0, 1, 2, 30}) {
    expect_as_direct(diffuse, random<unsigned>(5003), random<unsigned>(5003), steps);
    expect_as_direct(diffuse, random<unsigned>(5003), random<unsigned>(5003), Param(steps));
  }
}

TEST_P(SerialCode, MoreStepsThanAPlanLists) {
  expect_as_direct(diffuse, random<unsigned>(9), zeros<unsigned>(9), 20'001);
}

TEST_P(SerialCode, BitonicSort) {
  const auto sort = [](Out<int> y) {
    for (std::size_t run = 2; run <= y.size(); run *= 2) {
      for (std::size_t gap = run / 2; gap > 0; gap /= 2) {
        for (const std::size_t i : parallel(y.size())) {
          const std::size_t other = i ^ gap;
          if (other > i && (y[i] > y[other]) == ((i & run) == 0)) std::swap(y[i], y[other]);
        }
      }
    }
  };
  auto y = random<int>(4096, -1e6, 1e6);
  auto sorted = y;
  std::ranges::sort(sorted);
  run_task(sort, y);
  EXPECT_TRUE(same(y, sorted));
}

TEST_P(SerialCode, TreeSumHalvesItsRange) {
  expect_as_direct(
      [](Out<int> y) {
        for (Index n = std::ssize(y); n > 1; n = (n + 1) / 2)
          for (auto i : parallel(n / 2)) y[i] += y[i + ((n + 1) / 2)];
      },
      random<int>(10'007));
}

TEST_P(SerialCode, FloatingPointValueIsCarriedBetweenSteps) {
  expect_as_direct(
      [](Out<float> y, int steps) {
        float rate = 1;
        for (int step = 0; step < steps; ++step) {
          for (auto i : parallel(y.size())) y[i] += rate;
          rate *= 0.5F;
        }
      },
      random<float>(300), 5);
}

TEST_P(SerialCode, GaussianElimination) {
  constexpr Index n = 24;
  auto elements = random<double>(n * n, 0, 1);
  for (Index i = 0; i < n; ++i) elements[(i * n) + i] += n;
  set_tolerance({.epsilons = 100});
  expect_as_direct(
      [](Matrix<double> m) {
        for (Index k = 0; k < m.rows(); ++k) {
          const double pivot = m(k, k);
          for (auto row : parallel(k + 1, m.rows())) m(row, k) /= pivot;
          for (auto row : parallel(k + 1, m.rows()))
            for (auto col : parallel(k + 1, m.cols())) m(row, col) -= m(row, k) * m(k, col);
        }
      },
      as_matrix(elements, n));
}

TEST_P(SerialCode, SequentialLoopEndsOnADeviceValue) {
  const auto kernel = [](Out<int> y, Out<int> state) {
    do {
      state[0] = 0;
      for (auto i : parallel(y.size())) {
        if (y[i] == 0) continue;
        --y[i];
        state[0] = 1;
      }
      ++state[1];
    } while (state[0] != 0);
  };
  for (const int largest : {0, 1, 15, 16, 100}) expect_as_direct(kernel, random<int>(3000, 0, largest), zeros<int>(2));
}

TEST_P(SerialCode, SwappedSpansUnderABoundFromABuffer) {
  const auto kernel = [](Out<unsigned> a, Out<unsigned> b, In<int> steps) { diffuse(a, b, steps[0]); };
  for (const int steps : {0, 1, 6})
    expect_as_direct(kernel, random<unsigned>(999), zeros<unsigned>(999), std::vector{steps});
}

TEST_P(SerialCode, LocalArrayIsSharedBetweenLoops) {
  expect_as_direct(
      [](Out<int> y) {
        std::array<int, 500> shared{};
        for (auto i : parallel(shared.size() - 1)) shared[i] = y[i] * 2;
        shared[3] += shared[4];
        for (auto i : parallel(y.size())) y[i] += shared[(i * 7) % 500];
      },
      random<int>(2000));
}

TEST_P(SerialCode, UninitialisedLocalArrayKeepsItsValuesBetweenLaunches) {
  expect_as_direct(
      [](In<int> x, Out<int> y) {
        std::array<int, 64> state;
        for (int pass = 0; pass < 2; ++pass) {
          for (auto i : parallel(64)) {
            if (pass == 0) state[i] = x[i];
            if (pass == 1) y[i] = state[63 - i];
          }
        }
      },
      random<int>(64), zeros<int>(64));
}

TEST_P(SerialCode, InnerCountIsNotUsedWhereItsGuardFails) {
  const auto kernel = [](Out<int> y, unsigned width) {
    for (auto row : parallel(y.size()))
      if (width > 0)
        for (auto col : parallel(width - 1)) y[row] += static_cast<int>(col);
  };
  auto y = zeros<int>(64);
  EXPECT_EQ(plan(TaskGraph("test").task("kernel", kernel, y, 0U)).stats().kernels, 0);
  expect_as_direct(kernel, y, 9U);
}

TEST_P(SerialCode, LocalTableIsFilledOnceAndRead) {
  expect_as_direct(
      [](Out<int> y, int base) {
        const std::array<int, 4> small{base, base * 2, y[0], 9};
        std::array<int, 101> large{};
        for (int k = 1; k < 101; ++k) large[k] = large[k - 1] + k + base;
        for (auto i : parallel(y.size())) y[i] = small[i % 4] + large[y[i]];
      },
      random<int>(20'000), 3);
}

TEST_P(SerialCode, LocalHistogramStartsAfreshInEachExecution) {
  const auto kernel = [](In<int> keys, Out<int> y) {
    std::array<int, 4> bins{};
    for (auto i : parallel(keys.size())) ++bins[keys[i] % 4];
    std::ranges::copy(bins, y.begin());
  };
  auto keys = counting<int>(4002);
  auto y = zeros<int>(4);
  Plan planned = plan(TaskGraph("test").task("kernel", kernel, keys, y));
  planned.execute();
  planned.execute();
  EXPECT_EQ(y, (std::vector{1001, 1001, 1000, 1000}));
}

TEST_P(SerialCode, RowArrayIsSharedBetweenInnerLoops) {
  expect_as_direct(
      [](Matrix<int> m) {
        for (auto row : parallel(m.rows())) {
          std::array<int, 40> copy{};
          for (auto col : parallel(40)) copy[col] = m(row, col);
          for (auto col : parallel(40)) m(row, col) = copy[(col * 3) % 40];
        }
      },
      as_matrix(random<int>(300 * 40), 40));
}

TEST_P(SerialCode, HelpersHoldTheLoops) {
  expect_as_direct(
      [](Matrix<int> m, Out<int> y) {
        increment(y);
        twice(y, m.row(0));
        for (auto row : parallel(m.rows())) increment(m.row(row));
        for (Index row = 1; row < 4; ++row) twice(m.row(row - 1), m.row(row));
      },
      as_matrix(random<int>(12 * 50), 50), random<int>(50));
}

}  // namespace
}  // namespace gyre::test
