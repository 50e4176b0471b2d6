// Finds a task's parallel loops, and decides which of them form grids.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

#include <optional>
#include <vector>

namespace gyre {

class PointerOrigins;

/// A loop whose header ends in `br (marker(counter, count)), body, exit`.
struct ParallelLoop {
  llvm::Loop* loop;
  llvm::CallInst* marker;

  [[nodiscard]] llvm::Value* counter() const { return marker->getArgOperand(0); }
  [[nodiscard]] llvm::Value* count() const { return marker->getArgOperand(1); }
  [[nodiscard]] llvm::BasicBlock* header() const { return loop->getHeader(); }
  [[nodiscard]] llvm::BasicBlock* body() const { return header()->getTerminator()->getSuccessor(0); }
  [[nodiscard]] llvm::BasicBlock* exit() const { return header()->getTerminator()->getSuccessor(1); }
};

/// An outermost parallel loop, and then those that are directly inside it, one in each.
using LoopNest = llvm::SmallVector<ParallelLoop, 3>;

/// The loops of a function that is in LLVM's simplified loop form. Stale once its control flow changes.
struct LoopStructure {
  explicit LoopStructure(llvm::Function& task);

  [[nodiscard]] std::optional<std::uint32_t> nest_of(const llvm::BasicBlock* block) const;

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  std::vector<LoopNest> nests;  // In an order in which they can run.
};

/// Whether the block leads only to a failure, or to nothing.
bool is_dead_end(const llvm::BasicBlock* block);

/// Refuses an outermost parallel loop that is left early, or that carries a variable from one iteration to the next.
void check_outer_loops(llvm::Function& task, const LoopStructure& structure);

/// Makes sequential every inner parallel loop that cannot join its grid. Afterwards each nest is one grid.
void form_grids(llvm::Function& task, LoopStructure& structure, const PointerOrigins& origins);

}  // namespace gyre
