// For tests of folding maps into library calls. The oracle is the same graph, not optimised.
#pragma once

#include <cstdlib>

#include "support/library_fixture.hpp"

namespace gyre::test {

/// Folds are not timed, so that the same ones happen in every run.
class FoldTest : public LibraryTest {
 public:
  FoldTest(const FoldTest&) = delete;
  FoldTest& operator=(const FoldTest&) = delete;

 protected:
  FoldTest() { set_folding("always"); }
  ~FoldTest() override { set_folding(""); }

  // NOLINTNEXTLINE(concurrency-mt-unsafe): no plan is being built.
  static void set_folding(const char* setting) { setenv("GYRE_FOLD", setting, 1); }

  /// Checks `result` after each of several executions, and gives the explanation.
  template <class T>
  std::string check(std::vector<T>& result, Tolerance tolerance = {.epsilons = 64}) {
    const std::vector<T> before = result;
    options().fuse = false;
    run(graph);
    const std::vector<T> expected = result;
    options().fuse = true;
    Plan folded = plan(graph);
    const std::string explanation = folded.explain();
    for (int execution = 0; execution < 3; ++execution) {
      std::ranges::copy(before, result.begin());
      folded.execute();
      EXPECT_TRUE(same(widened(result), widened(expected), tolerance)) << explanation;
    }
    kernels = folded.stats().kernels;
    graph = TaskGraph("g");
    return explanation;
  }

  template <class T>
  void expect_folded(std::vector<T>& result, const std::string& phrase, Tolerance tolerance = {.epsilons = 64}) {
    const std::string explanation = check(result, tolerance);
    EXPECT_TRUE(says(explanation, {phrase}));
    EXPECT_EQ(kernels, 1U) << explanation;
  }

  template <class T>
  void expect_apart(std::vector<T>& result, const std::string& reason, Tolerance tolerance = {.epsilons = 64}) {
    const std::string explanation = check(result, tolerance);
    EXPECT_TRUE(says(explanation, {"not folded", reason}));
    EXPECT_GT(kernels, 1U) << explanation;
  }

  TaskGraph graph{"g"};
  std::size_t kernels = 0;

 private:
  template <class T>
  static auto widened(const std::vector<T>& values) {
    return std::vector<std::conditional_t<sizeof(T) == 2, float, T>>(values.begin(), values.end());
  }
};

template <class From, class To = From, class Function>
auto map_of(Function function) {
  return [function](std::span<const From> x, std::span<To> y) {
    for (auto i : parallel(y.size())) y[i] = function(x[i]);
  };
}

}  // namespace gyre::test
