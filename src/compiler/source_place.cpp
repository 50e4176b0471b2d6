#include "compiler/source_place.hpp"

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "capture/names.hpp"
#include "support/refusal.hpp"

namespace gyre {
namespace {

using namespace llvm;

StringRef symbol_of(const DILocation& location) {
  const DISubprogram* function = location.getScope()->getSubprogram();
  return function->getLinkageName().empty() ? function->getName() : function->getLinkageName();
}

}  // namespace

void track_call_chains(Module& module) {
  DIBuilder builder(module);
  DIFile* file = builder.createFile("kernel", "");
  builder.createCompileUnit(dwarf::DW_LANG_C_plus_plus, file, "", true, "", 0, "", DICompileUnit::NoDebug);
  DISubroutineType* type = builder.createSubroutineType(builder.getOrCreateTypeArray({}));
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    if (DISubprogram* own = function.getSubprogram()) {
      // Line tables name a function without its namespace.
      own->replaceLinkageName(MDString::get(module.getContext(), function.getName()));
      continue;
    }
    function.setSubprogram(builder.createFunction(file, function.getName(), "", file, 0, type, 0, DINode::FlagZero,
                                                  DISubprogram::SPFlagDefinition));
    const DebugLoc location = DILocation::get(module.getContext(), 0, 0, function.getSubprogram());
    for (Instruction& instruction : instructions(function)) instruction.setDebugLoc(location);
  }
  builder.finalize();
}

std::string call_chain(const Instruction& instruction) {
  SmallVector<const DILocation*> frames;
  for (const DILocation* frame = instruction.getDebugLoc(); frame != nullptr; frame = frame->getInlinedAt()) {
    frames.push_back(frame);
  }
  // Of a run of library functions only the first is shown, and none above the user's own code.
  std::string chain;
  bool in_library = true;
  for (const DILocation* frame : reverse(frames)) {
    const bool is_library = is_library_symbol(symbol_of(*frame));
    if (!is_library || !in_library) {
      chain += (chain.empty() ? "" : " -> ") + describe_frame(symbol_of(*frame), is_library ? nullptr : frame);
    }
    in_library = is_library;
  }
  return chain;
}

std::string user_frame(const Instruction& instruction) {
  for (const DILocation* frame = instruction.getDebugLoc(); frame != nullptr; frame = frame->getInlinedAt()) {
    if (!is_library_symbol(symbol_of(*frame))) return describe_frame(symbol_of(*frame), frame);
  }
  return "";
}

void refuse(const Instruction& instruction, const std::string& reason, const std::string& way_out,
            const std::string& callee) {
  const std::string chain = call_chain(instruction);
  throw Refusal(reason, chain + (chain.empty() || callee.empty() ? "" : " -> ") + callee, way_out);
}

}  // namespace gyre
