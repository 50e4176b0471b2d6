// Finds a task's parallel loops.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

#include <llvm/IR/IRBuilder.h>
#include <optional>
#include <vector>

namespace gyre {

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
  /// The reducing nest that the block comes right after, if the block has effects. With a script, the thread that has
  /// the total runs them, which saves a launch.
  [[nodiscard]] std::optional<std::uint32_t> nest_finished_by(const llvm::BasicBlock* block) const;

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  std::vector<LoopNest> nests;  // In an order in which they can run.
};

/// Whether the block leads only to a failure, or to nothing.
bool is_dead_end(const llvm::BasicBlock* block);

std::optional<ParallelLoop> as_parallel(llvm::Loop* loop);

/// A team loop lies inside an iteration of a grid and is no part of its nest. See `LoopSummary::in_team`.
void mark_team_loop(const ParallelLoop& loop);
bool is_team_loop(const ParallelLoop& loop);

void emit_parallel_loop(llvm::IRBuilder<>& builder, llvm::Value* count, llvm::function_ref<void(llvm::Value*)> body);

/// Replaces a loop's marker by the comparison that it stands for.
void make_sequential(llvm::CallInst& marker);

}  // namespace gyre
