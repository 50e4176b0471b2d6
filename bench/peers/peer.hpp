// What Gyre is timed against: the same bodies, compiled ahead of time by the usual compiler for a device.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <tuple>

#include "kernels/all.hpp"
#include "problem.hpp"

namespace bench {

template <class Kernel>
struct Launcher {
  std::function<void(const Call<Kernel>&)> run;
};

/// A launcher for each kernel, which calls `driver(Kernel(), call)`.
template <class Driver, class... Kernel>
std::tuple<Launcher<Kernel>...> make_launchers(const Driver& driver, KernelList<Kernel...> /*kernels*/) {
  return {Launcher<Kernel>{[driver](const Call<Kernel>& call) { driver(Kernel(), call); }}...};
}

template <class List>
struct Launchers;
template <class... Kernel>
struct Launchers<KernelList<Kernel...>> {
  using type = std::tuple<Launcher<Kernel>...>;
};

/// Each function works on the device's addresses, and returns when the work is done.
struct Peer {
  std::string name;
  Launchers<AllKernels>::type launchers;
  std::function<void(void* to, const void* from, std::size_t bytes)> copy;
  /// Returns once no idle worker thread, the peer's or Gyre's, is still spinning.
  std::function<void()> settle;
};

Peer openmp_peer();

/// Exists only in a build that found a CUDA compiler.
Peer cuda_peer(int ordinal);

}  // namespace bench
