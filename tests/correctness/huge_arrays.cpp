// Sizes and indices that do not fit in 32 bits. On the CPU these tests touch few pages.
#include <cstdlib>
#include <memory>

#include "support/fixture.hpp"

namespace gyre::test {
namespace {

constexpr Index above_31_bits = (Index{1} << 31) + 77;
constexpr Index above_32_bits = (Index{1} << 32) + 77;

class HugeArrays : public TargetTest {
 protected:
  void SetUp() override {
    TargetTest::SetUp();
    if (!IsSkipped() && device().memory_bytes() < std::size_t{6} << 30)
      GTEST_SKIP() << "the device has less than 6 GiB";
  }

  template <class T>
  T element(const DeviceArray<T>& array, Index index) {
    T value{};
    DeviceArray<T>::borrow(device(), array.address() + index, 1).copy_to({&value, 1});
    return value;
  }
};
GYRE_ON_EVERY_TARGET(HugeArrays);

TEST_P(HugeArrays, HostBufferOfMoreThan2GiB) {
  constexpr Index size = above_31_bits / 4;
  const std::unique_ptr<int, decltype(&std::free)> memory(static_cast<int*>(std::calloc(size, 4)), &std::free);
  ASSERT_NE(memory, nullptr);
  const Out<int> all(memory.get(), size);
  all.back() = 5;
  run_task(
      [](Out<int> y) {
        for (auto i : parallel(std::ssize(y) - 1, 0, -(1 << 24))) y[i] += static_cast<int>(i);
      },
      all);
  EXPECT_EQ(all.back(), size + 4);
  EXPECT_EQ(all[(size - 1) % (1 << 24)], (size - 1) % (1 << 24));
}

TEST_P(HugeArrays, MoreIterationsThanFitIn32Bits) {
  const auto kernel = [](Out<Index> sum, Index count) {
    for (auto i : parallel(count))
      if ((i & 0xfff'ffff) == 76) sum[0] += i;
  };
  auto sum = zeros<Index>(1);
  TaskGraph graph("test");
  graph.task("kernel", kernel, sum, above_32_bits);
  run_and_check(graph, [&] { EXPECT_EQ(sum[0], (Index{16 * 17 / 2} << 28) + (17 * 76)); });
}

TEST_P(HugeArrays, LastElementIsRight) {
  const auto kernel = [](Out<std::uint8_t> y) {
    for (auto i : parallel(76, y.size(), 1 << 28)) y[i] += static_cast<std::uint8_t>(1 + (i >> 28));
  };
  for (const Index size : {above_31_bits, above_32_bits}) {
    const DeviceArray<std::uint8_t> bytes(device(), size);
    run_task(kernel, bytes);
    EXPECT_EQ(element(bytes, 76), 1);
    EXPECT_EQ(element(bytes, size - 2), 0);
    EXPECT_EQ(element(bytes, size - 1), 1 + (size >> 28));
  }
}

TEST_P(HugeArrays, SmallIndicesMakeALargeOffset) {
  const auto kernel = [](Matrix<std::uint8_t> m) {
    for (auto row : parallel(m.rows() - 1, -1, -1024))
      for (auto col : parallel(m.cols() - 8, m.cols()))
        m(row, col) = static_cast<std::uint8_t>(1 + ((row + col) % 251));
  };
  constexpr Index side = 65'537;
  const DeviceArray<std::uint8_t> bytes(device(), side * side);
  run_task(kernel, matrix(bytes, side, side));
  EXPECT_EQ(element(bytes, (side * side) - 1), 1 + (2 * (side - 1) % 251));
}

TEST_P(HugeArrays, EveryElementIsWritten) {
  if (GetParam() == "cpu") GTEST_SKIP() << "it would touch 4 GiB of the host's memory";
  constexpr Index side = 65'537;
  const auto by_rows = [](Matrix<std::uint8_t> m) {
    for (auto row : parallel(m.rows()))
      for (auto col : parallel(m.cols())) m(row, col) = static_cast<std::uint8_t>(((row * m.cols()) + col) % 251);
  };
  const auto add_one = [](Out<std::uint8_t> y) {
    for (auto i : parallel(y.size())) ++y[i];
  };
  const auto count_wrong = [](In<std::uint8_t> y, Out<Index> counts) {
    for (auto i : parallel(y.size()))
      if (y[i] != (i % 251) + 1) ++counts[0];
    counts[1] = y.back();
  };
  auto counts = zeros<Index>(2);
  TaskGraph graph("test");
  const auto bytes = graph.temp<std::uint8_t>(side * side);
  graph.task("write", by_rows, matrix(bytes, side, side))
      .task("add", add_one, bytes)
      .task("check", count_wrong, bytes, counts);
  run_and_check(graph, [&] { EXPECT_EQ(counts, (std::vector<Index>{0, (((side * side) - 1) % 251) + 1})); });
}

}  // namespace
}  // namespace gyre::test
