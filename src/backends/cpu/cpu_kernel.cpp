#include "backends/cpu/cpu_kernel.hpp"

#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include <atomic>

#include "backends/cpu/vector_math.hpp"
#include "backends/cpu/workers.hpp"
#include "compiler/llvm_passes.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

using namespace llvm;

// A few microseconds of work, which is what handing a piece to another thread takes.
constexpr double instructions_per_piece = 100'000;
constexpr std::int64_t whole_vectors = 64;

orc::LLJIT& linker() {
  static orc::LLJIT* const instance = [] {
    std::unique_ptr<orc::LLJIT> jit = expect(orc::LLJITBuilder().setPlatformSetUp(orc::setUpInactivePlatform).create());
    jit->getProcessSymbolsJITDylib()->addGenerator(
        expect(orc::DynamicLibrarySearchGenerator::Load(vector_math_library, '\0')));
    return jit.release();
  }();
  return *instance;
}

Extents count_pieces(const Extents& extents, const Extents& piece) {
  Extents pieces{};
  for (const auto [count, extent, size] : zip(pieces, extents, piece)) count = divideCeilSigned(extent, size);
  return pieces;
}

}  // namespace

CpuKernel::CpuKernel(const CpuCode& code)
    : tile_(code.tile), piece_iterations_(1 + static_cast<std::int64_t>(instructions_per_piece / code.iteration_work)) {
  static std::atomic<std::uint64_t> loaded;
  orc::JITDylib& library = expect(linker().createJITDylib(text("kernel {0}", loaded++)));
  expect(linker().addObjectFile(library, MemoryBuffer::getMemBufferCopy(code.object)));
  measure_ = expect(linker().lookup(library, measure_symbol)).toPtr<MeasureFunction>();
  run_ = expect(linker().lookup(library, run_symbol)).toPtr<RunFunction>();
}

Extents CpuKernel::piece_of(const Extents& extents) const {
  std::int64_t wanted = piece_iterations_;
  Extents piece{};
  for (std::size_t dimension = 0; dimension < max_grid_rank; ++dimension) {
    const bool is_vectorised = dimension == 0 && wanted >= whole_vectors;
    const std::int64_t unit = is_vectorised ? whole_vectors : tile_[dimension];
    piece[dimension] = divideCeilSigned(std::min(wanted, extents[dimension]), unit) * unit;
    wanted = divideCeilSigned(wanted, piece[dimension]);
  }
  return piece;
}

void CpuKernel::run(const std::uint64_t* values) const {
  Extents extents{};
  measure_(values, &extents);
  if (std::ranges::min(extents) <= 0) return;
  const Extents piece = piece_of(extents);
  const auto in_iterations = [&](const Extents& at) {
    return Extents{at[0] * piece[0], at[1] * piece[1], at[2] * piece[2]};
  };
  for_each_box(count_pieces(extents, piece), [&](const Extents& first, const Extents& last) {
    const Extents begin = in_iterations(first);
    const Extents end = in_iterations(last);
    run_(values, &begin, &end);
  });
}

std::string CpuKernel::describe_launch(const std::optional<Extents>& extents) const {
  std::string tiles = text("tiles of {0} x {1}", tile_[1], tile_[0]);
  if (!extents) return tiles;
  const Extents piece = piece_of(*extents);
  return text("pieces of {0} x {1} x {2} iterations, {3}", piece[2], piece[1], piece[0], tiles);
}

}  // namespace gyre
