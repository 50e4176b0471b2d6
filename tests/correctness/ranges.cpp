// The indices that parallel loops and their nests visit.
#include "support/fixture.hpp"

namespace gyre::test {
namespace {

class Ranges : public TargetTest {};
GYRE_ON_EVERY_TARGET(Ranges);

void count_visits(Out<int> visits, int begin, int end, int step) {
  for (auto i : parallel(begin, end, step)) ++visits[i + 20];
}

TEST_P(Ranges, BeginEndAndStep) {
  auto seen = zeros<int>(13);
  run_task(
      [](Out<int> y) {
        for (auto i : parallel(3, 12, 2)) y[i] += static_cast<int>(i);
      },
      seen);
  EXPECT_EQ(seen, (std::vector{0, 0, 0, 3, 0, 5, 0, 7, 0, 9, 0, 11, 0}));
}

TEST_P(Ranges, EmptyRangesRunNothing) {
  auto visits = zeros<int>(40);
  for (const auto [begin, end, step] : {std::array{5, 5, 1}, {7, 3, 1}, {3, 7, -1}, {4, 3, 5}, {3, 4, -5}})
    run_task(count_visits, visits, begin, end, step);
  run_task(
      [](Out<int> y, int count) {
        for (auto i : parallel(count)) y[i] = 1;
      },
      visits, -3);
  EXPECT_EQ(visits, zeros<int>(40));
  expect_as_direct(increment, zeros<int>(0));
}

TEST_P(Ranges, NegativeStartVisitsEachIndexOnce) {
  auto visits = zeros<int>(40);
  run_task(count_visits, visits, -20, 20, 1);
  EXPECT_EQ(visits, std::vector(40, 1));
}

TEST_P(Ranges, StepsOfEitherSign) {
  for (const auto [begin, end, step] :
       {std::array{19, -21, -1}, {10, -7, -3}, {-9, 10, 19}, {-9, 11, 19}, {0, 1, 99}}) {
    expect_as_direct(count_visits, zeros<int>(40), begin, end, step);
    expect_as_direct(count_visits, zeros<int>(40), Param(begin), Param(end), Param(step));
  }
}

TEST_P(Ranges, BoundsOfAnyIntegerType) {
  expect_as_direct(
      [](Out<int> y, std::int8_t begin, std::uint8_t end, std::uint16_t step, std::uint64_t count) {
        static_assert(std::is_same_v<decltype(*parallel(end).begin()), std::int64_t>);
        for (auto i : parallel(begin, end, step)) y[i + 128] += 1;
        for (auto i : parallel(end)) y[i] += 10;
        for (auto i : parallel(begin, count)) y[i + 128] += 100;
      },
      zeros<int>(400), std::int8_t{-100}, std::uint8_t{250}, std::uint16_t{7}, std::uint64_t{33});
}

TEST_P(Ranges, IndicesBeyond32Bits) {
  const auto kernel = [](Out<Index> y, Index first) {
    for (auto i : parallel(first, first + std::ssize(y))) y[i - first] = (i / 7) + (i % 1000) + (i > INT32_MAX ? 1 : 0);
  };
  for (const Index first : {Index{INT32_MAX} - 50, Index{UINT32_MAX} - 50, -(Index{1} << 40), Index{INT32_MIN} - 50})
    expect_as_direct(kernel, zeros<Index>(100), first);
}

TEST_P(Ranges, ProductsOfIndicesBeyond32Bits) {
  expect_as_direct(
      [](Out<Index> y, Out<double> z) {
        for (auto i : parallel(y.size())) {
          y[i] = (i * i % 1'000'003) + (i * 100'000 / 7) + (i * i > 3'000'000'000 ? 1 : 0);
          z[i] = static_cast<double>(i * i);
        }
      },
      zeros<Index>(100'003), zeros<double>(100'003));
}

TEST_P(Ranges, TwoDimensions) {
  // The last two are longer than a CUDA grid's second dimension.
  for (const auto [rows, cols] : {std::array{37, 53}, {1, 1}, {1, 300}, {64, 64}, {70'001, 3}, {2'200'001, 1}})
    expect_as_direct(transpose, as_matrix(counting<int>(rows * cols), rows), as_matrix(zeros<int>(rows * cols), cols));
}

TEST_P(Ranges, ThreeDimensions) {
  const auto kernel = [](Volume<int> v) {
    for (auto z : parallel(v.layers()))
      for (auto y : parallel(v.rows()))
        for (auto x : parallel(v.cols())) v(z, y, x) += static_cast<int>((z * 10'000) + (y * 100) + x);
  };
  for (const auto [layers, rows, cols] :
       {std::array{5, 7, 11}, {70'001, 2, 3}, {1, 1, 1}, {2, 70'001, 3}, {0, 4, 4}, {4'300'001, 1, 1}})
    expect_as_direct(kernel, as_volume(random<int>(layers * rows * cols), rows, cols));
}

TEST_P(Ranges, FourDimensions) {
  expect_as_direct(
      [](Out<int> y) {
        for (auto a : parallel(3))
          for (auto b : parallel(4))
            for (auto c : parallel(5))
              for (auto d : parallel(6)) y[(((((a * 4) + b) * 5) + c) * 6) + d] += static_cast<int>(a - b + (c * d));
      },
      random<int>(360));
}

TEST_P(Ranges, NestWithStepsAndOffsets) {
  expect_as_direct(
      [](Matrix<int> m) {
        for (auto row : parallel(m.rows() - 1, 0, -2))
          for (auto col : parallel(2, m.cols(), 3)) m(row, col) += static_cast<int>(row - col);
      },
      as_matrix(random<int>(21 * 34), 34));
}

TEST_P(Ranges, ColumnsOutermost) {
  expect_as_direct(
      [](Matrix<int> m) {
        for (auto col : parallel(m.cols()))
          for (auto row : parallel(m.rows())) m(row, col) += static_cast<int>(row * col);
      },
      as_matrix(random<int>(21 * 34), 34));
}

TEST_P(Ranges, TriangularNests) {
  expect_as_direct(
      [](Matrix<int> m) {
        for (auto row : parallel(m.rows()))
          for (auto col : parallel(row + 1)) m(row, col) += 1;
        for (auto row : parallel(m.rows()))
          for (auto col : parallel(row + 1, m.cols())) std::swap(m(row, col), m(col, row));
      },
      as_matrix(random<int>(45 * 45), 45));
}

TEST_P(Ranges, RaggedNest) {
  std::vector<int> starts = random<int>(200, 0, 9);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  expect_as_direct(
      [](In<int> start, Out<int> y) {
        for (auto row : parallel(start.size() - 1))
          for (auto i : parallel(start[row], start[row + 1])) y[i] += static_cast<int>(row);
      },
      starts, random<int>(starts.back()));
}

TEST_P(Ranges, InnerLoopUnderAConditionOnTheOuterIndex) {
  expect_as_direct(
      [](In<int> wanted, Matrix<int> m) {
        for (auto row : parallel(m.rows())) {
          if (row % 3 == 0 || wanted[row] < 50) continue;
          for (auto col : parallel(m.cols())) m(row, col) += 1;
        }
      },
      random<int>(30), as_matrix(random<int>(30 * 17), 17));
}

TEST_P(Ranges, InnerLoopThatOverwritesItsOwnBound) {
  expect_as_direct(
      [](Matrix<int> m) {
        for (auto row : parallel(m.rows())) {
          const int length = m(row, 0);
          for (auto col : parallel(length)) m(row, col) = length + 1000;
        }
      },
      as_matrix(random<int>(30 * 300, 0, 300), 300));
}

TEST_P(Ranges, BoundFromAParam) {
  const Param<int> count(3);
  auto y = zeros<int>(6);
  const auto kernel = [](Out<int> out, int n) {
    for (auto i : parallel(n)) ++out[i];
  };
  Plan planned = plan(TaskGraph("test").task("kernel", kernel, y, count));
  for (const int n : {3, 0, 6, -1, 1}) {
    count.set(n);
    planned.execute();
  }
  EXPECT_EQ(y, (std::vector{3, 2, 2, 1, 1, 1}));
}

TEST_P(Ranges, BoundsFromABuffer) {
  const auto kernel = [](In<int> size, Matrix<int> m) {
    for (auto row : parallel(size[0]))
      for (auto col : parallel(size[1], size[2])) m(row, col) += 1;
  };
  for (const auto& size : {std::vector{700, 0, 900}, {0, 0, 5}, {3, 7, 7}, {5, 9, 2}, {1, 899, 900}})
    expect_as_direct(kernel, size, as_matrix(zeros<int>(700 * 900), 900));
}

TEST_P(Ranges, BoundIsReadOnceBeforeTheLoop) {
  std::vector<int> y(5000, 4000);
  expect_as_direct(
      [](Out<int> out) {
        for (auto i : parallel(out[0])) out[i] = 1;
      },
      y);
}

TEST_P(Ranges, BoundFromAnEarlierTask) {
  std::vector<int> count{0};
  auto y = zeros<int>(5);
  TaskGraph graph("test");
  graph.task("count", increment, count)
      .task(
          "use",
          [](In<int> n, Out<int> out) {
            for (auto i : parallel(n[0])) ++out[i];
          },
          count, y);
  Plan planned = plan(graph);
  for (int round = 0; round < 3; ++round) planned.execute();
  EXPECT_EQ(y, (std::vector{3, 2, 1, 0, 0}));
}

}  // namespace
}  // namespace gyre::test
