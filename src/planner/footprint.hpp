// Which bytes of its buffers a task touches.
#pragma once

#include <vector>

#include "planner/bound_task.hpp"
#include "planner/forms.hpp"

namespace gyre {

struct Footprint {
  std::vector<Place> read;         // May be read.
  std::vector<Place> written;      // May be written.
  std::vector<Place> overwritten;  // Is written, every byte, unless the task fails.
};

/// The part of one of its buffers that an access may touch.
Place touched_by(const Access& access, std::uint32_t buffer, const BoundTask& task, Forms& forms);

Footprint find_footprint(const BoundTask& task, Forms& forms);

}  // namespace gyre
