// Tasks and arguments that would lose a write, or hand a host address to a device.
#include <functional>

#include "support/fixture.hpp"

namespace gyre::test {
namespace {

class BadArguments : public TargetTest {};
GYRE_ON_EVERY_TARGET(BadArguments);

TEST_P(BadArguments, CaptureByReference) {
  int offset = 1;
  auto outside = zeros<int>(1);
  const Phrases phrases{"its lambda holds a reference to host memory", "Capture by value"};
  expect_refused(phrases, [&offset](Out<int> y) { y[0] = offset; }, zeros<int>(1));
  expect_refused(phrases, [&] { outside[0] = 1; });
  EXPECT_EQ(outside[0], 0);
}

TEST_P(BadArguments, ReferenceInAValue) {
  struct Holder {
    const int& value;
  };
  const int value = 1;
  expect_refused(
      {"argument 2 holds a reference"}, [](Out<int> y, Holder holder) { y[0] = holder.value; }, zeros<int>(1),
      Holder{value});
}

TEST_P(BadArguments, HostPointers) {
  int place = 1;
  const Phrases phrases{"pointer into host memory", "std::span"};
  expect_refused(phrases, [](int* pointer) { *pointer = 2; }, &place);
  expect_refused(phrases, [pointer = &place](Out<int> y) { y[0] = *pointer; }, zeros<int>(1));
  expect_refused(phrases, [](In<int*> table) { *table[0] = 2; }, std::vector{&place});
  expect_refused(
      phrases, [](std::uintptr_t address) { *reinterpret_cast<int*>(address) = 2; },  // NOLINT(*-int-to-ptr)
      reinterpret_cast<std::uintptr_t>(&place));
  expect_refused(
      phrases, [](Out<int> y, std::string_view text) { y[0] = text[0] == 'a' ? 1 : 2; }, zeros<int>(1),
      std::string_view("abc"));
  EXPECT_EQ(place, 1);
}

TEST_P(BadArguments, SpansInsideABuffer) {
  auto row = zeros<int>(2);
  std::vector<Out<int>> rows{row};
  EXPECT_TRUE(
      fails_with({"pointer into host memory"}, [&] { run_task([](In<Out<int>> all) { all[0][1] = 1; }, rows); }));
  EXPECT_EQ(row, zeros<int>(2));
}

TEST_P(BadArguments, AddressIsStoredInABuffer) {
  expect_refused(
      {"stores an address in a buffer", "index"}, [](Out<int*> table, Out<int> y) { table[0] = y.data(); },
      zeros<int*>(1), zeros<int>(1));
}

TEST_P(BadArguments, MutableLambda) {
  expect_refused({"mutable", "buffer"}, [calls = 0](Out<int> y) mutable { y[0] = ++calls; }, zeros<int>(1));
}

TEST_P(BadArguments, NonConstReferenceParameter) {
  expect_refused({"non-const reference parameter", "std::span"}, [](int& result) { result = 1; }, 0);
}

TEST_P(BadArguments, ThingsThatAreNotTriviallyCopyable) {
  expect_refused(
      {"parameter that is not trivially copyable", "std::span"},
      [](const std::vector<int>& x, Out<int> y) { y[0] = x[0]; }, zeros<int>(1), zeros<int>(1));
  expect_refused({"not trivially copyable"}, [x = zeros<int>(1)](Out<int> y) { y[0] = x[0]; }, zeros<int>(1));
  expect_refused({"std::function"}, std::function<void(Out<int>)>(increment), zeros<int>(1));
}

TEST_P(BadArguments, ParamThatHoldsASpan) {
  auto x = zeros<int>(1);
  expect_refused({"argument 1 is a Param that holds a span"}, increment, Param(Out<int>(x)));
}

TEST_P(BadArguments, ValueThatIsTooLarge) {
  using Table = std::array<int, 5000>;
  expect_refused(
      {"argument 2", "std::span"}, [](Out<int> y, const Table& table) { y[0] = table[y[0]]; }, zeros<int>(1), Table{});
}

TEST_P(BadArguments, NullKernel) { expect_refused({"null"}, static_cast<void (*)(Out<int>)>(nullptr), zeros<int>(1)); }

TEST_P(BadArguments, TemporaryContainer) {
  auto y = zeros<int>(4);
  TaskGraph graph("test");
  const Phrases phrases{"test.kernel", "argument 1 is a temporary container", "gyre::Array"};
  EXPECT_TRUE(fails_with(phrases, [&] { graph.task("kernel", twice, counting<int>(4), y); }));
  EXPECT_TRUE(
      fails_with(phrases, [&] { graph.task("kernel", transpose, matrix(counting<int>(4), 2, 2), matrix(y, 2, 2)); }));
  run(graph.task("kernel", increment, y));
  EXPECT_EQ(y, std::vector(4, 1));
}

TEST_P(BadArguments, RepeatedName) {
  auto y = zeros<int>(1);
  TaskGraph graph("test");
  graph.task("step", increment, y);
  EXPECT_TRUE(fails_with({"test.step", "already has a task of that name"}, [&] { graph.task("step", fill, y, 9); }));
  run(graph);
  EXPECT_EQ(y[0], 1);
}

TEST_P(BadArguments, TempOfAnotherGraph) {
  TaskGraph other("other");
  expect_refused({"argument 1 is a temp of another graph", "DeviceArray"}, increment, other.temp<int>(4));
}

TEST_P(BadArguments, FixedExtentDiffers) {
  expect_refused({"argument 1 has 3 elements", "calls for 4"}, [](std::span<int, 4> y) { y[3] = 1; }, zeros<int>(3));
}

TEST_P(BadArguments, ResizedContainerNoLongerFitsItsShape) {
  auto x = counting<int>(6);
  auto y = zeros<int>(6);
  Plan planned = plan(TaskGraph("test").task("kernel", transpose, matrix(x, 2, 3), matrix(y, 3, 2)));
  x.resize(5);
  EXPECT_TRUE(fails_with({"test.kernel", "argument 1 has 5 elements", "calls for 6"}, [&] { planned.execute(); }));
  EXPECT_EQ(y, zeros<int>(6));
  x.push_back(9);
  planned.execute();
  EXPECT_EQ(y, (std::vector{0, 3, 1, 4, 2, 9}));
}

TEST(WrongShape, IsRefusedAtOnce) {
  auto y = zeros<int>(6);
  EXPECT_TRUE(fails_with({"matrix", "2 x 4", "6 elements"}, [&] { matrix(y, 2, 4); }));
  EXPECT_TRUE(fails_with({"matrix", "-2 x -3"}, [&] { matrix(y, -2, -3); }));
  EXPECT_TRUE(fails_with({"volume", "1 x 2 x 2", "6 elements"}, [&] { volume(y, 1, 2, 2); }));
  EXPECT_TRUE(fails_with({"matrix", "0 elements"}, [] { matrix(Out<int>(), Index{1} << 32, Index{1} << 32); }));
}

}  // namespace
}  // namespace gyre::test
