// A folded call's "load" and "store" as cuFFT's LTO callbacks, which it links into its own kernels.
#pragma once

#include <cufftXt.h>

#include <list>

#include "common/cudart.hpp"

namespace gyre::providers {

template <>
inline std::string meaning_of(cufftResult status) {
  if (status == CUFFT_ALLOC_FAILED) return "it ran out of memory";
  return status == CUFFT_INVALID_SIZE ? "it does not take this size" : "see cufftResult " + std::to_string(status);
}

class Handle {
 public:
  Handle() { check(cufftCreate(&handle_), "cufftCreate"); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { cufftDestroy(handle_); }

  operator cufftHandle() const { return handle_; }

 private:
  cufftHandle handle_ = 0;
};

enum class Side : std::uint8_t { load, store };

class Callbacks {
 public:
  Callbacks(const Call& call, ProviderContext& context);

  /// The statements that do what the call has for that side to `element`, which is number `index`. Empty for nothing.
  static std::string own_work(const Call& call, Side side);

  /// To a plan that has been created, and not yet made. `place` is what cuFFT's `index` stands for.
  void attach(cufftHandle plan, Side side, const std::string& work, const std::string& place = "index");

  /// Before each transform.
  void pass(const RunArguments& arguments) const;

 private:
  Call call_;
  int compute_capability_;
  std::list<std::string> code_;
  std::shared_ptr<void> words_;  // The tensors' addresses and then the values, on the device.
  void* caller_info_ = nullptr;
};

}  // namespace gyre::providers
