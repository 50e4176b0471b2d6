#include "backends/target_machine.hpp"

#include <llvm/MC/TargetRegistry.h>

#include "support/refusal.hpp"

namespace gyre {

std::unique_ptr<llvm::TargetMachine> create_target_machine(const llvm::Triple& triple, llvm::StringRef processor,
                                                           llvm::StringRef features) {
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (target == nullptr) throw InternalError(problem);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Fast;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, processor, features, options, llvm::Reloc::PIC_, std::nullopt, llvm::CodeGenOptLevel::Aggressive));
}

}  // namespace gyre
