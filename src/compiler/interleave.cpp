#include "compiler/interleave.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>

#include "compiler/inline_calls.hpp"
#include "compiler/kernel_abi.hpp"
#include "compiler/mask_loops.hpp"
#include "compiler/variation.hpp"
#include "support/refusal.hpp"
#include "support/worklist.hpp"

namespace gyre {
namespace {

using namespace llvm;

void give_one_exit(Function& body) {
  BasicBlock* exit = BasicBlock::Create(body.getContext(), "", &body);
  for (BasicBlock& block : body) {
    if (&block == exit || !succ_empty(&block)) continue;
    block.getTerminator()->eraseFromParent();
    BranchInst::Create(exit, &block);
  }
  ReturnInst::Create(body.getContext(), exit);
}

// The scopes of `restrict` pointers hold within one iteration only.
void drop_alias_scopes(Function& body) {
  for (Instruction& instruction : make_early_inc_range(instructions(body))) {
    instruction.setMetadata(LLVMContext::MD_alias_scope, nullptr);
    instruction.setMetadata(LLVMContext::MD_noalias, nullptr);
    if (isa<NoAliasScopeDeclInst>(instruction)) instruction.eraseFromParent();
  }
}

SetVector<BasicBlock*> blocks_between(BasicBlock* top, const BasicBlock* join) {
  SetVector<BasicBlock*> blocks;
  const auto add_successors = [&](BasicBlock* block) {
    for (BasicBlock* next : successors(block)) {
      if (next != join) blocks.insert(next);
    }
  };
  add_successors(top);
  for_each_growing(blocks, add_successors);
  return blocks;
}

// Replaces by a call the smallest region with one way in and one way out that holds the block's branch.
void outline_divergence(BasicBlock* divergent) {
  Function& body = *divergent->getParent();
  const DominatorTree dominators(body);
  const PostDominatorTree post_dominators(body);
  BasicBlock* top = divergent;
  BasicBlock* join = post_dominators.getNode(top)->getIDom()->getBlock();
  SetVector<BasicBlock*> inside = blocks_between(top, join);
  const auto is_closed = [&] {
    return !inside.contains(top) && all_of(inside, [&](BasicBlock* block) {
      return all_of(predecessors(block), [&](BasicBlock* from) { return from == top || inside.contains(from); });
    });
  };
  while (!is_closed() || (top != divergent && !inside.contains(divergent))) {
    const bool was_too_short = top != divergent && !inside.contains(divergent);
    if (was_too_short || top->isEntryBlock()) {
      join = post_dominators.getNode(join)->getIDom()->getBlock();
    } else {
      top = dominators.getNode(top)->getIDom()->getBlock();
      join = post_dominators.findNearestCommonDominator(join, post_dominators.getNode(top)->getIDom()->getBlock());
    }
    inside = blocks_between(top, join);
  }
  SmallVector<BasicBlock*> region{top->splitBasicBlock(top->getTerminator())};
  region.append(inside.begin(), inside.end());
  Function* outlined = CodeExtractor(region).extractCodeRegion(CodeExtractorAnalysisCache(body));
  if (outlined == nullptr) throw InternalError("a divergent region could not be outlined");
}

class Replicator {
 public:
  Replicator(Function& body, const Tiling& tiling, DimensionSet dimensions)
      : body_(body), tile_(tiling.size), spacing_(tiling.spacing), variation_(body, dimensions) {}

  void run() {
    SmallVector<Instruction*> varying;
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&body_)) {
      for (Instruction& instruction : *block) {
        if (variation_.of(&instruction) != 0) varying.push_back(&instruction);
      }
    }
    copy_indices();
    for (Instruction* instruction : varying) copy(*instruction);
    for (Instruction* instruction : varying) connect(*instruction);
    for (Instruction& instruction : instructions(body_)) {
      if (is_vote(&instruction)) gather(instruction.getOperandUse(0));
    }
  }

 private:
  [[nodiscard]] std::int64_t lane_count() const { return tile_[0] * tile_[1] * tile_[2]; }
  [[nodiscard]] std::int64_t lane_step(unsigned dimension) const {
    return dimension == 0 ? 1 : tile_[dimension - 1] * lane_step(dimension - 1);
  }
  [[nodiscard]] std::int64_t coordinate(std::int64_t lane, unsigned dimension) const {
    return lane / lane_step(dimension) % tile_[dimension];
  }

  // The first lane that has the same value as this one.
  [[nodiscard]] std::int64_t first_alike(const Value* value, std::int64_t lane) const {
    std::int64_t first = 0;
    for (unsigned dimension = 0; dimension < max_grid_rank; ++dimension) {
      if ((variation_.of(value) >> dimension & 1U) != 0) first += coordinate(lane, dimension) * lane_step(dimension);
    }
    return first;
  }

  void copy_indices() {
    IRBuilder<> builder(&body_.getEntryBlock(), body_.getEntryBlock().begin());
    for (unsigned dimension = 0; dimension < max_grid_rank; ++dimension) {
      Argument* index = KernelAbi::index(body_, dimension);
      for (std::int64_t offset = 1; offset < tile_[dimension]; ++offset) {
        copies_[{index, offset * lane_step(dimension)}] =
            builder.CreateAdd(index, builder.getInt64(offset * (dimension == 0 ? spacing_ : 1)), "", true, true);
      }
    }
  }

  void copy(Instruction& original) {
    Instruction* last = &original;
    for (std::int64_t lane = 1; lane < lane_count(); ++lane) {
      if (first_alike(&original, lane) != lane) continue;
      Instruction* copy = original.clone();
      copy->insertAfter(last);
      copies_[{&original, lane}] = last = copy;
    }
  }

  void connect(const Instruction& original) {
    for (std::int64_t lane = 1; lane < lane_count(); ++lane) {
      auto* copy = cast_or_null<Instruction>(copies_.lookup({&original, lane}));
      if (copy == nullptr) continue;
      for (Use& operand : copy->operands()) {
        if (const std::int64_t first = first_alike(operand, lane); first != 0)
          operand = copies_.lookup({operand, first});
      }
    }
  }

  void gather(Use& ballot) {
    IRBuilder<> builder(cast<Instruction>(ballot.getUser()));
    const Value* own = ballot;
    for (std::int64_t lane = 1; lane < lane_count(); ++lane) {
      if (Value* other = copies_.lookup({own, lane})) ballot = builder.CreateOr(ballot, other);
    }
  }

  Function& body_;
  Extents tile_;
  std::int64_t spacing_;
  Variation variation_;
  DenseMap<std::pair<const Value*, std::int64_t>, Value*> copies_;
};

}  // namespace

void interleave(Function& body, const Tiling& tiling) {
  DimensionSet dimensions = 0;
  for (const auto [dimension, size] : enumerate(tiling.size)) dimensions |= (size > 1 ? 1U : 0U) << dimension;
  drop_alias_scopes(body);
  give_one_exit(body);
  for (;;) {
    const Variation variation(body, dimensions);
    const ReversePostOrderTraversal<Function*> order(&body);
    const auto divergent = find_if(order, [&](const BasicBlock* block) { return variation.diverges(*block); });
    if (divergent == order.end()) break;
    outline_divergence(*divergent);
  }
  Replicator(body, tiling, dimensions).run();
  inline_all(body);
  // A vote now has every lane's ballot, or lies in code that runs for one lane at a time.
  for (Instruction& instruction : make_early_inc_range(instructions(body))) {
    if (!is_vote(&instruction)) continue;
    instruction.replaceAllUsesWith(instruction.getOperand(0));
    instruction.eraseFromParent();
  }
}

}  // namespace gyre
