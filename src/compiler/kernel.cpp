#include "compiler/kernel.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "capture/names.hpp"
#include "compiler/alias_scopes.hpp"
#include "compiler/apply_facts.hpp"
#include "compiler/dependent_calls.hpp"
#include "compiler/emit_control.hpp"
#include "compiler/fusion/recompute.hpp"
#include "compiler/inline_calls.hpp"
#include "compiler/interleave.hpp"
#include "compiler/markers.hpp"
#include "compiler/mask_loops.hpp"
#include "compiler/spin_loops.hpp"
#include "compiler/team_loops.hpp"
#include "compiler/unroll.hpp"
#include "compiler/updates.hpp"

namespace gyre {
namespace {

using namespace llvm;

constexpr const char* fold_values =
    "sroa<modify-cfg>,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg<switch-to-lookup>";
constexpr const char* simplify_loops =
    "instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(loop-rotate,licm),loop(indvars,loop-deletion),simplifycfg";
constexpr const char* unroll_loops =
    "loop(loop-unroll-full),simplifycfg,sroa<modify-cfg>,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg";

ConstantInt* constant_result(const Function& extent) {
  return dyn_cast<ConstantInt>(cast<ReturnInst>(extent.back().getTerminator())->getReturnValue());
}

// The extents as values in the body's own code, where they can be compared with its tests.
SmallVector<Value*> extents_within(Function& body, ArrayRef<Function*> extents) {
  IRBuilder<> builder(&body.getEntryBlock(), body.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  const SmallVector<Value*> arguments(make_pointer_range(body.args()));
  // Inlining only passes on a result that has a user.
  const auto users = map_to_vector(
      extents, [&](Function* extent) { return builder.CreateFreeze(builder.CreateCall(extent, arguments)); });
  inline_all(body);
  return map_to_vector(users, [](Value* user) { return cast<Instruction>(user)->getOperand(0); });
}

void answer_native_questions(Function& function, function_ref<bool(StringRef)> has_native) {
  for (CallInst* question : calls_of(function, Marker::has_native)) {
    replace_call(*question,
                 ConstantInt::getBool(question->getContext(), has_native(literal_text(question->getArgOperand(0)))));
  }
}

void bound_index(Argument& index, const ConstantInt* extent, bool narrow) {
  std::int64_t end = narrow ? narrow_limit : std::numeric_limits<std::int64_t>::max();
  if (extent != nullptr) end = std::max<std::int64_t>(extent->getSExtValue(), 1);
  index.addAttr(Attribute::get(index.getContext(), Attribute::Range, ConstantRange(APInt(64, 0), APInt(64, end))));
}

}  // namespace

Kernel::Kernel(const KernelRequest& request, LLVMContext& context, TargetMachine& machine, Optimiser& optimiser,
               const TileLimits& limits, function_ref<bool(StringRef)> has_native)
    : request_(request), abi_(request.signature), module_(open_bitcode(request.task.bitcode, context)) {
  load_functions(machine);
  if (!request.facts.overlaps) remove_dependent_calls(*body_);
  if (const auto dimension = request.facts.batch_dimension) restrict_to_batch(*body_, *extents_[*dimension], request);
  make_updates_atomic(*body_, request.facts.atomic_updates);
  for (Function& function : *module_) answer_native_questions(function, has_native);
  take_reduction();
  prepare_team_loops(*body_, request.facts.team, optimiser);
  // The operators of reductions, which have been kept apart until now.
  for (Function& function : *module_) function.removeFnAttr(Attribute::NoInline);
  for (Function& function : *module_) {
    inline_all(function);
    set_floating_point_mode(function, request.facts.fast_math);
  }
  apply_facts(*body_, request);
  if (finish_ != nullptr) apply_facts(*finish_, request);
  if (finish_ != nullptr) lower_locations(*finish_);
  for (const auto [dimension, extent] : enumerate(extents_)) {
    apply_facts(*extent, request);
    optimiser.run(*extent, "instsimplify");
    constant_extents_.push_back(constant_result(*extent));
    bound_index(*KernelAbi::index(*body_, dimension), constant_extents_.back(), request.facts.narrow);
  }
  optimiser.run(*body_, fold_values);
  if (lower_locations(*body_)) optimiser.run(*body_, fold_values);
  tile_ = body_;
  has_loops_ = !LoopInfo(DominatorTree(*body_)).empty();
  if (request.has_barriers()) {
    separate_objects(*body_, request.signature);
    tiling_ = choose_tile(*body_, constant_extents_, 1, limits);
    if (request.summary().group) yield_in_spin_loops(*body_);
  } else {
    tile(optimiser, limits);
  }
  accumulate_contributions(*body_);
  accumulate_contributions(*tile_);
  list_parameters();
  finish_pass(*module_, "specialising");
}

void unroll_short_loops(Function& body, Unrolling how, Optimiser& optimiser) {
  // A second round reaches the loops whose lengths the first has made constant.
  for (int round = how == Unrolling::for_threads ? 0 : 1; round < 2; ++round) {
    optimiser.run(body, simplify_loops);
    mark_short_loops(body, how);
    optimiser.run(body, unroll_loops);
  }
}

void Kernel::load_functions(TargetMachine& machine) {
  body_ = module_->getFunction(KernelAbi::body_name(request_.number));
  finish_ = module_->getFunction(KernelAbi::finish_name(request_.number));
  for (std::size_t dimension = 0; dimension < request_.summary().extents.size(); ++dimension) {
    extents_.push_back(module_->getFunction(KernelAbi::extent_name(request_.number, dimension)));
  }
  for (Function& function : *module_) {
    if (function.isDeclaration()) continue;
    if (&function != body_ && &function != finish_ && !is_contained(extents_, &function) &&
        !function.hasLocalLinkage()) {
      function.deleteBody();
    } else {
      function.setLinkage(GlobalValue::InternalLinkage);
    }
  }
  expect(module_->materializeAll());
  module_->setTargetTriple(machine.getTargetTriple());
  module_->setDataLayout(machine.createDataLayout());
}

void Kernel::take_reduction() {
  for (const CallInst* contribute : calls_of(*body_, Marker::contribute)) {
    reduction_.emplace(*contribute);
    APInt offset(64, 0);
    contribute->getArgOperand(0)->stripAndAccumulateConstantOffsets(module_->getDataLayout(), offset, true);
    reduction_offset_ = offset.getZExtValue();
  }
}

void Kernel::accumulate_contributions(Function& function) const {
  for (CallInst* contribute : calls_of(function, Marker::contribute)) {
    if (isa<AllocaInst>(contribute->getArgOperand(0))) continue;  // That of a team loop.
    IRBuilder<> builder(contribute);
    reduction_->emit_update(builder, abi_.extra(function, Extra::accumulator), contribute->getArgOperand(1));
    contribute->eraseFromParent();
  }
}

void Kernel::tile(Optimiser& optimiser, const TileLimits& limits) {
  if (request_.facts.lane_budget > 1) {
    ValueToValueMapTy copies;
    tile_ = CloneFunction(body_, copies);
    if (request_.facts.narrow) margins_ = assume_interior(*tile_, extents_within(*tile_, extents_));
  }
  if (has_loops_) {
    unroll_short_loops(*tile_, Unrolling::for_tiles, optimiser);
  } else if (tile_ != body_) {
    optimiser.run(*tile_, simplify_loops);
  }
  if (rank() == 0) return;
  const bool masks_loops = has_loops_ && limits.is_cpu && tile_ != body_;
  if (masks_loops) {
    optimiser.run(*tile_, "loop-simplify,lcssa");
    mask_divergent_loops(*tile_);
  }
  tiling_ = choose_tile(*tile_, constant_extents_, request_.facts.lane_budget, limits);
  if (tiling_.lanes() > 1 || masks_loops) interleave(*tile_, tiling_);
}

bool Kernel::has_remainder() const {
  return margins_ != Margins{} || any_of(enumerate(constant_extents_), [&](const auto& extent) {
           const ConstantInt* constant = extent.value();
           const std::int64_t size = tiling_.unit(extent.index());
           return size > 1 && (constant == nullptr || constant->getSExtValue() % size != 0);
         });
}

bool Kernel::waits_for_turn() const { return request_.task.summary.control != Control::scripted && rank() > 0; }

void Kernel::list_parameters() {
  for (unsigned slot = 0; slot < KernelAbi::slot_count(*body_); ++slot) {
    const auto uses_it = [&](const Function* function) { return !KernelAbi::argument(*function, slot)->use_empty(); };
    const bool may_poll = request_.has_barriers() && request_.task.summary.kernels_may_fail;
    const bool is_tested = (slot == abi_.slot(Extra::status) && (request_.facts.after_failure || may_poll)) ||
                           (slot == abi_.slot(Extra::scratch) && (waits_for_turn() || reduction_));
    const bool places_total = reduction_ && request_.facts.batch_dimension &&
                              (slot == abi_.slot(Extra::batch_first) || slot == abi_.slot(Extra::batch_is_last));
    if (slot == abi_.slot(Extra::accumulator)) continue;
    if (is_tested || places_total || uses_it(body_) || uses_it(tile_) || any_of(extents_, uses_it) ||
        (finish_ != nullptr && uses_it(finish_)))
      parameters_.push_back(slot);
  }
}

Function* Kernel::create_function(StringRef name, ArrayRef<Type*> leading) const {
  SmallVector<Type*> types(leading);
  for (const std::uint32_t slot : parameters_) types.push_back(KernelAbi::argument(*body_, slot)->getType());
  LLVMContext& context = module_->getContext();
  Function* function = Function::Create(FunctionType::get(Type::getVoidTy(context), types, false),
                                        GlobalValue::ExternalLinkage, name, *module_);
  function->setDoesNotThrow();
  for (const auto [place, slot] : enumerate(parameters_)) {
    function->addParamAttrs(leading.size() + place,
                            AttrBuilder(context, KernelAbi::argument(*body_, slot)->getAttributes()));
    // It would make the loads non-coherent, and those may come before the wait. Within the body it still holds.
    const auto is_this = [&](std::uint32_t buffer) { return abi_.buffer_slots()[buffer] == slot; };
    if (any_of(request_.facts.changing_buffers, is_this))
      function->removeParamAttr(leading.size() + place, Attribute::NoAlias);
  }
  return function;
}

Value* Kernel::parameter(const IRBuilder<>& builder, unsigned slot) const {
  const auto found = find(parameters_, slot);
  if (found == parameters_.end()) return Constant::getNullValue(KernelAbi::argument(*body_, slot)->getType());
  const Function* function = builder.GetInsertBlock()->getParent();
  return function->getArg(function->arg_size() - (parameters_.end() - found));
}

CallInst* Kernel::call(IRBuilder<>& builder, Function& callee, const Indices& at, ArrayRef<Value*> trailing) const {
  SmallVector<Value*> arguments(at.begin(), at.end());
  for (unsigned slot = 0; slot < KernelAbi::slot_count(*body_); ++slot) arguments.push_back(parameter(builder, slot));
  append_range(arguments, trailing);
  return builder.CreateCall(&callee, arguments);
}

CallInst* Kernel::iterate(IRBuilder<>& builder, Function& callee, const Indices& at, Value* accumulator) const {
  CallInst* iteration = call(builder, callee, at);
  if (accumulator != nullptr) iteration->setArgOperand(abi_.extra(callee, Extra::accumulator)->getArgNo(), accumulator);
  return iteration;
}

Value* Kernel::emit_word_is(IRBuilder<>& builder, Extra word, std::uint64_t wanted) const {
  LoadInst* value = builder.CreateAlignedLoad(builder.getInt64Ty(), parameter(builder, abi_.slot(word)), Align(8));
  if (word == Extra::status) value->setAtomic(AtomicOrdering::Unordered);  // This launch may be writing it.
  return builder.CreateICmpEQ(value, builder.getInt64(wanted));
}

Value* Kernel::emit_has_turn(IRBuilder<>& builder) const {
  return waits_for_turn() ? emit_word_is(builder, Extra::scratch, request_.number + 1) : builder.getTrue();
}

Value* Kernel::emit_is_sound(IRBuilder<>& builder) const {
  return request_.facts.after_failure ? emit_word_is(builder, Extra::status, 0) : builder.getTrue();
}

Value* Kernel::emit_is_enabled(IRBuilder<>& builder) const {
  return builder.CreateAnd(emit_has_turn(builder), emit_is_sound(builder));
}

Value* Kernel::emit_address(IRBuilder<>& builder, ReductionPart part) const {
  Value* start =
      builder.CreateInBoundsPtrAdd(parameter(builder, abi_.slot(Extra::scratch)), builder.getInt64(reduction_offset_));
  return builder.CreateStructGEP(reduction_layout(reduction_->type()), start, static_cast<unsigned>(part));
}

void Kernel::emit_finish(IRBuilder<>& builder, Value* total) const {
  Value* place = emit_address(builder, ReductionPart::total);
  Value* is_wanted = builder.getTrue();
  if (request_.facts.batch_dimension) {
    Value* with_earlier = reduction_->emit_combine(builder, builder.CreateLoad(total->getType(), place), total);
    total = builder.CreateSelect(builder.CreateIsNull(parameter(builder, abi_.slot(Extra::batch_first))), total,
                                 with_earlier);
    is_wanted = builder.CreateIsNotNull(parameter(builder, abi_.slot(Extra::batch_is_last)));
  }
  builder.CreateStore(total, place);
  if (finish_ == nullptr) return;
  if (is_contained(parameters_, abi_.slot(Extra::status)))
    is_wanted = builder.CreateAnd(emit_word_is(builder, Extra::status, 0), is_wanted);
  Value* zero = builder.getInt64(0);
  emit_if(builder, is_wanted, [&] { call(builder, *finish_, {zero, zero, zero}); });
}

Indices Kernel::emit_extents(IRBuilder<>& builder) const {
  Value* zero = builder.getInt64(0);
  Indices extents{builder.getInt64(1), builder.getInt64(1), builder.getInt64(1)};
  for (std::size_t dimension = 0; dimension < rank(); ++dimension) {
    Value*& extent = extents[dimension];
    extent = constant_extents_[dimension];
    if (extent != nullptr) continue;
    extent = call(builder, *extents_[dimension], {zero, zero, zero});
    if (request_.facts.narrow) builder.CreateAssumption(builder.CreateICmpSLT(extent, builder.getInt64(narrow_limit)));
  }
  return extents;
}

}  // namespace gyre
