#include "compiler/fusion/recompute.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionDivision.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include <map>

#include "compiler/describe_accesses.hpp"
#include "compiler/emit_control.hpp"
#include "compiler/markers.hpp"
#include "compiler/scalar_analysis.hpp"

namespace gyre {
namespace {

using namespace llvm;

class Recomputer {
 public:
  Recomputer(ArrayRef<LinkedPart> parts, const TaskSignature& signature)
      : parts_(parts), recipe_(*signature.recipe), abi_(signature) {}

  void run() {
    for (const auto [part, linked] : zip(recipe_.parts, parts_)) {
      for (Function* function : {linked.body, linked.finish}) {
        for (const Redirect& redirect : part.redirects) {
          if (function == nullptr || !redirect.source) continue;
          for (Instruction* load : find_accesses(*function).lookup({redirect.access, false}))
            recompute(*cast<LoadInst>(load), redirect);
        }
      }
    }
  }

 private:
  // The part, with its stores to these cells going to its accumulator, and its other stores gone.
  Function* producer(std::uint32_t number, std::uint32_t cells) {
    Function*& function = producers_[{number, cells}];
    if (function != nullptr) return function;
    ValueToValueMapTy copies;
    function = CloneFunction(parts_[number].body, copies);
    const auto labelled = find_accesses(*function);
    for (const Redirect& redirect : recipe_.parts[number].redirects) {
      if (!redirect.is_store) continue;
      for (Instruction* store : labelled.lookup({redirect.access, redirect.is_store})) {
        if (redirect.cells != cells) {
          store->eraseFromParent();
          continue;
        }
        IRBuilder<> builder(store);
        store->setOperand(
            1, builder.CreatePtrAdd(abi_.extra(*function, Extra::accumulator), builder.getInt64(redirect.member)));
        cast<StoreInst>(store)->setAlignment(Align(1));
      }
    }
    return function;
  }

  // In a grid of one or two dimensions, the third index of each part is the grid's outermost.
  SmallVector<Value*> indices_of(IRBuilder<>& builder, Value* address, const Redirect& redirect) const {
    const Function& function = *builder.GetInsertBlock()->getParent();
    const Cells& cells = recipe_.cells[redirect.cells];
    Value* start = builder.CreatePtrAdd(abi_.buffer(function, cells.buffer), value_of(cells.first, function));
    Value* offset = builder.CreateNSWSub(builder.CreatePtrDiff(builder.getInt8Ty(), address, start),
                                         builder.getInt64(redirect.member));
    Value* stride = builder.getInt64(cells.stride);
    Value* pitch = value_of(cells.pitch, function);
    Value* row = KernelAbi::index(function, 2);
    if (recipe_.parts[*redirect.source].rank < 2) return {builder.CreateExactSDiv(offset, stride), row, row};
    if (redirect.is_same_row)
      return {builder.CreateNSWSub(builder.CreateExactSDiv(offset, stride), builder.CreateNSWMul(row, pitch)), row,
              row};
    const auto locate = [&](Value* bytes, Value* size, Value* length) {
      Value* place = emit_marker(builder, Marker::locate, StructType::get(bytes->getType(), bytes->getType()),
                                 {bytes, size, length});
      return std::pair(builder.CreateExtractValue(place, 0), builder.CreateExtractValue(place, 1));
    };
    const auto [x, rows] = locate(offset, stride, pitch);
    if (recipe_.parts[*redirect.source].rank == 2) return {x, rows, row};
    const auto [y, z] = locate(rows, builder.getInt64(1), value_of(cells.height, function));
    return {x, y, z};
  }

  void recompute(LoadInst& load, const Redirect& redirect) {
    Function& function = *load.getFunction();
    Type* bytes = ArrayType::get(Type::getInt8Ty(load.getContext()), recipe_.cells[redirect.cells].stride);
    AllocaInst* element = IRBuilder<>(&function.getEntryBlock().front()).CreateAlloca(bytes);
    Value* address = load.getPointerOperand();
    emit_before(load, [&](IRBuilder<>& builder) {
      Value* member = builder.CreatePtrAdd(element, builder.getInt64(redirect.member));
      const SmallVector<Value*> indices = indices_of(builder, address, redirect);
      SmallVector<Value*> arguments = arguments_at(builder, indices);
      arguments[abi_.extra(function, Extra::accumulator)->getArgNo()] = element;
      const auto produce = [&] { builder.CreateCall(producer(*redirect.source, redirect.cells), arguments); };
      if (redirect.may_miss) {
        builder.CreateAlignedStore(builder.Insert(load.clone()), member, Align(1));
        emit_if(builder, emit_is_within(builder, recipe_.parts[*redirect.source], indices), produce);
      } else {
        produce();
      }
      load.replaceAllUsesWith(builder.CreateAlignedLoad(load.getType(), member, Align(1)));
    });
    load.eraseFromParent();
  }

  ArrayRef<LinkedPart> parts_;
  const Recipe& recipe_;
  KernelAbi abi_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Function*> producers_;
};

std::int64_t constant_term(const SCEV* expression) {
  while (isa<SCEVAddExpr, SCEVAddRecExpr>(expression)) expression = expression->operands().front();
  const auto* constant = dyn_cast<SCEVConstant>(expression);
  return constant != nullptr ? constant->getAPInt().getSExtValue() : 0;
}

// Some row and column with `row * pitch + column` elements in `offset`, if it shows as many.
std::optional<std::pair<const SCEV*, const SCEV*>> guess_place(const CallInst& locate, ScalarEvolution& evolution) {
  const auto operand = [&](unsigned number) { return evolution.getSCEV(locate.getArgOperand(number)); };
  const SCEV* elements = nullptr;
  const SCEV* row = nullptr;
  const SCEV* column = nullptr;
  SCEVDivision::divide(evolution, operand(0), operand(1), &elements, &column);
  if (!column->isZero()) return std::nullopt;
  SCEVDivision::divide(evolution, elements, operand(2), &row, &column);
  const auto* pitch = dyn_cast<SCEVConstant>(operand(2));
  if (pitch == nullptr) return std::pair(row, column);
  // The element before a row is in column -1 of it, rather than in the last of the one above.
  const std::int64_t length = pitch->getAPInt().getSExtValue();
  const SCEV* rows =
      evolution.getConstant(pitch->getType(), divideFloorSigned(constant_term(column) + (length / 2), length), true);
  return std::pair(evolution.getAddExpr(row, rows), evolution.getMinusSCEV(column, evolution.getMulExpr(rows, pitch)));
}

}  // namespace

void recompute_loads(ArrayRef<LinkedPart> parts, const TaskSignature& signature) { Recomputer(parts, signature).run(); }

bool lower_locations(Function& body) {
  const SmallVector<CallInst*> calls = calls_of(body, Marker::locate);
  if (calls.empty()) return false;
  DominatorTree dominators(body);
  LoopInfo loops(dominators);
  ScalarAnalysis analysis(body, dominators, loops);
  SCEVExpander expander(analysis.evolution, "", false);
  SmallVector<std::pair<WeakTrackingVH, WeakTrackingVH>> guesses;
  for (CallInst* call : calls) {
    const auto guess = guess_place(*call, analysis.evolution);
    const auto expand = [&](const SCEV* value) { return expander.expandCodeFor(value, nullptr, call->getIterator()); };
    const bool is_usable =
        guess && expander.isSafeToExpandAt(guess->first, call) && expander.isSafeToExpandAt(guess->second, call);
    guesses.emplace_back(is_usable ? expand(guess->first) : nullptr, is_usable ? expand(guess->second) : nullptr);
  }
  expander.clear();
  for (const auto [call, guess] : zip(calls, guesses)) {
    IRBuilder<> builder(call);
    Value* pitch = call->getArgOperand(2);
    // An element before the first ends up in a row beyond any grid.
    Value* elements = builder.CreateExactSDiv(call->getArgOperand(0), call->getArgOperand(1));
    Value* row = builder.CreateUDiv(elements, pitch);
    Value* column = builder.CreateURem(elements, pitch);
    if (guess.first != nullptr) {
      Value* is_right = builder.CreateICmpULT(guess.second, pitch);
      row = builder.CreateSelect(is_right, guess.first, row);
      column = builder.CreateSelect(is_right, guess.second, column);
    }
    Value* place = builder.CreateInsertValue(PoisonValue::get(call->getType()), column, 0);
    replace_call(*call, builder.CreateInsertValue(place, row, 1));
  }
  return true;
}

}  // namespace gyre
