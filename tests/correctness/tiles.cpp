// Large grids give a thread several iterations, with separate code for the interior, the margins and the remainder.
// Only a kernel's first three sets of values are folded in, so each list of sizes has large and odd ones in both parts.
#include <array>

#include "support/fixture.hpp"

namespace gyre::test {
namespace {

class Tiles : public TargetTest {};
GYRE_ON_EVERY_TARGET(Tiles);

struct Size {
  Index rows;
  Index cols;
};

constexpr auto lengths = std::to_array<Index>({600'011, 1 << 20, 5, 700'001, 655'360, 1, 1027});
constexpr auto byte_lengths = std::to_array<Index>({2'200'013, 1 << 22, 17, 2'300'003, 2'228'224, 1027});
constexpr auto sizes =
    std::to_array<Size>({{1501, 1499}, {1536, 1536}, {750'001, 3}, {1409, 1603}, {1410, 1600}, {3, 750'003}, {2, 2}});

Index clamped(Index index, Index size) { return std::clamp<Index>(index, 0, size - 1); }

TEST_P(Tiles, Map) {
  for (const Index n : lengths) expect_as_direct(saxpy, random<float>(n), random<float>(n), 1.5F);
}

TEST_P(Tiles, MisalignedSubspans) {
  for (const auto [from, to] : {std::array{1, 1}, {0, 3}, {2, 0}, {4, 4}, {3, 2}}) {
    const Index n = 600'000 + from;
    expect_as_direct(twice, misaligned(random<int>(n), from), misaligned(zeros<int>(n), to));
  }
}

TEST_P(Tiles, MisalignedInsideOneBuffer) {
  for (const auto [from, to] : {std::array{0, 600'001}, {600'003, 2}, {1, 600'004}, {0, 600'000}}) {
    auto all = random<int>(1'200'010);
    auto expected = all;
    const auto part = [](Out<int> whole, int start) { return whole.subspan(start, 600'000); };
    twice(part(expected, from), part(expected, to));
    TaskGraph graph("test");
    run(graph.task("twice", twice, part(all, from), part(all, to)).task("whole", increment, all));
    increment(expected);
    EXPECT_TRUE(same(all, expected)) << from << " to " << to;
  }
}

TEST_P(Tiles, OffsetsInsideTheKernel) {
  const auto kernel = [](In<int> x, Out<int> y, int first, int shift) {
    for (auto i : parallel(first, y.size())) y[i] += x[i + shift];
  };
  for (const auto [first, shift] : {std::array{1, 0}, {4, 1}, {3, -3}, {0, 2}, {4, 4}})
    expect_as_direct(kernel, random<int>(600'020), random<int>(600'008), first, shift);
  expect_as_direct(kernel, random<int>(600'020), random<int>(600'008), Param(2), Param(1));
}

TEST_P(Tiles, MixedElementSizes) {
  const auto kernel = [](In<std::uint8_t> a, In<std::int16_t> b, Out<double> c, Out<bool> d) {
    for (auto i : parallel(a.size())) {
      c[i] = a[i] * b[i];
      d[i] = a[i] > b[i];
    }
  };
  const auto as_bools = [](Out<std::uint8_t> all) {
    return Out<bool>(reinterpret_cast<bool*>(all.data()), all.size());
  };
  for (const Index n : byte_lengths) {
    expect_as_direct(kernel, random<std::uint8_t>(n, 0, 255), random<std::int16_t>(n, -300, 300), zeros<double>(n),
                     viewed(zeros<std::uint8_t>(n), as_bools));
  }
}

TEST_P(Tiles, SaturatingBytes) {
  const auto kernel = [](In<std::uint8_t> x, Out<std::uint8_t> y) {
    for (auto i : parallel(y.size())) y[i] = std::min(x[i] + y[i], 255);
  };
  for (const Index n : byte_lengths)
    expect_as_direct(kernel, random<std::uint8_t>(n, 0, 255), misaligned(random<std::uint8_t>(n, 0, 255), 0));
  expect_as_direct(kernel, misaligned(random<std::uint8_t>(2'200'000), 5),
                   misaligned(random<std::uint8_t>(2'200'000), 8));
}

TEST_P(Tiles, InterleavedChannels) {
  const auto kernel = [](In<std::uint8_t> rgb, Out<std::uint8_t> bgra) {
    for (auto i : parallel(rgb.size() / 3)) {
      for (int channel = 0; channel < 3; ++channel) bgra[(4 * i) + channel] = rgb[(3 * i) + 2 - channel];
      if (rgb[3 * i] > 128) bgra[(4 * i) + 3] = 255;
    }
  };
  for (const Index n : byte_lengths)
    expect_as_direct(kernel, random<std::uint8_t>(3 * n, 0, 255), zeros<std::uint8_t>(4 * n));
}

TEST_P(Tiles, ReversedAndStridedAccesses) {
  const auto kernel = [](In<int> x, Out<int> y) {
    const Index n = std::ssize(x) / 2;
    for (auto i : parallel(n)) y[2 * (n - 1 - i)] = x[(2 * i) + 1] - x[i / 2] + x[n - 1 - i];
    for (auto i : parallel(std::ssize(y) - 1, 0, -2)) y[i] += x[i - 1];
  };
  for (const Index n : lengths) expect_as_direct(kernel, random<int>(2 * n), random<int>(2 * n));
}

TEST_P(Tiles, DivergentBranches) {
  const auto kernel = [](In<int> x, Out<int> y, Out<int> z) {
    for (auto i : parallel(x.size())) {
      int value = x[i];
      if (value < 10) continue;
      if (value % 3 == 0) {
        y[i] += value;
        value = z[i] / value;
      } else if (i % 5 == 0) {
        z[i] = -z[i];
      }
      switch (value % 4) {
        case 0: z[i] += 1; break;
        case 1: y[i] = z[i]; break;
        default: break;
      }
      y[i] ^= value;
    }
  };
  for (const Index n : lengths) expect_as_direct(kernel, random<int>(n), random<int>(n), random<int>(n, 0, 9999));
}

TEST_P(Tiles, DivergentBranchInsideAUniformLoop) {
  const auto kernel = [](In<int> x, Out<int> y, int rounds) {
    for (auto i : parallel(x.size())) {
      int sum = 0;
      for (int k = 0; k < rounds; ++k) {
        if ((x[i] >> k) % 2 == 1) {
          y[i] += sum;
          sum += 1000 / x[i];
        }
        if (x[0] == k) break;
      }
      y[i] -= sum;
    }
  };
  for (const Index n : lengths) expect_as_direct(kernel, random<int>(n, 0, 7), random<int>(n), 3 + (n % 4));
}

TEST_P(Tiles, StencilWithClamps) {
  const auto kernel = [](In<int> x, Out<int> y, int radius) {
    for (auto i : parallel(y.size())) {
      int sum = 0;
      for (int k = -radius; k <= radius; ++k) sum += (k + 7) * x[clamped(i + k, std::ssize(x))];
      y[i] = sum;
    }
  };
  for (const Index n : lengths) expect_as_direct(kernel, random<int>(n), misaligned(zeros<int>(n), 0), 4);
  expect_as_direct(kernel, random<int>(599'990), zeros<int>(600'001), 4);
  expect_as_direct(kernel, random<int>(600'001), zeros<int>(600'001), Param(2));
}

TEST_P(Tiles, StencilWithTestsWrapsAndMirrors) {
  const auto kernel = [](In<int> x, Out<int> y) {
    const auto n = static_cast<int>(x.size());
    for (const int i : parallel(n)) {
      int sum = i == 0 || i == n - 1 ? 1000 : x[i - 1] - x[i + 1];
      if (i + 3 < n) sum += 2 * x[i + 3];
      if (static_cast<std::size_t>(i - 5) < x.size()) sum += 3 * x[i - 5];
      sum += (5 * x[(i + n - 1) % n]) + (7 * x[i + 1 == n ? 0 : i + 1]) + (11 * x[std::min(std::abs(i - 2), n - 1)]);
      y[i] = i == 40 || i == n - 40 || i == n / 2 ? -sum : sum;
    }
  };
  for (const Index n : lengths) expect_as_direct(kernel, random<int>(n), zeros<int>(n));
}

TEST_P(Tiles, Stencil2dWithClamps) {
  const auto kernel = [](Matrix<const int> in, Matrix<int> out) {
    for (auto y : parallel(out.rows())) {
      for (auto x : parallel(out.cols())) {
        int sum = 0;
        for (int dy = -1; dy <= 2; ++dy)
          for (int dx = -2; dx <= 1; ++dx)
            sum += ((dy * 4) + dx + 9) * in(clamped(y + dy, in.rows()), clamped(x + dx, in.cols()));
        out(y, x) = sum;
      }
    }
  };
  for (const auto [rows, cols] : sizes)
    expect_as_direct(kernel, as_matrix(random<int>(rows * cols), cols), as_matrix(zeros<int>(rows * cols), cols));
}

TEST_P(Tiles, Stencil2dOverTheInteriorOnly) {
  const auto kernel = [](Matrix<const float> in, Matrix<float> out) {
    for (auto y : parallel(1, out.rows() - 1))
      for (auto x : parallel(1, out.cols() - 1))
        out(y, x) = in(y, x) + (2 * in(y - 1, x)) + (3 * in(y + 1, x)) + (5 * in(y, x - 1)) + (7 * in(y, x + 1));
  };
  for (const auto [rows, cols] : sizes)
    expect_as_direct(kernel, as_matrix(random<float>(rows * cols), cols), as_matrix(random<float>(rows * cols), cols));
}

TEST_P(Tiles, ByteImageWithBoundsTests) {
  const auto life = [](Matrix<const std::uint8_t> in, Matrix<std::uint8_t> out) {
    for (auto y : parallel(out.rows())) {
      for (auto x : parallel(out.cols())) {
        int around = 0;
        for (Index row = y - 1; row <= y + 1; ++row)
          for (Index col = x - 1; col <= x + 1; ++col)
            if (row >= 0 && row < in.rows() && col >= 0 && col < in.cols()) around += in(row, col);
        out(y, x) = around == 3 || (around == 4 && in(y, x) != 0) ? 1 : 0;
      }
    }
  };
  for (const auto [rows, cols] : {Size{2101, 2099}, {2112, 2112}, {5, 7}, {2003, 2203}, {2001, 2208}}) {
    expect_as_direct(life, as_matrix(random<std::uint8_t>(rows * cols, 0, 1), cols),
                     as_matrix(zeros<std::uint8_t>(rows * cols), cols));
  }
}

TEST_P(Tiles, Stencil3d) {
  const auto kernel = [](Volume<const int> in, Volume<int> out) {
    for (auto z : parallel(in.layers())) {
      for (auto y : parallel(in.rows())) {
        for (auto x : parallel(in.cols())) {
          out(z, y, x) = in(z, y, x) + (2 * in(clamped(z - 1, in.layers()), y, x)) +
                         (z + 1 < in.layers() ? 3 * in(z + 1, y, x) : 0) + (y > 0 ? 5 * in(z, y - 1, x) : 0) +
                         (7 * in(z, clamped(y + 1, in.rows()), x)) + (11 * in(z, y, clamped(x - 1, in.cols()))) +
                         (x == in.cols() - 1 ? 0 : 13 * in(z, y, x + 1));
        }
      }
    }
  };
  for (const auto [layers, rows, cols] :
       {std::array{83, 85, 87}, {64, 96, 128}, {2, 3, 1}, {101, 61, 99}, {3, 500, 400}, {70'001, 3, 5}}) {
    expect_as_direct(kernel, as_volume(random<int>(layers * rows * cols), rows, cols),
                     as_volume(zeros<int>(layers * rows * cols), rows, cols));
  }
}

TEST_P(Tiles, MatrixProduct) {
  const auto kernel = [](Matrix<const float> a, Matrix<const float> b, Matrix<float> c) {
    for (auto row : parallel(c.rows())) {
      for (auto col : parallel(c.cols())) {
        float sum = 0;
        for (Index k = 0; k < a.cols(); ++k) sum += a(row, k) * b(k, col);
        c(row, col) += sum;
      }
    }
  };
  set_tolerance({.epsilons = 32});
  for (const auto [m, n, k] :
       {std::array{2101, 2099, 5}, {2112, 2112, 8}, {131, 67, 259}, {2003, 2203, 11}, {1001, 1004, 12}, {1, 1, 1}}) {
    expect_as_direct(kernel, as_matrix(random<float>(m * k), k), as_matrix(random<float>(k * n), n),
                     as_matrix(random<float>(m * n), n));
  }
}

TEST_P(Tiles, MatrixProductThatAccumulatesInMemory) {
  const auto kernel = [](Matrix<const int> a, Matrix<const int> b, Matrix<int> c) {
    for (auto row : parallel(c.rows()))
      for (auto col : parallel(c.cols()))
        for (Index k = 0; k <= std::min(row, a.cols() - 1); ++k) c(row, col) += a(row, k) * b(col, k);
  };
  for (const auto [m, n, k] : {std::array{1501, 1499, 5}, {1024, 1024, 4}, {31, 67, 59}, {1003, 2203, 3}}) {
    expect_as_direct(kernel, as_matrix(random<int>(m * k), k), as_matrix(random<int>(n * k), k),
                     as_matrix(random<int>(m * n), n));
  }
}

TEST_P(Tiles, AllPairsWithSharedLoads) {
  const auto kernel = [](In<int> centres, In<int> x, Out<int> nearest) {
    for (auto i : parallel(x.size())) {
      int best = 0;
      for (int k = 1; k < std::ssize(centres); ++k)
        if (std::abs(centres[k] - x[i]) < std::abs(centres[best] - x[i])) best = k;
      nearest[i] = best;
    }
  };
  for (const Index n : lengths) expect_as_direct(kernel, random<int>(3 + (n % 11)), random<int>(n), zeros<int>(n));
}

TEST_P(Tiles, Transpose) {
  for (const auto [rows, cols] : sizes)
    expect_as_direct(transpose, as_matrix(counting<int>(rows * cols), rows), as_matrix(zeros<int>(rows * cols), cols));
}

TEST_P(Tiles, FlatIndexIsSplitIntoRowAndColumn) {
  const auto kernel = [](In<int> bias, Out<int> y) {
    for (auto i : parallel(y.size())) y[i] += bias[i % bias.size()] * static_cast<int>(i / std::ssize(bias));
  };
  for (const Index n : lengths) expect_as_direct(kernel, random<int>(4 + (n % 13)), random<int>(n));
}

TEST_P(Tiles, LengthIsAParam) {
  const auto kernel = [](In<int> x, Out<int> y, Index n) {
    for (auto i : parallel(n)) y[i] += x[clamped(i - 1, n)] + x[clamped(i + 2, n)];
  };
  for (const Index n : lengths) expect_as_direct(kernel, random<int>(1 << 20), random<int>(1 << 20), Param(n));
}

TEST_P(Tiles, StepsSwapDifferentlyAlignedSpans) {
  const auto kernel = [](Out<int> from, Out<int> to, int steps) {
    const Index n = std::ssize(from);
    for (int step = 0; step < steps; ++step) {
      for (auto i : parallel(step, n)) to[i] = from[clamped(i - 1, n)] - from[clamped(i + 1, n)];
      std::swap(from, to);
    }
  };
  for (const int offset : {0, 1})
    expect_as_direct(kernel, random<int>(600'004), misaligned(zeros<int>(600'004), offset), 5);
}

}  // namespace
}  // namespace gyre::test
