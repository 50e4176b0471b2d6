// Which bytes of its buffers a task touches.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <vector>

#include "planner/bound_task.hpp"
#include "planner/forms.hpp"

namespace gyre {

struct Footprint {
  std::vector<Place> read;         // May be read.
  std::vector<Place> written;      // May be written.
  std::vector<Place> overwritten;  // Is written, every byte, unless the task fails.

  /// Whether the order of the two matters.
  [[nodiscard]] bool conflicts(const Footprint& other) const;
  /// Makes it that of both, one after the other.
  void append(const Footprint& later);
};

double count_bytes(std::span<const Place> places);
bool meet(std::span<const Place> some, std::span<const Place> others);
/// Whether one of `places` holds all of `place`.
bool covers(std::span<const Place> places, const Place& place);
/// Joins those that touch.
void merge_places(std::vector<Place>& places);
void keep_within(std::vector<Place>& places, std::span<const Place> bounds);

/// The part of one of its buffers that an access may touch.
Place touched_by(const Access& access, std::uint32_t buffer, const BoundTask& task, Forms& forms);

/// Of those of its accesses that are `wanted`, or of all.
Footprint find_footprint(const BoundTask& task, Forms& forms, llvm::function_ref<bool(const Access&)> wanted = {});

}  // namespace gyre
