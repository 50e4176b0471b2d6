// Which bytes something will still read, followed backwards through a list of groups.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "planner/footprint.hpp"

namespace gyre {

class Liveness {
 public:
  /// Until it is given a region, all of that is live.
  void set_dead(std::uint32_t region) { live_[region] = {}; }

  /// From after something to before it.
  void step_back(const Footprint& footprint) {
    for (const Place& place : footprint.overwritten) of(place.region).erase(place.range());
    for (const Place& place : footprint.read) of(place.region).insert(place.range());
  }

  [[nodiscard]] bool is_live(const Place& place) const {
    const auto found = live_.find(place.region);
    return found == live_.end() || found->second.meets(place.range());
  }

 private:
  RangeSet& of(std::uint32_t region) {
    const auto [entry, is_new] = live_.try_emplace(region);
    if (is_new) entry->second.insert({0, UINT64_MAX});
    return entry->second;
  }

  llvm::DenseMap<std::uint32_t, RangeSet> live_;
};

}  // namespace gyre
