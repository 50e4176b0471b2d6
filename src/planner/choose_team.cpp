#include "planner/choose_team.hpp"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include <set>
#include "planner/independence.hpp"

namespace gyre {
namespace {

constexpr std::int64_t assumed_length = 32;  // Of a loop whose length is in a buffer, such as a sparse row's.
constexpr std::int64_t neighbouring_bytes = 64;
constexpr double max_gpu_team = 1024;
constexpr double max_cpu_team = 64;
constexpr double few_gpu_rows = 32;
constexpr double few_cpu_rows = 8;
constexpr double length_worth_a_launch = 65'536;  // One team takes as long over it.

struct Survey {
  double length = 0;  // Of the longest team loop.
  double words = 1;   // Of four bytes, that one iteration of it steps over.
  std::set<std::uint32_t> loops{};
  double work_inside = 0;
  double work_outside = 0;
  bool walks_rows = false;     // Some access is contiguous along a team loop, in a place of each iteration's own.
  bool walks_columns = false;  // Some access is contiguous only across iterations.
};

std::optional<std::uint32_t> team_loop_of(const Access& access, const TaskSummary& summary) {
  const auto found = llvm::find_if(access.loops, [&](std::uint32_t loop) { return summary.loops[loop].in_team; });
  return found != access.loops.end() ? std::optional(*found) : std::nullopt;
}

double length_of(std::uint32_t loop, Forms& forms) {
  const Wide most = forms.iterations(loop);
  return static_cast<double>(most < narrow_limit ? most : assumed_length);
}

void add_access(Survey& survey, const Access& access, const TaskSummary& summary, Forms& forms) {
  double work = 1;
  for (const std::uint32_t loop : access.loops) {
    if (summary.loops[loop].in_kernel && !summary.loops[loop].in_grid) work *= length_of(loop, forms);
  }
  const std::optional<std::uint32_t> team_loop = team_loop_of(access, summary);
  (team_loop ? survey.work_inside : survey.work_outside) += work;
  if (!team_loop) return;
  survey.loops.insert(*team_loop);
  survey.length = std::max(survey.length, length_of(*team_loop, forms));
  const std::optional<Linear>& address = forms(access.address).linear;
  if (!address) {
    survey.walks_rows = true;
    return;
  }
  const auto along = address->strides.find(*team_loop);
  if (along == address->strides.end()) return;
  if (std::abs(along->second) <= neighbouring_bytes)
    survey.words = std::max(survey.words, static_cast<double>(std::abs(along->second)) / 4);
  for (const auto& [loop, stride] : address->strides) {
    if (!summary.loops[loop].in_grid) continue;
    const bool is_column = std::abs(stride) < std::abs(along->second) && std::abs(stride) <= neighbouring_bytes;
    survey.walks_columns |= is_column;
    survey.walks_rows |= std::abs(stride) > std::abs(along->second);
  }
}

bool may_collide_in_team(const BoundTask& task, std::uint32_t kernel, std::span<const std::uint32_t> atomic_updates,
                         Forms& forms) {
  const std::vector<Access>& accesses = task.summary->accesses;
  const auto is_atomic = [&](const Access& access) {
    return access.kind == AccessKind::atomic ||
           (access.combine > Combine::counting && llvm::is_contained(atomic_updates, &access - accesses.data()));
  };
  return llvm::any_of(accesses, [&](const Access& write) {
    const std::optional<std::uint32_t> loop = team_loop_of(write, *task.summary);
    return write.kernel == kernel && write.writes() && loop && llvm::any_of(accesses, [&](const Access& other) {
             return team_loop_of(other, *task.summary) == loop && !(is_atomic(write) && is_atomic(other)) &&
                    may_collide(write, other, task, forms, true);
           });
  });
}

double gpu_team(const Survey& survey, double iterations, const DeviceTraits& device) {
  const double to_fill = static_cast<double>(device.threads_to_fill) / iterations;
  // A team's accesses along a column are far apart, which only an almost idle device is worse than.
  if (survey.walks_columns) return to_fill >= 16 ? std::min(to_fill, survey.length / 8) : 1;
  // Eight threads fill a line of the cache. With at most 16 words each, a row stays in registers from one loop to the
  // next.
  const double words = survey.length * survey.words;
  const double to_hold = std::exp2(std::ceil(std::log2(words / 16)));
  // A longer row that is read again stays in the cache, if few rows are under way at once.
  const double for_long_row = survey.loops.size() > 1 ? max_gpu_team : 256;
  const double to_coalesce =
      std::min(std::max(std::min(words / 4, 8.0), to_hold <= max_gpu_team ? to_hold : for_long_row), survey.length);
  return std::max(survey.walks_rows ? to_coalesce : 1, std::min(to_fill, survey.length / 4));
}

}  // namespace

TeamChoice choose_team(const BoundTask& task, std::uint32_t kernel, std::span<const std::uint32_t> atomic_updates,
                       const std::optional<Extents>& extents, const DeviceTraits& device, Forms& forms) {
  Survey survey;
  for (const Access& access : task.summary->accesses) {
    if (access.kernel == kernel) add_access(survey, access, *task.summary, forms);
  }
  // A thread that fails leaves for good, and a reduction needs them all.
  const bool needs_every_thread = task.summary->kernels[kernel].reduces && task.may_fail;
  if (survey.length < 2 || needs_every_thread || task.summary->kernels[kernel].reduces_in_order ||
      may_collide_in_team(task, kernel, atomic_updates, forms))
    return {};

  double iterations = extents ? 1 : static_cast<double>(device.threads_to_fill);
  for (const std::int64_t extent : extents.value_or(Extents{1, 1, 1}))
    iterations *= static_cast<double>(std::max<std::int64_t>(extent, 1));
  double team = std::min(gpu_team(survey, iterations, device), max_gpu_team);
  if (device.shares_host_memory)
    team = survey.walks_columns || survey.length < 32 ? 1 : std::min(survey.length / 2, max_cpu_team);
  // What lies outside its loops, the whole team waits for.
  if (!device.shares_host_memory) team = std::min(team, 4 * survey.work_inside / std::max(survey.work_outside, 1.0));
  const bool is_few = extents && iterations <= (device.shares_host_memory ? few_cpu_rows : few_gpu_rows);
  return {.size = std::bit_floor(static_cast<std::uint32_t>(std::max(team, 1.0))),
          .wants_opening = is_few && survey.length >= iterations * length_worth_a_launch};
}

}  // namespace gyre
