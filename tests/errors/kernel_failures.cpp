// An assertion or a throw inside a kernel becomes an Error, and the plan can run again.
#include <cassert>
#include <cstdlib>
#include <optional>
#include <stdexcept>

#include "support/fixture.hpp"

namespace gyre::test {
namespace {

class KernelFailures : public TargetTest {
 protected:
  // `kernel` fails on a negative element, and leaves others as they are.
  template <class Kernel>
  void expect_failure(Phrases phrases, Kernel kernel, int size = 1000) {
    phrases.emplace_back("task \"test.kernel\" failed on " + device().id());
    auto x = zeros<int>(size);
    const DeviceArray<int> later(device(), size);
    const auto add = [](In<int> in, Out<int> sums) {
      for (auto i : parallel(in.size())) sums[i] += in[i];
    };
    Plan planned =
        plan(TaskGraph("test").task("before", increment, x).task("kernel", kernel, x).task("after", add, x, later));
    for (const int place : {size - 1, size / 2}) {
      std::ranges::fill(x, 0);
      x[place] = -9;
      EXPECT_TRUE(fails_with(phrases, [&] { planned.execute(); }));
      std::ranges::fill(x, 0);
      planned.execute();
      EXPECT_TRUE(same(x, std::vector(size, 1)));
    }
    later.copy_to(x);
    EXPECT_TRUE(same(x, std::vector(size, 2))) << "the later task should only have run twice";
  }

  template <class Check>
  void expect_failure_in_loop(Phrases phrases, Check check, int size = 1000) {
    const auto kernel = [check](Out<int> y) {
      for (auto i : parallel(y.size())) y[i] = check(y[i]);
    };
    expect_failure(std::move(phrases), kernel, size);
  }
};
GYRE_ON_EVERY_TARGET(KernelFailures);

int checked(int value) {
  assert(value >= 0);
  return value;
}

TEST_P(KernelFailures, Assertion) {
  for (const int size : {1, 1000, 600'001})
    expect_failure_in_loop({"assertion `value >= 0` is false", "kernel_failures.cpp:"}, checked, size);
}

TEST_P(KernelFailures, Throw) {
  expect_failure_in_loop({"std::invalid_argument", "negative value"}, [](int value) {
    if (value < 0) throw std::invalid_argument("negative value " + std::to_string(value));
    return value;
  });
}

struct OwnError {};

TEST_P(KernelFailures, ThrowOfAnyType) {
  expect_failure_in_loop({"threw", "OwnError"}, [](int value) { return value < 0 ? throw OwnError() : value; });
}

TEST_P(KernelFailures, AtOutOfRange) {
  expect_failure_in_loop({"std::out_of_range"}, [](int value) { return std::array{0, 1, 2}.at(value); });
}

TEST_P(KernelFailures, EmptyOptional) {
  expect_failure_in_loop({"bad_optional_access"},
                         [](int value) { return (value < 0 ? std::nullopt : std::optional(value)).value(); });
}

TEST_P(KernelFailures, Abort) {
  expect_failure_in_loop({"abort"}, [](int value) {
    if (value < 0) std::abort();
    return value;
  });
}

TEST_P(KernelFailures, EachPlaceHasItsOwnMessage) {
  expect_failure_in_loop({"too small"}, [](int value) {
    if (value > 100) throw std::range_error("too large");
    if (value < 0) throw std::range_error("too small");
    return value;
  });
}

TEST_P(KernelFailures, InAKernelThatWritesNothing) {
  expect_failure({"assertion"}, [](In<int> y) {
    for (auto i : parallel(y.size())) checked(y[i]);
  });
}

TEST_P(KernelFailures, InSerialCode) {
  expect_failure({"assertion"}, [](Out<int> y) {
    for (int& value : y) value = checked(value);
  });
  expect_failure({"assertion"}, [](Out<int> y) {
    increment(y);
    checked(std::ranges::min(y));
    for (auto i : parallel(y.size())) --y[i];
  });
}

TEST_P(KernelFailures, EndsALoopThatWaitsForADeviceValue) {
  expect_failure({"assertion"}, [](Out<int> y) {
    while (y.back() < 5 || y[y.size() / 2] < 5)
      for (auto i : parallel(y.size())) y[i] = checked(y[i]) + 1;
    fill(y, 1);
  });
}

TEST_P(KernelFailures, KeepsAnInvalidIndexFromBeingUsed) {
  std::vector index{0, 1 << 30};
  auto y = zeros<int>(2);
  const auto kernel = [](In<int> places, Out<int> out) {
    for (auto i : parallel(places.size())) assert(places[i] < std::ssize(out));
    for (auto i : parallel(places.size())) ++out[places[i]];
  };
  EXPECT_TRUE(fails_with({"test.kernel", "assertion"}, [&] { run_task(kernel, index, y); }));
}

TEST_P(KernelFailures, PreconditionOnAParam) {
  const Param<int> value(-1);
  auto y = zeros<int>(3);
  Plan planned =
      plan(TaskGraph("test").task("kernel", [](Out<int> out, int one) { fill(out, checked(one)); }, y, value));
  EXPECT_TRUE(fails_with({"test.kernel", "value >= 0"}, [&] { planned.execute(); }));
  value.set(4);
  planned.execute();
  EXPECT_EQ(y, std::vector(3, 4));
}

TEST_P(KernelFailures, PreconditionOnSizesComesBeforeTheOverrun) {
  auto x = zeros<int>(3);
  auto y = zeros<int>(4);
  const auto kernel = [](In<int> in, Out<int> out) {
    if (in.size() != out.size()) throw std::length_error("sizes differ");
    twice(in, out);
  };
  EXPECT_TRUE(fails_with({"test.kernel", "sizes differ"}, [&] { run_task(kernel, x, y); }));
}

TEST_P(KernelFailures, StepOfZeroAndWrongShape) {
  auto y = zeros<int>(6);
  const auto kernel = [](Out<int> out, int step, int rows) {
    const auto m = matrix(out, rows, 3);
    for (auto col : parallel(0, 3, step)) m(0, col) = 1;
  };
  EXPECT_TRUE(fails_with({"test.kernel", "step of 0"}, [&] { run_task(kernel, y, Param(0), 2); }));
  EXPECT_TRUE(fails_with({"test.kernel", "matrix"}, [&] { run_task(kernel, y, 1, 3); }));
}

TEST_P(KernelFailures, BoundDividesByZero) {
  auto y = zeros<int>(6);
  const auto kernel = [](Out<int> out, std::size_t parts) { increment(out.first(out.size() / parts)); };
  EXPECT_TRUE(fails_with({"test.kernel", "divides by zero"}, [&] { run_task(kernel, y, Param<std::size_t>(0)); }));
}

}  // namespace
}  // namespace gyre::test
