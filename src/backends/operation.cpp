#include "backends/operation.hpp"

#include <gyre/provider.hpp>

namespace gyre {

void BoundCall::run(void* stream, bool is_capturing) const {
  BoundLaunch{.task = task}.blame([&] {
    try {
      prepared->run({tensors, workspace, stream, is_capturing, values});
    } catch (const std::exception& error) {
      throw KernelFault(error.what());
    }
  });
}

}  // namespace gyre
