// What one iteration does: branches, loops, private memory and integer arithmetic.
#include <array>
#include <cstring>

#include "support/fixture.hpp"

namespace gyre::test {
namespace {

class ControlFlow : public TargetTest {};
GYRE_ON_EVERY_TARGET(ControlFlow);

TEST_P(ControlFlow, EightValuesArePermutedInPlace) {
  const auto kernel = [](Out<int> y) {
    for (auto group : parallel(y.size() / 8)) {
      int* p = &y[group * 8];
      const int a = p[0], b = p[1], c = p[2], d = p[3], e = p[4], f = p[5], g = p[6], h = p[7];  // NOLINT(*-isolate-*)
      std::ranges::copy(std::array{h, c, a, f, b, g, d, e}, p);
    }
  };
  auto y = counting<int>(16);
  run_task(kernel, y);
  EXPECT_EQ(y, (std::vector{7, 2, 0, 5, 1, 6, 3, 4, 15, 10, 8, 13, 9, 14, 11, 12}));
  expect_as_direct(kernel, counting<int>(8 * 600'001));
}

TEST_P(ControlFlow, EachArmHasItsOwnLoop) {
  std::vector exponents{0, 3, -2};
  auto powers = zeros<float>(3);
  run_task(
      [](In<int> n, Out<float> y) {
        for (auto i : parallel(y.size())) {
          float power = 1;
          if (n[i] >= 0) {
            for (int k = 0; k < n[i]; ++k) power *= 2;
          } else {
            for (int k = 0; k > n[i]; --k) power /= 2;
          }
          y[i] = power;
        }
      },
      exponents, powers);
  EXPECT_EQ(powers, (std::vector<float>{1, 8, 0.25}));
}

TEST_P(ControlFlow, WhileDoWhileAndSwitchInsideTwoLoops) {
  expect_as_direct(
      [](Matrix<int> m) {
        for (auto row : parallel(m.rows())) {
          for (auto col : parallel(m.cols())) {
            int value = m(row, col);
            int steps = 0;
            while (steps < 20 && value != 1) {
              value = value % 2 == 0 ? value / 2 : (3 * value) + 1;
              ++steps;
            }
            do {
              value /= 3;
              ++steps;
            } while (value > col);
            switch ((steps + row) % 7) {
              case 0:
              case 3: value += 100; break;
              case 1: value -= 7; [[fallthrough]];
              case 2:
              case 5: value *= 2; break;
              case 6: continue;
              default: value = -value;
            }
            m(row, col) = value + steps;
          }
        }
      },
      as_matrix(random<int>(61 * 47, 1, 1000), 47));
}

int find_pair(In<int> x, int sum) {
  for (int a = 0; a < std::ssize(x); ++a) {
    if (x[a] > sum) continue;
    for (int b = 0; b < std::ssize(x); ++b) {
      if (b == a) break;
      if (x[a] + x[b] == sum) return (a * 100) + b;
    }
  }
  return -1;
}

TEST_P(ControlFlow, BreakContinueAndReturnInInnerLoops) {
  expect_as_direct(
      [](In<int> x, Out<int> y) {
        for (auto i : parallel(y.size())) y[i] = find_pair(x, static_cast<int>(i));
      },
      random<int>(20), zeros<int>(220));
}

TEST_P(ControlFlow, BreakLeavesAnInnerParallelLoop) {
  expect_as_direct(
      [](Matrix<int> m) {
        for (auto row : parallel(m.rows())) {
          for (auto col : parallel(m.cols())) {
            if (m(row, col) > 90) break;
            m(row, col) = -1;
          }
        }
      },
      as_matrix(random<int>(50 * 40), 40));
}

TEST_P(ControlFlow, JumpIntoTheMiddleOfALoop) {
  const auto kernel = [](Out<int> y) {
    for (auto i : parallel(y.size())) {
      int value = y[i];
      // NOLINTBEGIN(*-avoid-goto): a loop with two entries has no other spelling.
      if (value % 2 == 0) goto second;
    first:
      value += 17;
    second:
      value += value / 4;
      if (value++ < 200) goto first;
      // NOLINTEND(*-avoid-goto)
      y[i] = value;
    }
  };
  expect_as_direct(kernel, random<int>(600'001));
}

TEST_P(ControlFlow, PrivateArrayConditionallyAliasesAnother) {
  expect_as_direct(
      [](In<int> x, Out<int> y) {
        for (auto i : parallel(y.size())) {
          std::array a{1, 2, 3, 4};
          std::array b{5, 6, 7, 8};
          int* chosen = x[i] % 2 == 0 ? a.data() : b.data();
          chosen[x[i] % 4] += x[i];
          y[i] = (a[i % 4] * 1000) + b[(i + 1) % 4];
        }
      },
      random<int>(999), zeros<int>(999));
}

TEST_P(ControlFlow, PointerIsPrivateConstantOrInABuffer) {
  static constexpr std::array<int, 3> constants{10, 20, 30};
  expect_as_direct(
      [](In<int> x, Out<int> a, Out<int> b) {
        for (auto i : parallel(x.size())) {
          int local = x[i] * 2;
          const std::array<const int*, 3> sources{&local, &constants[i % 3], &x[i]};
          const std::array<int*, 3> targets{&a[i], &b[i], &local};
          *targets[x[i] / 3 % 3] = *sources[x[i] % 3] + 1;
          a[i] += local;
        }
      },
      random<int>(999), random<int>(999), random<int>(999));
}

TEST_P(ControlFlow, LargePrivateArray) {
  expect_as_direct(
      [](Out<int> y) {
        for (auto i : parallel(y.size())) {
          std::array<int, 2000> scratch{};
          for (int k = 0; k < 50; ++k) scratch[(y[i] * k) % 2000] += k;
          y[i] = scratch[y[i] * 7] + scratch[i];
        }
      },
      random<int>(2000));
}

// Larger than a GPU's constant memory.
constexpr auto squares = [] {
  std::array<unsigned, 20'000> table{};
  for (unsigned k = 0; k < table.size(); ++k) table[k] = k * k;
  return table;
}();

TEST_P(ControlFlow, LargeConstantTable) {
  expect_as_direct(
      [](Out<unsigned> y) {
        for (auto i : parallel(y.size())) y[i] = squares[y[i]];
      },
      random<unsigned>(5000, 0, 19'999));
}

TEST_P(ControlFlow, ConstantsThatPointToConstants) {
  static constexpr std::array<const char*, 3> words{"alpha", "omega", "kappa"};
  expect_as_direct(
      [](Out<int> y) {
        for (auto i : parallel(y.size())) y[i] = words[y[i] % 3][i % 5] + "0123456789"[y[i] % 10];
      },
      random<int>(200));
}

TEST_P(ControlFlow, MaskedBytesAreWidened) {
  const auto kernel = [](In<std::int8_t> x, Out<Index> y) {
    for (auto i : parallel(y.size())) {
      const std::int8_t byte = x[i];
      y[i] = (byte & 0xff) + (Index{byte & 0x8f} << 32) + (static_cast<std::int8_t>(byte & 0xf0) * 1000) +
             (static_cast<std::uint16_t>(byte) >> 3) + (byte >> 2);
    }
  };
  for (const Index n : {256, 2'200'003}) expect_as_direct(kernel, random<std::int8_t>(n, -128, 127), zeros<Index>(n));
}

TEST_P(ControlFlow, RangeChecksOnValuesThatGoNegative) {
  const auto kernel = [](In<int> x, Out<int> y, int shift) {
    for (auto i : parallel(y.size())) {
      const Index j = i - shift;
      int flags = j >= 0 && j < 10 ? 1 : 0;
      flags |= static_cast<std::size_t>(j) < 20 ? 2 : 0;
      flags |= static_cast<unsigned>(x[i] - 50) < 10 ? 4 : 0;
      flags |= static_cast<std::int8_t>(j) < 0 ? 8 : 0;
      flags |= static_cast<std::uint32_t>(j) > 0x8000'0000 ? 16 : 0;
      y[i] = flags + static_cast<int>(32 * ((j / 3) + (j % 5) + (j >> 2)));
    }
  };
  for (const Index n : {600'001, 300}) {
    for (const int shift : {7, -7}) expect_as_direct(kernel, random<int>(n), zeros<int>(n), shift);
  }
}

TEST_P(ControlFlow, DivisionStaysBehindItsGuard) {
  const auto kernel = [](In<int> x, Out<int> y, int divisor) {
    for (auto i : parallel(y.size())) {
      if (x[i] != 0) y[i] /= x[i];
      if (divisor != 0) y[i] += 1000 / divisor;
    }
  };
  expect_as_direct(kernel, random<int>(600'001, -2, 2), random<int>(600'001), 0);
  expect_as_direct(kernel, random<int>(100, -2, 2), random<int>(100), Param(0));
}

TEST_P(ControlFlow, LoadStaysBehindItsGuard) {
  expect_as_direct(
      [](In<int> optional, Out<int> y) {
        for (auto i : parallel(y.size())) y[i] += optional.empty() || y[i] < 0 ? 1 : optional[0] + optional[i];
      },
      zeros<int>(0), random<int>(600'001));
}

TEST_P(ControlFlow, WideAndCheckedArithmetic) {
  expect_as_direct(
      [](Out<std::uint64_t> y) {
        for (auto i : parallel(y.size())) {
          const std::uint64_t value = y[i] * 0x9e37'79b9'7f4a'7c15;
          const __uint128_t square = __uint128_t{value} * value;
          int product = 0;
          const bool overflows = __builtin_mul_overflow(static_cast<int>(y[i]), 30'000'000, &product);
          y[i] = static_cast<std::uint64_t>(square >> 64) + static_cast<std::uint64_t>(square % (value | 1U << 9)) +
                 static_cast<std::uint64_t>(square / (i + 3)) + (overflows ? 1 : product);
        }
      },
      random<std::uint64_t>(300));
}

TEST_P(ControlFlow, BytesAreCopiedAtAnyAlignment) {
  expect_as_direct(
      [](In<std::uint8_t> x, Out<std::uint8_t> y, Out<std::uint64_t> words) {
        for (auto i : parallel(words.size())) {
          std::memcpy(&words[i], &x[i * 11], sizeof words[i]);
          std::memset(&y[i * 11], static_cast<int>(i), 11);
          std::memcpy(&y[i * 11], &x[i], x[i] % 12);
          std::memmove(&y[(i * 11) + 1], &y[i * 11], x[i] % 11);
        }
      },
      random<std::uint8_t>(1100, 0, 255), zeros<std::uint8_t>(1100), zeros<std::uint64_t>(100));
}

}  // namespace
}  // namespace gyre::test
