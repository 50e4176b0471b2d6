#pragma once

#include <llvm/Target/TargetMachine.h>

#include <memory>

namespace gyre {

/// The target must have been initialised.
std::unique_ptr<llvm::TargetMachine> create_target_machine(const llvm::Triple& triple, llvm::StringRef processor,
                                                           llvm::StringRef features);

}  // namespace gyre
