// A graph and the same calls made directly, on copies of its buffers.
#pragma once

#include <deque>
#include <random>
#include <variant>

#include "support/plan_fixture.hpp"

namespace gyre::test {

using U = unsigned;

/// A part of one of the graph's buffers.
struct Ref {
  std::size_t buffer = 0;
  std::size_t first = 0;
  std::size_t count = 0;

  [[nodiscard]] Ref part(std::size_t from, std::size_t length) const { return {buffer, first + from, length}; }
};

class TwinGraph {
 public:
  explicit TwinGraph(unsigned seed = 1) : random_(seed) {}

  /// Of random numbers. The direct calls find zeros in a temp.
  Ref buffer(std::size_t size, bool is_temp = false) {
    Buffer& added = buffers_.emplace_back(Buffer{.expected = std::vector<U>(size)});
    if (is_temp) {
      added.temp = graph.temp<U>(size);
    } else {
      std::ranges::generate(added.expected, std::ref(random_));
      added.actual = added.expected;
    }
    return {buffers_.size() - 1, 0, size};
  }
  Ref temp(std::size_t size) { return buffer(size, true); }

  /// Every kernel has one signature, so that few calls of `task` are compiled.
  using Kernel = void (*)(In<U> a, In<U> b, Out<U> y, Index cols, U k);
  TwinGraph& add(const std::string& name, Kernel kernel, Ref a, Ref b, Ref y, Index cols = 1, U k = 1);
  TwinGraph& repeat(int rounds, const std::function<void()>& add_tasks);

  /// Executes the plan and makes the calls, twice.
  testing::AssertionResult agrees_with(Plan& plan);

  TaskGraph graph{"g"};

 private:
  struct Buffer {
    std::vector<U> expected;
    std::vector<U> actual{};
    std::optional<Temp<U>> temp{};
  };

  std::mt19937 random_;
  std::deque<Buffer> buffers_;
  std::vector<std::function<void()>> calls_;
};

/// Each reads `a` and perhaps `b`, and writes `y`. Those of two dimensions have rows of `cols`.
namespace steps {

using Step = void(In<U> a, In<U> b, Out<U> y, Index cols, U k);
Step fill, map, zip, accumulate, branch, pairs, inner_map, map_2d, inner_map_2d;
Step smooth, clamped, cross, clamped_2d, wrapping, transpose, reverse, gather, scatter;
Step total, two_totals, scalar, by_scalar, row_sums, serial_row_sums, by_row, column_sums;
Step two_loops, swapping, guarded;

}  // namespace steps
}  // namespace gyre::test
