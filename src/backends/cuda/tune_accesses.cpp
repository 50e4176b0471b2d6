#include "backends/cuda/tune_accesses.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/math_functions.hpp"

namespace gyre::cuda {
namespace {

using namespace llvm;

// Each waits in registers.
constexpr std::uint64_t max_hoisted_bytes = 128;

void split(Instruction& access, unsigned piece_bytes) {
  IRBuilder<> builder(&access);
  Type* whole = getLoadStoreType(&access);
  Type* piece = builder.getIntNTy(piece_bytes * 8);
  Value* loaded = ConstantInt::get(whole, 0);
  for (unsigned offset = 0; offset * 8 < whole->getIntegerBitWidth(); offset += piece_bytes) {
    Value* address =
        builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), getLoadStorePointerOperand(&access), offset);
    const std::uint64_t shift = std::uint64_t{offset} * 8;
    if (auto* store = dyn_cast<StoreInst>(&access)) {
      builder.CreateStore(builder.CreateTrunc(builder.CreateLShr(store->getValueOperand(), shift), piece), address);
    } else {
      loaded = builder.CreateOr(builder.CreateShl(builder.CreateZExt(builder.CreateLoad(piece, address), whole), shift),
                                loaded);
    }
  }
  if (isa<LoadInst>(access)) access.replaceAllUsesWith(loaded);
  access.eraseFromParent();
}

bool becomes_branch(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return instruction.getOpcode() == Instruction::FDiv || is_library_call(instruction) ||
         (call != nullptr && call->getIntrinsicID() == Intrinsic::sqrt);
}

// Moves an address's arithmetic before `point`, if that is all that it takes to have it there.
bool make_available(Value* value, Instruction& point) {
  auto* instruction = dyn_cast<Instruction>(value);
  if (instruction == nullptr || instruction->getParent() != point.getParent() || instruction->comesBefore(&point))
    return true;
  if (!isa<GetElementPtrInst, BinaryOperator, CastInst>(instruction) || instruction == &point ||
      !all_of(instruction->operands(), [&](Value* operand) { return make_available(operand, point); })) {
    return false;
  }
  instruction->moveBefore(point.getIterator());
  return true;
}

}  // namespace

void split_unaligned_accesses(Function& function) {
  for (Instruction& access : make_early_inc_range(instructions(function))) {
    if (!isa<LoadInst, StoreInst>(access) || access.isAtomic() || access.isVolatile()) continue;
    const Type* type = getLoadStoreType(&access);
    const unsigned bits = type->isIntegerTy() ? type->getIntegerBitWidth() : 0;
    const unsigned alignment = getLoadStoreAlignment(&access).value();
    if (bits > alignment * 8 && bits % (alignment * 8) == 0) split(access, alignment);
  }
}

void hoist_loads(Function& function) {
  for (BasicBlock& block : function) {
    Instruction* point = nullptr;
    std::uint64_t hoisted_bytes = 0;
    for (Instruction& instruction : make_early_inc_range(block)) {
      if (instruction.mayWriteToMemory()) point = nullptr;
      if (point == nullptr && becomes_branch(instruction)) {
        point = &instruction;
        hoisted_bytes = 0;
      }
      auto* load = dyn_cast<LoadInst>(&instruction);
      if (point == nullptr || load == nullptr || !make_available(load->getPointerOperand(), *point)) continue;
      load->moveBefore(point->getIterator());
      hoisted_bytes += function.getDataLayout().getTypeStoreSize(load->getType());
      if (hoisted_bytes >= max_hoisted_bytes) point = nullptr;
    }
  }
}

}  // namespace gyre::cuda
