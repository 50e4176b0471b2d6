// Lays a graph's buffers out in regions, so that arguments that overlap are one piece of memory on the device too.
// A placement holds no addresses: when a container moves but the placement is equal, the program stays as it is.
#pragma once

#include <cstdint>
#include <gyre/detail/task_record.hpp>
#include <span>
#include <vector>

#include "compiler/task_signature.hpp"

namespace gyre {

struct Region {
  detail::Residence residence = detail::Residence::host;
  std::uint64_t bytes = 0;

  bool operator==(const Region&) const = default;
};

/// A range of a region.
struct Place {
  std::uint32_t region = 0;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;

  [[nodiscard]] std::uint64_t end() const { return offset + bytes; }
  bool operator==(const Place&) const = default;
};

struct Placement {
  std::vector<Region> regions;
  std::vector<std::vector<Place>> buffers;  // By task.

  bool operator==(const Placement&) const = default;
};

struct PlacedBuffers {
  Placement placement;
  std::vector<std::uintptr_t> addresses;  // Where each region starts now; 0 for a temp.
};

PlacedBuffers place_buffers(std::span<const detail::TaskRecord> tasks);

std::vector<BufferAlias> find_aliases(std::span<const Place> buffers);

}  // namespace gyre
