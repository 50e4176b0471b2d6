// NVIDIA's math library, which comes with the CUDA toolkit as bitcode.
#pragma once

#include <string>

#include "support/digest.hpp"

namespace llvm {
class Function;
}

namespace gyre::cuda {

struct Libdevice {
  std::string path{};
  std::string bitcode{};
  Digest digest{};
  std::string problem{};  // Why there is none.
};

inline constexpr const char* libdevice_advice =
    "Install the CUDA toolkit or conda-forge's cuda-nvvm-impl, or set GYRE_LIBDEVICE to libdevice.10.bc.";

/// Looked for once. Only kernels that call math functions need it.
const Libdevice& libdevice();

/// Replaces the function's math calls by libdevice's code, and says whether there were any. Throws a `Refusal` if it is
/// needed and missing.
bool link_math(llvm::Function& entry, int compute_capability);

}  // namespace gyre::cuda
