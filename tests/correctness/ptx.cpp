// Properties of the generated PTX that no result would show. These need no GPU.
#include <atomic>
#include <cmath>
#include <gyre/inspect.hpp>
#include <sstream>

#include "support/fixture.hpp"

namespace gyre::test {
namespace {

template <class Kernel, class... Value>
std::string ptx_of(const Options& options, std::size_t size, Kernel kernel, const Value&... values) {
  TaskGraph graph("test");
  graph.task("kernel", kernel, graph.temp<float>(size), graph.temp<float>(size), values...);
  const std::vector<std::string> listings = generate_ptx(graph, 90, options);
  EXPECT_EQ(listings.size(), 1U);
  return listings.at(0);
}

// Whether one line has the instruction, with 16 bytes in either spelling.
bool has_wide(const std::string& ptx, const std::string& instruction) {
  std::istringstream lines(ptx);
  for (std::string line; std::getline(lines, line);) {
    if (says(line, {instruction, ".v4.", "32"}) || says(line, {instruction, ".v2.b64"})) return true;
  }
  return false;
}

bool is_atomic(const std::string& ptx) { return says(ptx, {"\tatom."}) || says(ptx, {"\tred."}); }

TEST(Ptx, LargeSaxpyHasSixteenByteAccesses) {
  for (const std::size_t size : {std::size_t{1} << 26, std::size_t{10'000'019}}) {
    const std::string ptx = ptx_of({}, size, saxpy, 2.0F);
    EXPECT_TRUE(has_wide(ptx, "ld.global")) << ptx;
    EXPECT_TRUE(has_wide(ptx, "st.global")) << ptx;
    EXPECT_TRUE(says(ptx, {".target sm_90", "fma.rn"}));
  }
}

TEST(Ptx, ValuesAreFoldedAndParamsAreNot) {
  const Phrases value_bits{"0f40490000"};
  EXPECT_TRUE(says(ptx_of({}, 1000, saxpy, 3.140625F), value_bits));
  EXPECT_FALSE(says(ptx_of({}, 1000, saxpy, Param(3.140625F)), value_bits));
}

TEST(Ptx, FastMathIsOptIn) {
  const auto kernel = [](In<float> x, Out<float> y) {
    for (auto i : parallel(y.size())) y[i] = std::sqrt(y[i]) + (y[i] / x[i]);
  };
  const std::string exact = ptx_of({}, 1000, kernel);
  EXPECT_TRUE(says(exact, {"div.rn.f32", "sqrt.rn.f32"}));
  EXPECT_FALSE(says(exact, {".ftz"}));
  EXPECT_TRUE(says(ptx_of({.fast_math = true}, 1000, kernel), {"div.approx", "sqrt.approx"}));
}

TEST(Ptx, OnlyUpdatesThatMayCollideAreAtomic) {
  const auto kernel = [](In<float> x, Out<float> y, int pitch) {
    for (auto row : parallel(10))
      for (auto col : parallel(100)) y[(row * pitch) + col] += x[col];
  };
  EXPECT_FALSE(is_atomic(ptx_of({}, 1000, kernel, 100)));
  EXPECT_TRUE(is_atomic(ptx_of({}, 1000, kernel, 99)));
}

// The x86 ABI returns this in one register, which hides that the update is one of each member.
struct Tally {
  int count;
  float mass;
  Tally operator+(const Tally& other) const { return {count + other.count, mass + other.mass}; }
};

TEST(Ptx, UpdateOfAWholeStructIsAtomic) {
  auto tallies = zeros<Tally>(4);
  const auto kernel = [](In<float> x, In<float> mass, Out<Tally> bins) {
    for (auto i : parallel(x.size())) {
      Tally& bin = bins[static_cast<int>(x[i])];
      bin = bin + Tally{1, mass[i]};
    }
  };
  EXPECT_TRUE(is_atomic(ptx_of({}, 1000, kernel, Out<Tally>(tallies))));
}

TEST(Ptx, OrderedAtomicsKeepTheirOrder) {
  const std::string ptx = ptx_of({}, 1000, [](In<float> x, Out<float> y) {
    for (auto i : parallel(y.size())) std::atomic_ref(y[0]).exchange(x[i], std::memory_order_seq_cst);
  });
  EXPECT_TRUE(says(ptx, {"fence.sc"}) || says(ptx, {"membar"})) << ptx;
}

TEST(Ptx, FailuresDoNotTrap) {
  const std::string ptx = ptx_of({}, 1000, [](In<float> x, Out<float> y) {
    for (auto i : parallel(y.size())) y[i] = x[i] < 0 ? throw std::domain_error("negative") : x[i];
  });
  EXPECT_FALSE(says(ptx, {"trap;"})) << ptx;
}

}  // namespace
}  // namespace gyre::test
