#include "compiler/sort_recursion.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/llvm_passes.hpp"

namespace gyre {
namespace {

using namespace llvm;

// The sort allows itself twice the logarithm of its length, and one call waits for each level.
constexpr unsigned max_depth = 96;

CallInst* find_call(Function& caller, const Function& callee) {
  for (Instruction& instruction : instructions(caller)) {
    auto* call = dyn_cast<CallInst>(&instruction);
    if (call != nullptr && call->getCalledFunction() == &callee) return call;
  }
  return nullptr;
}

// The type of an argument that is passed as the address of a copy, as a large comparator or a reverse iterator is.
Type* copied_type(const CallInst& call, unsigned index) {
  if (Type* type = call.getParamByValType(index)) return type;
  const auto* copy = dyn_cast<AllocaInst>(call.getArgOperand(index));
  return copy != nullptr ? copy->getAllocatedType() : nullptr;
}

void defer(CallInst& call) {
  Function& function = *call.getFunction();
  BasicBlock* entry = &function.getEntryBlock();
  BasicBlock* again = entry->splitBasicBlock(entry->getFirstNonPHIOrDbgOrAlloca());
  BasicBlock* finished = BasicBlock::Create(function.getContext(), "", &function);
  for (BasicBlock& block : function) {
    if (!isa_and_nonnull<ReturnInst>(block.getTerminator())) continue;
    block.getTerminator()->eraseFromParent();
    BranchInst::Create(finished, &block);
  }
  IRBuilder<> start(entry->getTerminator());
  IRBuilder<> push(&call);
  IRBuilder<> test(finished);
  IRBuilder<> pop(BasicBlock::Create(function.getContext(), "", &function));
  IRBuilder<> leave(BasicBlock::Create(function.getContext(), "", &function));
  Type* word = start.getInt64Ty();

  Value* waiting = start.CreateAlloca(word);
  start.CreateStore(start.getInt64(0), waiting);
  Value* next = push.CreateLoad(word, waiting);
  push.CreateStore(push.CreateAdd(next, push.getInt64(1)), waiting);
  test.CreateCondBr(test.CreateIsNull(test.CreateLoad(word, waiting)), leave.GetInsertBlock(), pop.GetInsertBlock());
  leave.CreateRetVoid();
  Value* top = pop.CreateSub(pop.CreateLoad(word, waiting), pop.getInt64(1));
  pop.CreateStore(top, waiting);

  for (Argument& parameter : function.args()) {
    Type* copied = copied_type(call, parameter.getArgNo());
    Type* type = copied != nullptr ? copied : parameter.getType();
    Value* stack = start.CreateAlloca(ArrayType::get(type, max_depth));
    Value* argument = call.getArgOperand(parameter.getArgNo());
    Value* pushed = push.CreateInBoundsGEP(type, stack, next);
    Value* popped = pop.CreateInBoundsGEP(type, stack, top);
    if (copied != nullptr) {
      const std::uint64_t bytes = function.getDataLayout().getTypeAllocSize(type);
      push.CreateMemCpy(pushed, Align(1), argument, Align(1), bytes);
      pop.CreateMemCpy(&parameter, Align(1), popped, Align(1), bytes);
      continue;
    }
    push.CreateStore(argument, pushed);
    PHINode* current = PHINode::Create(type, 2, "", again->begin());
    parameter.replaceAllUsesWith(current);
    current->addIncoming(&parameter, entry);
    current->addIncoming(pop.CreateLoad(type, popped), pop.GetInsertBlock());
  }
  pop.CreateBr(again);
  call.eraseFromParent();
}

}  // namespace

void remove_sort_recursion(Module& module, Optimiser& optimiser) {
  for (Function* sort : to_vector(make_pointer_range(module))) {
    const bool is_sort = sort->getName().starts_with("_Z") && sort->getName().contains("16__introsort_loop");
    if (!is_sort || find_call(*sort, *sort) == nullptr) continue;
    optimiser.run(*sort, "sroa<preserve-cfg>");
    // The first level stays as it is, so that for a short array all the rest folds away.
    ValueToValueMapTy copies;
    Function* lower_levels = CloneFunction(sort, copies);
    defer(*find_call(*lower_levels, *sort));
    find_call(*sort, *sort)->setCalledFunction(lower_levels);
  }
}

}  // namespace gyre
