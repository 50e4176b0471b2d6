#include "compiler/link_task.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

#include "compiler/kernel_abi.hpp"
#include "compiler/llvm_passes.hpp"

namespace gyre {
namespace {

using namespace llvm;
using detail::FieldKind;

/// A declaration in the task's module, and the name of its definition in some unit.
struct Request {
  std::string declaration;
  StringRef definition;
};

using Requests = MapVector<const CapturedUnit*, SmallVector<Request>>;

Function* declare(Module& module, const CodeSymbol& symbol, Requests& requests) {
  auto* type = FunctionType::get(Type::getVoidTy(module.getContext()), false);
  if (symbol.unit == nullptr) return cast<Function>(module.getOrInsertFunction(symbol.name, type).getCallee());
  for (const Request& request : requests[symbol.unit]) {
    if (request.definition == symbol.name) return module.getFunction(request.declaration);
  }
  // Static functions of different files may share a name; LLVM then numbers the later ones.
  Function* function = Function::Create(type, GlobalValue::ExternalLinkage, symbol.name + ".entry", module);
  requests[symbol.unit].push_back({.declaration = function->getName().str(), .definition = symbol.name});
  return function;
}

Function& create_task_function(Module& module, const TaskSignature& signature, Requests& requests) {
  const KernelAbi abi(signature);
  Function* task = &declare_task(module, signature);
  IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", task));
  AllocaInst* pack = builder.CreateAlloca(ArrayType::get(builder.getInt8Ty(), signature.pack_size));
  pack->setAlignment(Align(signature.pack_alignment));
  unsigned next_buffer = 0;
  unsigned next_function = 1;
  for (const auto [slot, field] : enumerate(signature.fields)) {
    if (field.kind == FieldKind::bytes) continue;
    Value* value = KernelAbi::argument(*task, slot);
    if (field.kind == FieldKind::buffer) {
      value = abi.buffer(*task, signature.aliases[next_buffer++].same_as);
    } else if (field.kind == FieldKind::function) {
      const CodeSymbol& symbol = signature.functions[next_function++];
      value = symbol.name.empty() ? Constant::getNullValue(builder.getPtrTy()) : declare(module, symbol, requests);
    } else {
      value = builder.CreateTrunc(value, builder.getIntNTy(field.size * 8));
    }
    builder.CreateAlignedStore(value, builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), pack, field.offset),
                               commonAlignment(pack->getAlign(), field.offset));
  }
  builder.CreateCall(FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false),
                     declare(module, signature.functions[0], requests), pack);
  builder.CreateRetVoid();
  return *task;
}

void link_unit(Module& module, const CapturedUnit& unit, ArrayRef<Request> requests) {
  std::unique_ptr<Module> source = open_bitcode({unit.bitcode, unit.bitcode_size}, module.getContext());
  module.setDataLayout(source->getDataLayout());
  module.setTargetTriple(source->getTargetTriple());
  for (Function& function : *source) {
    if (!function.hasWeakAnyLinkage()) continue;
    const auto winner = find_definition(function.getName(), unit);
    if (winner && winner->unit != &unit) function.deleteBody();
  }
  for (const Request& request : requests) {
    GlobalValue* definition = source->getNamedValue(request.definition);
    definition->setLinkage(GlobalValue::ExternalLinkage);
    definition->setName(request.declaration);
  }
  if (Linker::linkModules(module, std::move(source), Linker::LinkOnlyNeeded)) throw InternalError("linking failed");
}

}  // namespace

Function& declare_task(Module& module, const TaskSignature& signature) {
  IRBuilder<> types(module.getContext());
  const KernelAbi abi(signature);
  SmallVector<Type*> parameters(max_grid_rank + abi.first_script_slot(), types.getInt64Ty());
  for (const unsigned slot : abi.buffer_slots()) parameters[max_grid_rank + slot] = types.getPtrTy();
  for (const Extra extra : {Extra::status, Extra::accumulator})
    parameters[max_grid_rank + abi.slot(extra)] = types.getPtrTy();
  return *Function::Create(FunctionType::get(types.getVoidTy(), parameters, false), GlobalValue::ExternalLinkage,
                           "gyre.task", module);
}

Function& link_task(Module& module, const TaskSignature& signature) {
  Requests requests;
  Function& task = create_task_function(module, signature, requests);
  StringSet<> looked_up;
  while (!requests.empty()) {
    for (const auto& [unit, wanted] : std::exchange(requests, {})) {
      link_unit(module, *unit, wanted);
      for (const GlobalValue& value : module.global_values()) {
        if (!value.isDeclaration() || !looked_up.insert(value.getName()).second) continue;
        if (const auto found = find_definition(value.getName(), *unit)) {
          requests[found->unit].push_back({.declaration = value.getName().str(), .definition = found->name});
        }
      }
    }
  }
  for (GlobalAlias& alias : make_early_inc_range(module.aliases())) {
    alias.replaceAllUsesWith(alias.getAliasee());
    alias.eraseFromParent();
  }
  for (GlobalObject& object : module.global_objects()) {
    object.setVisibility(GlobalValue::DefaultVisibility);
    object.setDSOLocal(false);
    if (!object.isDeclaration() && &object != &task) object.setLinkage(GlobalValue::InternalLinkage);
  }
  return task;
}

}  // namespace gyre
