// The steps of a `Program`, with the addresses and values that they have now.
#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "planner/program.hpp"
#include "support/refusal.hpp"

namespace gyre {

class LoadedKernel;
class PreparedCall;
struct Operation;

struct BoundCopy {
  void* to = nullptr;
  const void* from = nullptr;
  std::size_t bytes = 0;
  bool is_upload = false;

  bool operator==(const BoundCopy&) const = default;
};

struct BoundLaunch {
  const LoadedKernel* loaded = nullptr;
  std::uint32_t task = 0;
  std::uint32_t kernel = 0;
  std::optional<Extents> extents{};
  std::int64_t shared_bytes = 0;
  std::vector<std::uint64_t> values{};  // One for each slot of `KernelAbi`.

  bool operator==(const BoundLaunch&) const = default;

  /// Makes a `KernelFault` from `action` one of this launch.
  void blame(const auto& action) const {
    try {
      action();
    } catch (KernelFault& fault) {
      fault.task = task;
      fault.kernel = kernel;
      fault.values = values;
      throw;
    }
  }
};

struct BoundCall {
  PreparedCall* prepared = nullptr;
  std::uint32_t task = 0;
  std::vector<void*> tensors{};
  void* workspace = nullptr;
  std::vector<std::uint64_t> values{};  // Of the `Param`s in its callbacks.

  bool operator==(const BoundCall&) const = default;

  /// What the library throws becomes a `KernelFault`.
  void run(void* stream, bool is_capturing) const;
};

/// See `Repeat`. Each address is null if there is no such thing.
struct LoopTest {
  const void* word = nullptr;
  const void* status = nullptr;
  void* counter = nullptr;
  std::int64_t rounds = 0;
  std::uint32_t word_bytes = 0;
  std::uint32_t stops_at_zero = 0;

  bool operator==(const LoopTest&) const = default;
};

struct BoundLoop {
  std::vector<Operation> body;
  LoopTest test;
};

/// Launches that only the host can work out.
struct Driven {
  std::function<void(llvm::function_ref<void(const BoundLaunch&)> launch)> run;
};

struct HostWork {
  std::function<void()> run;
};

struct Operation {
  const Step* step = nullptr;
  std::variant<ReleaseInputs, BoundCopy, BoundLaunch, BoundCall, BoundLoop, Driven, HostWork> action{};
};

}  // namespace gyre
