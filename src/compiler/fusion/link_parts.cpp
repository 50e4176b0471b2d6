#include "compiler/fusion/link_parts.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <map>

#include "compiler/accumulators.hpp"
#include "compiler/analyse_task.hpp"
#include "compiler/inline_calls.hpp"
#include "compiler/llvm_passes.hpp"
#include "compiler/markers.hpp"
#include "compiler/reduce_calls.hpp"
#include "compiler/reduction.hpp"
#include "compiler/updates.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

using namespace llvm;

LinkedPart link_kernel(Module& module, const Part& part, std::size_t number) {
  std::unique_ptr<Module> source = open_bitcode(part.task->bitcode, module.getContext());
  module.setDataLayout(source->getDataLayout());
  module.setTargetTriple(source->getTargetTriple());
  const std::array names{text("kernel.{0}", number), text("ending.{0}", number)};
  for (const auto [old, name] :
       zip(std::array{KernelAbi::body_name(part.kernel), KernelAbi::finish_name(part.kernel)}, names)) {
    Function* function = source->getFunction(old);
    if (function == nullptr) continue;
    function->setName(name);
    module.getOrInsertFunction(name, FunctionType::get(Type::getVoidTy(module.getContext()), false));
  }
  if (Linker::linkModules(module, std::move(source), Linker::LinkOnlyNeeded)) throw InternalError("linking failed");
  const LinkedPart linked{.body = module.getFunction(names[0]), .finish = module.getFunction(names[1])};
  for (Function* function : {linked.body, linked.finish}) {
    if (function != nullptr) function->setLinkage(GlobalValue::InternalLinkage);
  }
  return linked;
}

Function* adapt(Function& kernel, const Part& part, const Function& task, const KernelAbi& abi) {
  Function* adapted =
      Function::Create(task.getFunctionType(), GlobalValue::InternalLinkage, "part", kernel.getParent());
  adapted->setAttributes(task.getAttributes());
  IRBuilder<> builder(BasicBlock::Create(task.getContext(), "", adapted));
  SmallVector<Value*> arguments;
  for (const Argument& parameter : kernel.args()) {
    const bool is_index = parameter.getArgNo() < part.rank;
    arguments.push_back(is_index ? adapted->getArg(parameter.getArgNo())
                                 : static_cast<Value*>(Constant::getNullValue(parameter.getType())));
  }
  for (const PartArgument& argument : part.arguments) {
    Value* value = value_of(argument.value, *adapted);
    arguments[max_grid_rank + argument.slot] =
        argument.buffer ? builder.CreatePtrAdd(abi.buffer(*adapted, *argument.buffer), value) : value;
  }
  builder.CreateCall(&kernel, arguments);
  builder.CreateRetVoid();
  inline_all(*adapted);
  for (Instruction& instruction : instructions(*adapted)) {
    // Two tasks may take the same memory for different types.
    instruction.setMetadata(LLVMContext::MD_tbaa, nullptr);
    instruction.setMetadata(LLVMContext::MD_tbaa_struct, nullptr);
  }
  return adapted;
}

void use_accumulator(LinkedPart& linked, const KernelAbi& abi) {
  for (CallInst* contribute : calls_of(*linked.body, Marker::contribute)) {
    const Reduction reduction(*contribute);
    mark_as_operator({.step = reduction.combine, .identity = reduction.identity, .commutes = reduction.commutes});
    IRBuilder<> builder(contribute);
    reduction.emit_update(builder, abi.extra(*linked.body, Extra::accumulator), contribute->getArgOperand(1));
    linked.identity = reduction.identity;
    contribute->eraseFromParent();
  }
  if (linked.finish == nullptr) return;
  for (Instruction& instruction : instructions(*linked.finish)) {
    if (!is_total(instruction)) continue;
    instruction.setOperand(0, abi.extra(*linked.finish, Extra::accumulator));
    instruction.dropUnknownNonDebugMetadata();
  }
}

}  // namespace

std::vector<LinkedPart> link_parts(Function& task, const TaskSignature& signature) {
  const KernelAbi abi(signature);
  std::map<std::pair<Digest, std::uint32_t>, LinkedPart> kernels;
  std::vector<LinkedPart> parts;
  for (const Part& part : signature.recipe->parts) {
    LinkedPart& kernel = kernels[{part.code, part.kernel}];
    if (kernel.body == nullptr) kernel = link_kernel(*task.getParent(), part, kernels.size());
    LinkedPart& linked = parts.emplace_back(LinkedPart{.body = adapt(*kernel.body, part, task, abi)});
    if (kernel.finish != nullptr) linked.finish = adapt(*kernel.finish, part, task, abi);
    // From here on nothing that is not atomic is shared between iterations, so loads and stores can be optimised.
    make_updates_atomic(*linked.body, part.atomic_updates);
    use_accumulator(linked, abi);
  }
  return parts;
}

Value* value_of(const Quantity& quantity, const Function& function) {
  if (quantity.field) return KernelAbi::argument(function, *quantity.field);
  return ConstantInt::getSigned(Type::getInt64Ty(function.getContext()), quantity.constant);
}

SmallVector<Value*> arguments_at(const IRBuilder<>& builder, ArrayRef<Value*> indices) {
  SmallVector<Value*> arguments(make_pointer_range(builder.GetInsertBlock()->getParent()->args()));
  copy(indices, arguments.begin());
  return arguments;
}

Value* emit_is_within(IRBuilder<>& builder, const Part& part, ArrayRef<Value*> indices) {
  Value* is_inside = builder.getTrue();
  for (const auto [index, extent] : zip(indices.take_front(part.rank), part.extents)) {
    Value* end = value_of(extent, *builder.GetInsertBlock()->getParent());
    is_inside = builder.CreateAnd(builder.CreateICmpULT(index, end), is_inside);
  }
  return is_inside;
}

}  // namespace gyre
