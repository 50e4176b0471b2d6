#include <gyre/error.hpp>
#include <gyre/shaped.hpp>

#include "support/text.hpp"

namespace gyre {

Error::Error(const std::string& message) : std::runtime_error("gyre: " + message) {}

void detail::throw_wrong_shape(std::span<const std::int64_t> extents, std::size_t count) {
  throw Error(text("{0}: the shape {1:$[ x ]} does not fit a buffer of {2} elements",
                   extents.size() == 2 ? "matrix" : "volume", llvm::make_range(extents.begin(), extents.end()), count));
}

}  // namespace gyre
