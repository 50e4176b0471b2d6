// Updates that are spelled in roundabout ways. A CPU with few cores seldom shows a lost one, so the PTX is read too.
#include <algorithm>
#include <array>
#include <gyre/inspect.hpp>

#include "support/fixture.hpp"

namespace gyre::test {
namespace {

constexpr Index iterations = 20'001;
constexpr int bin_count = 61;

class UpdateForms : public TargetTest {
 protected:
  template <class Kernel, class... Argument>
  static bool has_atomic(Kernel kernel, Argument... arguments) {
    return generate_ptx(TaskGraph("test").task("kernel", kernel, arguments...), 90).front().find("atom.") !=
           std::string::npos;
  }

  /// `update(bins, key, i)` is one iteration.
  template <class T = int, class Update>
  void expect_atomic(Update update) {
    const auto kernel = [update](In<int> key, Out<T> bins) {
      for (auto i : parallel(key.size())) update(bins, key[i], static_cast<int>(i));
    };
    const std::vector<int> keys = random<int>(iterations, 0, bin_count - 1);
    EXPECT_TRUE(has_atomic(kernel, keys, zeros<T>(bin_count + 1)));
    expect_as_direct(kernel, keys, zeros<T>(bin_count + 1));
  }
};

GYRE_ON_EVERY_TARGET(UpdateForms);

TEST_P(UpdateForms, OldValueIsReadInEachArm) {
  expect_atomic([](Out<int> y, int k, int i) { y[k] = i % 3 == 0 ? y[k] - 1 : y[k] + 1; });
}

TEST_P(UpdateForms, FlagIsSetBeforeTheStore) {
  const auto relax = [](In<int> key, Out<int> best, Out<int> changed) {
    for (auto i : parallel(key.size())) {
      if (i <= best[key[i]]) continue;
      changed[0] = 1;
      best[key[i]] = static_cast<int>(i);
    }
  };
  const std::vector<int> keys = random<int>(iterations, 0, bin_count - 1);
  EXPECT_TRUE(has_atomic(relax, keys, zeros<int>(bin_count), zeros<int>(1)));
  expect_as_direct(relax, keys, zeros<int>(bin_count), zeros<int>(1));
}

TEST_P(UpdateForms, LocalArrayLiesBetweenLoadAndStore) {
  expect_atomic([](Out<int> y, int k, int i) { y[k] = std::max({y[k], i % 1000, k}); });
  expect_atomic([](Out<int> y, int k, int i) {
    const auto median = [&] {
      std::array values{k % 7, i % 5, i % 3};
      std::ranges::sort(values);
      return values[1];
    };
    y[k] = y[k] + median();
  });
}

struct Triple {
  std::array<int, 3> parts;
  bool operator==(const Triple&) const = default;
};

Triple operator+(Triple sum, const Triple& other) {
  for (int part = 0; part < 3; ++part) sum.parts[part] += other.parts[part];
  return sum;
}

TEST_P(UpdateForms, StructIsCopiedInAndOut) {
  expect_atomic<Triple>([](Out<Triple> y, int k, int i) { y[k] = y[k] + Triple{{1, 2, i % 4}}; });
}

TEST_P(UpdateForms, MemberWasTestedBeforeAnotherChanged) {
  expect_atomic<Triple>([](Out<Triple> y, int k, int /*i*/) {
    if (y[k].parts[0] < 0) return;
    y[k].parts[1] += 1;
    y[k].parts[0] += 1;
  });
}

TEST_P(UpdateForms, RearrangedUpdatesOfOneElementStillCommute) {
  expect_atomic([](Out<int> y, int k, int /*i*/) { y[0] += 255 - k; });
  expect_atomic([](Out<int> y, int k, int i) { y[0] ^= ~(k * i); });
  // NOLINTNEXTLINE(modernize-min-max-use-initializer-list): the nesting is what is tested.
  expect_atomic([](Out<int> y, int k, int /*i*/) { y[0] = std::max(y[0], std::max(k, 10)); });
  expect_atomic([](Out<int> y, int k, int /*i*/) { y[0] += k > 5 ? 2 : 0; });
  expect_atomic<float>([](Out<float> y, int k, int /*i*/) { y[0] = y[0] + static_cast<float>(k) + 1; });
}

TEST_P(UpdateForms, LargestOfMillionsInOneElement) {
  expect_as_direct(
      [](In<float> x, Out<float> largest) {
        for (auto i : parallel(x.size())) largest[0] = std::max(largest[0], x[i]);
      },
      random<float>(4'000'037), zeros<float>(1));
}

TEST_P(UpdateForms, ButterflyNeedsNoAtomic) {
  const auto butterfly = [](Out<int> y, int half) {
    for (auto i : parallel(y.size() / 2)) {
      const Index low = (i / half * 2 * half) + (i % half);
      const int a = y[low];
      const int b = y[low + half];
      y[low] = a + b;
      y[low + half] = a - b;
    }
  };
  EXPECT_FALSE(has_atomic(butterfly, zeros<int>(4096), 8));
  expect_as_direct(butterfly, random<int>(4096), 8);
}

}  // namespace
}  // namespace gyre::test
