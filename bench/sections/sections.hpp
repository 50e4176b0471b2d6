// Each section measures one thing on one device. To add one, declare it here and list it in main.cpp.
#pragma once

#include <gyre/device.hpp>
#include <string>
#include <vector>

#include "peers/peer.hpp"
#include "report.hpp"
#include "suite.hpp"

namespace bench {

struct Settings {
  /// The kernels that the `kernels` section runs; all of them if empty.
  std::vector<std::string> kernels;
  bool odd = false;
  bool quick = false;
};

struct Context {
  const Settings& settings;
  gyre::Device device;
  const Peer* peer;  // Null only for a section that needs none.
  Report& report;

  /// The size that fills this device, or the small one in a quick run.
  [[nodiscard]] int full_size(const Benchmark& benchmark) const {
    if (settings.quick) return benchmark.sizes.small;
    return device.is_gpu() ? benchmark.sizes.gpu : benchmark.sizes.cpu;
  }

  [[nodiscard]] int rounds(int wanted) const { return settings.quick ? 1 : wanted; }

  /// Each tracked figure belongs to one kind of device, and a quick run gives none.
  void gpu_row(const std::string& name, double value) const {
    if (device.is_gpu() && !settings.quick) report.row(name, value);
  }
  void cpu_row(const std::string& name, double value) const {
    if (!device.is_gpu() && !settings.quick) report.row(name, value);
  }
};

void run_kernels(const Context& context);
void run_stream(const Context& context);
void run_latency(const Context& context);
void run_jit(const Context& context);

/// `run_jit` starts this program again with this option, a device and a size, and the child calls `run_jit_child`.
inline constexpr const char* jit_child_option = "--jit-child";
void run_jit_child(gyre::Device device, int size);

}  // namespace bench
