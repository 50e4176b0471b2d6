#include "capture/rewrite_failures.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Path.h>
#include <llvm/Transforms/Utils/Local.h>

#include "capture/names.hpp"
#include "capture/unit.hpp"

namespace gyre {
namespace {

using namespace llvm;
using BlockSet = df_iterator_default_set<const BasicBlock*>;

StringRef callee_name(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  return call != nullptr ? call->getCalledOperand()->getName() : "";
}

BlockSet blocks_that_can_return(const Function& function) {
  BlockSet blocks;
  for (const BasicBlock& block : function) {
    if (!isa<ReturnInst>(block.getTerminator())) continue;
    for (const BasicBlock* before : inverse_depth_first_ext(&block, blocks)) (void)before;
  }
  return blocks;
}

std::string describe_assertion(const CallInst& call, unsigned condition, unsigned file, unsigned line) {
  const auto* number = dyn_cast<ConstantInt>(call.getArgOperand(line));
  return formatv("assertion `{0}` is false ({1}:{2})", literal_text(call.getArgOperand(condition)),
                 sys::path::filename(literal_text(call.getArgOperand(file))),
                 number != nullptr ? number->getZExtValue() : 0);
}

std::string describe_failure(const CallInst& call, const std::string& literal) {
  const StringRef symbol = callee_name(call);
  if (is_failure(call)) return literal_text(call.getArgOperand(0));
  if (symbol == "__assert_fail") return describe_assertion(call, 0, 1, 2);
  if (symbol.contains("__glibcxx_assert_fail") && call.arg_size() == 4) return describe_assertion(call, 3, 0, 1);
  if (symbol.contains("throw_wrong_shape")) return "a matrix or volume does not have its buffer's size";
  const std::string detail = literal.empty() ? "" : ": " + literal;
  if (symbol == "__cxa_throw") {
    return "it threw " + StringRef(readable_name(call.getArgOperand(1)->getName())).split(" for ").second.str() +
           detail;
  }
  const std::string name = readable_name(symbol);
  if (StringRef thrown = name; thrown.consume_front("std::__throw_")) {
    thrown.consume_back("_fmt");
    return "it threw std::" + thrown.str();
  }
  return "it called " + name + detail;
}

struct Failure {
  const CallInst* call = nullptr;
  std::string literal;  // The first one on the way, which is usually the message.
};

Failure first_failure_from(const BasicBlock& start) {
  Failure failure;
  for (const BasicBlock* block : depth_first(&start)) {
    for (const Instruction& instruction : *block) {
      const auto* call = dyn_cast<CallInst>(&instruction);
      if (call == nullptr) continue;
      for (const Value* argument : call->args()) {
        if (failure.literal.empty()) failure.literal = literal_text(argument);
      }
      if (call->doesNotReturn()) return {.call = call, .literal = failure.literal};
    }
  }
  return failure;
}

FunctionCallee fail_function(Module& module) {
  LLVMContext& context = module.getContext();
  const auto attributes = AttributeList::get(context, AttributeList::FunctionIndex,
                                             {Attribute::NoReturn, Attribute::NoUnwind, Attribute::Cold});
  return module.getOrInsertFunction(fail_name, attributes, Type::getVoidTy(context), PointerType::getUnqual(context));
}

}  // namespace

bool is_failure(const Instruction& instruction) { return callee_name(instruction) == fail_name; }

bool catches_exceptions(const Function& function) {
  if (!function.hasPersonalityFn()) return false;
  const BlockSet can_return = blocks_that_can_return(function);
  return any_of(instructions(function), [&](const Instruction& instruction) {
    return callee_name(instruction) == "__cxa_begin_catch" && can_return.contains(instruction.getParent());
  });
}

void rewrite_failures(Function& function) {
  for (BasicBlock& block : function) {
    if (auto* invoke = dyn_cast<InvokeInst>(block.getTerminator())) changeToCall(invoke);
  }
  function.setPersonalityFn(nullptr);
  removeUnreachableBlocks(function);

  const BlockSet can_return = blocks_that_can_return(function);
  struct Rewrite {
    BasicBlock* block;
    std::string message;
    DebugLoc location;
  };
  SmallVector<Rewrite> rewrites;
  for (BasicBlock& block : function) {
    const auto is_live = [&](const BasicBlock* before) { return can_return.contains(before); };
    if (is_live(&block) || !(block.isEntryBlock() || any_of(predecessors(&block), is_live))) continue;
    const Failure failure = first_failure_from(block);
    if (failure.call == nullptr || (failure.call == &block.front() && is_failure(block.front()))) continue;
    rewrites.push_back({&block, describe_failure(*failure.call, failure.literal), failure.call->getDebugLoc()});
  }
  for (const auto& [block, message, location] : rewrites) {
    changeToUnreachable(&*block->getFirstNonPHIIt());
    IRBuilder<> builder(block->getTerminator());
    builder.SetCurrentDebugLocation(location);
    builder.CreateCall(fail_function(*function.getParent()), builder.CreateGlobalString(message));
  }
  removeUnreachableBlocks(function);
}

}  // namespace gyre
