// The parts of the C++ library, other than math, that need no allocation.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <optional>
#include <random>
#include <ranges>
#include <string_view>
#include <tuple>
#include <variant>

#include "support/fixture.hpp"

namespace gyre::test {
namespace {

class StandardLibrary : public TargetTest {
 protected:
  // Each iteration calls `function` with a row of its own to change, and the same row of another matrix to read.
  template <class T = int, class Function>
  void expect_on_rows(Function function) {
    constexpr Index rows = 70;
    constexpr Index cols = 41;
    const auto kernel = [function](Matrix<T> m, Matrix<const T> other, Out<Index> results) {
      for (auto row : parallel(m.rows())) results[row] = function(m.row(row), other.row(row));
    };
    expect_as_direct(kernel, as_matrix(random<T>(rows * cols, 0, 30), cols),
                     as_matrix(random<T>(rows * cols, 0, 30), cols), zeros<Index>(rows));
  }

  template <class T>
  void expect_bit_functions() {
    auto values = random<T>(500, 0, std::ldexp(1, std::numeric_limits<T>::digits - 1));
    values.insert(values.end(), {0, 1, 2, 64, std::numeric_limits<T>::max()});
    const auto kernel = [](In<T> in, Out<std::array<Index, 12>> out) {
      for (const int i : parallel(in.size())) {
        const T x = in[i];
        out[i] = {std::popcount(x),
                  std::countl_zero(x),
                  std::countl_one(x),
                  std::countr_zero(x),
                  std::countr_one(x),
                  static_cast<Index>(std::bit_width(x)),
                  std::has_single_bit(x),
                  static_cast<Index>(std::bit_floor(x)),
                  static_cast<Index>(std::bit_ceil<T>(x / 2)),
                  static_cast<Index>(std::rotl(x, i - 100)),
                  static_cast<Index>(std::rotr(x, i)),
                  std::bit_cast<Index>(static_cast<double>(x))};
      }
    };
    expect_as_direct(kernel, values, zeros<std::array<Index, 12>>(values.size()));
  }
};
GYRE_ON_EVERY_TARGET(StandardLibrary);

TEST_P(StandardLibrary, Bit) {
  expect_bit_functions<std::uint8_t>();
  expect_bit_functions<std::uint16_t>();
  expect_bit_functions<std::uint32_t>();
  expect_bit_functions<std::uint64_t>();
}

TEST_P(StandardLibrary, SortARow) {
  expect_on_rows([](Out<int> row, In<int> /*other*/) {
    std::ranges::sort(row);
    return row[0];
  });
}

TEST_P(StandardLibrary, SortLeavesEquivalentElementsAsTheHostDoes) {
  expect_on_rows([](Out<int> row, In<int> /*other*/) {
    std::ranges::sort(row, {}, [](int value) { return value / 8; });
    return row[0];
  });
  expect_on_rows([](Out<int> row, In<int> other) {
    const std::array<int, 6> keys{other[0], other[1], other[2], other[3], other[4], other[5]};
    // NOLINTNEXTLINE(modernize-use-ranges): this form passes its iterators and comparator through memory.
    std::sort(row.rbegin(), row.rend(), [keys](int a, int b) { return keys[a % 6] < keys[b % 6]; });
    return row[0];
  });
}

TEST_P(StandardLibrary, SortAPrivateArray) {
  expect_on_rows([](Out<int> row, In<int> other) {
    std::array<int, 9> window{};
    std::copy_n(other.begin(), 9, window.begin());
    std::ranges::sort(window, std::greater<>());
    std::ranges::copy(window, row.begin());
    return window[4];
  });
}

TEST_P(StandardLibrary, SelectionAndHeaps) {
  expect_on_rows([](Out<int> row, In<int> /*other*/) {
    std::ranges::nth_element(row, row.begin() + 20);
    const int median = row[20];
    std::ranges::partial_sort(row, row.begin() + 5);
    std::ranges::make_heap(row.last(30));
    std::ranges::pop_heap(row.last(30));
    return median;
  });
}

TEST_P(StandardLibrary, BinarySearch) {
  auto sorted = random<float>(1000);
  std::ranges::sort(sorted);
  expect_as_direct(
      [](In<float> table, In<float> x, Out<Index> y) {
        for (auto i : parallel(x.size())) {
          y[i] = (std::ranges::lower_bound(table, x[i]) - table.begin()) +
                 (1000 * (std::ranges::upper_bound(table, x[i] / 2) - table.begin())) +
                 (std::ranges::binary_search(table, x[i]) ? 0 : 7);
        }
      },
      sorted, random<float>(3000, -1, 101), zeros<Index>(3000));
}

TEST_P(StandardLibrary, CopyingAndFilling) {
  const auto function = [](auto row, auto other) {
    std::ranges::copy(other.first(other[0]), row.begin());
    std::copy_backward(row.begin(), row.begin() + other[1], row.begin() + other[1] + 3);
    std::shift_left(row.begin(), row.end(), other[2] % 4);
    std::fill_n(row.begin() + 30, other[3] % 8, other[4]);
    return std::ranges::copy_if(other.first(9), row.begin() + 5, [](int v) { return v > 9; }).out - row.begin();
  };
  expect_on_rows<int>(function);
  expect_on_rows<std::uint8_t>(function);
}

TEST_P(StandardLibrary, Comparing) {
  const auto function = [](auto row, auto other) {
    std::copy_n(other.begin(), other[0], row.begin());
    return (std::equal(row.begin(), row.begin() + 15, other.begin()) ? 1 : 0) +
           (std::ranges::lexicographical_compare(row, other) ? 2 : 0) +
           (4 * (std::ranges::mismatch(row, other).in1 - row.begin()));
  };
  expect_on_rows<int>(function);
  expect_on_rows<std::uint8_t>(function);
}

TEST_P(StandardLibrary, Searching) {
  expect_on_rows([](Out<int> row, In<int> other) {
    const auto is_odd = [](int value) { return value % 2 == 1; };
    row[0] = std::ranges::find(other, 7) - other.begin();
    row[1] = std::ranges::count_if(other, is_odd);
    row[2] = std::ranges::max_element(other) - other.begin();
    row[3] = std::ranges::minmax(other).min;
    row[4] = std::ranges::adjacent_find(other) - other.begin();
    row[5] = std::ranges::any_of(other.first(2), is_odd) ? 1 : 0;
    return std::ranges::is_sorted_until(other) - other.begin();
  });
}

TEST_P(StandardLibrary, Rearranging) {
  expect_on_rows([](Out<int> row, In<int> other) {
    std::ranges::reverse(row);
    std::ranges::rotate(row, row.begin() + other[0]);
    std::ranges::next_permutation(row);
    std::ranges::replace(row, 3, 4);
    std::ranges::partition(row, [](int value) { return value < 12; });
    return std::ranges::unique(row).size();
  });
}

TEST_P(StandardLibrary, Numeric) {
  expect_on_rows([](Out<int> row, In<int> other) {
    std::partial_sum(row.begin(), row.end(), row.begin());
    std::iota(row.begin(), row.begin() + 4, std::gcd(other[0], other[1]) + std::lcm(other[2], other[3]));
    return std::accumulate(other.begin(), other.end(), 0) +
           std::inner_product(row.begin(), row.end(), other.begin(), 0) + std::div(row[9], 7).rem;
  });
}

TEST_P(StandardLibrary, VocabularyTypes) {
  expect_on_rows([](Out<int> row, In<int> other) {
    const std::optional<int> maybe = other[0] > 15 ? std::optional(other[1]) : std::nullopt;
    std::variant<int, float> either = other[2];
    if (other[3] > 15) either = 0.5F;
    std::tie(row[0], row[1]) = std::pair(other[4], maybe.value_or(-1));
    row[2] = std::tuple(other[5] / 9, other[6]) < std::tuple(other[7] / 9, other[8]) ? 1 : 0;
    return std::visit([](auto value) { return static_cast<int>(value * 4); }, either);
  });
}

TEST_P(StandardLibrary, StringViews) {
  expect_on_rows<char>([](Out<char> row, In<char> other) {
    row.back() = 0;
    const std::string_view text(other.data(), other.size());
    return static_cast<Index>(text.find('\t') + std::strlen(row.data())) + (text.starts_with("\n") ? 100 : 0) +
           (text < std::string_view(row.data()) ? 1000 : 0);
  });
}

TEST_P(StandardLibrary, RandomEngine) {
  expect_on_rows([](Out<int> row, In<int> other) {
    std::minstd_rand engine(other[0] + 1);
    for (int& value : row) value = static_cast<int>(engine() % 1000);
    return static_cast<Index>(engine());
  });
}

TEST_P(StandardLibrary, AlgorithmsInSerialCode) {
  expect_as_direct(
      [](Out<int> x, Out<int> y) {
        std::ranges::copy(x.first(100), y.begin() + 7);
        const int largest = std::ranges::max(y);
        for (auto i : parallel(x.size())) x[i] += largest;
        std::ranges::fill(y.last(50), 0);
      },
      random<int>(300), random<int>(300));
}

}  // namespace
}  // namespace gyre::test
