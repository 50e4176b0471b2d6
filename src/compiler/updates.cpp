#include "compiler/updates.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/pointer_origins.hpp"

namespace gyre {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

constexpr const char* update_label = "gyre.update";

// The writes that can happen after the load and before the store, the store's own earlier executions included.
SmallVector<Instruction*> writes_between(LoadInst& load, StoreInst& store) {
  SmallVector<Instruction*> writes;
  SmallPtrSet<BasicBlock*, 8> seen;
  SmallVector<Instruction*> pending{&store};
  while (!pending.empty()) {
    Instruction* last = pending.pop_back_val();
    Instruction* instruction = last->getPrevNode();
    for (; instruction != nullptr && instruction != &load; instruction = instruction->getPrevNode()) {
      if (instruction->mayWriteToMemory() && !memory_uses(*instruction).empty()) writes.push_back(instruction);
    }
    if (instruction == &load) continue;
    for (BasicBlock* before : predecessors(last->getParent())) {
      if (seen.insert(before).second) pending.push_back(before->getTerminator());
    }
  }
  return writes;
}

bool depends_on(const Value* value, const LoadInst& old) {
  SmallPtrSet<const Value*, 16> reached{&old};
  SmallVector<const Value*> pending{&old};
  while (!pending.empty()) {
    for (const User* user : pending.pop_back_val()->users()) {
      if (reached.insert(user).second) pending.push_back(user);
    }
  }
  return reached.contains(value);
}

/// `new = old op operand`, or `old + operand * factor`, where neither depends on `old`.
struct Operation {
  AtomicRMWInst::BinOp op;
  Value* operand;
  Value* factor = nullptr;
};

std::optional<Operation> match_operation(Value* stored, const Value* old, const LoadInst& load) {
  using enum AtomicRMWInst::BinOp;
  Value* operand = nullptr;
  Value* factor = nullptr;
  const auto was = m_Specific(old);
  const auto other = m_Value(operand);
  std::optional<AtomicRMWInst::BinOp> op;
  const auto attempt = [&](AtomicRMWInst::BinOp candidate, const auto& pattern) {
    if (!op && match(stored, pattern)) op = candidate;
  };
  attempt(Add, m_c_Add(was, other));
  attempt(Sub, m_Sub(was, other));
  attempt(And, m_c_And(was, other));
  attempt(Or, m_c_Or(was, other));
  attempt(Xor, m_c_Xor(was, other));
  attempt(Min, m_c_SMin(was, other));
  attempt(Max, m_c_SMax(was, other));
  attempt(UMin, m_c_UMin(was, other));
  attempt(UMax, m_c_UMax(was, other));
  attempt(FAdd, m_c_FAdd(was, other));
  attempt(FSub, m_FSub(was, other));
  attempt(FAdd, m_Intrinsic<Intrinsic::fmuladd>(other, m_Value(factor), was));
  if (!op || depends_on(operand, load) || (factor != nullptr && depends_on(factor, load))) return std::nullopt;
  return Operation{.op = *op, .operand = operand, .factor = factor};
}

Combine combine_of(AtomicRMWInst::BinOp op) {
  switch (op) {
    case AtomicRMWInst::And: return Combine::bit_and;
    case AtomicRMWInst::Or: return Combine::bit_or;
    case AtomicRMWInst::Xor: return Combine::bit_xor;
    case AtomicRMWInst::Min:
    case AtomicRMWInst::UMin: return Combine::minimum;
    case AtomicRMWInst::Max:
    case AtomicRMWInst::UMax: return Combine::maximum;
    default: return Combine::add;
  }
}

// Operations that commute, but that no atomic instruction does.
Combine match_commuting(Value* stored, const Value* old, const LoadInst& load) {
  Value* operand = nullptr;
  const auto was = m_Specific(old);
  const auto other = m_Value(operand);
  const auto is = [&](const auto&... patterns) {
    return (match(stored, patterns) || ...) && !depends_on(operand, load);
  };
  if (is(m_c_Mul(was, other), m_c_FMul(was, other), m_Shl(was, other), m_FDiv(was, other))) return Combine::multiply;
  if (is(m_OrdOrUnordFMin(was, other), m_OrdOrUnordFMin(other, was), m_c_Intrinsic<Intrinsic::minnum>(was, other))) {
    return Combine::minimum;
  }
  if (is(m_OrdOrUnordFMax(was, other), m_OrdOrUnordFMax(other, was), m_c_Intrinsic<Intrinsic::maxnum>(was, other))) {
    return Combine::maximum;
  }
  return Combine::ordered;
}

Combine classify(LoadInst& load, StoreInst& store) {
  Value* stored = store.getValueOperand();
  Value* old = &load;
  // `float += double` and its like compute in a wider type.
  if (isa<FPTruncInst, TruncInst>(stored) && load.hasOneUse() && isa<CastInst>(load.user_back())) {
    stored = cast<Instruction>(stored)->getOperand(0);
    old = load.user_back();
  }
  const std::optional<Operation> operation = match_operation(stored, old, load);
  if (!operation) return match_commuting(stored, old, load);
  if (old->hasOneUse() && stored->hasOneUse()) return combine_of(operation->op);
  return combine_of(operation->op) == Combine::add ? Combine::counting : Combine::ordered;
}

// An atomic instruction takes the place of the store, so nothing before that may need the old or the new value.
std::optional<Operation> single_instruction(LoadInst& load, StoreInst& store) {
  Value* stored = store.getValueOperand();
  const auto follows_store = [&](const User* user) {
    const auto* instruction = cast<Instruction>(user);
    return user == stored || user == &store ||
           (instruction->getParent() == store.getParent() && store.comesBefore(instruction));
  };
  if (!all_of(load.users(), follows_store) || !isa<Instruction>(stored) || !stored->hasOneUse()) return std::nullopt;
  return match_operation(stored, &load, load);
}

void use_instruction(LoadInst& load, StoreInst& store, Operation operation) {
  IRBuilder<> builder(&store);
  Value* operand = operation.operand;
  if (operation.factor != nullptr) operand = builder.CreateFMul(operand, operation.factor);
  if (operation.op == AtomicRMWInst::FSub) {
    operation.op = AtomicRMWInst::FAdd;
    operand = builder.CreateFNeg(operand);
  }
  Value* old = builder.CreateAtomicRMW(operation.op, store.getPointerOperand(), operand, store.getAlign(),
                                       AtomicOrdering::Monotonic);
  auto* stored = cast<Instruction>(store.getValueOperand());
  store.eraseFromParent();
  stored->eraseFromParent();
  load.replaceAllUsesWith(old);
  load.eraseFromParent();
}

// Runs everything from the load again if another thread got there first.
void use_retry_loop(LoadInst& load, StoreInst& store) {
  BasicBlock* retry = load.getParent()->splitBasicBlock(&load);
  BasicBlock* attempt = store.getParent();
  BasicBlock* done = attempt->splitBasicBlock(&store);
  load.setAtomic(AtomicOrdering::Monotonic);
  attempt->getTerminator()->eraseFromParent();
  IRBuilder<> builder(attempt);
  Type* bits = builder.getIntNTy(load.getType()->getPrimitiveSizeInBits());
  Value* old = builder.CreateBitCast(&load, bits);
  Value* fresh = builder.CreateBitCast(store.getValueOperand(), bits);
  // A running minimum or maximum soon stops changing, and then its threads no longer contend.
  BasicBlock* if_changed = BasicBlock::Create(store.getContext(), "", attempt->getParent(), done);
  builder.CreateCondBr(builder.CreateICmpEQ(old, fresh), done, if_changed);
  builder.SetInsertPoint(if_changed);
  Value* exchange = builder.CreateAtomicCmpXchg(store.getPointerOperand(), old, fresh, store.getAlign(),
                                                AtomicOrdering::Monotonic, AtomicOrdering::Monotonic);
  builder.CreateCondBr(builder.CreateExtractValue(exchange, 1), done, retry);
  store.eraseFromParent();
}

// Moves the load, and what is computed from it, down to the store, past writes to other places. The members of a
// struct are all read before the first is written, and each needs a retry loop of its own.
bool close_up(LoadInst& load, StoreInst& store) {
  if (load.getParent() != store.getParent()) return false;
  SmallSetVector<Instruction*, 8> moved;
  moved.insert(&load);
  for (Instruction& instruction : make_range(load.getIterator(), store.getIterator())) {
    if (none_of(instruction.operands(), [&](Value* operand) { return moved.contains(dyn_cast<Instruction>(operand)); }))
      continue;
    if (instruction.mayReadOrWriteMemory()) return false;
    moved.insert(&instruction);
  }
  for (Instruction* instruction : moved) instruction->moveBefore(store.getIterator());
  return true;
}

bool fits_an_atomic(const StoreInst& store) {
  const Type* type = store.getAccessType();
  const std::uint64_t bits = type->getPrimitiveSizeInBits();
  return store.isSimple() && (type->isIntegerTy() || type->isFloatingPointTy()) &&
         is_contained({8U, 16U, 32U, 64U}, bits) && store.getAlign().value() * 8 >= bits;
}

}  // namespace

std::optional<Update> find_update(StoreInst& store, const Loop& loop, const DominatorTree& dominators,
                                  AAResults& aliases) {
  if (!fits_an_atomic(store)) return std::nullopt;
  for (User* user : store.getPointerOperand()->users()) {
    auto* load = dyn_cast<LoadInst>(user);
    if (load == nullptr || !load->isSimple() ||
        load->getType()->getScalarSizeInBits() != store.getAccessType()->getPrimitiveSizeInBits() ||
        load->getType()->isVectorTy() || !loop.contains(load) || !dominators.dominates(load, &store)) {
      continue;
    }
    const SmallVector<Instruction*> writes = writes_between(*load, store);
    const auto is_elsewhere = [&](const Instruction* write) {
      return !isModSet(aliases.getModRefInfo(write, MemoryLocation::get(load)));
    };
    if (writes.empty() || (all_of(writes, is_elsewhere) && close_up(*load, store))) {
      return Update{.load = load, .store = &store, .combine = classify(*load, store)};
    }
  }
  return std::nullopt;
}

void mark_update(const Update& update, std::uint32_t access) {
  LLVMContext& context = update.store->getContext();
  // The arms of a branch may each end an update that one load began, so a load has a list of numbers.
  MDNode* number = MDNode::get(context, ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(context), access)));
  update.store->setMetadata(update_label, number);
  update.load->setMetadata(update_label, MDNode::concatenate(update.load->getMetadata(update_label), number));
}

void make_updates_atomic(Function& body, ArrayRef<std::uint32_t> accesses) {
  MapVector<std::uint32_t, std::pair<LoadInst*, StoreInst*>> updates;
  for (Instruction& instruction : instructions(body)) {
    const MDNode* numbers = instruction.getMetadata(update_label);
    if (numbers == nullptr) continue;
    for (const MDOperand& operand : numbers->operands()) {
      const std::uint32_t access = mdconst::extract<ConstantInt>(operand)->getZExtValue();
      if (!is_contained(accesses, access)) continue;
      if (auto* load = dyn_cast<LoadInst>(&instruction)) updates[access].first = load;
      if (auto* store = dyn_cast<StoreInst>(&instruction)) updates[access].second = store;
    }
  }
  for (const auto& [load, store] : make_second_range(updates)) {
    const bool shares_load = load->getMetadata(update_label)->getNumOperands() > 1;
    if (const auto operation = single_instruction(*load, *store); operation && !shares_load) {
      use_instruction(*load, *store, *operation);
    } else {
      use_retry_loop(*load, *store);
    }
  }
}

}  // namespace gyre
