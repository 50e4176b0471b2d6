#include "capture/stub_host_code.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "capture/names.hpp"
#include "capture/rewrite_failures.hpp"
#include "capture/unit.hpp"
#include "support/worklist.hpp"

namespace gyre {
namespace {

using namespace llvm;

struct Obstacle {
  const char* reason;
  const char* way_out;
};

constexpr Obstacle allocation{.reason = "it allocates memory",
                              .way_out = "Use std::array, or pass graph.temp<T>(n) as an argument."};
constexpr Obstacle catching{.reason = "it catches an exception",
                            .way_out = "Test the condition instead, or catch gyre::Error around execute()."};

struct Cause {
  const Obstacle* obstacle = nullptr;
  Function* callee = nullptr;  // The next function on the way to the obstacle.
  DebugLoc location{};
};

using Causes = MapVector<Function*, Cause>;

bool allocates(StringRef symbol) {
  return (symbol.starts_with("_Znwm") && symbol != "_ZnwmPv") || (symbol.starts_with("_Znam") && symbol != "_ZnamPv") ||
         is_contained({"malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign"}, symbol);
}

// The calls below `function`, down to the obstacle. The library's own layers are left out.
std::string calls_below(Function* function, const Causes& causes) {
  std::string text;
  bool in_library = false;
  for (Function* callee = causes.lookup(function).callee; callee != nullptr;) {
    const Cause next = causes.lookup(callee);
    const bool is_library = is_library_symbol(callee->getName());
    if (!is_library || !in_library || next.callee == nullptr) {
      text += " -> " + describe_frame(callee->getName(), is_library ? nullptr : next.location.get());
    }
    in_library = is_library;
    callee = next.callee;
  }
  return text;
}

void replace_body(Function& function, const Cause& cause, const std::string& calls) {
  DISubprogram* subprogram = function.getSubprogram();
  function.dropAllReferences();
  function.setSubprogram(subprogram);
  function.setAttributes(function.getAttributes().removeFnAttributes(function.getContext()));
  IRBuilder<> builder(BasicBlock::Create(function.getContext(), "", &function));
  builder.SetCurrentDebugLocation(cause.location);
  Type* text = builder.getPtrTy();
  builder.CreateCall(function.getParent()->getOrInsertFunction(host_only_name, builder.getVoidTy(), text, text, text),
                     {builder.CreateGlobalString(cause.obstacle->reason), builder.CreateGlobalString(calls),
                      builder.CreateGlobalString(cause.obstacle->way_out)});
  builder.CreateUnreachable();
}

}  // namespace

void stub_host_code(Module& module) {
  Causes causes;
  for (Function& function : module) {
    if (allocates(function.getName())) causes[&function] = {.obstacle = &allocation};
    if (function.isDeclaration()) continue;
    if (catches_exceptions(function)) causes[&function] = {.obstacle = &catching};
    rewrite_failures(function);
  }
  for_each_growing(causes, [&](const Causes::value_type& known) {
    const auto& [callee, cause] = known;
    for (User* user : callee->users()) {
      auto* call = dyn_cast<CallBase>(user);
      if (call == nullptr || call->getCalledOperand() != callee) continue;
      causes.insert(
          {call->getFunction(), {.obstacle = cause.obstacle, .callee = callee, .location = call->getDebugLoc()}});
    }
  });
  for (const auto& [function, cause] : causes) {
    if (!function->isDeclaration()) replace_body(*function, cause, calls_below(function, causes));
  }
}

}  // namespace gyre
