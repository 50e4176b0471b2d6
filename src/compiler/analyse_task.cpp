#include "compiler/analyse_task.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <llvm/Analysis/CFG.h>
#include <llvm/IR/InstIterator.h>
#include "capture/rewrite_failures.hpp"
#include "compiler/check_bounds.hpp"
#include "compiler/check_supported.hpp"
#include "compiler/describe_accesses.hpp"
#include "compiler/failure_sites.hpp"
#include "compiler/form_grids.hpp"
#include "compiler/fusion/fuse_parts.hpp"
#include "compiler/group_kernel.hpp"
#include "compiler/inline_calls.hpp"
#include "compiler/launch_script.hpp"
#include "compiler/link_task.hpp"
#include "compiler/live_values.hpp"
#include "compiler/llvm_passes.hpp"
#include "compiler/markers.hpp"
#include "compiler/math_functions.hpp"
#include "compiler/print_calls.hpp"
#include "compiler/reduce_calls.hpp"
#include "compiler/reduction.hpp"
#include "compiler/serial_kernel.hpp"
#include "compiler/simplify_task.hpp"
#include "compiler/source_place.hpp"
#include "compiler/unroll.hpp"

namespace gyre {
namespace {

using namespace llvm;

constexpr int max_rounds = 3;

// Nothing is called through a pointer any more, so in a virtual table or a struct the address of a function or of type
// information only has to differ from others.
void replace_host_symbols(Module& module) {
  const auto is_not_called = [](const Use& use) {
    const auto* call = dyn_cast<CallBase>(use.getUser());
    return call == nullptr || (!call->isCallee(&use) && !marker_of(call));
  };
  Constant* zero = ConstantInt::get(Type::getInt8Ty(module.getContext()), 0);
  for (GlobalObject* symbol : to_vector(make_pointer_range(module.global_objects()))) {
    if ((!isa<Function>(symbol) && !symbol->isDeclaration()) || none_of(symbol->uses(), is_not_called)) continue;
    symbol->replaceUsesWithIf(new GlobalVariable(module, zero->getType(), true, GlobalValue::PrivateLinkage, zero),
                              is_not_called);
  }
}

Function& flatten(Module& module, const TaskSignature& signature, Optimiser& optimiser) {
  Function& task = link_task(module, signature);
  track_call_chains(module);
  // Simplifying may show where a call through a pointer goes.
  for (int round = 0; round < max_rounds && has_inlinable_calls(task); ++round) {
    const bool is_flat = inline_calls(task, optimiser);
    check_no_host_code(task);
    rewrite_failures(task);
    normalise_math(task);
    simplify_task(task, signature, optimiser);
    if (!is_flat) break;
  }
  normalise_printing(task);
  check_supported(task);
  replace_host_symbols(module);
  optimiser.run(module, "globaldce");
  finish_pass(module, "flattening");
  return task;
}

void shape_loops(Function& task, const TaskSignature& signature, ScratchLayout& scratch, Optimiser& optimiser) {
  optimiser.run(task, "loop-simplify");
  if (!signature.opened.empty()) open_grids(LoopStructure(task), PointerOrigins(task, signature), signature.opened);
  LoopStructure structure(task);
  check_outer_loops(task, structure);
  place_variables(task, signature, structure, scratch);
  const PointerOrigins origins(task, signature);
  origins.check_addresses(task);
  form_grids(task, KernelAbi(signature), structure, origins, scratch);
  // With its test at the bottom, a sequential loop's body runs as often as its header.
  optimiser.run(task, "loop(loop-rotate),loop-simplify");
  finish_pass(*task.getParent(), "forming grids");
}

void cut_into_kernels(Function& task, const TaskSignature& signature, ScratchLayout& scratch, TaskSummary& summary) {
  LoopStructure structure(task);
  for (const LoopNest& nest : structure.nests) FoldSingleEntryPHINodes(nest.front().exit());
  const PointerOrigins origins(task, signature);
  describe_accesses(task, signature, structure, origins, summary);

  const LiveValues live(task, origins);
  const auto handed = map_to_vector(structure.nests, [&](const LoopNest& nest) {
    return live.handed_to(nest, structure.nest_finished_by(nest.front().exit()).has_value());
  });
  write_launch_script(task, signature, structure, origins, handed, summary);
  const bool is_scripted = summary.control == Control::scripted;
  const SavedValues saved = is_scripted ? SavedValues() : choose_saved_values(task, structure, handed, scratch);

  const KernelAbi abi(signature);
  for (const auto [number, nest] : enumerate(structure.nests)) {
    outline_kernel(task, abi, nest, number, handed[number], saved, summary);
    if (is_scripted && structure.nest_finished_by(nest.front().exit()))
      outline_finish(task, abi, *nest.front().exit(), number, handed[number]);
    if (const CallInst* contribute = contribution_in(*nest.front().loop)) {
      summary.kernels[number].reduces = true;
      summary.kernels[number].reduces_in_order = !Reduction(*contribute).commutes;
    }
    PointerOrigins::Objects indirect = origins.scratch_contents();
    for (const Instruction* value : handed[number]) indirect |= origins.of(value);
    summary.kernels[number].indirect_buffers = origins.buffers(indirect);
  }
  if (is_scripted) {
    task.setLinkage(GlobalValue::InternalLinkage);
    return;
  }
  const bool saves_addresses = !structure.nests.empty();
  make_serial_kernel(task, abi, structure, saved, summary);
  if (saves_addresses) summary.kernels.back().indirect_buffers = origins.buffers(origins.none().flip());
}

void cut_into_groups(Function& task, const TaskSignature& signature, ScratchLayout& scratch, Optimiser& optimiser,
                     TaskSummary& summary) {
  optimiser.run(task, "loop(loop-rotate),loop-simplify");
  LoopStructure structure(task);
  const Value* shared_bytes = lay_out_group(task, structure);
  place_variables(task, signature, structure, scratch);
  const PointerOrigins origins(task, signature);
  origins.check_addresses(task);
  describe_accesses(task, signature, structure, origins, summary);
  make_group_kernel(task, signature, origins, shared_bytes, summary);
}

void list_used_fields(const Module& module, const TaskSignature& signature, TaskSummary& summary) {
  for (const auto [number, kernel] : enumerate(summary.kernels)) {
    SmallVector<const Function*> functions{module.getFunction(KernelAbi::body_name(number))};
    if (const Function* finish = module.getFunction(KernelAbi::finish_name(number))) functions.push_back(finish);
    for (std::size_t dimension = 0; dimension < kernel.extents.size(); ++dimension) {
      functions.push_back(module.getFunction(KernelAbi::extent_name(number, dimension)));
    }
    for (std::uint32_t field = 0; field < signature.fields.size(); ++field) {
      const auto uses_it = [&](const Function* one) { return !KernelAbi::argument(*one, field)->use_empty(); };
      if (any_of(functions, uses_it)) kernel.fields.push_back(field);
    }
  }
}

bool is_effect(const Instruction& instruction) {
  const auto ordering = [&] {
    if (const auto* load = dyn_cast<LoadInst>(&instruction)) return load->getOrdering();
    if (const auto* store = dyn_cast<StoreInst>(&instruction)) return store->getOrdering();
    if (const auto* update = dyn_cast<AtomicRMWInst>(&instruction)) return update->getOrdering();
    const auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction);
    return exchange != nullptr ? exchange->getMergedOrdering() : AtomicOrdering::NotAtomic;
  };
  return is_print(instruction) || isa<FenceInst>(instruction) || instruction.isVolatile() ||
         is_marker(&instruction, Marker::native) || isStrongerThanMonotonic(ordering());
}

void measure_kernels(const Module& module, TaskSummary& summary) {
  for (const auto [number, kernel] : enumerate(summary.kernels)) {
    const Function& body = *module.getFunction(KernelAbi::body_name(number));
    SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
    FindFunctionBackedges(body, back_edges);
    kernel.has_loops = !back_edges.empty();
    kernel.has_branches = body.size() > 1;
    for (const Function* function :
         {&body, static_cast<const Function*>(module.getFunction(KernelAbi::finish_name(number)))})
      kernel.has_effects |= function != nullptr && any_of(instructions(*function), is_effect);
    for (const BasicBlock& block : body) kernel.size += estimated_size(block);
  }
}

}  // namespace

AnalysedTask analyse_task(const TaskSignature& signature) {
  CompileContext context;
  Module module("task", context);
  Optimiser optimiser;
  ScratchLayout scratch;
  TaskSummary summary;

  Function& task = (signature.recipe ? fuse_parts : flatten)(module, signature, optimiser);
  if (lower_reduce_calls(task, signature, optimiser)) simplify_task(task, signature, optimiser);
  summary.only_emulations_fail = only_emulations_fail(task);
  if (signature.grid_field) {
    cut_into_groups(task, signature, scratch, optimiser, summary);
  } else {
    shape_loops(task, signature, scratch, optimiser);
    cut_into_kernels(task, signature, scratch, summary);
  }
  for (Function& function : module) {
    if (signature.checked && !function.isDeclaration() && !function.hasLocalLinkage())
      check_bounds(function, signature, scratch.size(), summary);
  }
  StripDebugInfo(module);
  optimiser.run(module, "globaldce");
  finish_pass(module, "cutting into kernels");
  context.throw_if_failed();

  list_used_fields(module, signature, summary);
  measure_kernels(module, summary);
  const bool uses_scratch =
      scratch.size() > ScratchLayout().size() || (summary.control != Control::scripted && summary.kernels.size() > 1);
  summary.scratch_bytes = uses_scratch ? scratch.size() : 0;
  return {.summary = std::move(summary), .bitcode = to_bitcode(module)};
}

}  // namespace gyre
