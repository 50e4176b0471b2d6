#pragma once

#include <vector>

#include "backends/backend.hpp"

namespace gyre::cuda {

struct Gpu {
  Backend* backend = nullptr;  // Null if Gyre cannot use it.
  std::string problem{};
};

/// By CUDA's ordinal. Empty if the driver is not usable.
const std::vector<Gpu>& gpus();

}  // namespace gyre::cuda
