// What can be a task, and what a task can call.
#include <dlfcn.h>
#include <array>
#include <functional>

#include "support/fixture.hpp"
#include "support/linked/helpers.hpp"

namespace gyre::test {
namespace {

class Callables : public TargetTest {};
GYRE_ON_EVERY_TARGET(Callables);

int scramble(int value) { return value * value; }
int negate(int value) { return -value; }

void apply(Out<int> y, int (*function)(int)) {
  for (auto i : parallel(y.size())) y[i] = function != nullptr ? function(y[i]) : 0;
}

template <class T, int Factor>
void scale(Out<T> y) {
  for (auto i : parallel(y.size())) y[i] *= Factor;
}

TEST_P(Callables, Function) {
  std::vector<float> x{1, 2, 3};
  std::vector<float> y{10, 20, 30};
  run_task(saxpy, x, y, 2);
  EXPECT_EQ(y, (std::vector<float>{12, 24, 36}));
}

TEST_P(Callables, FunctionPointerChosenAtRunTime) {
  const std::vector kernels{&increment, &scale<int, 3>, &scale<int, 4>, +[](Out<int> y) { y[2] = -1; }};
  for (const int choice : random<int>(12, 0, 3)) expect_as_direct(kernels[choice], random<int>(50));
}

TEST_P(Callables, TemplateInstances) {
  expect_as_direct(scale<double, 2>, random<double>(50));
  expect_as_direct(scale<double, 3>, random<double>(50));
  expect_as_direct(scale<std::int16_t, 3>, random<std::int16_t>(50));
}

int first_after_increment(Out<int> y) noexcept {
  increment(y);
  return y[0];
}

TEST_P(Callables, NoexceptFunctionWithAResult) { expect_as_direct(first_after_increment, random<int>(50)); }

TEST_P(Callables, CapturesAreFixedWhenTheTaskIsAdded) {
  int offset = 1;
  const std::array<std::int16_t, 3> table{10, 20, 30};
  auto y = zeros<int>(4);
  TaskGraph graph("test");
  for (const char* name : {"first", "second"}) {
    const auto kernel = [offset, table, half = 0.5](Out<int> out) {
      for (auto i : parallel(out.size())) out[i] += offset + static_cast<int>(table[i % 3] * half);
    };
    graph.task(name, kernel, y);
    offset *= 100;
  }
  run(graph);
  EXPECT_EQ(y, (std::vector{111, 121, 131, 111}));
}

TEST_P(Callables, CapturedSpansAndViewsAreBuffers) {
  auto x = counting<int>(6);
  auto y = zeros<int>(6);
  const auto kernel = [in = In<int>(x), out = matrix(std::span(y), 2, 3)] { twice(in, out.flat()); };
  Plan planned = plan(TaskGraph("test").task("kernel", kernel));
  x[5] = 50;
  planned.execute();
  EXPECT_EQ(y, (std::vector{0, 2, 4, 6, 8, 100}));
}

TEST_P(Callables, GenericLambda) {
  const auto kernel = [](auto in, auto out, auto offset) {
    for (auto i : parallel(out.size())) out[i] = in(i / in.cols(), i % in.cols()) + offset;
  };
  expect_as_direct(kernel, as_matrix(random<int>(12), 4), zeros<int>(12), 5);
  expect_as_direct(kernel, as_matrix(random<float>(12), 3), zeros<double>(12), Param(0.25));
}

class AddOffset {
 public:
  explicit AddOffset(int offset) : offset_(offset) {}
  void operator()(Out<int> y) const {
    for (auto i : parallel(y.size())) y[i] = shifted(y[i]);
  }

 private:
  [[nodiscard]] int shifted(int value) const { return value + offset_; }
  int offset_;
};

TEST_P(Callables, FunctionObjectWithPrivateMembers) { expect_as_direct(AddOffset(17), random<int>(50)); }

TEST_P(Callables, FunctionPointerArguments) {
  for (int (*function)(int) : {&scramble, &negate, &from_shared_library, static_cast<int (*)(int)>(nullptr)})
    expect_as_direct(apply, random<int>(50), function);
}

TEST_P(Callables, LambdaArgumentsAndCapturedFunctions) {
  const auto outer = [inner = &negate](Out<int> y, auto function) {
    for (auto i : parallel(y.size())) y[i] = std::invoke(function, inner(y[i]));
  };
  expect_as_direct(outer, random<int>(50), [step = 3](int value) { return value * step; });
  expect_as_direct(outer, random<int>(50), std::negate<>());
}

TEST_P(Callables, LocalLambdasCaptureByReference) {
  expect_as_direct(
      [](Out<int> y, int step) {
        const auto for_each_index = [&](auto body) {
          for (auto i : parallel(y.size())) body(i);
        };
        for_each_index([&](Index i) { y[i] += step; });
        step += y[0];
        for_each_index([&](Index i) { y[i] *= step; });
      },
      random<int>(50), 3);
}

TEST_P(Callables, HelpersInOtherFilesAndLibraries) {
  expect_as_direct(
      [](Out<int> y) {
        for (auto i : parallel(y.size())) y[i] = scramble(from_other_file(y[i])) + table_in_other_file[i % 4];
      },
      random<int>(50));
}

TEST_P(Callables, KernelsInLibraries) {
  expect_as_direct(static_library_kernel, random<int>(50));
  expect_as_direct(shared_library_kernel, random<int>(50));
}

TEST_P(Callables, KernelsInModulesThatAreLoadedAndUnloaded) {
  auto y = zeros<int>(3);
  std::vector<Plan> plans;
  for (const char* added : {"1", "2"}) {
    void* module =
        dlopen(sibling_program(std::string("../lib/libgyre-test-module-") + added + ".so").c_str(), RTLD_NOW);
    ASSERT_NE(module, nullptr);
    auto* kernel = reinterpret_cast<void (*)(Out<int>)>(dlsym(module, "module_kernel"));
    plans.push_back(plan(TaskGraph("test").task("kernel", kernel, y)));
    dlclose(module);
  }
  for (Plan& one : plans) one.execute();
  EXPECT_EQ(y, std::vector(3, 3));
}

class Shape {
 public:
  virtual ~Shape() = default;
  [[nodiscard]] virtual int area() const = 0;
  [[nodiscard]] virtual int doubled() const { return 2 * area(); }
};

class Square : public Shape {
 public:
  explicit Square(int side) : side_(side) {}
  [[nodiscard]] int area() const override { return side_ * side_; }

 private:
  int side_;
};

class Hollow final : public Square {
 public:
  using Square::Square;
  [[nodiscard]] int area() const override { return Square::area() - 1; }
};

int measure(const Shape& shape) { return shape.area() + shape.doubled(); }

TEST_P(Callables, VirtualCallsOnLocalObjects) {
  expect_as_direct(
      [](Out<int> y) {
        for (auto i : parallel(y.size())) y[i] = measure(Square(y[i])) + measure(Hollow(static_cast<int>(i)));
      },
      random<int>(50));
}

TEST_P(Callables, VirtualCallOnAnObjectMadeBeforeTheLoop) {
  expect_as_direct(
      [](Out<int> y, int side) {
        const Hollow shape(side);
        for (auto i : parallel(y.size())) y[i] += measure(shape);
      },
      random<int>(50), 4);
}

class AddOnExit {
 public:
  explicit AddOnExit(int& place) : place_(&place) {}
  AddOnExit(const AddOnExit&) = delete;
  AddOnExit& operator=(const AddOnExit&) = delete;
  ~AddOnExit() { *place_ += 1000; }

 private:
  int* place_;
};

TEST_P(Callables, DestructorsRun) {
  expect_as_direct(
      [](Out<int> y) {
        const AddOnExit once(y[0]);
        for (auto i : parallel(y.size())) {
          const AddOnExit each(y[i]);
          if (y[i] < 50) continue;
          y[i] *= 2;
        }
      },
      random<int>(50));
}

int power(int base, int exponent) { return exponent == 0 ? 1 : base * power(base, exponent - 1); }

TEST_P(Callables, RecursionOfFixedDepth) {
  expect_as_direct(
      [](Out<int> y) {
        for (auto i : parallel(y.size())) y[i] = power(y[i], 3);
      },
      random<int>(50));
}

}  // namespace
}  // namespace gyre::test
