#include "compiler/llvm_passes.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

#include <mutex>

#include "compiler/separate_merged_indices.hpp"
#include "support/environment.hpp"

namespace gyre {

using namespace llvm;

namespace {

struct SeparateMergedIndices : PassInfoMixin<SeparateMergedIndices> {
  static PreservedAnalyses run(Function& function, FunctionAnalysisManager& /*analyses*/) {
    return separate_merged_indices(function) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

bool is_cpu(const TargetMachine* machine) { return machine != nullptr && !machine->getTargetTriple().isGPU(); }

}  // namespace

CompileContext::CompileContext() {
  // LLVM's own frames are left without their destructors, which leaks, but the user's process goes on.
  static std::once_flag once;
  std::call_once(once, [] {
    install_fatal_error_handler(
        [](void* /*data*/, const char* reason, bool /*crash*/) { throw InternalError(reason); });
  });
  setDiagnosticHandlerCallBack(
      [](const DiagnosticInfo* diagnostic, void* errors) {
        if (diagnostic->getSeverity() != DS_Error) return;
        raw_string_ostream stream(*static_cast<std::string*>(errors));
        DiagnosticPrinterRawOStream printer(stream);
        diagnostic->print(printer);
      },
      &errors_);
}

void CompileContext::throw_if_failed() const {
  if (!errors_.empty()) throw InternalError(errors_);
}

struct Optimiser::Managers {
  // A GPU has no vectors to speak of, and its loops are unrolled by hints afterwards.
  static PipelineTuningOptions tuning(const TargetMachine* machine) {
    PipelineTuningOptions options;
    options.SLPVectorization = options.LoopVectorization = options.LoopInterleaving = options.LoopUnrolling =
        is_cpu(machine);
    return options;
  }

  Managers(TargetMachine* machine, const TargetLibraryInfoImpl* library) : builder(machine, tuning(machine)) {
    TargetLibraryInfoImpl no_library{Triple()};
    no_library.disableAllFunctions();
    functions.registerPass([&] { return TargetLibraryAnalysis(library != nullptr ? *library : no_library); });
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(components);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, components, modules);
    if (!is_cpu(machine)) return;
    builder.registerVectorizerStartEPCallback([](FunctionPassManager& passes, OptimizationLevel /*level*/) {
      passes.addPass(LoopSimplifyPass());
      passes.addPass(SeparateMergedIndices());
    });
  }

  // Gyre's own passes change the IR without telling LLVM, so no analysis may outlive a pipeline.
  template <class Unit>
  void run(Unit& unit, StringRef pipeline, AnalysisManager<Unit>& analyses) {
    PassManager<Unit> passes;
    expect(builder.parsePassPipeline(passes, pipeline));
    passes.run(unit, analyses);
    loops.clear();
    functions.clear();
    components.clear();
    modules.clear();
  }

  PassBuilder builder;
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
};

Optimiser::Optimiser(TargetMachine* machine, const TargetLibraryInfoImpl* library)
    : managers_(std::make_unique<Managers>(machine, library)) {}

Optimiser::~Optimiser() = default;

void Optimiser::run(Function& function, StringRef pipeline) {
  managers_->run(function, pipeline, managers_->functions);
}

void Optimiser::run(Module& module, StringRef pipeline) { managers_->run(module, pipeline, managers_->modules); }

std::string generate_code(Module& module, TargetMachine& machine, CodeGenFileType kind) {
  SmallString<0> code;
  raw_svector_ostream stream(code);
  {
    legacy::PassManager passes;
    passes.add(new TargetLibraryInfoWrapperPass(module.getTargetTriple()));
    if (machine.addPassesToEmitFile(passes, stream, nullptr, kind)) throw InternalError("no code generator");
    passes.run(module);
  }
  return code.str().str();
}

std::string to_bitcode(const Module& module) {
  std::string bitcode;
  raw_string_ostream stream(bitcode);
  WriteBitcodeToFile(module, stream);
  return bitcode;
}

std::unique_ptr<Module> open_bitcode(StringRef bitcode, LLVMContext& context) {
  return expect(getLazyBitcodeModule(MemoryBufferRef(bitcode, "kernel"), context));
}

void finish_pass(const Module& module, StringRef name) {
  if (prints(Listing::passes)) print_listing(("IR after " + name).str(), to_text(module));
  std::string problems;
  raw_string_ostream stream(problems);
  bool has_broken_debug_info = false;
  if (verifyModule(module, &stream, &has_broken_debug_info)) {
    throw InternalError(("invalid IR after " + name + ": " + problems).str());
  }
}

std::string to_text(const Module& module) {
  std::string listing;
  raw_string_ostream(listing) << module;
  return listing;
}

}  // namespace gyre
