#include "backends/cuda/block_bins.hpp"

#include <llvm/ADT/SetVector.h>

#include "backends/cuda/registers.hpp"
#include "compiler/combine.hpp"
#include "compiler/emit_control.hpp"
#include "support/worklist.hpp"

namespace gyre::cuda {
namespace {

using namespace llvm;

constexpr std::array commuting{AtomicRMWInst::Add, AtomicRMWInst::FAdd, AtomicRMWInst::And,
                               AtomicRMWInst::Or,  AtomicRMWInst::Xor,  AtomicRMWInst::Min,
                               AtomicRMWInst::Max, AtomicRMWInst::UMin, AtomicRMWInst::UMax};

// One of the updates through these pointers, if they are all alike and the pointers have no other use.
const AtomicRMWInst* only_update(ArrayRef<Argument*> buffers) {
  SetVector<const Value*> uses;
  uses.insert_range(buffers);
  for_each_growing(uses, [&](const Value* value) {
    if (isa<Argument, GetElementPtrInst>(value)) uses.insert_range(value->users());
  });
  const AtomicRMWInst* first = nullptr;
  for (const Value* use : uses) {
    if (isa<Argument, GetElementPtrInst>(use)) continue;
    const auto* update = dyn_cast<AtomicRMWInst>(use);
    if (first == nullptr) first = update;
    if (update == nullptr || !update->use_empty() || update->getOrdering() != AtomicOrdering::Monotonic ||
        update->getOperation() != first->getOperation() || update->getType() != first->getType() ||
        update->getType()->isVectorTy() || update->getType()->getPrimitiveSizeInBits() < 32)
      return nullptr;
  }
  return first != nullptr && is_contained(commuting, first->getOperation()) ? first : nullptr;
}

void emit_barrier(IRBuilder<>& builder) {
  builder.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all, builder.getInt32(0));
}

}  // namespace

BlockBins::BlockBins(const Kernel& kernel) : kernel_(kernel) {
  const KernelAbi abi(kernel.request().signature);
  for (const auto& [buffer, bytes] : kernel.request().facts.bins) {
    const std::array arguments{abi.buffer(kernel.body(), buffer), abi.buffer(kernel.tile_body(), buffer)};
    const AtomicRMWInst* update = only_update(arguments);
    if (update == nullptr) continue;
    Type* type = ArrayType::get(update->getType(), bytes * 8 / update->getType()->getPrimitiveSizeInBits());
    auto* memory = new GlobalVariable(kernel.module(), type, false, GlobalValue::InternalLinkage, UndefValue::get(type),
                                      "bins", nullptr, GlobalValue::NotThreadLocal, shared_space);
    memory->setAlignment(Align(vector_bytes));
    copies_.push_back({.slot = abi.buffer_slots()[buffer],
                       .memory = memory,
                       .operation = update->getOperation(),
                       .identity = identity_of(update->getOperation(), update->getType())});
    for (Argument* argument : arguments)
      argument->replaceAllUsesWith(ConstantExpr::getAddrSpaceCast(memory, argument->getType()));
  }
}

void BlockBins::for_each_bin(IRBuilder<>& builder, Value* thread, std::int64_t threads,
                             function_ref<void(const Copy&, Value* bin, Value* address)> visit) const {
  for (const Copy& copy : copies_) {
    emit_loop(builder, thread, builder.getInt32(copy.memory->getValueType()->getArrayNumElements()),
              builder.getInt32(threads), [&](Value* bin) {
                visit(copy, bin, builder.CreateInBoundsGEP(copy.identity->getType(), copy.memory, bin));
              });
  }
}

void BlockBins::emit_clear(IRBuilder<>& builder, Value* thread, std::int64_t threads) const {
  for_each_bin(builder, thread, threads,
               [&](const Copy& copy, Value* /*bin*/, Value* address) { builder.CreateStore(copy.identity, address); });
  emit_barrier(builder);
}

// A bin that is as it started may be no bin at all, but a member of another type that must stay as it is.
void BlockBins::emit_add_up(IRBuilder<>& builder, Value* thread, std::int64_t threads) const {
  emit_barrier(builder);
  for_each_bin(builder, thread, threads, [&](const Copy& copy, Value* bin, Value* address) {
    Type* type = copy.identity->getType();
    Value* value = builder.CreateLoad(type, address);
    const auto bits = [&](Value* number) {
      return builder.CreateBitCast(number, builder.getIntNTy(type->getPrimitiveSizeInBits()));
    };
    emit_if(builder, builder.CreateICmpNE(bits(value), bits(copy.identity)), [&] {
      builder.CreateAtomicRMW(copy.operation,
                              builder.CreateInBoundsGEP(type, kernel_.parameter(builder, copy.slot), bin), value,
                              MaybeAlign(), AtomicOrdering::Monotonic);
    });
  });
}

}  // namespace gyre::cuda
