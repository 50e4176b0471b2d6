#include "compiler/simplify_task.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "compiler/llvm_passes.hpp"
#include "compiler/split_accesses.hpp"

namespace gyre {
namespace {

using namespace llvm;

constexpr const char* hidden_store_name = "gyre.store";

// Stands for stores of one type, and tells LLVM only which memory they touch.
Function* declare_hidden_store(Module& module, Type* stored) {
  IRBuilder<> types(module.getContext());
  Function* function =
      Function::Create(FunctionType::get(types.getVoidTy(), {types.getPtrTy(), stored, types.getInt64Ty()}, false),
                       GlobalValue::ExternalLinkage, hidden_store_name, module);
  function->setMemoryEffects(MemoryEffects::argMemOnly(ModRefInfo::Mod));
  function->addParamAttr(0, Attribute::getWithCaptureInfo(module.getContext(), CaptureInfo::none()));
  function->setDoesNotThrow();
  function->setWillReturn();
  return function;
}

void replace_access(Instruction& old, Instruction* replacement) {
  replacement->setAAMetadata(old.getAAMetadata());
  old.eraseFromParent();
}

}  // namespace

void simplify_task(Function& task, Optimiser& optimiser) {
  split_struct_accesses(task);
  DenseMap<Type*, Function*> hidden;
  for (Instruction& instruction : make_early_inc_range(instructions(task))) {
    auto* store = dyn_cast<StoreInst>(&instruction);
    if (store == nullptr || !store->isSimple() || is_private(store->getPointerOperand())) continue;
    Value* value = store->getValueOperand();
    Function*& callee = hidden[value->getType()];
    if (callee == nullptr) callee = declare_hidden_store(*task.getParent(), value->getType());
    IRBuilder<> builder(store);
    replace_access(*store, builder.CreateCall(callee, {store->getPointerOperand(), value,
                                                       builder.getInt64(store->getAlign().value())}));
  }

  optimiser.run(task, "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,early-cse<memssa>");
  // What is still in private memory may hide the address of a buffer.
  if (any_of(task.getEntryBlock(), IsaPred<AllocaInst>)) {
    optimiser.run(task,
                  "sroa<preserve-cfg>,gvn<no-pre;no-load-pre>,instcombine<no-verify-fixpoint>,sroa<preserve-cfg>");
  }
  if (task.size() > 4) optimiser.run(task, "jump-threading,early-cse<memssa>,adce,simplifycfg");

  for (Instruction& instruction : make_early_inc_range(instructions(task))) {
    auto* call = dyn_cast<CallInst>(&instruction);
    if (call == nullptr || !call->getCalledOperand()->getName().starts_with(hidden_store_name)) continue;
    const Align alignment(cast<ConstantInt>(call->getArgOperand(2))->getZExtValue());
    Value* value = call->getArgOperand(1);
    // A float member of a struct that was passed as an integer.
    if (auto* cast = dyn_cast<BitCastInst>(value); cast != nullptr && cast->getSrcTy()->isFloatingPointTy())
      value = cast->getOperand(0);
    replace_access(*call, IRBuilder<>(call).CreateAlignedStore(value, call->getArgOperand(0), alignment));
  }
}

}  // namespace gyre
