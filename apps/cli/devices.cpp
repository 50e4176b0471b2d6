#include <cstdio>
#include <cstdlib>
#include <gyre/device.hpp>
#include <gyre/error.hpp>
#include <optional>

#include "commands.hpp"

namespace cli {

int list_devices() {
  // Someone who got GYRE_DEVICE wrong needs the list most of all.
  std::optional<gyre::Device> chosen;
  try {
    chosen = gyre::default_device();
  } catch (const gyre::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  for (const gyre::Device device : gyre::devices()) {
    std::printf("%c %-7s %s (%s, %d %s, %.1f GiB)\n", device == chosen ? '*' : ' ', device.id().c_str(),
                device.name().c_str(), device.architecture().c_str(), device.processors(),
                device.is_gpu() ? "multiprocessors" : "threads",
                static_cast<double>(device.memory_bytes()) / (1 << 30));
  }
  return chosen ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace cli
