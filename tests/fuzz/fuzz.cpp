#include "fuzz/fuzz.hpp"

#include <cmath>

namespace gyre::test {

GYRE_ON_EVERY_TARGET(Fuzz);

Cells Fuzz::choose_cells(int rank, Index count) {
  const auto side = static_cast<Index>(std::pow(count, 1.0 / rank));
  const auto extent = [&](int dimension) { return dimension < rank ? between(1 + (side / 3), 1 + (side * 3 / 2)) : 1; };
  Cells cells{.layers = extent(2), .rows = extent(1), .cols = 0};
  cells.cols = 1 + (count / (cells.layers * cells.rows));
  // Rows that are whole vectors take a path of their own.
  if (between(0, 2) == 0) cells.cols = (cells.cols + 15) / 16 * 16;
  return cells;
}

void Fuzz::check(RandomKernel* kernel, int rank, std::uint64_t seed) {
  set_seed(seed);
  // A GPU's tiles grow at these sizes.
  const Index large = seed % 16 == 0 ? 4'400'000 : seed % 8 == 4 ? 2'200'000 : 560'000;
  // The first three are folded into the code, and the others run a general variant.
  for (const Index count : {large, between(0, 9), between(10, 3000), large + between(1, 9999), between(1, 3000)}) {
    const Cells cells = choose_cells(rank, count);
    const Index n = cells.count();
    SCOPED_TRACE(testing::Message() << "on " << cells.layers << " x " << cells.rows << " x " << cells.cols << " cells");
    const auto offset = [&] { return between(0, 5) == 0 ? between(1, 7) : 0; };
    const auto with = [&](const auto&... values) {
      expect_as_direct(kernel, misaligned(random<Word>(n, 0, UINT32_MAX), offset()), random<std::uint8_t>(n, 0, 255),
                       misaligned(random<Word>(n), offset()), random<Word>(n, 0, UINT32_MAX),
                       random<std::int16_t>(n, INT16_MIN, INT16_MAX), misaligned(random<std::uint8_t>(n), offset()),
                       random<Word>(fuzz_bins, 0, UINT32_MAX), cells, values...);
    };
    const auto scalar = static_cast<Word>(between(0, UINT32_MAX));
    const auto rounds = static_cast<int>(between(count < large ? 0 : 1, 3));
    seed % 3 == 0 ? with(Param(scalar), Param(rounds)) : with(scalar, rounds);
    // Only a plan moves on to a general variant, so further sizes would show ptxas nothing new.
    if (HasFailure() || (target().assembles() && count < large)) return;
  }
}

}  // namespace gyre::test
