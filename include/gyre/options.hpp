#pragma once

#include <cstddef>
#include <gyre/device.hpp>
#include <optional>

namespace gyre {

struct Options {
  /// Where the plan runs; `default_device()` if empty.
  std::optional<Device> device{};
  /// Lets floating-point arithmetic be reordered, and use approximate division and math functions.
  bool fast_math = false;
  /// Makes an access outside its buffer or array an `Error`, and a change on the host that was never uploaded. On the
  /// CPU so are two iterations that conflict, and a barrier that only some threads reach. Several times slower.
  bool checked = false;

  // Turning one of these off changes the speed, and the results by no more than rounding.
  /// Tasks share launches, and what only passes from one to the next is not stored.
  bool fuse = true;
  /// Independent tasks and copies run at the same time.
  bool overlap = true;
  /// A plan that runs again is replayed as a CUDA graph.
  bool cuda_graphs = true;
  /// From sm_90 on, a kernel is launched while the one that it follows is still running.
  bool dependent_launch = true;
  /// Temps that are never in use together have the same memory.
  bool share_temps = true;
  /// Tasks on much host memory are cut into batches, so that copies overlap. Those that memory calls for stay.
  bool batches = true;

  /// Before a graph first runs, times other launch shapes, tiles and fusions on copies of its data, and keeps the
  /// fastest. What it finds is cached on disk.
  bool tune = false;

  /// Stencil sweeps go into tiles, up to so many at a time, even where Gyre expects no gain; 0 leaves it to Gyre.
  std::size_t tile_sweeps = 0;
  /// About how much one batch copies; 0 leaves it to Gyre.
  std::size_t batch_bytes = 0;
  /// The most device memory that the plan may allocate. It never takes more than is free.
  std::optional<std::size_t> memory_limit{};
  /// A `cudaStream_t` of the device's primary context. Executions come after the work on it, and before later work.
  std::optional<void*> stream{};

  /// Times every step, for `Plan::profile`. Executions are then synchronous, with no CUDA graph or dependent launch.
  bool profile = false;
  /// Marks compilations, executions and launches as NVTX ranges.
  bool nvtx = false;
  /// Says on standard error, once, when copies dominate or a long loop runs on one GPU thread. Also shows
  /// the progress of `tune`.
  bool advice = true;
};

/// For one task, in place of its plan's options or Gyre's choices.
struct TaskOptions {
  std::optional<bool> fast_math{};
  std::optional<bool> checked{};
  /// In each of a GPU's blocks: a power of two from 32 to 1024. A team that shares a row keeps its own size.
  std::optional<int> block_threads{};
  /// At most; from 1 to 32.
  std::optional<int> iterations_per_thread{};
  /// For a host task: a promise that it reaches the plan's memory only through its spans, views and scalars. Only those
  /// are then copied for it, and only tasks that use them wait for it.
  bool uses_only_arguments = false;
};

}  // namespace gyre
