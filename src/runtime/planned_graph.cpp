#include "runtime/planned_graph.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>

#include <gyre/error.hpp>

#include "backends/cpu/workers.hpp"
#include "compiler/status.hpp"
#include "planner/dependent_launch.hpp"
#include "planner/schedule.hpp"
#include "runtime/nvtx.hpp"
#include "runtime/prepare_task.hpp"
#include "runtime/serve_folds.hpp"
#include "support/environment.hpp"
#include "support/refusal.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

// Asking the driver takes longer than building a small plan.
constexpr std::uint64_t always_free_bytes = 64 << 20;
constexpr std::size_t max_graphs = 256;

Options with_environment(Options options) {
  options.profile |= profiles_process();
  options.nvtx |= environment_flag("GYRE_NVTX");
  options.advice &= !environment_flag("GYRE_QUIET");
  if (options.nvtx && nvtx_problem() != nullptr)
    throw Error(text("NVTX ranges were asked for, but {0}", nvtx_problem()));
  return options;
}

}  // namespace

GraphSnapshot::GraphSnapshot(std::span<const TaskGraph> graphs, const Options& given, std::string device,
                             const DeviceTraits& device_traits, Backend* for_backend)
    : entries(1),
      device_id(std::move(device)),
      traits(device_traits),
      options(with_environment(given)),
      backend(for_backend) {
  if (options.profile) profiler = std::make_shared<Profiler>(profiles_process());
  // So that a missing upload or download shows without a GPU.
  if (options.checked) traits.shares_host_memory = false;
  if (graphs.size() > max_graphs)
    throw Error(text("a plan has {0} graphs; the limit is {1}", graphs.size(), max_graphs));
  llvm::StringSet<> names;
  for (const TaskGraph& graph : graphs) {
    if (!names.insert(graph.name()).second) throw Error(text("a plan has two graphs called \"{0}\"", graph.name()));
    const auto first = static_cast<std::uint32_t>(tasks.size());
    llvm::append_range(tasks, graph.tasks());
    entries[0].name += (names.size() > 1 ? ", " : "") + graph.name();
    entries[0].end = tasks.size();
    if (graphs.size() > 1) entries.push_back({.name = graph.name(), .first = first, .end = entries[0].end});
  }
  calls.resize(tasks.size());
  choices.resize(std::max<std::size_t>(graphs.size(), 1), {.tile_sweeps = options.tile_sweeps});
  for (detail::TaskRecord& task : tasks) {
    if (task.is_kernel() && is_checked(task))
      task.fields.insert(task.fields.end(), task.buffers.size(), {.kind = detail::FieldKind::bytes});
  }
}

GraphSnapshot::GraphSnapshot(const GraphSnapshot& other, Trial /*tag*/)
    : tasks(other.tasks),
      entries(other.entries),
      device_id(other.device_id),
      traits(other.traits),
      options(other.options),
      backend(other.backend),
      calls(other.calls.size()),
      choices(other.choices) {
  options.profile = options.nvtx = false;
  options.stream.reset();
}

std::size_t GraphSnapshot::find_entry(std::string_view graph) const {
  if (graph.empty()) return 0;
  const auto found = std::ranges::find(entries, graph, &Entry::name);
  if (found == entries.end()) throw Error(text("the plan has no graph \"{0}\"; it has {1}", graph, entries[0].name));
  return found - entries.begin();
}

void GraphSnapshot::on_behalf_of(const detail::TaskRecord& task, llvm::function_ref<void()> action) const {
  try {
    action();
  } catch (const Refusal& refusal) {
    throw Error(text("task \"{0}\" cannot run on {1}: {2}", task.name, device_id, refusal.what()));
  }
}

void GraphSnapshot::compile_each(std::size_t count,
                                 llvm::function_ref<const detail::TaskRecord&(std::size_t piece)> task_of,
                                 llvm::function_ref<void(std::size_t piece)> action) const {
  std::vector<std::exception_ptr> failures(count);
  const auto compile = [&](std::size_t piece) {
    const detail::TaskRecord& task = task_of(piece);
    const bool has_code = task.is_kernel() || task.library;
    const NvtxRange range(options.nvtx && has_code, "compile", task.name);
    const auto work = [&] { on_behalf_of(task, [&] { action(piece); }); };
    (profiler && has_code) ? profiler->time(task.name, "compile", 0, work) : work();
  };
  for_each_box({static_cast<std::int64_t>(count), 1, 1}, [&](const Extents& begin, const Extents& end) {
    for (std::int64_t piece = begin[0]; piece < end[0]; ++piece) {
      try {
        compile(piece);
      } catch (...) {
        failures[piece] = std::current_exception();
        return;
      }
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

PlannedGraph::PlannedGraph(const GraphSnapshot& snapshot, const Placement& placement, bool optimises)
    : graph(snapshot),
      regions(placement.regions),
      modes(find_modes(graph.tasks, placement)),
      users_buffers(placement.buffers),
      entries(graph.entries) {
  std::vector<TaskPlan> plans(graph.tasks.size());
  graph.compile_each(
      plans.size(), [&](std::size_t number) -> auto& { return graph.tasks[number]; },
      [&](std::size_t number) { plans[number] = prepare_task(graph, placement, modes, number); });
  regions.resize(regions.size() + plans.size(), {.memory = Memory::scratch});
  if (llvm::any_of(graph.tasks, [](const detail::TaskRecord& task) { return task.grid.has_value(); })) {
    take(plans);
    check_early_accesses();
  }
  take(optimises ? optimise_graphs(std::move(plans)) : std::move(plans));
  add_scratch();
}

void PlannedGraph::take(std::vector<TaskPlan> plans) {
  code.resize(plans.size());
  calls.resize(plans.size());
  tasks.resize(plans.size());
  planned.resize(plans.size());
  for (const auto [number, plan] : llvm::enumerate(plans)) {
    code[number] = std::move(plan.code);
    calls[number] = std::move(plan.call);
    tasks[number] = std::move(plan.task);
    planned[number] = std::move(plan.steps);
    if (plan.record) records_.push_back(std::move(plan.record));
  }
}

void PlannedGraph::check_early_accesses() const {
  for (const auto& [name, first, end] : llvm::ArrayRef(entries).drop_front(entries.size() > 1 ? 1 : 0)) {
    const auto conflict =
        find_early_conflict({regions, modes, tasks, planned, first, end, graph.traits, graph.options});
    if (!conflict) continue;
    graph.on_behalf_of(graph.tasks[conflict->first], [&] {
      throw Refusal(text("before its wait_for_predecessors it touches memory that it shares with \"{0}\"",
                         graph.tasks[conflict->second].name),
                    "", "That task may still be running. Have every thread that touches that memory wait first.");
    });
  }
}

// Each graph can run alone, so nothing is fused across two.
std::vector<TaskPlan> PlannedGraph::optimise_graphs(std::vector<TaskPlan> plans) {
  const std::vector<Region> users(regions.begin(), regions.begin() + std::ssize(modes));
  const auto plan = [&](std::vector<Fusion> fusions) {
    const std::size_t first_scratch = regions.size();
    regions.resize(first_scratch + fusions.size(), {.memory = Memory::scratch});
    std::vector<std::optional<TaskPlan>> fused(fusions.size());
    std::vector<std::string> refusals(fusions.size());
    const auto prepare = [&](std::size_t number) {
      try {
        fused[number] = prepare_fusion(graph, fusions[number], first_scratch + number);
      } catch (const InternalError&) {
        throw;
      } catch (const Refusal& refusal) {
        refusals[number] = text("not fused after all \"{0}\": {1}", fusions[number].record.name, refusal.what());
      }
    };
    graph.compile_each(fusions.size(), [&](std::size_t number) -> auto& { return fusions[number].record; }, prepare);
    notes_.back().insert_range(llvm::make_filter_range(refusals, std::not_fn(&std::string::empty)));
    return fused;
  };
  const std::unique_ptr<FoldServer> folds = make_fold_server(graph, users);
  std::vector<TaskPlan> all;
  for (auto& [name, first, end] : llvm::drop_begin(entries, entries.size() > 1 ? 1 : 0)) {
    const auto from = std::make_move_iterator(plans.begin());
    const Choices& choices = graph.choices[notes_.size()];
    Notes& notes = notes_.emplace_back();
    std::vector<TaskPlan> own(from + first, from + end);
    if (graph.options.fuse && choices.fuses)
      own = optimise(std::move(own), {graph.traits, choices, users, plan, notes, folds.get()});
    for (TaskPlan& task : own) {
      const auto found = choices.launches.find(task.task.record->name);
      if (found != choices.launches.end() && takes_launch_choice(task.task)) reshape(graph, task, found->second);
    }
    if (!choices.outcome.empty()) notes.insert(choices.outcome);
    first = all.size();
    std::ranges::move(own, std::back_inserter(all));
    entries[0].end = end = all.size();
  }
  return all;
}

void PlannedGraph::add_scratch() {
  const auto scratch_of = [&](std::uint64_t bytes) {
    scratch_bytes += llvm::alignTo(bytes, detail::allocation_alignment);
    return Region{.memory = Memory::scratch,
                  .bytes = bytes,
                  .place = scratch_bytes - llvm::alignTo(bytes, detail::allocation_alignment)};
  };
  // A library's workspace is a temp, so calls that follow each other share one.
  for (const BoundTask& task : tasks) {
    const Place& own = task.buffers.back();
    regions[own.region] =
        task.record->library ? Region{.memory = Memory::temp, .bytes = own.bytes} : scratch_of(own.bytes);
  }
  std::set<const PreparedCall*> counted;
  for (const ServedCall& call : calls)
    library_bytes += counted.insert(call.prepared.get()).second ? call.held_bytes : 0;
  const bool has_status = llvm::any_of(tasks, [](const BoundTask& task) { return task.summary->kernels_may_fail; });
  regions.push_back(scratch_of(has_status ? sizeof(Status) : 0));
}

std::string PlannedGraph::explain(std::size_t entry) const {
  std::string lines;
  for (const auto [number, notes] : llvm::enumerate(notes_)) {
    if (!GraphSnapshot::has_graph(entry, number)) continue;
    for (const std::string& note : notes) lines += note + '\n';
  }
  return lines;
}

Program PlannedGraph::schedule_entry(std::size_t entry,
                                     llvm::function_ref<std::optional<std::uint64_t>()> free_bytes) const {
  const auto& [name, first, end] = entries[entry];
  const GraphView view{regions, modes, tasks, planned, first, end, graph.traits, graph.options};
  std::uint64_t fixed = scratch_bytes + library_bytes;
  for (std::uint32_t region = 0; region < modes.size(); ++region)
    fixed += view.is_kept(region) ? regions[region].bytes : 0;
  const auto room_for = [&](std::uint64_t wanted) {
    std::uint64_t limit = graph.options.memory_limit.value_or(UINT64_MAX);
    if (free_bytes && wanted + fixed > always_free_bytes) limit = std::min(limit, free_bytes().value_or(limit));
    if (fixed <= limit) return limit - fixed;
    throw Refusal(text("it keeps {0} bytes between executions, where there is room for {1}", fixed, limit), "",
                  "Those are its buffers with a Transfer mode, its tasks' scratch, and what libraries hold.");
  };
  try {
    return schedule(view, lay_out_memory(view, room_for));
  } catch (const Refusal& refusal) {
    throw OutOfMemory(text("graph \"{0}\" is out of memory on {1}: {2}", name, graph.device_id, refusal.what()));
  }
}

}  // namespace gyre
