// What can be said about an address that need not be linear, such as one with a clamped index.
#pragma once

#include "optimiser/piece.hpp"

namespace gyre {

/// The remainder of its offset from `first` in the region, if that is the same in every iteration.
Known member_of(const Piece& piece, const Touch& touch, std::int64_t first, std::int64_t stride);

/// The elements that an access touches, around one that moves through its buffer as the grid does.
struct Neighbourhood {
  std::int64_t stride = 0;
  std::int64_t pitch = 0;    // In elements; 0 for a grid of one dimension.
  std::int64_t element = 0;  // At the first iteration, from the start of the buffer.
  std::int64_t member = 0;
  std::array<std::int64_t, 2> low{};  // In columns and rows from that element.
  std::array<std::int64_t, 2> high{};
};

/// The column and row of an element so far from another, with the column nearest to 0.
std::array<std::int64_t, 2> split_distance(std::int64_t elements, std::int64_t pitch);

std::optional<Neighbourhood> find_neighbourhood(const Piece& piece, const Touch& touch);

}  // namespace gyre
