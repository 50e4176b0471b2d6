#include "backends/cuda/libdevice.hpp"

#include <dlfcn.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>

#include "capture/names.hpp"
#include "compiler/llvm_passes.hpp"
#include "compiler/math_functions.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"

namespace gyre::cuda {
namespace {

using namespace llvm;

constexpr std::array<StringLiteral, 8> have_fast_version{"cos", "exp", "exp10", "log", "log10", "log2", "sin", "tan"};

std::vector<std::string> places_to_look() {
  if (const auto chosen = environment("GYRE_LIBDEVICE")) return {*chosen};
  std::vector<std::string> places;
  const auto add_toolkit = [&](StringRef root) { places.push_back(text("{0}/nvvm/libdevice/libdevice.10.bc", root)); };
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    if (const auto root = environment(variable)) add_toolkit(*root);
  }
  // Where `dev` leaves a copy, on a machine with a driver and no toolkit.
  if (Dl_info self{}; dladdr(have_fast_version.data(), &self) != 0)
    add_toolkit(text("{0}/gyre", sys::path::parent_path(self.dli_fname)));
  add_toolkit("/usr/local/cuda");
  if (const auto nvcc = sys::findProgramByName("nvcc"))
    add_toolkit(sys::path::parent_path(sys::path::parent_path(*nvcc)));
  add_toolkit("/usr/lib/cuda");
  return places;
}

Libdevice find_libdevice() {
  const std::vector<std::string> places = places_to_look();
  for (const std::string& path : places) {
    const auto file = MemoryBuffer::getFile(path);
    if (!file) continue;
    if (errorToBool(getBitcodeTargetTriple(**file).takeError()))
      return {.problem = text("{0} is not LLVM bitcode", path)};
    return {.path = path, .bitcode = (*file)->getBuffer().str(), .digest = digest_bytes((*file)->getBuffer())};
  }
  return {.problem = "it is not at " + join(places, ", nor at ")};
}

// The name of one function that was called, or nothing if there were none.
std::string redirect_calls(llvm::Module& module) {
  std::string called;
  for (llvm::Function& function : module) {
    for (Instruction& instruction : make_early_inc_range(instructions(function))) {
      const auto* call = dyn_cast<CallInst>(&instruction);
      const MathFunction* math = call != nullptr ? find_math_function(*call) : nullptr;
      if (math == nullptr || math->cost == MathFunction::Cost::instruction) continue;
      const bool is_single = takes_float(*call);
      const bool is_fast = is_single && is_contained(have_fast_version, math->name) && call->hasApproxFunc();
      called = math->name.str();
      replace_with_call(instruction, text("__nv_{0}{1}{2}", is_fast ? "fast_" : "", called, is_single ? "f" : ""));
    }
  }
  return called;
}

// libdevice asks how it is being compiled. The answers are nvcc's defaults.
void answer_questions(llvm::Module& module, int compute_capability) {
  llvm::Function* reflect = module.getFunction("__nvvm_reflect");
  if (reflect == nullptr) return;
  for (User* user : make_early_inc_range(reflect->users())) {
    auto* call = cast<CallInst>(user);
    const std::string question = literal_text(call->getArgOperand(0)->stripPointerCasts());
    const int answer = question == "__CUDA_ARCH" ? compute_capability * 10 : int{question.starts_with("__CUDA_PREC_")};
    call->replaceAllUsesWith(ConstantInt::get(call->getType(), answer));
    call->eraseFromParent();
  }
}

}  // namespace

const Libdevice& libdevice() {
  static const auto* const found = new Libdevice(find_libdevice());
  return *found;
}

bool link_math(llvm::Module& module, int compute_capability) {
  const std::string called = redirect_calls(module);
  if (called.empty()) return false;
  if (!libdevice().problem.empty()) {
    throw Refusal(text("it calls {0}, which needs NVIDIA's libdevice", called), libdevice().problem, libdevice_advice);
  }
  std::unique_ptr<llvm::Module> library = open_bitcode(libdevice().bitcode, module.getContext());
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  const auto internalise = [](llvm::Module& linked, const StringSet<>& names) {
    for (const StringRef name : names.keys()) {
      GlobalValue* value = linked.getNamedValue(name);
      if (value != nullptr && !value->isDeclaration()) value->setLinkage(GlobalValue::InternalLinkage);
    }
  };
  if (llvm::Linker::linkModules(module, std::move(library), llvm::Linker::LinkOnlyNeeded, internalise)) {
    throw InternalError("libdevice could not be linked");
  }
  answer_questions(module, compute_capability);
  return true;
}

}  // namespace gyre::cuda
