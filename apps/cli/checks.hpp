// What `gyre doctor` examines, beyond what the library reports about itself.
#pragma once

#include <gyre/device.hpp>
#include <gyre/inspect.hpp>
#include <vector>

namespace cli {

/// The plugin, and a clang that can load it. Only building programs needs them.
std::vector<gyre::Diagnosis> check_toolchain();

/// Runs a small kernel and compares its result with the direct call's.
gyre::Diagnosis try_device(gyre::Device device);

}  // namespace cli
