#include "compiler/fusion/fuse_parts.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/fusion/recompute.hpp"
#include "compiler/fusion/shared_loops.hpp"
#include "compiler/fusion/shared_tiles.hpp"
#include "compiler/inline_calls.hpp"
#include "compiler/link_task.hpp"
#include "compiler/markers.hpp"
#include "compiler/parallel_loops.hpp"
#include "compiler/pointer_origins.hpp"
#include "compiler/share_addresses.hpp"

namespace gyre {
namespace {

using namespace llvm;

// Nothing here moves a value from one iteration to the next. mem2reg comes first since it keeps an accumulator whole.
constexpr const char* simplify =
    "mem2reg,sroa<preserve-cfg>,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg";
constexpr const char* forward_stores = "gvn<no-pre;no-load-pre>,instcombine<no-verify-fixpoint>,early-cse<memssa>,dse";

// Those that may read the buffer, and those that do nothing but write it.
std::array<SmallVector<Instruction*>, 2> find_loads_and_stores(Function& task, const PointerOrigins& origins,
                                                               std::uint32_t buffer) {
  SmallVector<Instruction*> loads;
  SmallVector<Instruction*> stores;
  for (Instruction& instruction : instructions(task)) {
    for (const MemoryUse& use : memory_uses(instruction)) {
      const PointerOrigins::Objects objects = origins.of(use.pointer);
      if (!objects.test(buffer)) continue;
      if (!use.writes || instruction.isAtomic()) loads.push_back(&instruction);
      if (use.writes && !instruction.isAtomic() && objects.count() == 1) stores.push_back(&instruction);
    }
  }
  return {loads, stores};
}

// What one iteration stores no other loads, so a store matters only to loads that follow it in the same iteration, or
// after the loop.
void erase_dead_stores(Function& task, const TaskSignature& signature) {
  const PointerOrigins origins(task, signature);
  const LoopStructure structure(task);
  SmallPtrSet<BasicBlock*, 4> headers;
  for (const LoopNest& nest : structure.nests) {
    for (const ParallelLoop& loop :
         ArrayRef(nest).take_front(signature.recipe->rank - (signature.recipe->by_rows ? 1 : 0)))
      headers.insert(loop.header());
  }
  for (const std::uint32_t buffer : signature.recipe->dead_buffers) {
    auto [loads, stores] = find_loads_and_stores(task, origins, buffer);
    erase_if(stores, [&](const Instruction* store) {
      return any_of(loads, [&](const Instruction* load) {
        return isPotentiallyReachable(store, load, structure.nest_of(load->getParent()) ? &headers : nullptr);
      });
    });
    for (Instruction* store : stores) store->eraseFromParent();
  }
}

}  // namespace

Function& fuse_parts(Module& module, const TaskSignature& signature, Optimiser& optimiser) {
  Function& task = declare_task(module, signature);
  const Recipe& recipe = *signature.recipe;
  const ConstantRange small(APInt(64, 0), APInt(64, narrow_limit));
  for (const std::uint32_t field : recipe.small_fields)
    KernelAbi::argument(task, field)->addAttr(Attribute::get(module.getContext(), Attribute::Range, small));
  const std::vector<LinkedPart> parts = link_parts(task, signature);
  if (recipe.tile) {
    write_shared_tiles(task, parts, signature, optimiser);
  } else {
    recompute_loads(parts, signature);
    write_shared_loops(task, parts, signature);
  }
  inline_all(task);
  optimiser.run(module, "globaldce");
  describe_markers(module);
  finish_pass(module, "joining the parts");
  if (recipe.tile) return task;

  // The task is sequential code still, and its buffers are apart.
  const KernelAbi abi(signature);
  for (std::uint32_t buffer = 0; buffer < signature.scratch(); ++buffer)
    abi.buffer(task, buffer)->addAttr(Attribute::NoAlias);
  optimiser.run(task, simplify);
  share_addresses(task);
  optimiser.run(task, forward_stores);
  optimiser.run(task, "loop-simplify");
  erase_dead_stores(task, signature);
  optimiser.run(task, "adce,simplifycfg");
  for (std::uint32_t buffer = 0; buffer < signature.scratch(); ++buffer)
    abi.buffer(task, buffer)->removeAttr(Attribute::NoAlias);
  finish_pass(module, "fusing");
  return task;
}

}  // namespace gyre
