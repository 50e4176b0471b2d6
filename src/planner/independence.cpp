#include "planner/independence.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>

#include <algorithm>
#include <map>

#include "planner/footprint.hpp"

namespace gyre {
namespace {

Wide magnitude(std::int64_t stride) { return stride < 0 ? -Wide{stride} : stride; }

bool ranges_overlap(const Access& a, const Access& b, const BoundTask& task, Forms& forms) {
  return llvm::any_of(a.buffers, [&](std::uint32_t first) {
    const Place one = touched_by(a, first, task, forms);
    return llvm::any_of(b.buffers, [&](std::uint32_t second) {
      const Place other = touched_by(b, second, task, forms);
      return one.region == other.region && std::max(one.offset, other.offset) < std::min(one.end(), other.end());
    });
  });
}

/// A pattern that holds everything that some accesses touch in one iteration of the grid.
struct Pattern {
  Wide begin = std::numeric_limits<std::int64_t>::max();
  Wide end = std::numeric_limits<std::int64_t>::min();
  std::map<Wide, Wide> inner{};  // The strides of sequential loops, each with how often it is taken.
};

void add_to_pattern(Pattern& pattern, const Walk& walk) {
  Wide start = walk.start;
  std::map<Wide, Wide> steps;
  for (const auto& [stride, count] : walk.inner) {
    steps[magnitude(stride)] += count - 1;
    if (stride < 0) start += stride * (count - 1);
  }
  for (const auto& [stride, count] : steps) pattern.inner[stride] = std::max(pattern.inner[stride], count + 1);
  pattern.begin = std::min(pattern.begin, start);
  pattern.end = std::max(pattern.end, start + walk.size);
}

}  // namespace

Walk walk_of(const Linear& address, Wide size, llvm::ArrayRef<std::uint32_t> parallel, Forms& forms) {
  Walk walk{.start = address.constant, .size = size};
  for (const std::uint32_t loop : parallel) {
    const auto found = address.strides.find(loop);
    walk.parallel.push_back({found != address.strides.end() ? found->second : 0, forms.iterations(loop)});
  }
  for (const auto& [loop, stride] : address.strides) {
    if (!llvm::is_contained(parallel, loop)) walk.inner.push_back({stride, forms.iterations(loop)});
  }
  return walk;
}

bool may_collide(const Walk& a, const Walk& b) {
  Pattern pattern;
  add_to_pattern(pattern, a);
  add_to_pattern(pattern, b);
  llvm::SmallVector<std::tuple<Wide, bool, Wide>, 8> digits;
  for (const auto& [stride, count] : pattern.inner) digits.emplace_back(stride, false, count);
  for (const auto [one, other] : llvm::zip_equal(a.parallel, b.parallel)) {
    if (one.count <= 1) continue;
    if (one.stride != other.stride) return true;
    digits.emplace_back(magnitude(one.stride), true, one.count);
  }

  // As in a positional number, each digit must step over all that the lower ones span. Sequential digits below the
  // first of the grid may overlap each other.
  std::ranges::sort(digits);
  const Wide beyond_any_buffer = Wide{1} << 64;
  Wide span = std::min(pattern.end - pattern.begin, beyond_any_buffer);
  bool is_ordered = false;
  for (const auto& [stride, is_parallel, count] : digits) {
    is_ordered |= is_parallel;
    if (is_ordered && stride < span) return true;
    span = std::min(span + (stride * (std::min(count, beyond_any_buffer / 4) - 1)), beyond_any_buffer);
  }
  return false;
}

bool may_collide(const Access& a, const Access& b, const BoundTask& task, Forms& forms, bool with_teams) {
  if (!ranges_overlap(a, b, task, forms)) return false;
  const std::optional<Linear>& first = forms(a.address).linear;
  const std::optional<Linear>& second = forms(b.address).linear;
  if (!first || !second || first->unknown != second->unknown || a.buffers != b.buffers) return true;
  if (forms(a.size).least < 0 || forms(b.size).least < 0) return true;
  llvm::SmallVector<std::uint32_t, 4> parallel;
  llvm::copy_if(a.loops, std::back_inserter(parallel), [&](std::uint32_t loop) {
    return task.summary->loops[loop].in_grid || (with_teams && task.summary->loops[loop].in_team);
  });
  return may_collide(walk_of(*first, forms(a.size).most, parallel, forms),
                     walk_of(*second, forms(b.size).most, parallel, forms));
}

std::vector<std::uint32_t> colliding_updates(std::uint32_t kernel, const BoundTask& task, Forms& forms) {
  const std::vector<Access>& accesses = task.summary->accesses;
  const auto is_update = [&](const Access& access) {
    return access.kernel == kernel && (access.kind == AccessKind::update || access.kind == AccessKind::atomic);
  };
  std::vector<std::uint32_t> colliding;
  for (const auto [number, access] : llvm::enumerate(accesses)) {
    if (!is_update(access) || access.kind == AccessKind::atomic) continue;
    const auto meets = [&](const Access& other) { return is_update(other) && may_collide(access, other, task, forms); };
    if (llvm::any_of(accesses, meets)) colliding.push_back(number);
  }
  return colliding;
}

}  // namespace gyre
