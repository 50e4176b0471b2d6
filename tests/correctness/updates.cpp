// Updates at indices that may repeat are made atomic.
#include <atomic>
#include <complex>
#include <typeinfo>

#include "support/fixture.hpp"

namespace gyre::test {
namespace {

// On a GPU, the time of an update that must retry grows with the square of the threads that meet in a bin.
constexpr Index updates = 20'001;
constexpr Index bin_count = 61;

class Updates : public TargetTest {
 protected:
  Updates() { target().include_oldest_gpu(); }

  std::vector<int> keys() { return random<int>(updates, 0, bin_count - 1); }

  // Whole numbers, so that floating-point sums are exact in any order.
  template <class T>
  std::vector<T> whole(Index size, int low, int high) {
    const std::vector<int> values = random<int>(size, low, high);
    return {values.begin(), values.end()};
  }

  template <class T, class Update>
  void expect_scatter(Update update) {
    SCOPED_TRACE(typeid(T).name());
    const auto kernel = [update](In<int> key, In<T> weight, Out<T> bins) {
      for (auto i : parallel(key.size())) update(bins[key[i]], weight[i]);
    };
    expect_as_direct(kernel, keys(), whole<T>(updates, -100, 100), misaligned(whole<T>(bin_count, -9, 9), 1));
  }

  template <class... T, class Update>
  void expect_scatters(Update update) {
    (expect_scatter<T>(update), ...);
  }

  // Each form has its own bins, so that one kernel covers them all.
  template <class T>
  void expect_every_form() {
    SCOPED_TRACE(typeid(T).name());
    const auto kernel = [](In<int> key, In<T> weight, Out<T> sums, Out<T> rests, Out<T> least, Out<T> most,
                           Out<T> bits) {
      for (auto i : parallel(key.size())) {
        const int k = key[i];
        const T w = weight[i];
        sums[k] += w;
        rests[k] -= w;
        least[k] = std::min(least[k], w);
        if (w > most[k]) most[k] = w;
        if constexpr (std::is_integral_v<T>) bits[k] ^= w;
      }
    };
    const auto bins = whole<T>(bin_count, -9, 9);
    expect_as_direct(kernel, keys(), whole<T>(updates, -100, 100), misaligned(bins, 1), bins, bins, bins, bins);
  }
};
GYRE_ON_EVERY_TARGET(Updates);

TEST_P(Updates, SignedIntegers) {
  expect_every_form<std::int8_t>();
  expect_every_form<std::int16_t>();
  expect_every_form<std::int32_t>();
  expect_every_form<std::int64_t>();
}

TEST_P(Updates, UnsignedIntegers) {
  expect_every_form<std::uint8_t>();
  expect_every_form<std::uint16_t>();
  expect_every_form<std::uint32_t>();
  expect_every_form<std::uint64_t>();
}

TEST_P(Updates, FloatingPoint) {
  expect_every_form<float>();
  expect_every_form<double>();
}

TEST_P(Updates, IncrementAndDecrement) {
  expect_scatters<int, std::uint8_t, float>([](auto& bin, auto weight) { weight > 20 ? ++bin : bin--; });
}

TEST_P(Updates, AndAndOr) {
  expect_scatters<std::uint64_t>([](auto& bin, auto weight) { bin |= std::uint64_t{1} << (weight % 50); });
  expect_scatters<std::uint16_t>([](auto& bin, auto weight) { bin &= ~(1U << (weight % 13)); });
}

TEST_P(Updates, Products) {
  expect_scatters<unsigned, std::uint64_t>([](auto& bin, auto weight) { bin *= weight | 1; });
  expect_scatters<float>([](auto& bin, auto weight) { bin *= weight > 0 ? -1.0F : 1.0F; });
}

TEST_P(Updates, OperandsInEitherOrderAndFused) {
  expect_scatters<int, double>([](auto& bin, auto weight) { bin = (weight * weight) + bin; });
  expect_scatters<int, float>([](auto& bin, auto weight) { bin = bin + weight - 3; });
  expect_scatters<float>([](auto& bin, auto weight) { bin -= 2 * weight; });
}

TEST_P(Updates, ComputedInAWiderType) {
  expect_scatters<float, int>([](auto& bin, auto weight) { bin += static_cast<double>(weight); });
}

TEST_P(Updates, ExtremesInEverySpelling) {
  expect_scatters<int, float>([](auto& bin, auto weight) { bin = weight < bin ? weight : bin; });
  expect_scatters<double>([](auto& bin, auto weight) { bin = std::fmax(bin, weight); });
  expect_scatters<float>([](auto& bin, auto weight) { bin = std::max(weight, bin); });
}

TEST_P(Updates, SaturatingAndModularCounters) {
  expect_scatters<int>([](auto& bin, auto /*weight*/) { bin = std::min(bin + 1, 330); });
  expect_scatters<int>([](auto& bin, auto /*weight*/) {
    if (bin < 330) ++bin;
  });
  expect_scatters<int>([](auto& bin, auto weight) { bin = (bin + weight + 1009) % 1009; });
}

TEST_P(Updates, ComplexSums) {
  expect_as_direct(
      [](In<int> key, Out<std::complex<float>> singles, Out<std::complex<double>> doubles) {
        for (auto i : parallel(key.size())) {
          singles[key[i]] += std::complex<float>(1, static_cast<float>(i % 3));
          doubles[key[i]] = doubles[key[i]] - std::complex<double>(2, static_cast<double>(i % 5));
        }
      },
      keys(), zeros<std::complex<float>>(bin_count), zeros<std::complex<double>>(bin_count));
}

struct Cell {
  int count;
  float mass;
  bool operator==(const Cell&) const = default;
  Cell operator+(const Cell& other) const { return {count + other.count, mass + other.mass}; }
};

TEST_P(Updates, MembersOfAStruct) {
  expect_as_direct(
      [](In<int> key, Out<Cell> cells) {
        for (auto i : parallel(key.size())) {
          Cell& cell = cells[key[i]];
          ++cell.count;
          cell.mass += 0.5F;
        }
      },
      keys(), zeros<Cell>(bin_count));
}

TEST_P(Updates, WholeStruct) {
  expect_as_direct(
      [](In<int> key, Out<Cell> cells) {
        for (auto i : parallel(key.size())) cells[key[i]] = cells[key[i]] + Cell{1, 0.5F};
      },
      keys(), zeros<Cell>(bin_count));
}

template <class T, std::size_t Alignment>
struct alignas(Alignment) Tally {
  T sum;
  T largest;
  bool operator==(const Tally&) const = default;
  [[nodiscard]] Tally with(T value) const { return {sum + value, std::max(largest, value)}; }
};

template <class Counted>
void tally(In<int> key, Out<Counted> tallies) {
  for (auto i : parallel(key.size())) tallies[key[i]] = tallies[key[i]].with(i % 5);
}

// x86 returns each of these in a different kind of register.
TEST_P(Updates, StructsReturnedByValue) {
  expect_as_direct(tally<Tally<int, 4>>, keys(), zeros<Tally<int, 4>>(bin_count));
  expect_as_direct(tally<Tally<int, 8>>, keys(), zeros<Tally<int, 8>>(bin_count));
  expect_as_direct(tally<Tally<float, 4>>, keys(), zeros<Tally<float, 4>>(bin_count));
  expect_as_direct(tally<Tally<float, 8>>, keys(), zeros<Tally<float, 8>>(bin_count));
  expect_as_direct(tally<Tally<double, 8>>, keys(), zeros<Tally<double, 8>>(bin_count));
}

TEST_P(Updates, IndexIsWrittenTwice) {
  expect_as_direct(
      [](In<int> key, Out<int> bins, Matrix<int> pairs) {
        for (auto i : parallel(key.size() - 1)) {
          bins[key[i]] = bins[key[i]] + 2;
          pairs(key[i], key[i + 1]) = pairs(key[i], key[i + 1]) + 1;
        }
      },
      keys(), zeros<int>(bin_count), as_matrix(zeros<int>(bin_count * bin_count), bin_count));
}

TEST_P(Updates, IndicesThatRepeatByArithmetic) {
  expect_as_direct(
      [](Out<int> total, Out<int> halves, Out<int> cycle, Out<int> edges, Out<int> narrow) {
        for (auto i : parallel(updates)) {
          total[0] += 3;
          halves[i / 2] += 1;
          cycle[i % 5] += 1;
          edges[i] += 1;
          edges[i + 1] -= 2;
          narrow[static_cast<std::uint8_t>(i)] += 1;
        }
      },
      random<int>(1), random<int>(updates), random<int>(5), random<int>(updates + 1), random<int>(256));
}

TEST_P(Updates, RowColumnAndDiagonalSums) {
  const auto kernel = [](Matrix<const int> m, Out<int> rows, Out<int> cols, Out<int> diagonals) {
    for (auto row : parallel(m.rows())) {
      for (auto col : parallel(m.cols())) {
        rows[row] += m(row, col);
        cols[col] += m(row, col);
        diagonals[row + col] += m(row, col);
      }
    }
  };
  for (const auto [rows, cols] : {std::array{801, 803}, {1, 5000}, {5000, 1}, {790, 800}}) {
    expect_as_direct(kernel, as_matrix(random<int>(rows * cols), cols), zeros<int>(rows), zeros<int>(cols),
                     zeros<int>(rows + cols));
  }
}

TEST_P(Updates, StrideDecidesWhetherTheyCollide) {
  const auto kernel = [](Out<int> y, int pitch) {
    for (auto row : parallel(300))
      for (auto col : parallel(300)) ++y[(row * pitch) + col];
  };
  for (const int pitch : {300, 299, 301, 0, 1, 300}) {
    expect_as_direct(kernel, zeros<int>(301 * 300), pitch);
    expect_as_direct(kernel, zeros<int>(301 * 300), Param(pitch));
  }
}

TEST_P(Updates, InAnInnerLoop) {
  expect_as_direct(
      [](In<int> key, Out<int> window, Out<int> bins) {
        for (auto i : parallel(key.size())) {
          for (int k = 0; k < 3; ++k) window[i + k] += key[i];
          for (int k = 0; k < key[i]; ++k) bins[key[i]] += k;
        }
      },
      keys(), zeros<int>(updates + 2), zeros<int>(bin_count));
}

TEST_P(Updates, TwoInOneIterationMayMeet) {
  expect_as_direct(
      [](In<int> from, In<int> to, Out<float> balance) {
        for (auto i : parallel(from.size())) {
          balance[from[i]] -= 2;
          balance[to[i]] += 1;
        }
      },
      keys(), keys(), zeros<float>(bin_count));
}

TEST_P(Updates, ThroughAChosenPointer) {
  expect_as_direct(
      [](In<int> key, Out<int> even, Out<int> odd, Out<int> own) {
        for (auto i : parallel(key.size())) {
          ++(i % 2 == 0 ? even : odd)[key[i]];
          int local = 5;
          ++(key[i] < 30 ? local : even[key[i]]);
          own[i] = local;
        }
      },
      keys(), zeros<int>(bin_count), zeros<int>(bin_count), zeros<int>(updates));
}

TEST_P(Updates, OverlappingArguments) {
  auto y = zeros<int>(updates + 1);
  run_task(
      [](Out<int> left, Out<int> right) {
        for (auto i : parallel(left.size())) {
          left[i] += 1;
          right[i] += 10;
        }
      },
      std::span(y).first(updates), std::span(y).last(updates));
  std::vector expected(updates + 1, 11);
  expected.front() = 1;
  expected.back() = 10;
  EXPECT_TRUE(same(y, expected));
}

TEST_P(Updates, ByteHistogramOfALargeImage) {
  const auto kernel = [](In<std::uint8_t> pixels, Out<unsigned> bins) {
    for (auto i : parallel(pixels.size())) ++bins[pixels[i]];
  };
  for (const Index n : {2'200'013, 1, 100, 2'300'001})
    expect_as_direct(kernel, random<std::uint8_t>(n, 0, 255), random<unsigned>(256));
}

TEST_P(Updates, EveryIterationMayRaiseOneFlag) {
  expect_as_direct(
      [](In<int> key, Out<int> seen, Out<int> any) {
        for (auto i : parallel(key.size())) {
          seen[key[i]] = 1;
          if (i % 100 == 0) any[0] = 1;
        }
      },
      keys(), zeros<int>(bin_count + 1), zeros<int>(1));
}

TEST_P(Updates, AtomicRefOperations) {
  expect_as_direct(
      [](In<int> key, Out<int> ints, Out<std::uint64_t> longs, Out<float> floats, Out<std::uint8_t> bytes) {
        for (auto i : parallel(key.size())) {
          const int k = key[i];
          std::atomic_ref(ints[k]).fetch_add(2, std::memory_order_relaxed);
          std::atomic_ref(ints[k]).fetch_sub(1, std::memory_order_acq_rel);
          std::atomic_ref(longs[k]) ^= i * i;
          std::atomic_ref(floats[k]) += 0.5F;
          ++std::atomic_ref(bytes[k]);
          std::atomic_thread_fence(std::memory_order_seq_cst);
          const std::atomic_ref most(ints[bin_count]);
          int seen = most.load(std::memory_order_acquire);
          while (seen < i && !most.compare_exchange_weak(seen, static_cast<int>(i))) {
          }
          std::atomic_ref(longs[bin_count]).store(5, std::memory_order_release);
        }
      },
      keys(), zeros<int>(bin_count + 1), zeros<std::uint64_t>(bin_count + 1), zeros<float>(bin_count),
      zeros<std::uint8_t>(bin_count));
}

TEST_P(Updates, AtomicRefHandsOutEachPositionOnce) {
  for (const int n : {1000, 600'001}) {
    auto counters = zeros<int>(2);
    auto taken = zeros<int>(n);
    run_task(
        [](Out<int> counter, Out<int> y) {
          for (const int i : parallel(y.size()))
            y[std::atomic_ref(counter[0])++] = std::atomic_ref(counter[1]).exchange(i + 1);
        },
        counters, taken);
    EXPECT_EQ(counters[0], n);
    taken.push_back(counters[1]);
    std::ranges::sort(taken);
    EXPECT_TRUE(same(taken, counting<int>(n + 1)));
  }
}

TEST_P(Updates, AtomicRefOnPrivateMemory) {
  expect_as_direct(
      [](Out<int> y) {
        for (auto i : parallel(y.size())) {
          std::array<int, 4> local{};
          for (int k = 0; k < 9; ++k) std::atomic_ref(local[(y[i] * k) % 4]) += k;
          y[i] = local[i % 4];
        }
      },
      random<int>(100));
}

}  // namespace
}  // namespace gyre::test
