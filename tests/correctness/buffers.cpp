// Where a buffer's memory comes from, and how buffers overlap and are rebound.
#include <array>
#include <string>

#include "support/fixture.hpp"

namespace gyre::test {
namespace {

class Buffers : public TargetTest {};
GYRE_ON_EVERY_TARGET(Buffers);

template <class T>
std::vector<T> contents(const DeviceArray<T>& array) {
  std::vector<T> host(array.size());
  array.copy_to(host);
  return host;
}

TEST_P(Buffers, AnyContiguousContainer) {
  const std::array<int, 3> constant{1, 2, 3};
  int plain[3] = {};  // NOLINT(*-avoid-c-arrays)
  std::string text = "abc";
  run_task(
      [](std::span<const int, 3> x, Out<int> y, Out<char> letters) {
        twice(x, y);
        for (auto i : parallel(letters.size())) letters[i] += y[i];
      },
      constant, plain, text);
  EXPECT_EQ(plain[2], 6);
  EXPECT_EQ(text, "cfi");
}

TEST_P(Buffers, ArrayIsZeroedAlignedAndShared) {
  const Array<int> array(1001);
  EXPECT_EQ(std::ranges::count(array, 0), 1001);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(array.data()) % 64, 0U);
  run_task(increment, Array(array));
  EXPECT_EQ(std::ranges::count(array, 1), 1001);
}

TEST_P(Buffers, PlanKeepsHandlesAlive) {
  auto y = zeros<int>(100'000);
  Plan planned = [&] {
    const Array<int> host(y.size());
    const DeviceArray<int> there(device(), y.size());
    TaskGraph graph("test");
    return plan(graph.task("count", increment, host).task("in", twice, host, there).task("out", twice, there, y));
  }();
  planned.execute();
  planned.execute();
  EXPECT_TRUE(same(y, std::vector(100'000, 8)));
}

TEST_P(Buffers, EmptyBuffersOfEveryKind) {
  auto none = zeros<int>(0);
  std::vector sizes{-1};
  TaskGraph graph("test");
  const auto kernel = [](Out<int> a, Out<int> b, Out<int> c, Out<int> d, Out<int> e, Out<int> total) {
    for (const Out<int> one : {a, b, c, d, e}) increment(one);
    total[0] = static_cast<int>(a.size() + b.size() + c.size() + d.size() + e.size());
  };
  run(graph.task("kernel", kernel, none, Array<int>(), DeviceArray<int>(device(), 0), graph.temp<int>(0), Out<int>(),
                 sizes));
  EXPECT_EQ(sizes[0], 0);
}

TEST_P(Buffers, DeviceArrayIsZeroedAndSharedBetweenPlans) {
  const DeviceArray<int> weights(device(), 3);
  EXPECT_EQ(contents(weights), zeros<int>(3));
  auto y = zeros<int>(3);
  Plan writer = plan(TaskGraph("writer").task("kernel", increment, weights));
  Plan reader = plan(TaskGraph("reader").task("kernel", twice, weights, y));
  weights.copy_from(std::vector{1, 2, 3});
  writer.execute();
  writer.execute();
  reader.execute();
  EXPECT_EQ(y, (std::vector{6, 8, 10}));
  EXPECT_EQ(contents(weights), (std::vector{3, 4, 5}));
}

TEST_P(Buffers, BorrowedMemoryMayBeMisaligned) {
  const DeviceArray<int> owner(device(), 600'010);
  run_task(increment, DeviceArray<int>::borrow(device(), owner.address() + 1, 600'000));
  auto expected = zeros<int>(600'010);
  increment(std::span(expected).subspan(1, 600'000));
  EXPECT_TRUE(same(contents(owner), expected));
}

TEST_P(Buffers, BorrowedMemoryMayOverlapItsOwner) {
  const DeviceArray<int> owner(device(), 4);
  const auto part = DeviceArray<int>::borrow(device(), owner.address() + 1, 2);
  run_task(
      [](Out<int> all, Out<int> middle) {
        all[1] = 5;
        middle[0] += 1;
        all[3] = all[1];
      },
      owner, part);
  EXPECT_EQ(contents(owner), (std::vector{0, 6, 0, 6}));
}

TEST_P(Buffers, TempsPassDataBetweenTasks) {
  auto x = counting<int>(6);
  auto y = zeros<int>(6);
  TaskGraph graph("test");
  const auto first = graph.temp<int>(6);
  const auto second = graph.temp<int>(6);
  graph.task("in", twice, x, first)
      .task("turn", transpose, matrix(first, 2, 3), matrix(second, 3, 2))
      .task("out", twice, second, y);
  options().fuse = false;
  Plan planned = plan(graph);
  planned.execute();
  EXPECT_EQ(y, (std::vector{0, 12, 4, 16, 8, 20}));
  EXPECT_GE(planned.stats().temp_bytes, 6 * sizeof(int));
}

TEST_P(Buffers, ShapesOverEveryKindOfMemory) {
  auto host = counting<int>(24);
  const Array<int> array(24);
  const DeviceArray<int> there(device(), 24);
  const auto corner = [](Volume<int> v) {
    v(1, 2, 3) = static_cast<int>((v.layers() * 100) + (v.rows() * 10) + v.cols());
  };
  TaskGraph graph("test");
  run(graph.task("there", transpose, matrix(host, 4, 6), matrix(there, 6, 4))
          .task("corner", corner, volume(there, 2, 3, 4))
          .task("back", transpose, matrix(there, 6, 4), matrix(array, 4, 6)));
  host.back() = 234;
  EXPECT_EQ(std::vector(array.begin(), array.end()), host);
}

TEST_P(Buffers, KernelShapesItsOwnSpans) {
  expect_as_direct([](In<int> x, Out<int> y, int cols) { transpose(matrix(x, 5, cols), matrix(y, cols, 5)); },
                   counting<int>(35), zeros<int>(35), 7);
}

TEST_P(Buffers, OneArrayIsInputAndOutput) {
  auto y = counting<int>(600'001);
  auto expected = y;
  run_task(twice, y, y);
  twice(expected, expected);
  EXPECT_TRUE(same(y, expected));
}

TEST_P(Buffers, StoreIsSeenThroughAnAliasedArgument) {
  const auto kernel = [](In<int> x, Out<int> y) {
    for (auto i : parallel(y.size())) {
      y[i] = x[i] + 1;
      y[i] += x[i];
    }
  };
  std::vector x(600'001, 10);
  std::vector y(600'001, 10);
  run_task(kernel, x, y);
  run_task(kernel, x, x);
  EXPECT_TRUE(same(y, std::vector(600'001, 21)));
  EXPECT_TRUE(same(x, std::vector(600'001, 22)));
}

TEST_P(Buffers, OverlappingRangesAreOneBuffer) {
  auto all = counting<int>(10);
  const auto part = [&](int first, int count) { return std::span(all).subspan(first, count); };
  TaskGraph graph("test");
  run(graph.task("left", increment, part(0, 4))
          .task("right", increment, part(5, 4))
          .task("bridge", twice, part(3, 3), part(3, 3))
          .task("copy", twice, part(2, 2), part(8, 2)));
  EXPECT_EQ(all, (std::vector{1, 2, 3, 8, 8, 12, 7, 8, 6, 16}));
}

TEST_P(Buffers, OverlapWithAnotherElementType) {
  std::vector<std::uint32_t> words(4, 0x0101'0101);
  const auto kernel = [](Out<std::byte> bytes, Out<std::uint32_t> rest) {
    rest[0] += 1;
    for (auto i : parallel(bytes.size())) bytes[i] <<= 1;
    rest[1] += rest[0];
  };
  run_task(kernel, std::as_writable_bytes(std::span(words)).subspan(3, 4), std::span(words).subspan(1));
  EXPECT_EQ(words, (std::vector<std::uint32_t>{0x0201'0101, 0x0102'0204, 0x0203'0305, 0x0101'0101}));
}

TEST_P(Buffers, SwappedContainersAreFollowed) {
  std::vector a{1, 2, 3};
  auto b = zeros<int>(3);
  Plan planned = plan(TaskGraph("test").task("kernel", twice, a, b));
  for (int step = 0; step < 5; ++step) {
    planned.execute();
    std::swap(a, b);
  }
  EXPECT_EQ(a, (std::vector{32, 64, 96}));
  EXPECT_EQ(b, (std::vector{16, 32, 48}));
}

TEST_P(Buffers, ResizedContainersAreFollowed) {
  std::vector<int> x;
  std::vector<int> y;
  TaskGraph graph("test");
  graph.task("twice", twice, x, y).task("increment", increment, y);
  Plan planned = plan(graph);
  for (const int size : {5, 600'001, 0, 3, 700'000, 699'999, 5}) {
    x = random<int>(size);
    y.resize(size);
    planned.execute();
    twice(x, x);
    increment(x);
    EXPECT_TRUE(same(y, x)) << size;
  }
}

// A container whose elements can be put anywhere.
struct Window {
  Out<int> elements;
  [[nodiscard]] int* begin() const { return elements.data(); }
  [[nodiscard]] int* end() const { return elements.data() + elements.size(); }
};

TEST_P(Buffers, RebindingOntoOverlapAndMisalignment) {
  constexpr int n = 600'000;
  const auto kernel = [](In<int> x, Out<int> y) {
    for (auto i : parallel(y.size())) {
      y[i] += 1;
      y[i] += x[i];
    }
  };
  auto all = random<int>(3 * n);
  auto expected = all;
  auto apart = random<int>(n);
  Window in{apart};
  Window out{std::span(all).first(n)};
  Plan planned = plan(TaskGraph("test").task("kernel", kernel, in, out));
  for (const auto [from, to] : {std::array{n, 0}, {0, 0}, {n + 1, 0}, {2, n + 3}, {7, 7}, {2 * n, 0}}) {
    in.elements = std::span(all).subspan(from, n);
    out.elements = std::span(all).subspan(to, n);
    planned.execute();
    kernel(std::span(expected).subspan(from, n), std::span(expected).subspan(to, n));
    ASSERT_TRUE(same(all, expected)) << from << " to " << to;
  }

  in.elements = std::span(all).subspan(0, n);
  out.elements = std::span(all).subspan(1, n);
  EXPECT_TRUE(fails_with({"test.kernel", "depend on each other"}, [&] { planned.execute(); }));
  EXPECT_TRUE(same(all, expected));
}

TEST_P(Buffers, RebindingOrdersTasksThatWereIndependent) {
  auto a = zeros<int>(600'000);
  auto b = zeros<int>(600'000);
  auto y = zeros<int>(600'000);
  Window read{b};
  Plan planned = plan(TaskGraph("test").task("write", increment, a).task("read", twice, read, y));
  planned.execute();
  read.elements = a;
  planned.execute();
  EXPECT_TRUE(same(y, std::vector(600'000, 4)));
}

}  // namespace
}  // namespace gyre::test
