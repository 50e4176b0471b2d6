// Arguments that are values, and elements that are structs.
#include <array>
#include <cstring>
#include <optional>

#include "support/fixture.hpp"

namespace gyre::test {
namespace {

class Values : public TargetTest {};
GYRE_ON_EVERY_TARGET(Values);

enum class Mode : std::int8_t { down = -1, up = 1 };

TEST_P(Values, ScalarsOfEveryType) {
  const auto kernel = [](Out<double> y, bool a, std::int8_t b, std::uint8_t c, std::int16_t d, std::uint16_t e, int f,
                         unsigned g, std::int64_t h, std::uint64_t i, float j, double k, Mode l) {
    const std::array<double, 12> all{a ? 1.0 : 0.0, 1.0 * b, 1.0 * c, 1.0 * d, 1.0 * e, 1.0 * f,
                                     1.0 * g,       1.0 * h, 1.0 * i, j,       k,       static_cast<double>(l)};
    for (auto n : parallel(all.size())) y[n] = all[n];
  };
  const auto with = [&](auto... values) {
    expect_as_direct(kernel, zeros<double>(12), values...);
    expect_as_direct(kernel, zeros<double>(12), Param(values)...);
  };
  with(true, std::int8_t{-3}, std::uint8_t{200}, std::int16_t{-300}, std::uint16_t{60'000}, -7, 4'000'000'000U,
       -(Index{1} << 40), UINT64_MAX, -1.5F, 1e300, Mode::down);
}

TEST_P(Values, ArgumentsConvertAsInACall) {
  expect_as_direct(
      [](Out<double> y, float a, const Index& b, double c, bool d) { y[0] = d ? a + static_cast<double>(b) + c : 0; },
      zeros<double>(1), 2, -3, Param(0.5F), Param(256));
}

TEST_P(Values, ZerosAndNansAreToldApartByTheirBits) {
  const auto kernel = [](Out<std::uint32_t> y, float value) { std::memcpy(y.data(), &value, sizeof value); };
  for (const float value : {0.0F, -0.0F, NAN, -NAN, 0.0F}) expect_as_direct(kernel, zeros<std::uint32_t>(1), value);
}

TEST_P(Values, WideInteger) {
  expect_as_direct([](Out<Index> y, __int128_t value) { y[0] = static_cast<Index>(value >> 60); }, zeros<Index>(1),
                   -(__int128_t{12345} << 70));
}

struct Padded {
  char tag;
  double weight;
  std::int16_t count;
  bool operator==(const Padded&) const = default;
};

void use_padded(Out<Padded> y, Padded value) {
  for (auto i : parallel(y.size())) {
    if (i % 2 == 0) y[i] = value;
    y[i].weight += static_cast<double>(i * value.count);
  }
}

TEST_P(Values, StructWithPadding) {
  expect_as_direct(use_padded, std::vector<Padded>(99, {'a', 1, 2}), Padded{'b', 0.5, -3});
  expect_as_direct(use_padded, std::vector<Padded>(600'001, {'a', 1, 2}), Param(Padded{'c', 1.5, 4}));
}

TEST_P(Values, PaddingIsNoPartOfTheCacheKey) {
  std::vector<Padded> y(3);
  const auto compilations = [&](int garbage) {
    Padded value{};
    std::memset(&value, garbage, sizeof value);
    value.tag = 'x';
    value.weight = 2;
    value.count = 3;
    const auto kernel = [](Out<Padded> out, const Padded& one) { out[0] = one; };
    return plan(TaskGraph("test").task("kernel", kernel, y, value)).stats().compiled_kernels;
  };
  compilations(0x00);
  EXPECT_EQ(compilations(0xab), 0U);
}

struct Bits {
  unsigned low : 3;
  int middle : 7;
  bool flag : 1;
  std::uint64_t wide : 40;
  float after;
  bool operator==(const Bits&) const = default;
};

TEST_P(Values, BitFields) {
  const auto kernel = [](Out<Bits> y, Bits value) {
    for (auto i : parallel(y.size())) {
      y[i].low += value.low;
      y[i].middle = value.middle + static_cast<int>(i);
      y[i].flag = value.flag != (i % 2 == 0);
      y[i].wide ^= value.wide;
      y[i].after += value.after;
    }
  };
  const Bits value{.low = 5, .middle = -60, .flag = true, .wide = 0xab'cdef'0123, .after = 1.5F};
  expect_as_direct(kernel, std::vector<Bits>(99, {1, 2, false, 3, 4}), value);
  expect_as_direct(kernel, std::vector<Bits>(99, {1, 2, false, 3, 4}), Param(value));
}

struct [[gnu::packed]] Packed {
  char tag;
  int value;
  bool operator==(const Packed&) const = default;
};

struct alignas(64) Aligned {
  std::array<int, 3> values;
  bool operator==(const Aligned&) const = default;
};

TEST_P(Values, PackedAndOverAlignedStructs) {
  expect_as_direct(
      [](Out<Packed> packed, Out<Aligned> aligned, Packed a, Aligned b) {
        for (auto i : parallel(packed.size())) packed[i].value += a.value + a.tag + static_cast<int>(i);
        for (auto i : parallel(aligned.size())) aligned[i].values[i % 3] = b.values[i % 3];
      },
      std::vector<Packed>(600'001, {'a', 1}), zeros<Aligned>(9), Packed{'b', 70'000}, Aligned{{1, 2, 3}});
}

struct Base {
  int offset;
};
struct Empty {};
union Number {
  float real;
  std::uint32_t bits;
};
struct Derived : Base, Empty {
  Number number;
  std::optional<int> present;
  std::optional<int> absent;
  int grid[2][2];  // NOLINT(*-avoid-c-arrays)
};

TEST_P(Values, BasesUnionsOptionalsAndArrays) {
  expect_as_direct(
      [](Out<float> y, Derived value, Empty /*nothing*/) {
        for (auto i : parallel(y.size())) {
          const int cell = value.grid[i / 2][i % 2];
          y[i] = value.number.real +
                 static_cast<float>(value.offset + value.present.value_or(-1) + value.absent.value_or(-10) + cell);
        }
      },
      zeros<float>(4), Derived{{100}, {}, {0.5F}, 7, std::nullopt, {{1, 2}, {3, 4}}}, Empty{});
}

TEST_P(Values, ArrayIsIndexedByData) {
  const auto kernel = [](Out<int> y, std::array<int, 101> table) {
    for (auto i : parallel(y.size())) y[i] = table[y[i]];
  };
  std::array<int, 101> table{};
  std::ranges::copy(random<int>(101), table.begin());
  expect_as_direct(kernel, random<int>(5000), table);
  expect_as_direct(kernel, random<int>(5000), Param(table));
}

TEST_P(Values, KernelChangesItsOwnCopyOnly) {
  auto y = zeros<int>(2);
  const auto kernel = [](Out<int> out, std::array<int, 2> own) {
    own[out[0] % 2] += 10;
    for (auto i : parallel(2)) out[i] += own[i];
  };
  Plan planned = plan(TaskGraph("test").task("kernel", kernel, y, std::array{2, 3}));
  planned.execute();
  planned.execute();
  EXPECT_EQ(y, (std::vector{24, 6}));
}

struct Particles {
  float step;
  Out<float> position;
  std::array<In<float>, 2> velocity;
  Matrix<int> moves;
};

TEST_P(Values, SpansInsideAStructAreBuffers) {
  std::vector<float> position{0, 10, 20};
  std::vector<float> slow{1, 1, 1};
  std::vector<float> fast{4, 6, 8};
  auto moves = zeros<int>(3);
  const auto kernel = [](const Particles& p) {
    for (auto i : parallel(p.position.size())) {
      p.position[i] += p.step * p.velocity[i % 2][i];
      ++p.moves(0, i);
    }
  };
  Plan planned =
      plan(TaskGraph("test").task("kernel", kernel, Particles{0.5F, position, {slow, fast}, matrix(moves, 1, 3)}));
  planned.execute();
  fast[1] = 100;
  planned.execute();
  EXPECT_EQ(position, (std::vector<float>{1, 63, 21}));
  EXPECT_EQ(moves, (std::vector{2, 2, 2}));
}

TEST_P(Values, OptionalSpanIsABuffer) {
  const auto kernel = [](In<int> x, Out<int> y, std::optional<In<int>> other) {
    const In<int> chosen = other.value_or(x);
    for (auto i : parallel(y.size())) y[i] = chosen[i];
  };
  const std::vector<int> other = random<int>(64);
  expect_as_direct(kernel, random<int>(64), zeros<int>(64), std::optional<In<int>>(other));
  expect_as_direct(kernel, random<int>(64), zeros<int>(64), std::optional<In<int>>());
}

TEST_P(Values, CapturedTableOfStructsAndAPair) {
  using Colour = std::array<int, 3>;
  const std::array<Colour, 4> palette{{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}, {0, 1, 0}}};
  expect_as_direct(
      [palette](In<int> x, Out<Colour> y, std::pair<int, int> shift) {
        for (auto i : parallel(y.size())) y[i] = palette[(x[i] + shift.second) % 4];
      },
      random<int>(64), zeros<Colour>(64), std::pair(1, 2));
}

TEST_P(Values, ConstInputBesideChosenOutputsIsNotWrittenBack) {
  struct Routes {
    In<int> in;
    std::array<Out<int>, 2> out;
  };
  static constexpr std::array<int, 4> read_only{1, 2, 3, 4};
  auto even = zeros<int>(4);
  auto odd = zeros<int>(4);
  run_task(
      [](Routes routes) {
        for (auto i : parallel(4)) routes.out[i % 2][i] = routes.in[i];
      },
      Routes{read_only, {even, odd}});
  EXPECT_EQ(even, (std::vector{1, 0, 3, 0}));
  EXPECT_EQ(odd, (std::vector{0, 2, 0, 4}));
}

TEST_P(Values, ElementsThatAreArrays) {
  using Point = std::array<float, 3>;
  expect_as_direct(
      [](In<Point> x, Out<Point> y) {
        for (auto i : parallel(y.size())) y[i] = i % 7 == 0 ? x[i] : Point{x[i][2], y[i][0], x[i][1]};
      },
      std::vector<Point>(600'001, {1, 2, 3}), std::vector<Point>(600'001, {4, 5, 6}));
}

TEST_P(Values, ParamsAreSharedAndNeverRecompile) {
  const Param<float> a(1);
  std::vector<float> x{1, 2};
  auto y = zeros<float>(2);
  Plan planned = plan(TaskGraph("test").task("first", saxpy, x, y, a).task("second", saxpy, x, y, a));
  const std::size_t compiled = planned.stats().compiled_kernels;
  for (int value = 1; value <= 10; ++value) {
    a.set(static_cast<float>(value));
    planned.execute();
  }
  EXPECT_EQ(y, (std::vector<float>{110, 220}));
  EXPECT_EQ(planned.stats().compiled_kernels, compiled);
}

}  // namespace
}  // namespace gyre::test
