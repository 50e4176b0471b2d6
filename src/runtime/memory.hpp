#pragma once

#include <cstddef>

namespace gyre {

/// Throws an `Error` for a size that no device has.
std::size_t byte_size(std::size_t count, std::size_t element_size);

}  // namespace gyre
