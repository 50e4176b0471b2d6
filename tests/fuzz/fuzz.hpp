// What generated kernels are written with, and how they are checked.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "support/fixture.hpp"

namespace gyre::test {

/// Unsigned, so that no arithmetic is undefined.
using Word = std::uint32_t;

/// Every buffer but the bins has one element for each cell.
struct Cells {
  Index layers;
  Index rows;
  Index cols;

  Index count() const { return layers * rows * cols; }
  Index at(Index z, Index y, Index x) const { return (((z * rows) + y) * cols) + x; }
  Index clamped(Index z, Index y, Index x) const {
    return at(std::clamp<Index>(z, 0, layers - 1), std::min(std::max<Index>(y, 0), rows - 1),
              std::clamp<Index>(x, 0, cols - 1));
  }
  Index wrapped(Index z, Index y, Index x) const { return at(wrap(z, layers), wrap(y, rows), wrap(x, cols)); }

  Word or_else(auto buffer, Index z, Index y, Index x, Word outside) const {
    return z >= 0 && z < layers && y >= 0 && y < rows && x >= 0 && x < cols ? buffer[at(z, y, x)] : outside;
  }

 private:
  static Index wrap(Index index, Index size) { return (index + (16 * size)) % size; }
};

inline constexpr Index fuzz_bins = 64;

using RandomKernel = void(In<Word> words, In<std::uint8_t> bytes, Out<Word> a, Out<Word> b, Out<std::int16_t> shorts,
                          Out<std::uint8_t> marks, Out<Word> bins, Cells cells, Word scalar, int rounds);

class Fuzz : public TargetTest {
 protected:
  void check(RandomKernel* kernel, int rank, std::uint64_t seed);

 private:
  Index between(Index low, Index high) { return random<Index>(1, low, high)[0]; }
  Cells choose_cells(int rank, Index count);
};

}  // namespace gyre::test
