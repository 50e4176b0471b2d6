#include "compiler/choose_tile.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

#include <numeric>

#include "compiler/kernel_abi.hpp"
#include "compiler/scalar_analysis.hpp"
#include "compiler/unroll.hpp"
#include "compiler/variation.hpp"

namespace gyre {
namespace {

using namespace llvm;

constexpr DimensionSet along_x = 1;
constexpr DimensionSet along_y = 2;
constexpr std::int64_t max_lanes_along_x = 16;
constexpr std::int64_t max_rows = 8;
constexpr std::int64_t max_stride = 64;
constexpr std::int64_t branch_size = 16;

struct Traits {
  std::int64_t size = 0;
  std::int64_t vector_lanes = 1;  // Along x, for every contiguous access to fill whole vectors.
  std::int64_t widest_stride = 1;
  bool shares_along_x = false;
  bool shares_along_y = false;
  bool stays_scalar = false;
};

// How many bytes the address moves from one x to the next, if that is a small constant.
std::optional<std::int64_t> stride_along_x(Value* pointer, Function& body, ScalarEvolution& evolution) {
  const SCEV* address = evolution.getSCEV(pointer);
  Argument* x = KernelAbi::index(body, 0);
  const auto at = [&](std::uint64_t index) {
    ValueToSCEVMapTy values{{x, evolution.getConstant(x->getType(), index)}};
    return SCEVParameterRewriter::rewrite(address, evolution, values);
  };
  const auto* stride = dyn_cast<SCEVConstant>(evolution.getMinusSCEV(at(max_stride + 1), at(max_stride)));
  if (stride == nullptr || stride->isZero() || stride->getAPInt().abs().ugt(max_stride)) return std::nullopt;
  return stride->getAPInt().abs().getSExtValue();
}

Traits measure(Function& body, const Variation& variation, const LoopInfo& loops, ScalarEvolution& evolution,
               const TileLimits& limits) {
  Traits traits;
  SmallDenseMap<const Value*, int> loads_from;
  for (Instruction& instruction : instructions(body)) {
    if (instruction.isTerminator()) traits.size += estimated_size(*instruction.getParent());
    if (instruction.isTerminator() && variation.diverges(*instruction.getParent())) traits.size += branch_size;
    traits.stays_scalar |= isa<AllocaInst, AtomicCmpXchgInst, FenceInst>(instruction);

    Value* pointer = getLoadStorePointerOperand(&instruction);
    if (pointer == nullptr) continue;
    if (const auto stride = stride_along_x(pointer, body, evolution)) {
      traits.vector_lanes = std::max(traits.vector_lanes, limits.vector_bytes / std::gcd(limits.vector_bytes, *stride));
      traits.widest_stride = std::max(traits.widest_stride, *stride);
    }
    if (!isa<LoadInst>(instruction)) continue;
    if (loops.getLoopFor(instruction.getParent()) != nullptr) {
      traits.shares_along_x |= (variation.of(pointer) & along_x) == 0;
      traits.shares_along_y |= variation.of(pointer) == along_x;
    } else if (variation.of(pointer) == (along_x | along_y)) {
      traits.shares_along_y |= ++loads_from[getUnderlyingObject(pointer)] > 4;  // A stencil.
    }
  }
  return traits;
}

}  // namespace

Tiling choose_tile(Function& body, ArrayRef<ConstantInt*> extents, std::int64_t lane_budget, const TileLimits& limits) {
  DominatorTree dominators(body);
  LoopInfo loops(dominators);
  ScalarAnalysis analysis(body, dominators, loops);
  const Variation variation(body, (1U << extents.size()) - 1);
  Tiling tiling{.has_loops = !loops.empty()};
  tiling.has_divergent_loops = any_of(body, [&](const BasicBlock& block) {
    const Loop* loop = loops.getLoopFor(&block);
    return loop != nullptr && loop->isLoopExiting(&block) && variation.diverges(block);
  });
  const Traits traits = measure(body, variation, loops, analysis.evolution, limits);
  tiling.instructions = traits.size;
  const bool may_never_end = any_of(loops.getLoopsInPreorder(), std::mem_fn(&Loop::hasNoExitBlocks));
  if (tiling.has_divergent_loops || traits.stays_scalar || may_never_end || (!tiling.has_loops && limits.is_cpu)) {
    return tiling;
  }

  const std::int64_t lanes = std::min(lane_budget, limits.max_instructions / traits.size);
  const auto fit = [&](std::size_t dimension, std::int64_t wanted, std::int64_t available) {
    std::int64_t size = bit_floor<std::uint64_t>(std::max<std::int64_t>(std::min(wanted, available), 1));
    // A short dimension is only worth tiling if little of it is left over.
    const ConstantInt* extent = extents[dimension];
    while (extent != nullptr && size > 1 && extent->getSExtValue() % size * 8 > extent->getSExtValue()) size /= 2;
    return size;
  };
  const std::int64_t wanted = std::max<std::int64_t>(traits.vector_lanes, traits.shares_along_x ? 4 : 1);
  tiling.size[0] = fit(0, std::min({wanted, max_lanes_along_x, limits.max_span / traits.widest_stride}), lanes);
  if (extents.size() > 1 && traits.shares_along_y) {
    tiling.size[1] = fit(1, tiling.has_loops ? max_rows : max_rows / 2, lanes / tiling.size[0]);
  }
  return tiling;
}

}  // namespace gyre
