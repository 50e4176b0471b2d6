#include <gyre/random_fill.hpp>
#include <numbers>

#include "support/library_fixture.hpp"

namespace gyre::test {
namespace {

using Numbers = std::vector<double>;
using MakeCall = std::function<LibraryCall(const Operand&, std::uint64_t seed)>;

LibraryCall uniform(const Operand& out, std::uint64_t seed) { return random::uniform(out, {.seed = seed}); }
LibraryCall normal(const Operand& out, std::uint64_t seed) {
  return random::normal(out, {.seed = seed, .mean = 3, .deviation = 2});
}

// Kolmogorov and Smirnov's statistic, which is above 2.3 once in 20,000 samples of the distribution.
double misfit(Numbers sample, double (*share_below)(double)) {
  std::ranges::sort(sample);
  const double count = sample.size();
  double worst = 0;
  for (std::size_t i = 0; i < sample.size(); ++i)
    worst = std::max(worst, std::abs(share_below(sample[i]) - (i / count)));
  return worst * std::sqrt(count);
}

class RandomFill : public LibraryTest {
 protected:
  void SetUp() override {
    LibraryTest::SetUp();
    if (const std::string why = IsSkipped() ? "" : missing("random"); !why.empty()) GTEST_SKIP() << why;
  }

  // What three executions of a new plan give, in a row. A second task with the same seed, which may run at once, must
  // give the same in memory that is aligned only for one element.
  template <class Real>
  Numbers draw(const MakeCall& make, Index count, std::uint64_t seed) {
    constexpr Real unset = -99;
    std::vector<Real> first(count);
    std::vector<Real> second(count + 2);
    TaskGraph graph("test");
    graph.library_task("first", make(first, seed)).library_task("second", make(strided(second, {count}, {1}, 1), seed));
    Numbers all;
    const auto check = [&] {
      EXPECT_EQ(std::ranges::count(first, unset), 0);
      EXPECT_TRUE(std::equal(first.begin(), first.end(), second.begin() + 1));
      EXPECT_TRUE(second.front() == unset && second.back() == unset);
      all.insert(all.end(), first.begin(), first.end());
    };
    replay(graph, check, [&] {
      std::ranges::fill(first, unset);
      std::ranges::fill(second, unset);
    });
    return all;
  }

  std::array<Numbers, 2> draw_in_each_type(const MakeCall& make, Index count, std::uint64_t seed = 1) {
    return {draw<float>(make, count, seed), draw<double>(make, count, seed)};
  }
};

TEST_P(RandomFill, Uniform) {
  for (const Numbers& sample : draw_in_each_type(uniform, 20011)) {
    EXPECT_LT(misfit(sample, [](double x) { return x; }), 2.3);
    EXPECT_GT(std::ranges::min(sample), 0);
    EXPECT_LE(std::ranges::max(sample), 1);
  }
}

TEST_P(RandomFill, Normal) {
  for (const Numbers& sample : draw_in_each_type(normal, 20011))
    EXPECT_LT(misfit(sample, [](double x) { return std::erfc((3 - x) / 2 / std::numbers::sqrt2) / 2; }), 2.3);
}

TEST_P(RandomFill, NoNumberComesTwice) {
  for (const auto make : {uniform, normal}) {
    for (const Index count : {1, 2, 3, 131, 20011}) {
      Numbers sample = draw<double>(make, count, 1);
      std::ranges::sort(sample);
      EXPECT_EQ(std::ranges::adjacent_find(sample), sample.end()) << count;
    }
  }
}

TEST_P(RandomFill, TheSeedDecidesTheSequence) {
  for (const auto make : {uniform, normal}) {
    const auto sample = draw_in_each_type(make, 7, 5);
    EXPECT_EQ(draw_in_each_type(make, 7, 5), sample);
    EXPECT_NE(draw<float>(make, 7, 5 + (1ULL << 63U)), sample[0]);
    EXPECT_TRUE(draw<float>(make, 0, 5).empty());
  }
}

TEST_P(RandomFill, TheSequenceIsTheSameWithoutGraphs) {
  for (const auto make : {uniform, normal}) {
    options().cuda_graphs = true;
    const auto replayed = draw_in_each_type(make, 4099);
    options().cuda_graphs = false;
    EXPECT_EQ(draw_in_each_type(make, 4099), replayed);
  }
}

TEST_P(RandomFill, FillsMoreThanOneWaveOfThreads) {
  Numbers sample = draw<double>(uniform, device().is_gpu() ? 2'500'009 : 9001, 1);
  std::ranges::sort(sample);
  EXPECT_LT(sample.end() - std::ranges::unique(sample).begin(), 2);
}

TEST_P(RandomFill, EachRoundOfALoopHasNewNumbers) {
  for (const int rounds : {3, 50}) {
    std::vector<double> last(1);
    TaskGraph graph("test");
    graph.repeat(rounds, [&] { graph.library_task("fill", uniform(last, 1)); });
    run(graph);
    const double looped = last[0];
    Plan single = plan(TaskGraph("test").library_task("fill", uniform(last, 1)));
    for (int round = 0; round < rounds; ++round) single.execute();
    EXPECT_EQ(looped, last[0]) << rounds;
  }
}

TEST_P(RandomFill, Refusals) {
  std::vector<int> integers(4);
  std::vector<float> floats(4);
  EXPECT_TRUE(
      fails_with({"random.uniform: out must be float or double", "int32[4]"}, [&] { random::uniform(integers); }));
  EXPECT_TRUE(fails_with({"no gaps"}, [&] { random::normal(strided(floats, {2}, {2})); }));
  EXPECT_TRUE(fails_with({"deviation not negative"}, [&] { random::normal(floats, {.deviation = -1}); }));
}

GYRE_ON_EVERY_DEVICE(RandomFill);

}  // namespace
}  // namespace gyre::test
