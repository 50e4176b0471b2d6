#include "capture/make_portable.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

namespace gyre {
namespace {

using namespace llvm;

AttributeList portable_attributes(LLVMContext& context, const AttributeList& original, unsigned parameters) {
  AttrBuilder kept(context);
  for (const auto kind :
       {Attribute::NoReturn, Attribute::NoUnwind, Attribute::WillReturn, Attribute::MustProgress, Attribute::Memory}) {
    if (original.hasFnAttr(kind)) kept.addAttribute(original.getFnAttr(kind));
  }
  AttributeList result = original.removeFnAttributes(context).addFnAttributes(context, kept);
  for (unsigned index = 0; index < parameters; ++index) {
    result = result.removeParamAttribute(context, index, Attribute::NoFPClass);
  }
  return result.removeRetAttribute(context, Attribute::NoFPClass);
}

bool reports_undefined_behaviour(const BasicBlock* block) {
  return any_of(*block, [](const Instruction& instruction) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    if (call == nullptr) return false;
    const StringRef name = call->getCalledOperand()->getName();
    return name.starts_with("__ubsan_handle_") || name == "llvm.ubsantrap";
  });
}

// UBSan's checks are the front end's own branches, unlike those of other sanitizers, which come after this plugin.
void remove_sanitizer_checks(Function& function) {
  for (BasicBlock& block : function) {
    auto* branch = dyn_cast<BranchInst>(block.getTerminator());
    if (branch == nullptr || !branch->isConditional()) continue;
    for (const unsigned side : {0, 1}) {
      if (!reports_undefined_behaviour(branch->getSuccessor(side))) continue;
      branch->setCondition(ConstantInt::getBool(function.getContext(), side == 1));
    }
  }
  removeUnreachableBlocks(function);
}

// -frounding-math and -ffp-model=strict spell each operation as an intrinsic that carries the mode.
Value* plain_form(ConstrainedFPIntrinsic& call) {
  IRBuilder<> builder(&call);
  const SmallVector<Value*> operands(call.arg_begin(), call.arg_begin() + call.getNonMetadataArgCount());
  if (auto* compare = dyn_cast<ConstrainedFPCmpIntrinsic>(&call)) {
    return builder.CreateFCmp(compare->getPredicate(), operands[0], operands[1]);
  }
  const StringRef name = Intrinsic::getBaseName(call.getIntrinsicID()).rsplit('.').second;
  for (unsigned opcode = Instruction::BinaryOpsBegin; opcode < Instruction::CastOpsEnd; ++opcode) {
    if (name != Instruction::getOpcodeName(opcode) || name == "trunc") continue;
    if (Instruction::isBinaryOp(opcode)) return builder.CreateNAryOp(opcode, operands);
    return builder.CreateCast(static_cast<Instruction::CastOps>(opcode), operands[0], call.getType());
  }
  return builder.CreateIntrinsic(call.getType(), Intrinsic::lookupIntrinsicID("llvm." + name.str()), operands);
}

bool is_host_bookkeeping(const Instruction& instruction) {
  const auto* call = dyn_cast<IntrinsicInst>(&instruction);
  return call != nullptr && (isa<InstrProfInstBase>(call) || call->getIntrinsicID() == Intrinsic::fake_use ||
                             call->getIntrinsicID() == Intrinsic::prefetch);
}

// At -O1 clang forbids unrolling loop by loop, just as `#pragma nounroll` does.
void allow_unrolling(Instruction& branch) {
  if (MDNode* loop = branch.getMetadata(LLVMContext::MD_loop)) {
    branch.setMetadata(LLVMContext::MD_loop,
                       makePostTransformationMetadata(branch.getContext(), loop, {"llvm.loop.unroll.disable"}, {}));
  }
}

void make_body_portable(Function& function) {
  remove_sanitizer_checks(function);
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (auto* constrained = dyn_cast<ConstrainedFPIntrinsic>(&instruction)) {
      constrained->replaceAllUsesWith(plain_form(*constrained));
      constrained->eraseFromParent();
    } else if (is_host_bookkeeping(instruction)) {
      instruction.eraseFromParent();
    }
  }
  for (Instruction& instruction : instructions(function)) {
    if (isa<FPMathOperator>(instruction)) instruction.copyFastMathFlags(FastMathFlags());
    instruction.setMetadata(LLVMContext::MD_prof, nullptr);
    allow_unrolling(instruction);
    if (auto* call = dyn_cast<CallBase>(&instruction)) {
      call->setAttributes(portable_attributes(function.getContext(), call->getAttributes(), call->arg_size()));
    }
  }
}

}  // namespace

void make_portable(Module& module) {
  stripNonLineTableDebugInfo(module);
  module.setModuleInlineAsm("");
  module.setSourceFileName("");
  for (NamedMDNode& node : make_early_inc_range(module.named_metadata())) {
    if (node.getName() != "llvm.dbg.cu") node.eraseFromParent();
  }
  module.addModuleFlag(Module::Warning, "Debug Info Version", DEBUG_METADATA_VERSION);

  for (GlobalObject& object : module.global_objects()) {
    object.setComdat(nullptr);
    object.setSection("");
    if (object.hasAvailableExternallyLinkage()) object.setLinkage(GlobalValue::LinkOnceODRLinkage);
  }
  for (Function& function : module) {
    if (function.isIntrinsic()) continue;
    function.setAttributes(portable_attributes(module.getContext(), function.getAttributes(), function.arg_size()));
    function.eraseMetadata(LLVMContext::MD_func_sanitize);
    if (!function.isDeclaration()) make_body_portable(function);
  }
}

}  // namespace gyre
