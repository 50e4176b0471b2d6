#include "backends/cpu/vector_math.hpp"

#include <gnu/libc-version.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Support/DynamicLibrary.h>
#include <llvm/Support/StringSaver.h>

#include "compiler/math_functions.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

using namespace llvm;

struct InstructionSet {
  char letter;  // In the names of x86's vector function ABI.
  int bytes;
};

constexpr std::array<InstructionSet, 3> instruction_sets{
    {{.letter = 'b', .bytes = 16}, {.letter = 'd', .bytes = 32}, {.letter = 'e', .bytes = 64}}};

class VectorFunctions {
 public:
  VectorFunctions() {
    for (const auto [set, functions] : zip(instruction_sets, by_set_)) {
      for (const MathFunction& function : math_functions()) {
        if (function.cost != MathFunction::Cost::vector_library) continue;
        add(functions, function, set, sizeof(float));
        add(functions, function, set, sizeof(double));
      }
    }
  }

  void describe(TargetLibraryInfoImpl& library, int vector_bytes) const {
    for (const auto [set, functions] : zip(instruction_sets, by_set_)) {
      if (set.bytes <= vector_bytes) library.addVectorizableFunctions(functions);
    }
  }

 private:
  void add(std::vector<VecDesc>& functions, const MathFunction& function, InstructionSet set, unsigned element_bytes) {
    const unsigned lanes = set.bytes / element_bytes;
    const std::string plain = function.name.str() + (element_bytes == sizeof(float) ? "f" : "");
    const std::string shape = text("N{0}{1}", lanes, std::string(function.operands, 'v'));
    const std::string vector = text("_ZGV{0}{1}_{2}", set.letter, shape, plain);
    if (library_.getAddressOfSymbol(vector.c_str()) == nullptr) return;
    const std::string scalar = function.intrinsic == Intrinsic::not_intrinsic
                                   ? plain
                                   : text("{0}.f{1}", Intrinsic::getBaseName(function.intrinsic), element_bytes * 8);
    functions.emplace_back(names_.save(scalar), names_.save(vector), ElementCount::getFixed(lanes), false,
                           names_.save("_ZGV_LLVM_" + shape), std::nullopt);
  }

  sys::DynamicLibrary library_ = sys::DynamicLibrary::getPermanentLibrary(vector_math_library);
  BumpPtrAllocator storage_;
  StringSaver names_{storage_};
  std::array<std::vector<VecDesc>, instruction_sets.size()> by_set_;
};

}  // namespace

void add_vector_math(TargetLibraryInfoImpl& library, int vector_bytes) {
  static const auto* const functions = new VectorFunctions();
  functions->describe(library, vector_bytes);
}

std::string vector_math_version() { return std::string("glibc ") + gnu_get_libc_version(); }

}  // namespace gyre
