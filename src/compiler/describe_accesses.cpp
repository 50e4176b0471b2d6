#include "compiler/describe_accesses.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TypeBasedAliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include <llvm/IR/InstIterator.h>
#include "compiler/combine.hpp"
#include "compiler/dependent_calls.hpp"
#include "compiler/expression_builder.hpp"
#include "compiler/group_kernel.hpp"
#include "compiler/markers.hpp"
#include "compiler/scalar_analysis.hpp"
#include "compiler/source_place.hpp"
#include "compiler/updates.hpp"

namespace gyre {
namespace {

using namespace llvm;

constexpr const char* access_label = "gyre.access";

/// Expresses values, and whether blocks run, in terms of the iteration numbers of the loops around them.
class IterationSpace : public ExpressionBuilder {
 public:
  IterationSpace(Function& task, const TaskSignature& signature, const LoopStructure& structure,
                 const PointerOrigins& origins, ScalarEvolution& evolution, TaskSummary& summary)
      : ExpressionBuilder(summary.nodes, signature, origins),
        structure_(structure),
        evolution_(evolution),
        post_dominators_(task),
        loops_(summary.loops),
        has_grid_(signature.grid_field),
        first_shared_(signature.scratch() + 1),
        shared_arrays_(calls_of(task, Marker::shared)) {
    for (unsigned id = 0; has_grid_ && id < 2 * max_grid_rank; ++id) {
      loops_.push_back({.count = leaf(Op::field, *signature.grid_field + id), .exact = true, .in_kernel = true});
    }
    const ReversePostOrderTraversal<Function*> order(&task);
    is_irreducible_ = containsIrreducibleCFG<const BasicBlock*>(order, structure.loops);
  }

  /// Whether the block runs in a given iteration of the loops around it.
  NodeId guard(const BasicBlock* block) {
    if (const auto found = guards_.find(block); found != guards_.end()) return found->second;
    const NodeId computed = compute_guard(block);
    return guards_[block] = computed;
  }

  std::uint32_t number(const Loop* loop) {
    if (const auto found = numbers_.find(loop); found != numbers_.end()) return found->second;
    const LoopSummary described = describe(*loop);
    loops_.push_back(described);
    return numbers_[loop] = loops_.size() - 1;
  }

  [[nodiscard]] std::optional<std::uint32_t> kernel_of(const BasicBlock* block) const {
    return has_grid_ ? 0 : structure_.nest_of(block);
  }

  [[nodiscard]] std::optional<std::uint32_t> shared_array(const Value* object) const {
    const auto* found = find(shared_arrays_, object);
    return found != shared_arrays_.end()
               ? std::optional<std::uint32_t>(first_shared_ + (found - shared_arrays_.begin()))
               : std::nullopt;
  }

  /// Outermost first. A `Grid` counts as six loops around everything: three over groups, and three over threads.
  std::vector<std::uint32_t> loops_around(const BasicBlock* block) {
    std::vector<std::uint32_t> around;
    for (const Loop* loop = structure_.loops.getLoopFor(block); loop != nullptr; loop = loop->getParentLoop()) {
      around.insert(around.begin(), number(loop));
    }
    if (has_grid_) around.insert(around.begin(), {0, 1, 2, 3, 4, 5});
    return around;
  }

 protected:
  NodeId of_call(const Instruction& call) override {
    if (const auto array = shared_array(&call)) return leaf(Op::constant, nominal_address(*array));
    const bool is_local = is_marker(&call, Marker::local_id);
    if (!is_local && !is_marker(&call, Marker::group_id)) return opaque(&call);
    return convert(Op::resize, leaf(Op::index, dimension_of(call) + (is_local ? max_grid_rank : 0)), 32);
  }

  NodeId of_phi(const PHINode& phi) override {
    const BasicBlock* block = phi.getParent();
    if (is_irreducible_) return opaque(&phi);
    if (structure_.loops.isLoopHeader(block)) {
      const Loop* loop = structure_.loops.getLoopFor(block);
      if (const auto parallel = as_parallel(*loop); parallel && parallel->counter() == &phi)
        return leaf(Op::index, number(loop));
      const auto* recurrence = dyn_cast<SCEVAddRecExpr>(evolution_.getSCEV(const_cast<PHINode*>(&phi)));
      return recurrence != nullptr && recurrence->isAffine() ? of_evolution(recurrence) : opaque(&phi);
    }
    if (!all_of(phi.blocks(), [&](const BasicBlock* from) { return same_loop(from, block); })) return opaque(&phi);
    NodeId merged = of(phi.getIncomingValue(0));
    for (unsigned index = 1; index < phi.getNumIncomingValues(); ++index) {
      merged = select(edge_guard(phi.getIncomingBlock(index), block), of(phi.getIncomingValue(index)), merged);
    }
    return merged;
  }

  [[nodiscard]] bool is_fixed_during_launch(const Value* value) const override {
    const auto* instruction = dyn_cast<Instruction>(value);
    return instruction == nullptr || !kernel_of(instruction->getParent());
  }

 private:
  [[nodiscard]] bool same_loop(const BasicBlock* a, const BasicBlock* b) const {
    return structure_.loops.getLoopFor(a) == structure_.loops.getLoopFor(b);
  }

  static std::optional<ParallelLoop> as_parallel(const Loop& loop) {
    return gyre::as_parallel(const_cast<Loop*>(&loop));
  }

  LoopSummary describe(const Loop& loop) {
    if (const auto parallel = as_parallel(loop)) {
      return {.count = of(parallel->count()),
              .exact = true,
              .in_kernel = true,
              .in_grid = !is_team_loop(*parallel),
              .in_team = is_team_loop(*parallel)};
    }
    SmallVector<Loop::Edge> exits;
    loop.getExitEdges(exits);
    erase_if(exits, [](const Loop::Edge& edge) { return is_dead_end(edge.second); });
    const SCEV* repeats = exits.size() == 1 ? evolution_.getExitCount(&loop, exits.front().first)
                                            : evolution_.getSymbolicMaxBackedgeTakenCount(&loop);
    const NodeId count = binary(Op::add, convert(Op::zext, of_evolution(repeats), 64), leaf(Op::constant, 1));
    return {.count = count, .exact = exits.size() == 1, .in_kernel = kernel_of(loop.getHeader()).has_value()};
  }

  static std::optional<Op> evolution_op(SCEVTypes kind) {
    switch (kind) {
      case scAddExpr: return Op::add;
      case scMulExpr: return Op::mul;
      case scUDivExpr: return Op::udiv;
      case scSMinExpr: return Op::smin;
      case scSMaxExpr: return Op::smax;
      case scUMinExpr:
      case scSequentialUMinExpr: return Op::umin;
      case scUMaxExpr: return Op::umax;
      default: return std::nullopt;
    }
  }

  NodeId of_evolution(const SCEV* expression) {
    const unsigned width = isa<SCEVCouldNotCompute>(expression) ? 0 : width_of(expression->getType());
    if (width == 0) return leaf(Op::opaque, 0);
    if (const auto* constant = dyn_cast<SCEVConstant>(expression)) return of(constant->getValue());
    if (const auto* unknown = dyn_cast<SCEVUnknown>(expression)) return of(unknown->getValue());
    const auto operand = [&](unsigned index) { return of_evolution(expression->operands()[index]); };
    if (isa<SCEVCastExpr>(expression)) {
      return convert(isa<SCEVZeroExtendExpr>(expression) ? Op::zext : Op::resize, operand(0), width);
    }
    const auto* combination = dyn_cast<SCEVNAryExpr>(expression);
    const bool no_wrap = combination != nullptr && combination->hasNoSignedWrap();
    if (const auto* recurrence = dyn_cast<SCEVAddRecExpr>(expression);
        recurrence != nullptr && recurrence->isAffine()) {
      const NodeId index = convert(Op::resize, leaf(Op::index, number(recurrence->getLoop())), width);
      return binary(Op::add, operand(0), binary(Op::mul, operand(1), index), no_wrap);
    }
    const std::optional<Op> op = evolution_op(expression->getSCEVType());
    if (!op) return leaf(Op::opaque, 0, width);
    NodeId result = operand(0);
    for (unsigned index = 1; index < expression->operands().size(); ++index)
      result = binary(*op, result, operand(index));
    return result;
  }

  NodeId edge_guard(const BasicBlock* from, const BasicBlock* to) {
    const Loop* left = structure_.loops.getLoopFor(from);
    if (left == nullptr || left->contains(to)) return binary(Op::bit_and, guard(from), edge_condition(*from, *to));
    // A loop that is entered is left by its one way out, unless it fails.
    SmallVector<BasicBlock*> exits;
    left->getUniqueExitBlocks(exits);
    erase_if(exits, is_dead_end);
    const bool is_only_exit = exits.size() == 1 && left->getParentLoop() == structure_.loops.getLoopFor(to);
    return is_only_exit ? guard(left->getHeader()) : leaf(Op::opaque, 0, 1);
  }

  // In the same iteration, that is.
  [[nodiscard]] bool always_follows(const BasicBlock* block, const BasicBlock* above) const {
    if (!post_dominators_.dominates(block, above)) return false;
    const Loop* loop = structure_.loops.getLoopFor(block);
    if (loop == nullptr || structure_.dominators.dominates(block, loop->getLoopLatch())) return true;
    const SmallPtrSet<BasicBlock*, 1> avoiding{const_cast<BasicBlock*>(block)};
    return !isPotentiallyReachable(above, loop->getLoopLatch(), &avoiding);
  }

  NodeId compute_guard(const BasicBlock* block) {
    if (block->isEntryBlock()) return truth(true);
    if (is_irreducible_) return leaf(Op::opaque, 0, 1);
    const BasicBlock* above = structure_.dominators.getNode(block)->getIDom()->getBlock();
    if (structure_.loops.isLoopHeader(block)) return edge_guard(above, block);
    if (same_loop(above, block)) {
      const Loop* loop = structure_.loops.getLoopFor(block);
      const bool is_parallel_body = loop != nullptr && above == loop->getHeader() && as_parallel(*loop);
      if (is_parallel_body || always_follows(block, above)) return guard(above);
    }
    NodeId any = truth(false);
    for (const BasicBlock* from : predecessors(block)) any = binary(Op::bit_or, any, edge_guard(from, block));
    return any;
  }

  const LoopStructure& structure_;
  ScalarEvolution& evolution_;
  PostDominatorTree post_dominators_;
  std::vector<LoopSummary>& loops_;
  bool has_grid_;
  std::uint32_t first_shared_;
  SmallVector<CallInst*> shared_arrays_;
  bool is_irreducible_ = false;
  DenseMap<const BasicBlock*, NodeId> guards_;
  DenseMap<const Loop*, std::uint32_t> numbers_;
};

using Updates = DenseMap<const Instruction*, Update>;

// Each update is found under its load and under its store.
Updates find_updates(Function& task, const LoopStructure& structure, const PointerOrigins& origins,
                     ScalarAnalysis& analysis) {
  BasicAAResult by_address(task.getDataLayout(), task, analysis.library, analysis.assumptions);
  TypeBasedAAResult by_type(false);
  AAResults aliases(analysis.library);
  aliases.addAAResult(by_address);
  aliases.addAAResult(by_type);
  SmallVector<std::pair<StoreInst*, const Loop*>> stores;
  for (const LoopNest& nest : structure.nests) {
    for (BasicBlock* block : nest.back().loop->blocks()) {
      for (Instruction& instruction : *block) {
        auto* store = dyn_cast<StoreInst>(&instruction);
        if (store != nullptr && !origins.buffers(origins.of(store->getPointerOperand())).empty())
          stores.emplace_back(store, nest.back().loop);
      }
    }
  }
  // The first round may replace a load that an earlier update began with; the second finds everything in place.
  for (const auto& [store, loop] : stores) isolate_update(*store, *loop, structure.dominators, origins, aliases);
  Updates updates;
  for (const auto& [store, loop] : stores) {
    LoadInst* load = isolate_update(*store, *loop, structure.dominators, origins, aliases);
    if (load == nullptr) continue;
    const Update update{.load = load, .store = store, .combine = find_combination(*load, *store).combine};
    updates.try_emplace(load, update);
    updates.try_emplace(store, update);
  }
  return updates;
}

// A pointer that may be to any of several buffers does not write those of const elements.
std::vector<std::uint32_t> buffers_of(const MemoryUse& use, const TaskSignature& signature,
                                      const PointerOrigins& origins) {
  std::vector<std::uint32_t> buffers = origins.buffers(origins.of(use.pointer));
  const auto is_const = [&](std::uint32_t buffer) {
    return buffer != signature.scratch() && signature.aliases[buffer].is_const;
  };
  if (use.writes && !all_of(buffers, is_const)) std::erase_if(buffers, is_const);
  return buffers;
}

Access describe(const Instruction& instruction, const MemoryUse& use, IterationSpace& space) {
  const BasicBlock* block = instruction.getParent();
  const AccessKind plain = use.writes ? AccessKind::write : AccessKind::read;
  Access access{.kind = instruction.isAtomic() && use.writes ? AccessKind::atomic : plain,
                .kernel = space.kernel_of(block),
                .address = space.of(use.pointer),
                .size = space.convert(Op::zext, space.of(use.bytes), 64),
                .guard = instruction.isAtomic() ? space.leaf(Op::opaque, 0, 1) : space.guard(block),
                .where = user_frame(instruction),
                .is_simple = isa<LoadInst, StoreInst>(instruction) && !instruction.isAtomic()};
  const bool has_value = isa<StoreInst, MemSetInst>(instruction);
  access.value =
      has_value ? space.of(instruction.getOperand(isa<StoreInst>(instruction) ? 0 : 1)) : space.leaf(Op::opaque, 0);
  access.loops = space.loops_around(block);
  return access;
}

bool compares_buffers(const Instruction& instruction, const PointerOrigins& origins) {
  if (!isa<ICmpInst>(instruction) && instruction.getOpcode() != Instruction::Sub) return false;
  const auto buffers = [&](unsigned side) {
    const Value* value = instruction.getOperand(side);
    if (const auto* number = dyn_cast<PtrToIntInst>(value)) value = number->getPointerOperand();
    return value->getType()->isPointerTy() ? origins.buffers(origins.of(value)) : std::vector<std::uint32_t>();
  };
  return !buffers(0).empty() && !buffers(1).empty() && buffers(0) != buffers(1);
}

void label(Instruction& instruction, std::uint32_t access) {
  Constant* number = ConstantInt::get(Type::getInt32Ty(instruction.getContext()), access);
  instruction.setMetadata(access_label, MDNode::get(instruction.getContext(), ConstantAsMetadata::get(number)));
}

void describe_update(const Update& update, bool is_store, std::uint32_t number, Access& access) {
  access.kind = is_store ? AccessKind::update : AccessKind::update_read;
  access.combine = update.combine;
  if (!is_store) return;
  mark_update(update, number);
  if (update.load->getParent() == update.store->getParent()) label(*update.load, number);
}

std::vector<Access> take_claims(Function& task, const TaskSignature& signature, const PointerOrigins& origins,
                                IterationSpace& space) {
  std::vector<Access> claims;
  for (CallInst* call : calls_of(task, Marker::claim)) {
    const MemoryUse use{.pointer = call->getArgOperand(0), .bytes = call->getArgOperand(1), .writes = true};
    Access claim = describe(*call, use, space);
    claim.buffers = buffers_of(use, signature, origins);
    if (!claim.buffers.empty()) claims.push_back(std::move(claim));
    call->eraseFromParent();
  }
  return claims;
}

}  // namespace

LabelledAccesses find_accesses(Function& body) {
  LabelledAccesses found;
  for (Instruction& instruction : instructions(body)) {
    const MDNode* number = instruction.getMetadata(access_label);
    if (number == nullptr) continue;
    const auto access =
        static_cast<std::uint32_t>(mdconst::extract<ConstantInt>(number->getOperand(0))->getZExtValue());
    found[{access, isa<StoreInst>(instruction)}].push_back(&instruction);
  }
  return found;
}

void describe_accesses(Function& task, const TaskSignature& signature, LoopStructure& structure,
                       const PointerOrigins& origins, TaskSummary& summary) {
  ScalarAnalysis analysis(task, structure.dominators, structure.loops);
  IterationSpace space(task, signature, structure, origins, analysis.evolution, summary);
  const Updates updates = find_updates(task, structure, origins, analysis);
  const auto early = find_early_instructions(task);
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&task)) {
    space.guard(block);  // In this order, so that the recursion stays shallow.
    for (Instruction& instruction : *block) {
      summary.compares_addresses |= compares_buffers(instruction, origins);
      const auto update = updates.find(&instruction);
      for (const MemoryUse& use : memory_uses(instruction)) {
        if (const auto array = space.shared_array(getUnderlyingObject(use.pointer))) {
          summary.shared_accesses.emplace_back(describe(instruction, use, space)).buffers = {*array};
        }
        std::vector<std::uint32_t> buffers = buffers_of(use, signature, origins);
        // An update stands for its load too, unless that also happens without the store.
        const bool is_part =
            update != updates.end() && !use.writes && update->second.store->getParent() == instruction.getParent();
        if (buffers.empty() || is_part || is_marker(&instruction, Marker::contribute)) continue;
        Access access = describe(instruction, use, space);
        access.buffers = std::move(buffers);
        access.is_early = early.contains(&instruction);
        access.follows = structure.nest_finished_by(block);
        label(instruction, summary.accesses.size());
        if (update != updates.end()) describe_update(update->second, use.writes, summary.accesses.size(), access);
        summary.accesses.push_back(std::move(access));
      }
    }
  }
  summary.claims = take_claims(task, signature, origins, space);
}

}  // namespace gyre
