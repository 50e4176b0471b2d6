// Access to LLVM's own passes and code generators.
#pragma once

#include <llvm/ADT/StringRef.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/CodeGen.h>
#include <llvm/Support/Error.h>

#include <memory>
#include <string>

#include "support/refusal.hpp"

namespace llvm {
class Function;
class Module;
class TargetLibraryInfoImpl;
class TargetMachine;
}  // namespace llvm

namespace gyre {

/// A context whose errors are kept for `throw_if_failed`; by default LLVM ends the process.
class CompileContext : public llvm::LLVMContext {
 public:
  CompileContext();
  void throw_if_failed() const;

 private:
  std::string errors_;
};

/// Runs pipelines written as `opt -passes` takes them.
class Optimiser {
 public:
  /// With no `library`, passes assume that there is no C library, and add no calls to it.
  explicit Optimiser(llvm::TargetMachine* machine = nullptr, const llvm::TargetLibraryInfoImpl* library = nullptr);
  Optimiser(const Optimiser&) = delete;
  Optimiser& operator=(const Optimiser&) = delete;
  ~Optimiser();

  void run(llvm::Function& function, llvm::StringRef pipeline);
  void run(llvm::Module& module, llvm::StringRef pipeline);

 private:
  struct Managers;
  std::unique_ptr<Managers> managers_;
};

std::string generate_code(llvm::Module& module, llvm::TargetMachine& machine, llvm::CodeGenFileType kind);

std::string to_bitcode(const llvm::Module& module);
/// Function bodies are read when they are first needed, so `bitcode` must outlive the module.
std::unique_ptr<llvm::Module> open_bitcode(llvm::StringRef bitcode, llvm::LLVMContext& context);

/// Throws if the module is not well formed, and prints it if `GYRE_PRINT` asks for passes.
void finish_pass(const llvm::Module& module, llvm::StringRef name);
std::string to_text(const llvm::Module& module);

inline void expect(llvm::Error error) {
  if (error) throw InternalError(llvm::toString(std::move(error)));
}

template <class T>
T expect(llvm::Expected<T> result) {
  expect(result.takeError());
  return std::forward<T>(*result);
}

}  // namespace gyre
