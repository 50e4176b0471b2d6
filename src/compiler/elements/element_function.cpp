#include "compiler/elements/element_function.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "compiler/describe_accesses.hpp"
#include "compiler/fusion/recompute.hpp"
#include "compiler/inline_calls.hpp"
#include "compiler/kernel_abi.hpp"
#include "compiler/markers.hpp"

namespace gyre {
namespace {

using namespace llvm;
using Kind = ElementRecipe::Argument::Kind;

constexpr const char* unknown_name = "gyre.unknown";
// No instcombine, which would disguise indices and formulas. Whatever compiles the result does the rest.
constexpr const char* simplify =
    "sroa<modify-cfg>,instsimplify,simplifycfg,sroa<modify-cfg>,early-cse<memssa>,simplifycfg,instsimplify,adce";

Value* emit_unknown(IRBuilder<>& builder, llvm::Type* type) {
  Module& module = *builder.GetInsertBlock()->getModule();
  Function* unknown =
      Function::Create(FunctionType::get(type, false), GlobalValue::ExternalLinkage, unknown_name, module);
  unknown->setDoesNotAccessMemory();
  unknown->setDoesNotThrow();
  unknown->setWillReturn();
  return builder.CreateCall(unknown);
}

void mark_constant(Instruction& load) {
  load.setMetadata(LLVMContext::MD_invariant_load, MDNode::get(load.getContext(), {}));
}

Value* emit_argument(IRBuilder<>& builder, const ElementRecipe::Argument& argument, llvm::Type* type) {
  if (argument.kind == Kind::unknown) return emit_unknown(builder, type);
  if (argument.kind == Kind::constant) return builder.CreateBitOrPointerCast(builder.getInt64(argument.constant), type);
  const bool is_tensor = argument.kind == Kind::tensor;
  Value* list =
      builder.GetInsertBlock()->getParent()->getArg(is_tensor ? ElementFunction::tensors : ElementFunction::values);
  LoadInst* word = builder.CreateAlignedLoad(type, builder.CreateConstGEP1_64(type, list, argument.number), Align(8));
  mark_constant(*word);
  return is_tensor ? builder.CreatePtrAdd(word, builder.getInt64(argument.constant)) : word;
}

// In 32 bits if possible, since a GPU is slow to divide more.
SmallVector<Value*> emit_indices(IRBuilder<>& builder, Value* index, const Extents& extents) {
  std::int64_t left = extents[0] * extents[1] * extents[2];
  if (left <= INT32_MAX) index = builder.CreateTrunc(index, builder.getInt32Ty());
  SmallVector<Value*> indices;
  for (const std::int64_t extent : extents) {
    Constant* divisor = ConstantInt::get(index->getType(), extent);
    Value* own = left == extent && extent > 1 ? index : builder.CreateURem(index, divisor);
    indices.push_back(builder.CreateZExt(own, builder.getInt64Ty()));
    index = builder.CreateUDiv(index, divisor);
    left /= extent;
  }
  return indices;
}

// Of a complex number, that of its parts.
llvm::Type* lane_type(Type type, LLVMContext& context) {
  if (type < Type::f32) return llvm::Type::getIntNTy(context, 8 * size_of(type));
  return type == Type::f32 || type == Type::c32 ? llvm::Type::getFloatTy(context) : llvm::Type::getDoubleTy(context);
}

void redirect_accesses(Function& function, const ElementRecipe& recipe, Value* incoming, Value* outgoing) {
  const LabelledAccesses labelled = find_accesses(function);
  for (const std::uint32_t access : recipe.constant_loads) {
    for (Instruction* load : labelled.lookup({access, 0})) mark_constant(*load);
  }
  for (const auto& [access, member, is_outgoing] : recipe.accesses) {
    for (const unsigned stores : {0, 1}) {
      for (Instruction* instruction : labelled.lookup({access, stores})) {
        IRBuilder<> builder(instruction);
        instruction->setOperand(stores,
                                builder.CreatePtrAdd(is_outgoing ? outgoing : incoming, builder.getInt64(member)));
        instruction->dropUnknownNonDebugMetadata();
      }
    }
  }
}

}  // namespace

ElementFunction::ElementFunction(const ElementRecipe& recipe, StringRef name, bool names_operations)
    : module_(open_bitcode(recipe.task->bitcode, context_)) {
  expect(module_->materializeAll());
  Function* body = module_->getFunction(KernelAbi::body_name(recipe.kernel));
  IRBuilder<> builder(context_);
  llvm::Type* pointer = builder.getPtrTy();
  function_ = Function::Create(
      FunctionType::get(builder.getInt32Ty(), {builder.getInt64Ty(), pointer, pointer, pointer}, false),
      GlobalValue::ExternalLinkage, name, *module_);
  builder.SetInsertPoint(BasicBlock::Create(context_, "", function_));

  llvm::Type* lane = lane_type(recipe.type, context_);
  const unsigned lanes = recipe.type >= Type::c32 ? 2 : 1;
  const auto make_local = [&] {
    AllocaInst* local = builder.CreateAlloca(ArrayType::get(lane, lanes));
    local->setAlignment(Align(vector_bytes));
    return local;
  };
  const auto copy_element = [&](Value* to, Value* from) {
    for (unsigned number = 0; number < lanes; ++number) {
      Value* value = from != nullptr ? builder.CreateLoad(lane, builder.CreateConstGEP1_32(lane, from, number))
                                     : emit_unknown(builder, lane);
      builder.CreateStore(value, builder.CreateConstGEP1_32(lane, to, number));
    }
  };
  Value* incoming = make_local();
  Value* outgoing = recipe.is_in_place ? incoming : make_local();
  copy_element(incoming, function_->getArg(element));
  if (!recipe.is_in_place) copy_element(outgoing, nullptr);

  SmallVector<Value*> arguments = emit_indices(builder, function_->getArg(index), recipe.extents);
  for (const auto [slot, argument] : enumerate(recipe.arguments))
    arguments.push_back(emit_argument(builder, argument, KernelAbi::argument(*body, slot)->getType()));
  builder.CreateCall(body, arguments);
  if (recipe.gives_element) copy_element(function_->getArg(element), outgoing);
  builder.CreateRet(builder.getInt32(recipe.gives_element ? 1 : 0));

  inline_all(*function_);
  redirect_accesses(*function_, recipe, incoming, outgoing);
  for (CallInst* question : calls_of(*function_, Marker::has_native))
    replace_call(*question, builder.getInt1(names_operations));
  Optimiser optimiser;
  optimiser.run(*function_, simplify);
  if (lower_locations(*function_)) optimiser.run(*function_, simplify);
  finish_pass(*module_, "making a function of one element");
}

ElementFunction::~ElementFunction() = default;

bool ElementFunction::is_complete() const {
  return none_of(*module_,
                 [](const Function& one) { return one.getName().starts_with(unknown_name) && !one.use_empty(); });
}

}  // namespace gyre
