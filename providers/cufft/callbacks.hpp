// A folded call's "load" and "store" as cuFFT's LTO callbacks, which it links into its own kernels.
#pragma once

#include <cufftXt.h>

#include "common/cudart.hpp"

namespace gyre::providers {

template <>
inline std::string meaning_of(cufftResult status) {
  if (status == CUFFT_ALLOC_FAILED) return "it ran out of memory";
  return status == CUFFT_INVALID_SIZE ? "it does not take this size" : "see cufftResult " + std::to_string(status);
}

class Callbacks {
 public:
  /// For a plan that has been created, and not yet made.
  Callbacks(const Call& call, std::span<const long long> lengths, cufftHandle plan, ProviderContext& context);

  /// Before each transform.
  void pass(const RunArguments& arguments) const;

 private:
  std::array<std::string, 2> code_;
  std::shared_ptr<void> words_;  // The tensors' addresses and then the values, on the device.
  void* caller_info_ = nullptr;
};

}  // namespace gyre::providers
