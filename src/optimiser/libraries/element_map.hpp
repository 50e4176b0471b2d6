// Sees a kernel as something done to each element of a library's tensor, just before the call or just after it.
#pragma once

#include "compiler/elements/element_function.hpp"
#include "optimiser/piece.hpp"

namespace gyre {

/// A map, and the tensor through which it meets a call.
struct Meeting {
  const Piece& map;
  const Tensor& tensor;
  Place place;
  bool map_is_first = false;
  bool is_dead = false;  // Nothing reads the tensor after both.
};

struct ElementMap {
  struct Buffer {
    Place place{};
    bool is_written = false;
  };

  ElementRecipe recipe{};
  /// What the call can take for its tensor: the map's own input or result, if that has the same layout.
  std::optional<Place> substitute{};
  std::vector<Buffer> buffers{};  // All others that it touches.
  std::vector<detail::Field> params{};
};

/// Its buffers and `Param`s are numbered on from those that the call has. Throws a `Refusal` if it is no such map.
ElementMap describe_map(const Meeting& meeting, bool may_substitute, std::size_t first_tensor, std::size_t first_value);

}  // namespace gyre
