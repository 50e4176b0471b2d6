#include "planner/footprint.hpp"

#include <llvm/ADT/AddressRanges.h>
#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <map>

namespace gyre {
namespace {

/// Strides, smallest first, each with how often it is taken.
using Lattice = std::vector<std::pair<Wide, Wide>>;

// The bytes that a write covers are a block, repeated along a lattice. Gives both if the write always happens.
std::optional<std::pair<Lattice, llvm::AddressRange>> certain_pattern(const Access& access, const BoundTask& task,
                                                                      Forms& forms) {
  const std::optional<Linear>& address = forms(access.address).linear;
  const Known size = forms(access.size).constant();
  if (access.kind != AccessKind::write || access.buffers.size() != 1 || forms(access.guard).constant() != -1 ||
      !address || address->unknown != 0 || !size || *size <= 0) {
    return std::nullopt;
  }
  for (const std::uint32_t loop : access.loops) {
    const LoopSummary& described = task.summary->loops[loop];
    if (!described.exact || forms(described.count).constant().value_or(0) <= 0) return std::nullopt;
  }
  Lattice lattice;
  Wide start = Wide{address->constant} - nominal_address(access.buffers[0]);
  for (const auto& [loop, stride] : address->strides) {
    if (!llvm::is_contained(access.loops, loop)) return std::nullopt;
    lattice.emplace_back(stride < 0 ? -Wide{stride} : stride, forms.iterations(loop));
    if (stride < 0) start += stride * (forms.iterations(loop) - 1);
  }
  if (start < 0 || start > task.buffers[access.buffers[0]].bytes) return std::nullopt;
  std::ranges::sort(lattice);
  return std::pair(lattice, llvm::AddressRange(start, start + *size));
}

std::vector<Place> find_overwritten(const BoundTask& task, Forms& forms,
                                    llvm::function_ref<bool(const Access&)> wanted) {
  // Writes on one lattice join into wider blocks, as the channels of a pixel do.
  std::map<std::pair<std::uint32_t, Lattice>, llvm::AddressRanges> patterns;
  for (const Access& access : task.summary->accesses) {
    if (wanted && !wanted(access)) continue;
    if (const auto pattern = certain_pattern(access, task, forms)) {
      patterns[{access.buffers[0], pattern->first}].insert(pattern->second);
    }
  }
  std::vector<Place> overwritten;
  for (const auto& [key, blocks] : patterns) {
    const Place& buffer = task.buffers[key.first];
    for (const llvm::AddressRange& block : blocks) {
      Wide length = block.size();
      for (const auto& [stride, count] : key.second) {
        if (stride <= length && length <= buffer.bytes) length += stride * (count - 1);
      }
      length = std::min<Wide>(length, buffer.bytes - block.start());
      overwritten.push_back({.region = buffer.region,
                             .offset = buffer.offset + block.start(),
                             .bytes = static_cast<std::uint64_t>(length)});
    }
  }
  return overwritten;
}

}  // namespace

void merge_places(std::vector<Place>& places) {
  std::map<std::uint32_t, RangeSet> merged;
  for (const Place& place : std::exchange(places, {})) merged[place.region].insert(place.range());
  for (const auto& [region, ranges] : merged) {
    for (const Range& range : ranges.all()) places.push_back(place_of(region, range));
  }
}

void keep_within(std::vector<Place>& places, std::span<const Place> bounds) {
  for (const Place& place : std::exchange(places, {})) {
    for (const Place& bound : bounds) {
      if (!place.meets(bound)) continue;
      places.push_back(
          place_of(place.region, {std::max(place.offset, bound.offset), std::min(place.end(), bound.end())}));
    }
  }
}

Place touched_by(const Access& access, std::uint32_t buffer, const BoundTask& task, Forms& forms) {
  const Place& whole = task.buffers[buffer];
  const auto never_runs = [&](std::uint32_t loop) { return forms.iterations(loop) == 0; };
  if (forms(access.guard).constant() == 0 || llvm::any_of(access.loops, never_runs)) return {.region = whole.region};
  const Form& address = forms(access.address);
  const Form& size = forms(access.size);
  const auto inside = [&](Wide position) {
    return static_cast<std::uint64_t>(std::clamp<Wide>(position - nominal_address(buffer), 0, whole.bytes));
  };
  const std::uint64_t begin = inside(address.least);
  const std::uint64_t end = size.least < 0 ? whole.bytes : inside(address.most + size.most);
  return {.region = whole.region, .offset = whole.offset + begin, .bytes = end - begin};
}

double count_bytes(std::span<const Place> places) {
  double bytes = 0;
  for (const Place& place : places) bytes += static_cast<double>(place.bytes);
  return bytes;
}

bool meet(std::span<const Place> some, std::span<const Place> others) {
  return llvm::any_of(some,
                      [&](const Place& one) { return llvm::any_of(others, std::bind_front(&Place::meets, one)); });
}

bool covers(std::span<const Place> places, const Place& place) {
  return llvm::any_of(places, [&](const Place& one) {
    return one.region == place.region && one.offset <= place.offset && place.end() <= one.end();
  });
}

bool Footprint::conflicts(const Footprint& other) const {
  return meet(written, other.written) || meet(written, other.read) || meet(read, other.written);
}

void Footprint::append(const Footprint& later) {
  const auto add = [](std::vector<Place>& to, const Place& place) {
    if (!covers(to, place)) to.push_back(place);
  };
  for (const Place& place : later.read) {
    if (!covers(overwritten, place)) add(read, place);
  }
  for (const Place& place : later.written) add(written, place);
  for (const Place& place : later.overwritten) add(overwritten, place);
}

Footprint find_footprint(const BoundTask& task, Forms& forms, llvm::function_ref<bool(const Access&)> wanted) {
  Footprint footprint{.read = std::vector<Place>(task.buffers.size()),
                      .written = std::vector<Place>(task.buffers.size()),
                      .overwritten = find_overwritten(task, forms, wanted)};
  for (const Access& access : task.summary->accesses) {
    if (wanted && !wanted(access)) continue;
    for (const std::uint32_t buffer : access.buffers) {
      const Place touched = touched_by(access, buffer, task, forms);
      if (access.reads()) widen(footprint.read[buffer], touched);
      if (access.writes()) widen(footprint.written[buffer], touched);
    }
  }
  for (std::vector<Place>* places : {&footprint.read, &footprint.written, &footprint.overwritten}) {
    std::erase_if(*places, [](const Place& place) { return place.bytes == 0; });
  }
  return footprint;
}

}  // namespace gyre
