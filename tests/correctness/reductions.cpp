// Reductions over a whole grid. Floating-point data are whole numbers, so that sums are exact in any order.
#include <complex>
#include <gyre/floats.hpp>
#include <gyre/vec.hpp>
#include <limits>

#include "support/fixture.hpp"

namespace gyre::test {
namespace {

constexpr float nan = std::numeric_limits<float>::quiet_NaN();

class Reductions : public TargetTest {
 protected:
  Reductions() { target().include_oldest_gpu(); }

  template <class T>
  std::vector<T> whole(Index size, int low = -9, int high = 9) {
    const std::vector<int> values = random<int>(size, low, high);
    return {values.begin(), values.end()};
  }

  /// `step(total, value)` over values of type `Value`, from a total that is not the identity.
  template <class T, class Value = T, class Step>
  void expect_accumulates(T start, Step step, int low = -9, int high = 9) {
    expect_as_direct(
        [=](In<Value> x, Out<T> out) {
          T total = start;
          for (auto i : parallel(x.size())) step(total, x[i]);
          out[0] = total;
        },
        whole<Value>(70'001, low, high), zeros<T>(1));
  }
};

void plain_sum(In<float> x, Out<float> out) {
  float sum = 0;
  for (auto i : parallel(x.size())) sum += x[i];
  out[0] = sum;
}

void summarise(In<int> x, Sum<long> total, Min<int> least, Max<int> most, ArgMin<int> lowest, ArgMax<int> highest) {
  for (auto i : parallel(x.size())) {
    total += x[i];
    least.combine(x[i]);
    most.combine(x[i]);
    lowest.combine(x[i], i);
    highest.combine(x[i], i);
  }
}

TEST_P(Reductions, SeveralAtEverySize) {
  for (const Index size : {0, 1, 2, 33, 1009, 65'536, 1'000'003}) {
    SCOPED_TRACE(size);
    expect_as_direct(summarise, random<int>(size, -50, 50), std::vector<long>{7}, std::vector<int>{7},
                     std::vector<int>{7}, zeros<Indexed<int>>(1), zeros<Indexed<int>>(1));
    expect_as_direct(plain_sum, whole<float>(size), std::vector<float>{7});
  }
}

TEST_P(Reductions, NothingGivesTheIdentity) {
  std::vector<int> none;
  const Scalar<long> total(7);
  const Scalar<int> least;
  const Scalar<int> most;
  const Scalar<Indexed<int>> lowest;
  const Scalar<Indexed<int>> highest;
  run_task(summarise, none, total, least, most, lowest, highest);
  EXPECT_EQ(total.get(), 0);
  EXPECT_EQ(least.get(), std::numeric_limits<int>::max());
  EXPECT_EQ(most.get(), std::numeric_limits<int>::min());
  EXPECT_EQ(lowest.get().index, -1);
  EXPECT_EQ(highest.get().index, -1);
}

TEST_P(Reductions, ExtremesSkipNanAndTakeTheFirstOfEquals) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const auto kernel = [](In<float> x, Max<float> most, ArgMax<float> highest) {
    for (auto i : parallel(x.size())) {
      most.combine(x[i]);
      highest.combine(x[i], i);
    }
  };
  const Scalar<float> most;
  const Scalar<Indexed<float>> highest;
  std::vector<float> x(5000, nan);
  x[4000] = x[77] = x[1500] = -infinity;
  run_task(kernel, x, most, highest);
  EXPECT_EQ(most.get(), -infinity);
  EXPECT_EQ(highest.get(), (Indexed<float>{-infinity, 77}));
  x[4999] = x[3000] = -2;
  run_task(kernel, x, most, highest);
  EXPECT_EQ(most.get(), -2);
  EXPECT_EQ(highest.get(), (Indexed<float>{-2, 3000}));
}

TEST_P(Reductions, PlainArithmetic) {
  expect_accumulates<int>(5, [](int& s, int v) { s -= v * v; });
  expect_accumulates<float>(5, [](float& s, float v) { s += v * v; });
  expect_accumulates<double, float>(5, [](double& s, float v) { s += v; });
  expect_accumulates<float, double>(5, [](float& s, double v) { s += v; });
  expect_accumulates<std::uint8_t, int>(5, [](std::uint8_t& s, int v) { s += v; });
  expect_accumulates<std::uint64_t>(5, [](std::uint64_t& s, std::uint64_t v) { s *= v | 1U; });
  expect_accumulates<unsigned>(5, [](unsigned& s, unsigned v) { s ^= v * 2654435761U; });
  expect_accumulates<unsigned>(1U << 20, [](unsigned& s, unsigned v) { s |= 1U << v; }, 0, 9);
  expect_accumulates<std::complex<float>, float>({1, 2},
                                                 [](std::complex<float>& s, float v) { s += std::complex(v, 2 * v); });
}

TEST_P(Reductions, PlainFusedAndNarrow) {
  expect_accumulates<float>(5, [](float& s, float v) { s = std::fma(v, v, s); });
  expect_accumulates<std::uint8_t>(3, [](std::uint8_t& s, std::uint8_t v) { s = v > s ? v : s; });
  expect_accumulates<short>(3, [](short& s, short v) { s = static_cast<short>(std::min<int>(s, v)); });
  expect_accumulates<float, double>(3, [](float& s, double v) { s = v > s ? v : s; });
}

TEST_P(Reductions, PlainShortCircuits) {
  for (const int high : {8, 9}) {
    expect_as_direct(
        [](In<int> x, Out<int> out) {
          bool any = false;
          bool all = true;
          int first = 1 << 30;
          for (auto i : parallel(x.size())) {
            any = any || x[i] == 9;
            all = all && x[i] != 9;
            if (x[i] == 9 && i < first) first = static_cast<int>(i);
          }
          out[0] = int{any} + (2 * int{all});
          out[1] = first;
        },
        random<int>(3001, 0, high), zeros<int>(2));
  }
}

TEST_P(Reductions, PlainExtremes) {
  expect_accumulates<int>(3, [](int& s, int v) { s = std::min(s, v); });
  expect_accumulates<unsigned>(3, [](unsigned& s, unsigned v) { s = std::max(s, v); });
  expect_accumulates<float>(30, [](float& s, float v) { s = std::max(s, std::abs(v)); });
  expect_accumulates<double>(0, [](double& s, double v) { s = std::max(s, v); });
  expect_accumulates<float>(nan, [](float& s, float v) { s = std::fmin(s, v); });
  expect_accumulates<float>(-99, [](float& s, float v) {
    if (v < 5 && v > s) s = v;
  });
}

TEST_P(Reductions, PlainUnderConditions) {
  expect_accumulates<int>(5, [](int& s, int v) {
    if (v > 2) {
      s += 100 / v;
    } else if (v < -4) {
      --s;
    }
  });
  expect_accumulates<long, int>(5, [](long& s, int v) {
    for (int k = 0; k < v; ++k) s += k ^ v;
  });
  for (const int high : {8, 9}) {
    expect_accumulates<int>(0, [](int& found, int v) { found = v == 9 ? 1 : found; }, 0, high);
    expect_as_direct(
        [](In<int> x, Out<int> out) {
          bool any = false;
          bool all = true;
          for (auto i : parallel(x.size())) {
            if (x[i] == 9) any = true;
            all &= x[i] != 9;
          }
          out[0] = int{any} + (2 * int{all});
        },
        random<int>(3001, 0, high), zeros<int>(1));
  }
}

TEST_P(Reductions, OverTwoAndThreeDimensions) {
  const auto edges = [](Matrix<const int> m, Out<long> out) {
    long sum = 3;
    for (auto row : parallel(m.rows()))
      for (auto col : parallel(m.cols()))
        sum += std::abs(m(row, col) - m(row, std::max<Index>(col - 1, 0))) * (row + 1);
    out[0] = sum;
  };
  for (const auto [rows, cols] : {std::pair{3, 100'003}, {50'021, 3}, {700, 1024}}) {
    expect_as_direct(edges, as_matrix(random<int>(Index{rows} * cols), cols), zeros<long>(1));
  }
  expect_as_direct(
      [](Volume<const int> v, ArgMax<int> highest) {
        for (auto z : parallel(v.layers()))
          for (auto y : parallel(v.rows()))
            for (auto x : parallel(v.cols())) highest.combine(v(z, y, x), (z * 1'000'000) + (y * 1000) + x);
      },
      as_volume(random<int>(37 * 41 * 43), 41, 43), zeros<Indexed<int>>(1));
}

TEST_P(Reductions, OtherTypes) {
  expect_as_direct(
      [](In<float> x, Sum<float4> sums, Product<double> product, Max<half> most, Sum<std::complex<double>> complex) {
        for (auto i : parallel(x.size())) {
          sums += float4{x[i], 1, 2 * x[i], -x[i]};
          product *= x[i] > 8 ? 2 : (x[i] < -8 ? 0.5 : 1);
          most.combine(half(x[i]));
          complex += {x[i], 1};
        }
      },
      whole<float>(3001), zeros<float4>(1), zeros<double>(1), zeros<half>(1), zeros<std::complex<double>>(1));
}

/// `v -> scale * v + shift`. Composing these is associative, and does not commute.
struct Affine {
  std::uint32_t scale;
  std::uint32_t shift;
  bool operator==(const Affine&) const = default;
};

struct Compose {
  static Affine identity() { return {1, 0}; }
  Affine operator()(Affine first, Affine then) const {
    return {first.scale * then.scale, (first.shift * then.scale) + then.shift};
  }
};

TEST_P(Reductions, AnOperatorThatDoesNotCommuteKeepsItsOrder) {
  for (const Index cols : {1, 7, 3001}) {
    expect_as_direct(
        [](Matrix<const unsigned> m, Reduce<Affine, Compose> all) {
          for (auto row : parallel(m.rows()))
            for (auto col : parallel(m.cols())) {
              if (m(row, col) % 5 != 0) all.combine({m(row, col) | 1U, m(row, col)});
            }
        },
        as_matrix(random<unsigned>(cols * (900'001 / cols), 0, 1e9), cols), zeros<Affine>(1));
  }
}

TEST_P(Reductions, AccumulateOntoTheResult) {
  const auto sum = [](In<int> x, Sum<int> total) {
    for (auto i : parallel(x.size())) total += x[i];
  };
  std::vector<int> x = counting<int>(100);
  std::vector<int> total{5};
  Plan twice = plan(TaskGraph("test").task("sum", sum, x, accumulate(total)));
  twice.execute();
  twice.execute();
  EXPECT_EQ(total[0], 9905);
  EXPECT_EQ(twice.stats().kernels, 1);
  sum(x, accumulate(total));
  EXPECT_EQ(total[0], 14'855);
  sum(x, total);
  EXPECT_EQ(total[0], 4950);
}

TEST_P(Reductions, FeedTheNextTaskOnTheDevice) {
  const auto subtract = [](Out<float> y, float amount) {
    for (auto i : parallel(y.size())) y[i] -= amount;
  };
  const auto largest = [](In<float> x, Max<float> most) {
    for (auto i : parallel(x.size())) most.combine(x[i]);
  };
  std::vector<float> x = counting<float>(1000);
  const Scalar<float> sum;
  TaskGraph graph("test");
  const Temp<float> most = graph.temp<float>(1);
  graph.task("largest", largest, x, most)
      .task("shift", subtract, x, most)
      .task("sum", plain_sum, x, sum)
      .task("again", subtract, x, sum);
  Plan built = plan(graph);
  built.execute();
  EXPECT_EQ(sum.get(), -499'500);
  EXPECT_EQ(x, counting<float>(1000, 499'500 - 999));
  EXPECT_EQ(built.stats().kernels, 3);
  EXPECT_LE(built.stats().bytes_to_device, x.size() * sizeof(float));
}

TEST_P(Reductions, FeedTheNextLoop) {
  const auto centre = [](Out<int> x, Sum<long> squares) {
    long sum = 0;
    for (auto i : parallel(x.size())) sum += x[i];
    const auto mean = static_cast<int>(sum / std::ssize(x));
    for (auto i : parallel(x.size())) {
      x[i] -= mean;
      squares += x[i] * x[i];
    }
  };
  std::vector<int> x = random<int>(50'000);
  expect_as_direct(centre, x, zeros<long>(1));
  EXPECT_EQ(plan(TaskGraph("test").task("centre", centre, x, Scalar<long>())).stats().kernels, 2);
}

TEST_P(Reductions, InSequentialLoops) {
  expect_as_direct(
      [](Out<int> x, Out<int> history) {
        for (int& entry : history) {
          int most = 0;
          for (auto i : parallel(x.size())) most = std::max(most, x[i]);
          entry = most;
          for (auto i : parallel(x.size())) x[i] = x[i] == most ? 0 : x[i];
        }
      },
      random<int>(20'000), zeros<int>(5));
  expect_as_direct(
      [](Out<int> x, Out<int> rounds, Sum<long> visited) {
        for (int left = 1; left != 0; ++rounds[0]) {
          left = 0;
          for (auto i : parallel(x.size())) {
            x[i] /= 2;
            left += x[i] != 0 ? 1 : 0;
            visited += x[i];
          }
        }
      },
      random<int>(20'000), zeros<int>(1), zeros<long>(1));
}

TEST_P(Reductions, WhatFollowsSeesTheLoopsWrites) {
  expect_as_direct(
      [](Out<int> x, Out<int> out) {
        Indexed<int> highest{};
        const ArgMax<int> search(highest);
        for (auto i : parallel(x.size())) search.combine(x[i] = (x[i] * 7919) % 100'003, i);
        out[0] = x[highest.index] + x[x.size() / 2];
        x[highest.index] = -1;
      },
      counting<int>(200'000), zeros<int>(1));
}

TEST_P(Reductions, GiveTheSameBitsEveryTimeAndStayAccurate) {
  std::vector<float> x = random<float>(3'000'017, 0, 1);
  const double exact = std::accumulate(x.begin(), x.end(), 0.0);
  std::vector<float> out(1);
  Plan built = plan(TaskGraph("test").task("sum", plain_sum, x, out));
  built.execute();
  const float first = out[0];
  EXPECT_NEAR(first, exact, exact * 1e-5);
  for (int round = 0; round < 20; ++round) {
    built.execute();
    ASSERT_EQ(out[0], first);
  }
}

TEST_P(Reductions, FollowAParamAndAResizedContainer) {
  const auto sum = [](In<int> x, Index count, Sum<long> total) {
    for (auto i : parallel(count)) total += x[i];
  };
  std::vector<int> x = counting<int>(100'000);
  const Param<Index> count;
  const Scalar<long> total(-1);
  Plan built = plan(TaskGraph("test").task("sum", sum, x, count, total));
  for (const Index size : {100'000, 0, 17, 300'000}) {
    if (size > std::ssize(x)) x = counting<int>(size);
    count.set(size);
    built.execute();
    EXPECT_EQ(total.get(), size * (size - 1) / 2);
  }
}

TEST_P(Reductions, RunAgainAfterAFailure) {
  const auto sum = [](In<int> x, Sum<long> total) {
    for (auto i : parallel(x.size())) {
      if (x[i] < 0) throw std::domain_error("negative");
      total += x[i];
    }
  };
  std::vector<int> x(500'000, 1);
  const Scalar<long> total;
  Plan built = plan(TaskGraph("test").task("first", sum, x, total).task("second", sum, x, accumulate(total)));
  x[1234] = -1;
  EXPECT_TRUE(fails_with({"test.first", "negative"}, [&] { built.execute(); }));
  x[1234] = 1;
  built.execute();
  EXPECT_EQ(total.get(), 1'000'000);
}

GYRE_ON_EVERY_TARGET(Reductions);

}  // namespace
}  // namespace gyre::test
