// How a library serves library tasks. A provider needs this header, and does not link to Gyre. See docs/providers.md.
#pragma once

#include <functional>
#include <gyre/call.hpp>
#include <gyre/detail/api.hpp>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

namespace gyre {

/// Changes whenever this header or call.hpp does so in a way that compiled providers would notice.
inline constexpr int provider_version = 2;

/// From `Provider::prepare`: this provider cannot serve the call, for this reason, and the next is to be asked.
class GYRE_API Declined : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct RunArguments {
  /// The address on the device of each of the call's tensors; null for an intermediate.
  std::span<void* const> tensors;
  /// At a multiple of 256 bytes, with any contents.
  void* workspace = nullptr;
  /// A `cudaStream_t`, with its context current; null on the CPU.
  void* stream = nullptr;
  bool is_capturing = false;
  /// For the call's callbacks, which get them as they are. They may differ each time too.
  std::span<const std::uint64_t> values{};

  template <class T>
  [[nodiscard]] T* at(int tensor) const {
    return tensor >= 0 ? static_cast<T*>(tensors[tensor]) : nullptr;
  }
};

/// A call with its algorithm chosen. It belongs to one task of one plan, and is never run by two threads at once.
class PreparedCall {
 public:
  PreparedCall() = default;
  PreparedCall(const PreparedCall&) = delete;
  PreparedCall& operator=(const PreparedCall&) = delete;
  virtual ~PreparedCall() = default;

  /// Queues the work on the stream, or on the CPU does it. The addresses may differ each time. What it throws fails the
  /// task. While it is being captured it must neither allocate nor wait.
  virtual void run(const RunArguments& arguments) = 0;

  std::size_t workspace_bytes = 0;
  /// If not, `run` is called at every execution, between CUDA graphs.
  bool can_capture = true;
};

/// The device that a call is being prepared for. On a GPU its primary context is current.
class ProviderContext {
 public:
  ProviderContext() = default;
  ProviderContext(const ProviderContext&) = delete;
  ProviderContext& operator=(const ProviderContext&) = delete;
  virtual ~ProviderContext() = default;

  /// Zeroed memory on the device, for what a prepared call keeps from one run to the next.
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;

  /// Times `count` candidates on scratch data, and gives the fastest. They are made in order from 0. `make` may give
  /// null or throw `Declined`, and this throws that if all do. The winner's number is cached on disk by the call, the
  /// device and the provider's version, and from then on only that one is made. Integer tensors hold zeros.
  virtual std::unique_ptr<PreparedCall> fastest(int count,
                                                const std::function<std::unique_ptr<PreparedCall>(int)>& make) = 0;

  /// "cuda:0", "cpu": what a provider keeps its handles by.
  std::string device_id;
  /// 90 for sm_90; 0 on the CPU.
  int compute_capability = 0;
  /// Multiprocessors, or threads.
  int processors = 0;
};

/// A way in which the optimiser makes the loops beside a call a part of that call.
enum class Fold : std::uint8_t {
  /// "blas.gemm" gets a bias, an activation or another alpha, and "dnn.convolution" becomes a "dnn.graph".
  epilogue,
  /// A call with the tensors "in" and "out" gets CUDA C in the attributes "load" and "store", and more tensors.
  callbacks,
};

/// Gyre calls one method of one provider at a time. Prepared calls of different plans may run at once.
class Provider {
 public:
  Provider() = default;
  Provider(const Provider&) = delete;
  Provider& operator=(const Provider&) = delete;
  virtual ~Provider() = default;

  /// What users pin, as in "nvidia/cublas".
  [[nodiscard]] virtual std::string name() const = 0;
  /// Of its library.
  [[nodiscard]] virtual std::string version() const = 0;
  /// Among those found in one place, the highest is asked first.
  [[nodiscard]] virtual int priority() const { return 0; }

  /// Throws `Declined` for a call that it cannot serve. Any other exception fails the plan. Gyre has checked that no
  /// written tensor overlaps itself or another, and skips a call whose written tensors are all empty.
  virtual std::unique_ptr<PreparedCall> prepare(const Call& call, ProviderContext& context) = 0;

  /// Whether `prepare` may be offered such calls, which have the flag "folded". Whatever it throws for one only leaves
  /// the tasks as they were.
  [[nodiscard]] virtual bool takes(Fold /*fold*/) const { return false; }
};

/// What a module exports, as `extern "C" const gyre::ProviderModule gyre_provider`.
struct GYRE_API ProviderModule {
  int version = provider_version;
  std::unique_ptr<Provider> (*create)() = nullptr;

  template <class Served>
  static constexpr ProviderModule of() {
    return {.create = []() -> std::unique_ptr<Provider> { return std::make_unique<Served>(); }};
  }
};

/// Adds a provider from the program itself, for devices of a kind ("cuda" or "cpu") and a family of operations. It is
/// asked before any module, and the last one added first.
GYRE_API void register_provider(const std::string& device_kind, const std::string& family,
                                std::shared_ptr<Provider> provider, int version = provider_version);

}  // namespace gyre

/// Declared here so that a module exports it whatever its default visibility.
extern "C" GYRE_API const gyre::ProviderModule gyre_provider;
