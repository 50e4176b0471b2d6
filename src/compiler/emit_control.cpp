#include "compiler/emit_control.hpp"

namespace gyre {

using namespace llvm;

void emit_if(IRBuilder<>& builder, Value* condition, function_ref<void()> body) {
  if (condition == builder.getTrue()) {
    body();
    return;
  }
  Function* function = builder.GetInsertBlock()->getParent();
  BasicBlock* inside = BasicBlock::Create(builder.getContext(), "", function);
  BasicBlock* after = BasicBlock::Create(builder.getContext(), "", function);
  builder.CreateCondBr(condition, inside, after);
  builder.SetInsertPoint(inside);
  body();
  builder.CreateBr(after);
  builder.SetInsertPoint(after);
}

BranchInst* emit_loop(IRBuilder<>& builder, Value* begin, Value* end, Value* step, function_ref<void(Value*)> body) {
  BranchInst* back_edge = nullptr;
  emit_if(builder, builder.CreateICmpSLT(begin, end), [&] {
    BasicBlock* before = builder.GetInsertBlock();
    BasicBlock* header = BasicBlock::Create(builder.getContext(), "", before->getParent());
    builder.CreateBr(header);
    builder.SetInsertPoint(header);
    PHINode* index = builder.CreatePHI(begin->getType(), 2);
    index->addIncoming(begin, before);
    body(index);
    Value* next = builder.CreateNSWAdd(index, step);
    index->addIncoming(next, builder.GetInsertBlock());
    BasicBlock* after = BasicBlock::Create(builder.getContext(), "", before->getParent());
    back_edge = builder.CreateCondBr(builder.CreateICmpSLT(next, end), header, after);
    builder.SetInsertPoint(after);
  });
  return back_edge;
}

}  // namespace gyre
