// Many updates of a few bins, which each block of a GPU first makes on a copy.
#include <gyre/inspect.hpp>

#include "support/fixture.hpp"

namespace gyre::test {
namespace {

constexpr Index updates = 300'007;

class FewBins : public TargetTest {
 protected:
  std::vector<int> keys = random<int>(updates, 0, 36);

  template <class Kernel, class... Argument>
  void expect_copies(bool has_copies, Kernel kernel, Argument... arguments) {
    expect_as_direct(kernel, keys, arguments...);
    if (GetParam() != "ptxas") return;
    const std::string ptx =
        generate_ptx(TaskGraph("t").task("k", kernel, keys, arguments...), 90, {.batches = false})[0];
    EXPECT_EQ(ptx.find("bins") != std::string::npos, has_copies);
  }
};
GYRE_ON_EVERY_TARGET(FewBins);

TEST_P(FewBins, TakeEachOperation) {
  const auto kernel = [](In<int> key, Out<int> counts, Out<long> least, Out<double> sums, Out<int> total) {
    int sum = 0;
    for (auto i : parallel(key.size())) {
      ++counts[key[i]];
      least[key[i]] = std::min(least[key[i]], -i);
      sums[key[i]] += static_cast<double>(i % 7);
      sum += key[i];
    }
    total[0] = sum;
  };
  expect_copies(true, kernel, random<int>(40), random<long>(37), std::vector(37, 2.0), zeros<int>(1));
}

TEST_P(FewBins, InRowsAndInMembers) {
  const auto kernel = [](In<int> key, Out<std::array<unsigned, 2>> cells) {
    for (auto row : parallel(key.size()))
      for (auto col : parallel(3)) cells[(key[row] * 3) + col][1] += row ^ col;
  };
  expect_copies(true, kernel, std::vector(37 * 3, std::array{5U, 6U}));
}

TEST_P(FewBins, NotWithTwoOperationsOrAResult) {
  const auto mixed = [](In<int> key, Out<int> bins) {
    for (auto i : parallel(key.size())) {
      bins[key[i]] += 1;
      bins[37 + key[i]] |= static_cast<int>(i);
    }
  };
  expect_copies(false, mixed, zeros<int>(74));
  const auto placing = [](In<int> key, Out<int> count, Out<int> seen) {
    for (auto i : parallel(key.size()))
      seen[std::atomic_ref(count[0]).fetch_add(1, std::memory_order_relaxed)] = key[i] / 100;
  };
  expect_copies(false, placing, zeros<int>(1), std::vector(updates, 1));
}

}  // namespace
}  // namespace gyre::test
