#include "compiler/place_variables.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <set>

#include "compiler/pointer_origins.hpp"
#include "support/refusal.hpp"
#include "support/text.hpp"
#include "support/worklist.hpp"

namespace gyre {
namespace {

using namespace llvm;

constexpr std::size_t max_repeated_writes = 32;
constexpr std::uint64_t max_private_bytes = 256 << 10;

struct Usage {
  std::set<std::uint32_t> nests;
  SmallVector<Instruction*> serial_writes;
  bool written_in_nest = false;
  bool needed_by_serial_code = false;  // Read there, or pointed to by something that a kernel cannot recompute.
};

// A write whose effect depends on nothing but its operands.
bool is_repeatable(const Instruction& write, const AllocaInst& variable) {
  const auto uses = memory_uses(write);
  if (getUnderlyingObject(uses.back().pointer) != &variable) return false;
  if (isa<MemTransferInst>(write)) return isa<Constant>(uses.front().pointer);
  return isa<StoreInst, MemSetInst>(write);
}

Usage usage_of(const AllocaInst& variable, Function& task, const LoopStructure& structure,
               const PointerOrigins& origins) {
  const auto points_here = [&](const Value* value) { return origins.of(value).test(origins.object(variable)); };
  Usage usage;
  for (BasicBlock& block : task) {
    const std::optional<std::uint32_t> nest = structure.nest_of(&block);
    for (Instruction& instruction : block) {
      const bool keeps_address = (isa<PHINode>(instruction) && points_here(&instruction)) ||
                                 (isa<StoreInst>(instruction) && points_here(instruction.getOperand(0)));
      if (!nest && keeps_address) usage.needed_by_serial_code = true;
      for (const MemoryUse& use : memory_uses(instruction)) {
        if (!points_here(use.pointer)) continue;
        if (nest) {
          usage.nests.insert(*nest);
          usage.written_in_nest |= use.writes;
        } else if (use.writes && is_repeatable(instruction, variable)) {
          usage.serial_writes.push_back(&instruction);
        } else {
          usage.needed_by_serial_code = true;
        }
      }
    }
  }
  return usage;
}

bool is_table(const Usage& usage, const LoopStructure& structure) {
  if (usage.written_in_nest || usage.serial_writes.empty() || usage.serial_writes.size() > max_repeated_writes) {
    return false;
  }
  const BasicBlock* block = usage.serial_writes.front()->getParent();
  return structure.loops.getLoopFor(block) == nullptr &&
         all_of(usage.serial_writes, [&](const Instruction* write) { return write->getParent() == block; }) &&
         all_of(usage.nests, [&](std::uint32_t nest) {
           return structure.dominators.dominates(block, structure.nests[nest].front().header());
         });
}

void fill_in_each_iteration(const Usage& usage, const LoopStructure& structure) {
  for (Instruction* write : reverse(usage.serial_writes)) {
    for (const std::uint32_t nest : usage.nests) {
      write->clone()->insertBefore(structure.nests[nest].front().body()->getFirstInsertionPt());
    }
    write->eraseFromParent();
  }
}

// Whether the address moves steadily with the loop's index, as that of `state[i]` does.
bool follows_index(const AllocaInst& variable, const ParallelLoop& loop) {
  SetVector<const Value*> moving;
  moving.insert(loop.counter());
  for_each_growing(moving, [&](const Value* value) {
    for (const User* user : value->users()) {
      const unsigned opcode = cast<Instruction>(user)->getOpcode();
      const bool is_linear =
          is_contained({Instruction::Add, Instruction::Sub, Instruction::Mul, Instruction::Shl}, opcode);
      if (is_linear || isa<CastInst, GetElementPtrInst>(user)) moving.insert(user);
    }
  });
  return any_of(moving, [&](const Value* value) {
    return value->getType()->isPointerTy() && getUnderlyingObject(value) == &variable;
  });
}

// Where it was declared shows only if the file was built with optimisation. One from outside is still taken for each
// iteration's own, unless it has an element for each, or may keep values from one launch to the next.
bool belongs_to_iterations(const AllocaInst& variable, const LoopNest& nest) {
  const Loop& loop = *nest.front().loop;
  for (const User* user : variable.users()) {
    const auto* declaration = dyn_cast<LifetimeIntrinsic>(user);
    if (declaration == nullptr || declaration->getIntrinsicID() != Intrinsic::lifetime_start) continue;
    if (loop.contains(declaration)) return true;
    if (loop.getParentLoop() != nullptr && !loop.getParentLoop()->contains(declaration)) return false;
  }
  return none_of(nest, [&](const ParallelLoop& parallel) { return follows_index(variable, parallel); });
}

bool is_per_iteration(const AllocaInst& variable, const Usage& usage, const LoopStructure& structure) {
  if (usage.needed_by_serial_code || !usage.serial_writes.empty() || usage.nests.size() > 1) return false;
  return usage.nests.empty() || belongs_to_iterations(variable, structure.nests[*usage.nests.begin()]);
}

std::uint64_t size_of(const AllocaInst& variable) {
  return variable.getAllocationSize(variable.getDataLayout()).value_or(TypeSize::getZero());
}

// They would be wrong once the code around them is cut into kernels.
void erase_lifetime_markers(AllocaInst& variable) {
  for (User* user : make_early_inc_range(variable.users())) {
    auto* instruction = cast<Instruction>(user);
    if (instruction->isLifetimeStartOrEnd()) instruction->eraseFromParent();
  }
}

}  // namespace

void place_variables(Function& task, const TaskSignature& signature, const LoopStructure& structure,
                     ScratchLayout& scratch) {
  const PointerOrigins origins(task, signature);
  SmallVector<std::pair<AllocaInst*, Usage>> variables;
  for (Instruction& instruction : task.getEntryBlock()) {
    if (auto* variable = dyn_cast<AllocaInst>(&instruction)) {
      variables.emplace_back(variable, usage_of(*variable, task, structure, origins));
    }
  }
  std::uint64_t private_bytes = 0;
  for (const auto& [variable, usage] : variables) {
    const bool is_repeated = !usage.needed_by_serial_code && is_table(usage, structure);
    const bool is_private = structure.nests.empty() || is_repeated || is_per_iteration(*variable, usage, structure);
    if (is_repeated) fill_in_each_iteration(usage, structure);
    erase_lifetime_markers(*variable);
    if (is_private) {
      private_bytes += size_of(*variable);
      continue;
    }
    IRBuilder<> builder(variable);
    variable->replaceAllUsesWith(
        builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), KernelAbi(signature).extra(task, Extra::scratch),
                                           scratch.allocate(size_of(*variable), variable->getAlign())));
    variable->eraseFromParent();
  }
  if (private_bytes > max_private_bytes) {
    throw Refusal(
        text("its local arrays take {0} bytes for each thread; the limit is {1}", private_bytes, max_private_bytes), "",
        "Pass graph.temp<T>(n) as an argument, and give each iteration a part of it.");
  }
}

}  // namespace gyre
