// Proofs that two iterations of a grid cannot touch the same bytes.
#pragma once

#include <vector>

#include "planner/bound_task.hpp"
#include "planner/forms.hpp"

namespace gyre {

/// A loop, and how far it moves an address.
struct Digit {
  std::int64_t stride = 0;
  Wide count = 1;
};

/// The addresses of an access over all iterations.
struct Walk {
  std::int64_t start = 0;
  Wide size = 0;
  llvm::SmallVector<Digit, max_grid_rank> parallel{};
  llvm::SmallVector<Digit, 2> inner{};  // The loops within one iteration.
};

/// False only if it is certain that the two never overlap in different iterations of their parallel loops.
bool may_collide(const Walk& a, const Walk& b);

/// `parallel` has the numbers of the loops that count as such.
Walk walk_of(const Linear& address, Wide size, llvm::ArrayRef<std::uint32_t> parallel, Forms& forms);

/// False only if it is certain that `a` and `b`, of one kernel, never overlap in different iterations of its
/// grid, or `with_teams` of the team loop that they are in either.
bool may_collide(const Access& a, const Access& b, const BoundTask& task, Forms& forms, bool with_teams = false);

/// The numbers of the kernel's updates that may collide with one of them, and so must be atomic.
std::vector<std::uint32_t> colliding_updates(std::uint32_t kernel, const BoundTask& task, Forms& forms);

}  // namespace gyre
