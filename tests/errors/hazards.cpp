// Overruns and dependences are refused when they are proven, and only then.
#include "support/fixture.hpp"

namespace gyre::test {
namespace {

class Overruns : public TargetTest {};
GYRE_ON_EVERY_TARGET(Overruns);

class Dependences : public TargetTest {};
GYRE_ON_EVERY_TARGET(Dependences);

TEST_P(Overruns, InputIsTooShort) {
  expect_refused({"it reads element", "of argument 1, which has 3 elements", "Check the sizes"}, twice, random<int>(3),
                 random<int>(6));
  expect_refused({"which has 0 elements"}, twice, zeros<int>(0), random<int>(6));
  expect_refused({"element 1000000 of argument 1"}, twice, zeros<int>(1'000'000), zeros<int>(1'000'001));
}

TEST_P(Overruns, OffByOneAtEitherEnd) {
  const auto kernel = [](Out<int> y, int shift) {
    for (auto i : parallel(y.size())) y[i + shift] = 1;
  };
  expect_refused({"it writes element 100 of argument 1"}, kernel, random<int>(100), 1);
  expect_refused({"it writes element -1 of argument 1"}, kernel, random<int>(100), -1);
}

TEST_P(Overruns, ShapesDoNotMatch) {
  expect_refused({"of argument 1, which has 12 elements"}, transpose, as_matrix(random<int>(12), 4),
                 as_matrix(zeros<int>(12), 4));
}

TEST_P(Overruns, InSerialCodeAndInnerLoops) {
  expect_refused({"element 4 of argument 1"}, [](Out<int> y) { y[4] = 1; }, random<int>(4));
  expect_refused(
      {"of argument 1, which has 100 elements"},
      [](In<int> x, Out<int> y) {
        for (auto i : parallel(y.size()))
          for (int k = 0; k < 3; ++k) y[i] += x[i + k];
      },
      random<int>(100), random<int>(99));
}

TEST_P(Overruns, CapturedSpanIsTooShort) {
  auto x = zeros<int>(3);
  expect_refused({"of a captured buffer"}, [in = In<int>(x)](Out<int> y) { twice(in, y); }, random<int>(4));
}

TEST_P(Overruns, ShrunkContainerIsCheckedAgain) {
  auto x = counting<int>(4);
  auto y = zeros<int>(4);
  Plan planned = plan(TaskGraph("test").task("kernel", twice, x, y));
  x.pop_back();
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_TRUE(fails_with({"test.kernel", "which has 3 elements"}, [&] { planned.execute(); }));
  EXPECT_EQ(y, zeros<int>(4));
  y.pop_back();
  planned.execute();
  EXPECT_EQ(y, (std::vector{0, 2, 4}));
}

TEST_P(Overruns, GuardedAccessesAreNotRefused) {
  expect_as_direct(
      [](In<int> x, In<int> mask, Out<int> y, bool is_long) {
        for (auto i : parallel(1024)) {
          if (i >= std::ssize(y)) continue;
          if (i < std::ssize(x)) y[i] += x[i];
          if (mask[i] > 100) y[i] += x[i + 5000];
          if (is_long) y[i] += x[i + 1000];
          if (i % 20 == 0) y[i] += x[i / 20];
          if (std::sqrt(static_cast<float>(i)) < 2) y[i] += x[i];
        }
      },
      random<int>(5), random<int>(100), random<int>(100), Param(false));
}

TEST_P(Overruns, LoopsThatStopInTimeAreNotRefused) {
  expect_as_direct(
      [](In<int> x, Out<int> y, int rounds) {
        for (auto i : parallel(y.size())) {
          for (int k = 0; k < 1000; ++k) {
            y[i] += x[k];
            if (x[k] < 0) break;
          }
          for (int k = 0; k < rounds; ++k) y[i] += x[1000];
        }
        for (auto i : parallel(rounds)) y[i + 1000] = 0;
      },
      std::vector{1, 2, -1}, random<int>(10), 0);
}

void add_neighbour(Out<int> y, int count, int distance) {
  for (auto i : parallel(count)) y[i + distance] += y[i];
}

TEST_P(Dependences, ReadOfAnotherIterationsWrite) {
  const Phrases phrases{"depend on each other", "of argument 1", "ordinary for loop"};
  expect_refused(
      phrases,
      [](Out<int> y) {
        for (auto i : parallel(1, y.size())) y[i] += y[i - 1];
      },
      random<int>(100));
  expect_refused(phrases, add_neighbour, random<int>(2000), 1000, 999);
  expect_refused(
      phrases,
      [](Out<int> y) {
        for (auto i : parallel(y.size())) y[i] = y[y.size() - 1 - i];
      },
      random<int>(100));
}

TEST_P(Dependences, NormalisingByAnElementThatIsOverwritten) {
  expect_refused(
      {"depend on each other", "element 0 of argument 1"},
      [](Out<int> y) {
        for (auto i : parallel(y.size())) y[i] -= y[0];
      },
      random<int>(100));
}

TEST_P(Dependences, DifferentValuesGoToOneElement) {
  expect_refused(
      {"depend on each other", "writes"},
      [](Out<int> y) {
        for (auto i : parallel(100)) y[0] = static_cast<int>(i);
      },
      random<int>(1));
}

TEST_P(Dependences, ThroughOverlappingArguments) {
  auto y = counting<int>(100);
  const Phrases phrases{"test.kernel", "depend on each other", "argument 1", "argument 2"};
  EXPECT_TRUE(fails_with(phrases, [&] { run_task(twice, std::span(y).first(99), std::span(y).last(99)); }));
  EXPECT_TRUE(fails_with(phrases, [&] { run_task(transpose, matrix(y, 10, 10), matrix(y, 10, 10)); }));
  EXPECT_EQ(y, counting<int>(100));
}

TEST_P(Dependences, ThroughVariablesWithNoInitialiser) {
  expect_refused(
      {"carries a variable"},
      [](In<int> x, Out<int> y) {
        int previous;
        for (auto i : parallel(y.size())) {
          if (i > 0) y[i] = x[i] - previous;
          previous = x[i];
        }
      },
      random<int>(64), zeros<int>(64));
  expect_refused(
      {"depend on each other", "a local array"},
      [](In<int> x, Out<int> y) {
        std::array<int, 64> seen;
        for (auto i : parallel(64)) {
          seen[i] = x[i];
          y[i] = i > 0 ? seen[i - 1] : 0;
        }
      },
      random<int>(64), zeros<int>(64));
}

TEST_P(Dependences, AccessThatAContinueSkipsIsNotAnOverrun) {
  expect_as_direct(
      [](In<int> x, Out<int> y) {
        for (auto i : parallel(y.size())) {
          for (Index j = i - 2;; ++j) {
            if (j < 0) continue;
            y[i] += x[j];
            if (j >= i) break;
          }
        }
      },
      random<int>(64), zeros<int>(64));
}

TEST_P(Dependences, LeavingTheLoopEarly) {
  expect_refused(
      {"break", "leaves its parallel loop"},
      [](Out<int> y) {
        for (auto i : parallel(y.size())) {
          if (y[i] > 90) break;
          y[i] = 0;
        }
      },
      random<int>(100));
  expect_refused(
      {"return", "leaves its parallel loop"},
      [](Out<int> y) {
        for (auto i : parallel(y.size())) {
          y[i] = 0;
          if (i == 5) return;
        }
      },
      random<int>(100));
}

TEST_P(Dependences, CarriedVariable) {
  expect_refused(
      {"carries a variable"},
      [](Out<int> y) {
        int previous = 0;
        for (auto i : parallel(y.size())) previous = y[i] += previous;
      },
      random<int>(100));
}

TEST_P(Dependences, CounterThatHandsOutPositions) {
  expect_refused(
      {"depend on each other"},
      [](In<int> x, Out<int> y, Out<int> count) {
        for (auto i : parallel(x.size()))
          if (x[i] > 50) y[count[0]++] = x[i];
      },
      random<int>(100), zeros<int>(100), zeros<int>(1));
}

TEST_P(Dependences, UpdatesWhoseOrderMatters) {
  expect_refused(
      {"depend on each other"},
      [](In<unsigned> x, Out<unsigned> hash) {
        for (auto i : parallel(x.size())) hash[0] = (hash[0] * 31) + x[i];
      },
      random<unsigned>(100), zeros<unsigned>(1));
}

TEST_P(Dependences, DistanceBeyondTheRangeIsNotRefused) {
  expect_as_direct(add_neighbour, random<int>(2000), 1000, 1000);
  expect_as_direct(add_neighbour, random<int>(2000), 1000, 0);
  expect_as_direct(add_neighbour, random<int>(2000), 1, 1);
  expect_as_direct(add_neighbour, random<int>(2000), 1000, Param(1000));
  expect_as_direct(add_neighbour, random<int>(2000), Param(5), 5);
}

TEST_P(Dependences, RedBlackSweepIsNotRefused) {
  expect_as_direct(
      [](Matrix<int> m) {
        for (int colour = 0; colour < 2; ++colour)
          for (auto y : parallel(1, m.rows() - 1))
            for (auto x : parallel(1, m.cols() - 1))
              if ((x + y) % 2 == colour) m(y, x) += m(y - 1, x) + m(y + 1, x) - m(y, x - 1) - m(y, x + 1);
      },
      as_matrix(random<int>(803 * 801), 801));
}

TEST_P(Dependences, DisjointPatternsAreNotRefused) {
  expect_as_direct(
      [](Out<int> y) {
        const Index n = std::ssize(y);
        for (auto i : parallel(1, n - 1, 2)) y[i] += y[i - 1] + y[i + 1];
        for (auto i : parallel(n / 2)) std::swap(y[i], y[n - 1 - i]);
        for (auto i : parallel(n))
          if (i != 0) y[i] -= y[0];
        for (auto i : parallel(n))
          if (i == 17) y[0] = y[1];
      },
      random<int>(1'200'001));
}

TEST_P(Dependences, IndicesAndConditionsFromDataAreNotRefused) {
  auto order = counting<int>(100);
  std::ranges::rotate(order, order.begin() + 37);
  expect_as_direct(
      [](In<int> index, Out<int> y, Out<int> found) {
        for (auto i : parallel(y.size())) {
          y[index[i]] = (y[index[i]] * 3) + static_cast<int>(i);
          if (index[i] == 42) found[0] = static_cast<int>(i);
        }
      },
      order, random<int>(100), zeros<int>(1));
}

TEST_P(Dependences, ScratchDeclaredOutsideIsNotRefused) {
  expect_as_direct(
      [](Out<int> y) {
        int value = 0;
        std::array<int, 4> uninitialised;
        for (auto i : parallel(y.size())) {
          value = y[i] * 2;
          for (int k = 0; k < 4; ++k) uninitialised[k] = value + k;
          y[i] = uninitialised[y[i] % 4];
        }
      },
      random<int>(100'003));
}

TEST_P(Dependences, IterationsShareAnInitialisedArray) {
  expect_refused(
      {"depend on each other", "a local array", "inside the loop"},
      [](Out<int> y) {
        std::array<int, 4> scratch{};
        for (auto i : parallel(y.size())) {
          for (int k = 0; k < 4; ++k) scratch[k] = y[i] + k;
          y[i] = scratch[y[i] % 4];
        }
      },
      random<int>(100));
}

}  // namespace
}  // namespace gyre::test
