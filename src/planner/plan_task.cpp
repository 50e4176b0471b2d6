#include "planner/plan_task.hpp"

#include <llvm/ADT/STLExtras.h>

#include <bit>
#include <map>
#include <set>

#include "planner/choose_team.hpp"
#include "planner/find_bins.hpp"
#include "planner/follow_script.hpp"
#include "planner/grid_limits.hpp"
#include "planner/hazards.hpp"
#include "planner/independence.hpp"

namespace gyre {
namespace {

constexpr std::uint64_t max_listed_blocks = 16'384;
constexpr std::int64_t max_extent = std::int64_t{1} << 48;  // Beyond every limit, with room for a team.
constexpr std::int64_t lanes_for_unknown_size = 4;

/// A kernel's launches, taken together.
struct Reach {
  bool is_launched = false;
  std::optional<Extents> largest = Extents{};

  void add(const std::optional<Extents>& extents) {
    is_launched = true;
    if (!extents) largest.reset();
    if (!largest || !extents) return;
    for (const auto [most, extent] : llvm::zip(*largest, *extents)) most = std::max(most, extent);
  }
};

std::optional<std::vector<Step>> list_launches(const BoundTask& task, Unknowns unknowns, std::vector<Reach>& reach) {
  Evaluator evaluate(*task.summary, task.fields);
  std::vector<Step> steps;
  const auto list = [&](Launch& launch) {
    if (unknowns == Unknowns::passed_over) launch.varies = steps.size();
    if (!launch.varies && !has_work(task.summary->kernels[launch.kernel], launch.extents)) return;
    steps.push_back({launch});
    reach[launch.kernel].add(launch.extents);
  };
  const ScriptEnd end = follow_script(*task.summary, evaluate, list, unknowns, max_listed_blocks);
  return end.is_complete && !end.failure ? std::optional(std::move(steps)) : std::nullopt;
}

std::vector<Step> scripted_steps(const BoundTask& task, std::vector<Reach>& reach) {
  if (auto steps = list_launches(task, Unknowns::stop, reach)) return *std::move(steps);
  if (llvm::any_of(task.record->fields, [](const detail::Field& field) { return field.param != nullptr; })) {
    if (auto steps = list_launches(task, Unknowns::passed_over, reach); steps && !steps->empty())
      return *std::move(steps);
  }
  Evaluator without_variables(*task.summary, task.fields);
  for (const auto [kernel, launches] : llvm::zip(task.summary->kernels, reach)) {
    launches.add(evaluate_extents(kernel, without_variables));
  }
  return {{Drive{}}};
}

std::vector<Step> stepped_steps(const BoundTask& task, std::vector<Reach>& reach) {
  Evaluator evaluate(*task.summary, task.fields);
  const auto serial = static_cast<std::uint32_t>(task.summary->kernels.size() - 1);
  const auto resume = [&](std::uint32_t after) {
    return Launch{.kernel = serial, .extents = Extents{1, 1, 1}, .resume = after};
  };
  std::vector<Step> round;
  for (std::uint32_t kernel = 0; kernel < serial; ++kernel) {
    const std::optional<Extents> extents = evaluate_extents(task.summary->kernels[kernel], evaluate);
    if (has_work(task.summary->kernels[kernel], extents)) {
      round.push_back({Launch{.kernel = kernel, .extents = extents}});
      reach[kernel].add(extents);
    }
    if (task.summary->kernels[kernel].needs_resume) round.push_back({resume(kernel + 1)});
  }
  reach[serial].add(Extents{1, 1, 1});
  std::vector<Step> steps{{resume(0)}};
  if (task.summary->control == Control::repeated) {
    steps.push_back({Repeat{.body = std::move(round),
                            .word = Place{.region = task.buffers.back().region, .bytes = sizeof(std::uint64_t)},
                            .stops_at_zero = true}});
  } else {
    llvm::append_range(steps, round);
  }
  return steps;
}

// A few coarse classes, so that sizes that vary share their variants.
std::uint32_t lane_budget(const std::optional<Extents>& extents, const DeviceTraits& device) {
  if (!extents) return std::min(lanes_for_unknown_size, device.max_lanes);
  const double lanes = count_iterations(*extents) / static_cast<double>(device.threads_to_fill);
  if (lanes >= static_cast<double>(device.max_lanes)) return device.max_lanes;
  if (lanes >= 16) return 16;
  return lanes >= 4 ? 4 : 1;
}

std::vector<FieldFact> describe_fields(const BoundTask& task, const KernelSummary& kernel) {
  std::vector<FieldFact> facts(task.fields.size());
  for (const auto [field, fact] : llvm::enumerate(facts)) fact.same_as = field;
  // Relations matter only for the fields that indices and conditions are computed from.
  std::vector<bool> shapes_loops(task.fields.size());
  for (const Node& node : task.summary->nodes) {
    if (node.op == Op::field) shapes_loops[node.value] = true;
  }
  std::map<std::int64_t, std::uint32_t> first_with;
  for (const std::uint32_t field : kernel.fields) {
    const Known value = task.fields[field];
    facts[field].value = value;
    if (!value || !shapes_loops[field]) continue;
    facts[field].same_as = first_with.try_emplace(*value, field).first->second;
    facts[field].is_round = *value % round_multiple == 0;
    facts[field].is_small = *value >= 0 && *value < narrow_limit;
  }
  return facts;
}

KernelFacts facts_of(const BoundTask& task, std::uint32_t kernel, std::optional<Extents> largest,
                     const DeviceTraits& device, Forms& forms, std::vector<std::uint32_t>& to_open) {
  KernelFacts facts{.fields = describe_fields(task, task.summary->kernels[kernel]),
                    .lane_budget = lane_budget(largest, device)};
  if (!task.is_fused) facts.atomic_updates = colliding_updates(kernel, task, forms);
  const KernelSummary& summary = task.summary->kernels[kernel];
  const TeamChoice team =
      task.checked ? TeamChoice() : choose_team(task, kernel, facts.atomic_updates, largest, device, forms);
  facts.team = team.size;
  if (team.wants_opening) to_open.push_back(kernel);
  if (summary.reduces) facts.lane_budget = std::max<std::uint32_t>(facts.lane_budget, lanes_for_unknown_size);
  if (const std::optional<int> most = task.record->options.iterations_per_thread)
    facts.lane_budget = std::min<std::int64_t>(std::bit_floor<unsigned>(*most), device.max_lanes);
  facts.block_threads = task.record->options.block_threads.value_or(0);
  if (task.checked || facts.team > 1 || summary.reduces_in_order) facts.lane_budget = 1;
  if (largest) facts.bins = find_bins(task, kernel, facts.atomic_updates, *largest, device);
  if (largest) (*largest)[0] = std::min((*largest)[0], max_extent) * facts.team;
  facts.narrow = largest && std::ranges::max(*largest) < narrow_limit;
  for (std::uint32_t buffer = 0; device.wants_alignment && buffer < task.record->buffers.size(); ++buffer) {
    if (task.buffers[buffer].offset % vector_bytes == 0) facts.aligned_buffers.push_back(buffer);
  }
  facts.exact_grid = largest && !summary.reduces && facts.bins.empty() &&
                     std::ranges::equal(*largest, device.max_grid, std::less_equal());
  if (const std::optional<Grid>& grid = task.record->grid) {
    facts.lane_budget = 1;
    facts.threads = {grid->threads.x, grid->threads.y, grid->threads.z};
    facts.cluster = grid->cluster;
  }
  return facts;
}

std::int64_t count_serial_iterations(const TaskSummary& summary, Forms& forms) {
  std::set<std::uint32_t> around_kernels;
  for (const Access& access : summary.accesses) {
    if (access.kernel) around_kernels.insert(access.loops.begin(), access.loops.end());
  }
  Wide most = 0;
  for (const Access& access : summary.accesses) {
    Wide count = 1;
    for (const std::uint32_t loop : access.loops) {
      if (around_kernels.contains(loop) || !summary.loops[loop].exact) continue;
      count = std::clamp<Wide>(count * forms(summary.loops[loop].count).constant().value_or(1), 0, max_extent);
    }
    most = std::max(most, count);
  }
  return static_cast<std::int64_t>(most);
}

}  // namespace

PlannedTask plan_task(const BoundTask& task, const DeviceTraits& device) {
  if (task.record->grid) check_grid(*task.record->grid, device);
  Forms forms(*task.summary, task.fields);
  if (!task.is_fused) check_hazards(task, forms);
  std::vector<Reach> reach(task.summary->kernels.size());
  const bool is_scripted = task.summary->control == Control::scripted;
  PlannedTask planned{.steps = is_scripted ? scripted_steps(task, reach) : stepped_steps(task, reach),
                      .kernels = {},
                      .footprint = find_footprint(task, forms)};
  if (task.record->grid) planned.early = find_footprint(task, forms, std::mem_fn(&Access::is_early));
  if (!is_scripted) planned.serial_iterations = count_serial_iterations(*task.summary, forms);
  for (const Step& step : planned.steps) {
    if (const auto* launch = std::get_if<Launch>(&step.action)) check_shared_bytes(launch->shared_bytes, device);
  }
  for (const auto [kernel, launches] : llvm::enumerate(reach)) {
    planned.kernels.push_back(
        launches.is_launched ? std::optional(facts_of(task, kernel, launches.largest, device, forms, planned.to_open))
                             : std::nullopt);
  }
  return planned;
}

}  // namespace gyre
