#include "compiler/parallel_loops.hpp"

#include <llvm/ADT/PostOrderIterator.h>

#include "compiler/markers.hpp"
#include "compiler/reduction.hpp"

namespace gyre {

using namespace llvm;

constexpr const char* team_label = "gyre.team";

std::optional<ParallelLoop> as_parallel(Loop* loop) {
  auto* branch = dyn_cast<BranchInst>(loop->getHeader()->getTerminator());
  if (branch == nullptr || !branch->isConditional() || !is_marker(branch->getCondition(), Marker::parallel))
    return std::nullopt;
  const ParallelLoop parallel{.loop = loop, .marker = cast<CallInst>(branch->getCondition())};
  const auto* counter = dyn_cast<PHINode>(parallel.counter());
  if (counter == nullptr || counter->getParent() != parallel.header() || loop->contains(parallel.exit()) ||
      !loop->isLoopSimplifyForm() || !loop->isLoopInvariant(parallel.count())) {
    return std::nullopt;
  }
  const auto* start = dyn_cast<ConstantInt>(counter->getIncomingValueForBlock(loop->getLoopPreheader()));
  return start != nullptr && start->isZero() ? std::optional(parallel) : std::nullopt;
}

LoopStructure::LoopStructure(Function& task) : dominators(task), loops(dominators) {
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&task)) {
    if (!loops.isLoopHeader(block) || nest_of(block)) continue;
    LoopNest nest;
    for (Loop* loop = loops.getLoopFor(block); const auto parallel = as_parallel(loop);) {
      if (is_team_loop(*parallel)) break;
      nest.push_back(*parallel);
      if (loop->getSubLoops().size() != 1) break;
      loop = loop->getSubLoops().front();
    }
    if (!nest.empty()) nests.push_back(nest);
  }
}

std::optional<std::uint32_t> LoopStructure::nest_of(const BasicBlock* block) const {
  const auto found = find_if(nests, [&](const LoopNest& nest) { return nest.front().loop->contains(block); });
  return found != nests.end() ? std::optional<std::uint32_t>(found - nests.begin()) : std::nullopt;
}

std::optional<std::uint32_t> LoopStructure::nest_finished_by(const BasicBlock* block) const {
  for (const auto [number, nest] : enumerate(nests)) {
    if (nest.front().exit() == block && !is_dead_end(block) && contribution_in(*nest.front().loop) != nullptr &&
        any_of(*block, std::mem_fn(&Instruction::mayWriteToMemory)))
      return number;
  }
  return std::nullopt;
}

void mark_team_loop(const ParallelLoop& loop) {
  loop.marker->setMetadata(team_label, MDNode::get(loop.marker->getContext(), {}));
}

bool is_team_loop(const ParallelLoop& loop) { return loop.marker->hasMetadata(team_label); }

void emit_parallel_loop(IRBuilder<>& builder, Value* count, function_ref<void(Value*)> body) {
  BasicBlock* before = builder.GetInsertBlock();
  const auto new_block = [&] { return BasicBlock::Create(builder.getContext(), "", before->getParent()); };
  BasicBlock* header = new_block();
  BasicBlock* inside = new_block();
  BasicBlock* exit = new_block();
  builder.CreateBr(header);
  builder.SetInsertPoint(header);
  PHINode* counter = builder.CreatePHI(builder.getInt64Ty(), 2);
  builder.CreateCondBr(emit_marker(builder, Marker::parallel, builder.getInt1Ty(), {counter, count}), inside, exit);
  builder.SetInsertPoint(inside);
  body(counter);
  counter->addIncoming(builder.getInt64(0), before);
  counter->addIncoming(builder.CreateNSWAdd(counter, builder.getInt64(1)), builder.GetInsertBlock());
  builder.CreateBr(header);
  builder.SetInsertPoint(exit);
}

void make_sequential(CallInst& marker) {
  replace_call(marker, IRBuilder<>(&marker).CreateICmpSLT(marker.getArgOperand(0), marker.getArgOperand(1)));
}

bool is_dead_end(const BasicBlock* block) {
  // Simplifying a loop may put an empty block in front.
  const BasicBlock* next = block->getSingleSuccessor();
  if (next != nullptr && &block->front() == block->getTerminator()) block = next;
  return isa<UnreachableInst>(block->getTerminator());
}

}  // namespace gyre
