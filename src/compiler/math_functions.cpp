#include "compiler/math_functions.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <array>

namespace gyre {
namespace {

using namespace llvm;
using enum MathFunction::Cost;

// NOLINTBEGIN(modernize-use-designated-initializers): a table.
constexpr auto table = std::to_array<MathFunction>({
    {"acos", 1, vector_library, Intrinsic::acos},
    {"acosh", 1, vector_library},
    {"asin", 1, vector_library, Intrinsic::asin},
    {"asinh", 1, vector_library},
    {"atan", 1, vector_library, Intrinsic::atan},
    {"atan2", 2, vector_library, Intrinsic::atan2},
    {"atanh", 1, vector_library},
    {"cbrt", 1, vector_library},
    {"ceil", 1, instruction, Intrinsic::ceil},
    {"copysign", 2, instruction, Intrinsic::copysign},
    {"cos", 1, vector_library, Intrinsic::cos},
    {"cosh", 1, vector_library, Intrinsic::cosh},
    {"erf", 1, vector_library},
    {"erfc", 1, vector_library},
    {"exp", 1, vector_library, Intrinsic::exp},
    {"exp10", 1, vector_library, Intrinsic::exp10},
    {"exp2", 1, vector_library, Intrinsic::exp2},
    {"expm1", 1, vector_library},
    {"fabs", 1, instruction, Intrinsic::fabs},
    {"fdim", 2, library},
    {"floor", 1, instruction, Intrinsic::floor},
    {"fma", 3, instruction, Intrinsic::fma},
    {"fmax", 2, instruction, Intrinsic::maxnum},
    {"fmin", 2, instruction, Intrinsic::minnum},
    {"fmod", 2, library},
    {"hypot", 2, vector_library},
    {"ilogb", 1, library},
    {"j0", 1, library},
    {"j1", 1, library},
    {"jn", 2, library},
    {"ldexp", 2, library, Intrinsic::ldexp},
    {"lgamma", 1, library},
    {"llrint", 1, library, Intrinsic::llrint},
    {"llround", 1, library, Intrinsic::llround},
    {"log", 1, vector_library, Intrinsic::log},
    {"log10", 1, vector_library, Intrinsic::log10},
    {"log1p", 1, vector_library},
    {"log2", 1, vector_library, Intrinsic::log2},
    {"logb", 1, library},
    {"lrint", 1, library, Intrinsic::llrint},
    {"lround", 1, library, Intrinsic::llround},
    {"nearbyint", 1, instruction, Intrinsic::nearbyint},
    {"nextafter", 2, library},
    {"pow", 2, vector_library, Intrinsic::pow},
    {"remainder", 2, library},
    {"rint", 1, instruction, Intrinsic::rint},
    {"round", 1, instruction, Intrinsic::round},
    {"scalbn", 2, library, Intrinsic::ldexp},
    {"sin", 1, vector_library, Intrinsic::sin},
    {"sinh", 1, vector_library, Intrinsic::sinh},
    {"sqrt", 1, instruction, Intrinsic::sqrt},
    {"tan", 1, vector_library, Intrinsic::tan},
    {"tanh", 1, vector_library, Intrinsic::tanh},
    {"tgamma", 1, library},
    {"trunc", 1, instruction, Intrinsic::trunc},
    {"y0", 1, library},
    {"y1", 1, library},
    {"yn", 2, library},
});
// NOLINTEND(modernize-use-designated-initializers)

bool is_float_or_double(const Value* value) { return value->getType()->isFloatTy() || value->getType()->isDoubleTy(); }

Value* make_pair(IRBuilder<>& builder, Type* type, Value* first, Value* second) {
  return builder.CreateInsertValue(builder.CreateInsertValue(PoisonValue::get(type), first, 0), second, 1);
}

// Intrinsics that the table lacks, in terms of those that it has.
Value* expand(IntrinsicInst& call) {
  IRBuilder<> builder(&call);
  const auto of_operand = [&](Intrinsic::ID id) { return builder.CreateUnaryIntrinsic(id, call.getArgOperand(0)); };
  switch (call.getIntrinsicID()) {
    case Intrinsic::sincos: {
      Value* sine = of_operand(Intrinsic::sin);
      return make_pair(builder, call.getType(), sine, of_operand(Intrinsic::cos));
    }
    case Intrinsic::modf: {
      Value* x = call.getArgOperand(0);
      Value* whole = of_operand(Intrinsic::trunc);
      Value* zero = ConstantFP::getZero(x->getType());
      Value* is_whole = builder.CreateFCmpOEQ(x, whole);  // Infinities too.
      Value* fraction = builder.CreateSelect(is_whole, zero, builder.CreateFSub(x, whole));
      return make_pair(builder, call.getType(), builder.CreateCopySign(fraction, x), whole);
    }
    case Intrinsic::lround: return builder.CreateIntrinsic(call.getType(), Intrinsic::llround, call.getArgOperand(0));
    case Intrinsic::lrint: return builder.CreateIntrinsic(call.getType(), Intrinsic::llrint, call.getArgOperand(0));
    case Intrinsic::powi:
      if (isa<Constant>(call.getArgOperand(1))) return nullptr;
      return builder.CreateBinaryIntrinsic(Intrinsic::pow, call.getArgOperand(0),
                                           builder.CreateSIToFP(call.getArgOperand(1), call.getType()));
    default: return nullptr;
  }
}

void normalise_call(CallInst& call) {
  Value* replacement = nullptr;
  if (auto* intrinsic = dyn_cast<IntrinsicInst>(&call)) {
    replacement = expand(*intrinsic);
  } else if (const MathFunction* function = find_math_function(call)) {
    if (function->intrinsic == Intrinsic::not_intrinsic) {
      replace_with_call(call, function->name + (takes_float(call) ? "f" : ""));
      return;
    }
    replacement =
        IRBuilder<>(&call).CreateIntrinsic(call.getType(), function->intrinsic, SmallVector<Value*>(call.args()));
  }
  if (replacement == nullptr) return;
  call.replaceAllUsesWith(replacement);
  call.eraseFromParent();
}

}  // namespace

ArrayRef<MathFunction> math_functions() { return table; }

bool takes_float(const CallInst& call) {
  return any_of(call.args(), [](const Value* operand) { return operand->getType()->isFloatTy(); });
}

const MathFunction* find_math_function(const CallInst& call) {
  const auto* callee = dyn_cast<Function>(call.getCalledOperand());
  if (callee == nullptr || !callee->isDeclaration() || none_of(call.args(), is_float_or_double)) return nullptr;
  StringRef name = callee->getName().split('.').first;
  if (name.consume_back("_finite")) name.consume_front("__");
  if (!callee->isIntrinsic() && takes_float(call) && !name.consume_back("f")) return nullptr;
  const auto* found = find_if(table, [&](const MathFunction& function) {
    return callee->isIntrinsic() ? function.intrinsic == callee->getIntrinsicID() : function.name == name;
  });
  return found != table.end() && found->operands == call.arg_size() ? found : nullptr;
}

bool is_library_call(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  const MathFunction* function = call != nullptr ? find_math_function(*call) : nullptr;
  return function != nullptr && function->cost != MathFunction::Cost::instruction;
}

void replace_with_call(Instruction& instruction, const Twine& name) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  const SmallVector<Value*> operands(call != nullptr ? call->args() : std::as_const(instruction).operands());
  auto* type = FunctionType::get(instruction.getType(), map_to_vector(operands, std::mem_fn(&Value::getType)), false);
  Module& module = *instruction.getModule();
  Function* callee = module.getFunction(name.str());
  if (callee == nullptr || callee->getFunctionType() != type) {
    if (callee != nullptr) callee->setName(name + ".untyped");  // Declared from an address alone.
    callee = Function::Create(type, GlobalValue::ExternalLinkage, name, module);
  }
  callee->setDoesNotAccessMemory();
  callee->setDoesNotThrow();
  callee->setWillReturn();
  callee->setSpeculatable();
  instruction.replaceAllUsesWith(IRBuilder<>(&instruction).CreateCall(callee, operands));
  instruction.eraseFromParent();
}

void normalise_math(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (auto* call = dyn_cast<CallInst>(&instruction)) {
      normalise_call(*call);
    } else if (instruction.getOpcode() == Instruction::FRem && is_float_or_double(&instruction)) {
      // A GPU's own remainder is inexact.
      replace_with_call(instruction, instruction.getType()->isFloatTy() ? "fmodf" : "fmod");
    }
  }
}

}  // namespace gyre
