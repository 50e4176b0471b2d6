#include "compiler/reduce_calls.hpp"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <map>

#include "capture/rewrite_failures.hpp"
#include "compiler/check_supported.hpp"
#include "compiler/combine.hpp"
#include "compiler/inline_calls.hpp"
#include "compiler/markers.hpp"
#include "compiler/math_functions.hpp"
#include "compiler/parallel_loops.hpp"
#include "compiler/pointer_origins.hpp"
#include "compiler/scalar_analysis.hpp"
#include "compiler/source_place.hpp"

namespace gyre {
namespace {

using namespace llvm;

constexpr const char* operator_label = "gyre.operator";
constexpr const char* simplify_operator =
    "sroa<modify-cfg>,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,loop(loop-rotate,loop-unroll-full),"
    "sroa<modify-cfg>,gvn,instcombine<no-verify-fixpoint>,simplifycfg";

/// The operands of `gyre_reduce`.
struct ReduceCall {
  CallInst* call;

  [[nodiscard]] Value* total() const { return call->getArgOperand(0); }
  [[nodiscard]] Value* value() const { return call->getArgOperand(1); }
  [[nodiscard]] Function* combine() const { return cast<Function>(call->getArgOperand(2)); }
  [[nodiscard]] Function* identity() const { return cast<Function>(call->getArgOperand(3)); }
  [[nodiscard]] std::uint64_t bytes() const { return cast<ConstantInt>(call->getArgOperand(4))->getZExtValue(); }
  [[nodiscard]] Align alignment() const { return cast<ConstantInt>(call->getArgOperand(5))->getAlignValue(); }
  [[nodiscard]] Constant* commutes() const { return cast<Constant>(call->getArgOperand(6)); }
};

void flatten_operator(Function& on_memory, Optimiser& optimiser) {
  inline_calls(on_memory, optimiser);
  check_no_host_code(on_memory);
  rewrite_failures(on_memory);
  normalise_math(on_memory);
  check_supported(on_memory);
  optimiser.run(on_memory, simplify_operator);
}

// The value as numbers: those that the operator stores, and integers for the rest.
Type* members_of(const ReduceCall& reduce) {
  Function& combine = *reduce.combine();
  const DataLayout& layout = combine.getDataLayout();
  std::map<std::uint64_t, Type*> stored;
  for (const Instruction& instruction : instructions(combine)) {
    const auto* store = dyn_cast<StoreInst>(&instruction);
    std::int64_t offset = 0;
    if (store != nullptr &&
        GetPointerBaseWithConstantOffset(store->getPointerOperand(), offset, layout) == combine.getArg(0)) {
      stored[offset] = store->getAccessType()->getScalarType();
      const std::uint64_t size = layout.getTypeStoreSize(stored[offset]);
      for (std::uint64_t more = size; more < layout.getTypeStoreSize(store->getAccessType()); more += size)
        stored[offset + more] = stored[offset];
    }
  }
  SmallVector<Type*> members;
  for (std::uint64_t offset = 0; offset < reduce.bytes(); offset += layout.getTypeAllocSize(members.back())) {
    const std::uint64_t room =
        std::min<std::uint64_t>(commonAlignment(reduce.alignment(), offset).value(), sizeof(double));
    Type* type = stored.contains(offset) ? stored[offset] : nullptr;
    const bool fits = type != nullptr && (type->isIntegerTy() || type->isFloatingPointTy()) &&
                      layout.getTypeAllocSizeInBits(type) == type->getPrimitiveSizeInBits() &&
                      layout.getTypeAllocSize(type) <= room;
    members.push_back(fits ? type : Type::getIntNTy(combine.getContext(), room * 8));
  }
  return members.size() == 1 ? members.front() : StructType::get(combine.getContext(), members);
}

// A function that leaves its `operands` values in memory for `on_memory`, and gives what that leaves in the first.
Function* on_values(const ReduceCall& reduce, Function& on_memory, unsigned operands, Optimiser& optimiser) {
  Type* type = members_of(reduce);
  Function* function = Function::Create(FunctionType::get(type, SmallVector<Type*>(operands, type), false),
                                        GlobalValue::InternalLinkage, "step", on_memory.getParent());
  IRBuilder<> builder(BasicBlock::Create(function->getContext(), "", function));
  SmallVector<Value*> places;
  for (unsigned operand = 0; operand < on_memory.arg_size(); ++operand) {
    AllocaInst* place = builder.CreateAlloca(type);
    place->setAlignment(reduce.alignment());
    builder.CreateStore(
        operand < operands ? static_cast<Value*>(function->getArg(operand)) : Constant::getNullValue(type), place);
    places.push_back(place);
  }
  builder.CreateCall(&on_memory, places);
  builder.CreateRet(builder.CreateLoad(type, places.front()));
  inline_all(*function);
  stripDebugInfo(*function);
  optimiser.run(*function, simplify_operator);
  if (any_of(instructions(*function), is_failure)) {
    refuse(*reduce.call, "the operator of its reduction can throw or fail an assertion",
           "Check the values in the loop, before they are combined.");
  }
  return function;
}

Function* make_step(const ReduceCall& reduce, Optimiser& optimiser) {
  flatten_operator(*reduce.identity(), optimiser);
  flatten_operator(*reduce.combine(), optimiser);
  const Function* identity = on_values(reduce, *reduce.identity(), 0, optimiser);
  auto* constant = dyn_cast<Constant>(identity->back().getTerminator()->getOperand(0));
  if (constant == nullptr)
    refuse(*reduce.call, "the identity of its reduction is not a constant", "Return a literal from identity().");
  Function* step = on_values(reduce, *reduce.combine(), 2, optimiser);
  mark_as_operator({.step = step, .identity = constant, .commutes = reduce.commutes()->isOneValue()});
  return step;
}

UserOperator operator_of(Function& step) {
  const MDNode* label = step.getMetadata(operator_label);
  return {.step = &step,
          .identity = mdconst::extract<Constant>(label->getOperand(0)),
          .commutes = mdconst::extract<Constant>(label->getOperand(1))->isOneValue()};
}

// The outermost parallel loop in which nothing but this reduction touches its total.
const Loop* carrying_loop(const ReduceCall& reduce, const LoopInfo& loops, const PointerOrigins& origins,
                          AAResults& aliases) {
  const MemoryLocation total(reduce.total(), reduce.bytes());
  const PointerOrigins::Objects objects = origins.with_overlapping(origins.of(reduce.total()));
  const auto interferes = [&](Instruction& instruction) {
    const bool is_alike = is_marker(&instruction, Marker::reduce) && instruction.getOperand(0) == reduce.total() &&
                          instruction.getOperand(2) == reduce.combine();
    return any_of(memory_uses(instruction), [&](const MemoryUse& use) {
      const auto* bytes = dyn_cast<ConstantInt>(use.bytes);
      const MemoryLocation place =
          bytes != nullptr ? MemoryLocation(use.pointer, bytes->getZExtValue()) : MemoryLocation::getAfter(use.pointer);
      return !(is_alike && use.writes) && origins.of(use.pointer).anyCommon(objects) &&
             !aliases.isNoAlias(place, total);
    });
  };
  const Loop* chosen = nullptr;
  for (Loop* loop = loops.getLoopFor(reduce.call->getParent()); loop != nullptr; loop = loop->getParentLoop()) {
    if (!loop->isLoopInvariant(reduce.total()) ||
        any_of(loop->blocks(), [&](BasicBlock* block) { return any_of(*block, interferes); }))
      break;
    if (as_parallel(loop)) chosen = loop;
  }
  return chosen;
}

CallInst* emit_step(IRBuilder<>& builder, const ReduceCall& reduce, Function& step, Value* total, Value* value) {
  const auto load = [&](Value* place) {
    return builder.CreateAlignedLoad(step.getReturnType(), place, reduce.alignment());
  };
  CallInst* result = builder.CreateCall(&step, {load(total), load(value)});
  builder.CreateAlignedStore(result, total, reduce.alignment());
  return result;
}

// A total that others may change meanwhile is not read before the loop. It gets one step after it, among `updates`.
AllocaInst* carry_total(const ReduceCall& reduce, const Loop& loop, Function& step, bool may_be_shared,
                        SmallVectorImpl<CallInst*>& updates) {
  Type* type = step.getReturnType();
  IRBuilder<> builder(&reduce.call->getFunction()->getEntryBlock().front());
  AllocaInst* carried = builder.CreateAlloca(type);
  builder.SetInsertPoint(loop.getLoopPreheader()->getTerminator());
  Value* identity = operator_of(step).identity;
  builder.CreateStore(may_be_shared ? identity : builder.CreateAlignedLoad(type, reduce.total(), reduce.alignment()),
                      carried);
  SmallVector<BasicBlock*> exits;
  loop.getUniqueExitBlocks(exits);
  erase_if(exits, is_dead_end);
  for (BasicBlock* exit : exits) {
    builder.SetInsertPoint(exit->getFirstInsertionPt());
    if (may_be_shared) {
      updates.push_back(emit_step(builder, reduce, step, reduce.total(), carried));
    } else {
      builder.CreateAlignedStore(builder.CreateLoad(type, carried), reduce.total(), reduce.alignment());
    }
  }
  return carried;
}

// Whether each number of the result depends on no other number of the total, so that each can be atomic on its own.
bool is_memberwise(Function& step) {
  if (!step.getReturnType()->isStructTy()) return true;
  return step.size() == 1 && all_of(step.getArg(0)->users(), [](User* user) {
           auto* member = dyn_cast<ExtractValueInst>(user);
           if (member == nullptr) return false;
           const SetVector<Value*> dependents = dependents_of(*member);
           return all_of(dependents, [&](Value* value) {
             const auto* part = dyn_cast<InsertValueInst>(value);
             return part == nullptr || !dependents.contains(part->getOperand(1)) ||
                    part->getIndices() == member->getIndices();
           });
         });
}

// An iteration that first sets the total has it to itself, by the loop's promise.
bool is_set_within(const ReduceCall& reduce, const Loop& loop, const DominatorTree& dominators) {
  const Value* total = reduce.total()->stripInBoundsConstantOffsets();
  return any_of(loop.blocks(), [&](BasicBlock* block) {
    return any_of(*block, [&](Instruction& one) {
      return isa<StoreInst, MemIntrinsic>(one) && dominators.dominates(&one, reduce.call) &&
             memory_uses(one).back().pointer->stripInBoundsConstantOffsets() == total;
    });
  });
}

void claim_total(const ReduceCall& reduce, const Loop* carrying) {
  IRBuilder<> builder(carrying != nullptr ? carrying->getLoopPreheader()->getTerminator() : reduce.call);
  builder.SetCurrentDebugLocation(reduce.call->getDebugLoc());
  emit_marker(builder, Marker::claim, builder.getVoidTy(), {reduce.total(), builder.getInt64(reduce.bytes())});
}

}  // namespace

void mark_as_operator(const UserOperator& op) {
  Function& step = *op.step;
  step.addFnAttr(Attribute::NoInline);
  step.setDoesNotAccessMemory();
  step.setDoesNotThrow();
  step.setWillReturn();
  Constant* commutes = ConstantInt::getBool(step.getContext(), op.commutes);
  step.setMetadata(operator_label, MDNode::get(step.getContext(), {ConstantAsMetadata::get(op.identity),
                                                                   ConstantAsMetadata::get(commutes)}));
}

std::optional<UserOperator> operator_called_by(const Value* value) {
  const auto* call = dyn_cast<CallInst>(value);
  Function* step = call != nullptr ? call->getCalledFunction() : nullptr;
  return step != nullptr && step->hasMetadata(operator_label) ? std::optional(operator_of(*step)) : std::nullopt;
}

bool lower_reduce_calls(Function& task, const TaskSignature& signature, Optimiser& optimiser) {
  if (calls_of(task, Marker::reduce).empty()) return false;
  optimiser.run(task, "loop-simplify");
  LoopStructure structure(task);
  const PointerOrigins origins(task, signature);
  ScalarAnalysis analysis(task, structure.dominators, structure.loops);
  BasicAAResult by_address(task.getDataLayout(), task, analysis.library, analysis.assumptions);
  AAResults aliases(analysis.library);
  aliases.addAAResult(by_address);
  SmallVector<std::tuple<ReduceCall, const Loop*, bool>> reductions;
  for (CallInst* call : calls_of(task, Marker::reduce)) {
    const Loop* loop = carrying_loop({call}, structure.loops, origins, aliases);
    const auto nest = structure.nest_of(call->getParent());
    const Loop* outermost = nest ? structure.nests[*nest].front().loop : nullptr;
    const bool may_be_shared = nest && loop != outermost && !is_set_within({call}, *outermost, structure.dominators);
    reductions.emplace_back(ReduceCall{call}, loop, may_be_shared);
  }

  DenseMap<const Function*, Function*> steps;
  MapVector<std::pair<const Loop*, const Value*>, AllocaInst*> carried;
  SmallVector<CallInst*> updates;
  for (const auto& [reduce, loop, may_be_shared] : reductions) {
    Function*& step = steps[reduce.combine()];
    if (step == nullptr) step = make_step(reduce, optimiser);
    Value* total = reduce.total();
    if (loop != nullptr) {
      AllocaInst*& variable = carried[{loop, total}];
      total = variable = variable != nullptr ? variable : carry_total(reduce, *loop, *step, may_be_shared, updates);
    }
    IRBuilder<> builder(reduce.call);
    if (may_be_shared && (!reduce.commutes()->isOneValue() || !is_memberwise(*step))) claim_total(reduce, loop);
    CallInst* result = emit_step(builder, reduce, *step, total, reduce.value());
    if (loop == nullptr && structure.nest_of(result->getParent())) updates.push_back(result);
    reduce.call->eraseFromParent();
  }
  PromoteMemToReg(to_vector(make_second_range(carried)), structure.dominators);
  // With its arithmetic in sight, a step on memory that iterations share is an update like any other.
  for (CallInst* call : updates) {
    InlineFunctionInfo info;
    (void)InlineFunction(*call, info);
  }
  return true;
}

}  // namespace gyre
