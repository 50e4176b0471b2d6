#include "compiler/markers.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <array>

#include "capture/names.hpp"
#include "capture/unit.hpp"

namespace gyre {
namespace {

using namespace llvm;

StringRef name_of(Marker marker) {
  if (marker == Marker::contribute) return "gyre.contribute";
  if (marker == Marker::claim) return "gyre.claim";
  if (marker == Marker::locate) return "gyre.locate";
  return marker == Marker::yield ? "gyre.yield" : marker_names.at(static_cast<std::size_t>(marker));
}

std::optional<Marker> marker_named(StringRef name) {
  if (!name.starts_with("gyre")) return std::nullopt;
  for (std::uint8_t number = 0; number <= static_cast<std::uint8_t>(Marker::yield); ++number) {
    if (name == name_of(Marker{number})) return Marker{number};
  }
  return std::nullopt;
}

void describe(Function& function, Marker marker) {
  const Attribute not_captured = Attribute::getWithCaptureInfo(function.getContext(), CaptureInfo::none());
  function.setDoesNotThrow();
  function.setWillReturn();
  switch (marker) {
    case Marker::parallel:
    case Marker::shared:
      function.setMemoryEffects(MemoryEffects::inaccessibleMemOnly());
      function.setCannotDuplicate();
      break;
    case Marker::claim:
      function.addParamAttr(0, not_captured);
      function.setMemoryEffects(MemoryEffects::inaccessibleMemOnly());
      break;
    case Marker::reduce: function.addParamAttr(1, not_captured); [[fallthrough]];
    case Marker::contribute:
      function.addParamAttr(0, not_captured);
      function.setMemoryEffects(MemoryEffects::argMemOnly());
      break;
    case Marker::has_native:
    case Marker::local_id:
    case Marker::group_id:
    case Marker::in_group:
    case Marker::exchange: function.setSpeculatable(); [[fallthrough]];
    case Marker::locate:
    case Marker::native_value: function.setDoesNotAccessMemory(); break;
    case Marker::native:
    case Marker::barrier:
    case Marker::wait_while:
    case Marker::yield: function.setConvergent(); break;
  }
  if (marker == Marker::shared || function.isConvergent()) function.addFnAttr(Attribute::NoMerge);
}

}  // namespace

std::optional<Marker> marker_of(const Value* value) {
  const auto* call = dyn_cast<CallInst>(value);
  return call != nullptr ? marker_named(call->getCalledOperand()->getName()) : std::nullopt;
}

SmallVector<CallInst*> calls_of(Function& function, ArrayRef<Marker> markers) {
  SmallVector<CallInst*> calls;
  for (Instruction& instruction : instructions(function)) {
    if (is_contained(markers, marker_of(&instruction))) calls.push_back(cast<CallInst>(&instruction));
  }
  return calls;
}

bool is_native(const Instruction& instruction, ArrayRef<StringRef> names) {
  return is_marker(&instruction, Marker::native) && is_contained(names, literal_text(instruction.getOperand(0)));
}

bool calls_native(const Function& body, StringRef name) {
  return any_of(instructions(body), [&](const Instruction& one) { return is_native(one, name); });
}

CallInst* emit_marker(IRBuilder<>& builder, Marker marker, Type* result, ArrayRef<Value*> operands) {
  const auto types = map_to_vector(operands, std::mem_fn(&Value::getType));
  // A contribution may have any type.
  FunctionType* type = marker == Marker::contribute ? FunctionType::get(result, types[0], true)
                                                    : FunctionType::get(result, types, false);
  FunctionCallee callee = builder.GetInsertBlock()->getModule()->getOrInsertFunction(name_of(marker), type);
  describe(*cast<Function>(callee.getCallee()), marker);
  return builder.CreateCall(callee, operands);
}

void describe_markers(Module& module) {
  bool has_convergent = false;
  for (Function& function : module) {
    if (const std::optional<Marker> marker = marker_named(function.getName())) describe(function, *marker);
    has_convergent |= function.isConvergent();
  }
  for (Function& function : module) {
    if (has_convergent && !function.isDeclaration()) function.setConvergent();
  }
}

void replace_call(CallInst& call, Value* value) {
  if (value != nullptr) call.replaceAllUsesWith(value);
  call.eraseFromParent();
}

}  // namespace gyre
