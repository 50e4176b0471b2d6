// The clang pass plugin. It runs before any optimisation, at every -O level.
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

#include "capture/embed_unit.hpp"

namespace {

struct CapturePass : llvm::PassInfoMixin<CapturePass> {
  static llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& /*analyses*/) {
    // Offloading compilers also run plugins over their device modules.
    if (!module.getTargetTriple().isGPU()) gyre::embed_unit(module);
    return llvm::PreservedAnalyses::none();
  }

  static bool isRequired() { return true; }  // NOLINT(readability-identifier-naming): LLVM's name.
};

void register_pass(llvm::PassBuilder& builder) {
  builder.registerPipelineStartEPCallback(
      [](llvm::ModulePassManager& passes, llvm::OptimizationLevel /*level*/) { passes.addPass(CapturePass()); });
}

}  // namespace

extern "C" __attribute__((visibility("default"))) llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {.APIVersion = LLVM_PLUGIN_API_VERSION,
          .PluginName = "gyre",
          .PluginVersion = GYRE_VERSION,
          .RegisterPassBuilderCallbacks = register_pass};
}
