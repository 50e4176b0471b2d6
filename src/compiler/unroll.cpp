#include "compiler/unroll.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/scalar_analysis.hpp"

namespace gyre {
namespace {

using namespace llvm;

constexpr std::uint64_t max_unrolled_size = 640;
constexpr std::uint64_t max_trips = 64;
constexpr std::uint64_t max_tile_unrolling = 8;

std::uint64_t own_size(const Loop& loop, const LoopInfo& loops) {
  std::uint64_t size = 0;
  for (const BasicBlock* block : loop.blocks()) size += loops.getLoopFor(block) == &loop ? block->size() : 0;
  return size;
}

// The loop's size once unrolled, or nothing if it stays a loop.
std::optional<std::uint64_t> mark(Loop& loop, const LoopInfo& loops, ScalarEvolution& evolution, bool& any) {
  std::optional<std::uint64_t> size = own_size(loop, loops);
  for (Loop* inner : loop) {
    const std::optional<std::uint64_t> inner_size = mark(*inner, loops, evolution, any);
    size = size && inner_size ? std::optional(*size + *inner_size) : std::nullopt;
  }
  const std::uint64_t trips = evolution.getSmallConstantTripCount(&loop);
  if (!size || trips == 0 || trips > max_trips || *size * trips > max_unrolled_size) return std::nullopt;
  LLVMContext& context = loop.getHeader()->getContext();
  loop.setLoopID(
      makePostTransformationMetadata(context, loop.getLoopID(), {"llvm.loop.unroll."},
                                     {MDNode::get(context, MDString::get(context, "llvm.loop.unroll.full"))}));
  any = true;
  return *size * trips;
}

}  // namespace

bool mark_short_loops(Function& body) {
  DominatorTree dominators(body);
  LoopInfo loops(dominators);
  ScalarAnalysis analysis(body, dominators, loops);
  bool any = false;
  for (Loop* loop : loops) mark(*loop, loops, analysis.evolution, any);
  return any;
}

void mark_tile_loops(Function& tile) {
  const DominatorTree dominators(tile);
  const LoopInfo loops(dominators);
  for (Loop* loop : loops.getLoopsInPreorder()) {
    const std::uint64_t count = std::min(bit_floor(max_unrolled_size / own_size(*loop, loops)), max_tile_unrolling);
    if (loop->isInnermost() && count > 1 && hasUnrollTransformation(loop) == TM_Unspecified) {
      addStringMetadataToLoop(loop, "llvm.loop.unroll.count", count);
    }
  }
}

}  // namespace gyre
