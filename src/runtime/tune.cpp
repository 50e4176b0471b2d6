#include "runtime/tune.hpp"

#include <llvm/ADT/STLExtras.h>

#include <cereal/types/map.hpp>
#include <chrono>

#include "planner/describe_program.hpp"
#include "runtime/copy_now.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/prepare_task.hpp"
#include "source_digest.hpp"
#include "support/environment.hpp"
#include "support/serialise.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

constexpr int timed_runs = 9;
constexpr double required_gain = 1.03;  // Less could be noise.
constexpr double hopeless_ratio = 1.5;
constexpr std::size_t max_tuned_tasks = 8;

struct Change {
  std::string description;
  std::function<void(Choices&)> apply;
};

std::vector<Change> changes_to_fusions() {
  std::vector<Change> changes{{"no fusion", [](Choices& to) { to.fuses = false; }},
                              {"no rows", [](Choices& to) { to.merges_rows = false; }},
                              {"nothing side by side", [](Choices& to) { to.puts_side_by_side = false; }},
                              {"no recomputing", [](Choices& to) { to.recomputing = 0; }},
                              {"more recomputing", [](Choices& to) { to.recomputing = 8; }},
                              {"no tiles", [](Choices& to) { to.makes_tiles = false; }}};
  for (const std::size_t shape : {0, 1, 2})
    changes.push_back({text("tile shape {0}", shape), [=](Choices& to) { to.tile_shape = shape; }});
  for (const std::size_t sweeps : {3, 5, 7, 9, 13})
    changes.push_back({text("{0} sweeps in a tile", sweeps), [=](Choices& to) { to.tile_sweeps = sweeps; }});
  return changes;
}

// For the tasks that touch the most memory.
std::vector<Change> changes_to_launches(const PlannedGraph& planned, const Program& program) {
  std::map<std::string, double> bytes;
  for_each_step(program.steps, [&](const Step& step) {
    const detail::TaskRecord& record = *planned.tasks[step.task].record;
    if (std::holds_alternative<Launch>(step.action) && takes_launch_choice(planned.tasks[step.task]))
      bytes[record.name] += count_bytes(step.footprint.read) + count_bytes(step.footprint.written);
  });
  std::vector<std::pair<std::string, double>> largest(bytes.begin(), bytes.end());
  std::ranges::sort(largest, std::greater(), &std::pair<std::string, double>::second);
  largest.resize(std::min(largest.size(), max_tuned_tasks));
  std::vector<Change> changes;
  for (const std::string& name : llvm::make_first_range(largest)) {
    for (const int most : {1, 4, 8, 16, 32}) {
      changes.push_back({text("{0} iterations a thread for \"{1}\"", most, name),
                         [=](Choices& to) { to.launches[name].iterations_per_thread = most; }});
    }
    for (int threads = 64; threads <= 512 && !planned.graph.traits.shares_host_memory; threads *= 2) {
      changes.push_back({text("blocks of {0} for \"{1}\"", threads, name),
                         [=](Choices& to) { to.launches[name].block_threads = threads; }});
    }
  }
  return changes;
}

const char* obstacle_to_tuning(const PlannedGraph& planned, std::size_t entry) {
  if (planned.graph.options.memory_limit) return "its copies would pass the plan's memory limit";
  const auto& [name, first, end] = planned.entries[entry];
  for (const BoundTask& task : llvm::ArrayRef(planned.tasks).slice(first, end - first)) {
    if (task.record->host) return "a host task must not run more often than asked";
    if (llvm::any_of(task.summary->kernels, std::mem_fn(&KernelSummary::has_effects)) && !task.record->grid)
      return "a task prints, or orders memory between threads";
  }
  return nullptr;
}

Digest digest_of_entry(const PlannedGraph& planned, std::size_t entry) {
  const Backend& backend = *planned.graph.backend;
  const Options& options = planned.graph.options;
  std::string bytes = to_bytes(std::string(GYRE_SOURCE_DIGEST), backend.info().name, backend.info().processors,
                               options.fuse, options.fast_math, options.cuda_graphs, options.dependent_launch);
  const auto& [name, first, end] = planned.entries[entry];
  for (const BoundTask& task : llvm::ArrayRef(planned.tasks).slice(first, end - first)) {
    bytes += to_bytes(task.record->name, task.analysed != nullptr ? task.analysed->key : Digest(), task.fields);
    for (const Place& place : task.buffers) bytes += to_bytes(place.offset, place.bytes);
  }
  return digest_bytes(bytes);
}

/// The plan once more, with all its memory on the device.
class Twin {
 public:
  Twin(const Executable& executable, std::size_t entry, llvm::function_ref<std::vector<std::byte>(std::uint32_t)> read)
      : graph_(executable.planned().graph.for_trials()),
        backend_(*graph_.backend),
        entry_(entry),
        placement_(executable.placement()),
        queues_(backend_, std::nullopt),
        kept_(backend_, false, nullptr, "") {
    for (const auto [number, region, use] :
         llvm::enumerate(placement_.regions, llvm::ArrayRef(executable.entry(entry).program().uses))) {
      std::uintptr_t& address = addresses_.emplace_back();
      if (region.memory == Memory::temp) continue;
      region.memory = Memory::device;
      if (use.read.empty() && use.written.empty()) continue;
      void* memory = memory_.emplace_back(backend_.allocate(region.bytes)).get();
      address = reinterpret_cast<std::uintptr_t>(memory);
      std::vector<std::byte> contents = read(number);
      copy_now(backend_, {memory, contents.data(), contents.size(), true});
      if (!use.written.empty()) changed_.emplace_back(memory, std::move(contents));
    }
  }

  /// Empty if the choices change nothing that has not been timed.
  std::optional<double> time(std::vector<Choices> choices, double to_beat) {
    graph_.choices = std::move(choices);
    last_.reset();
    last_ = std::make_unique<Executable>(graph_, placement_, queues_, nullptr, true);
    BoundProgram& program = last_->entry(entry_);
    const PlannedGraph& planned = last_->planned();
    if (!seen_.insert(digest_of(to_text(program.program(), planned.tasks), program.program().kernels)).second)
      return std::nullopt;
    last_->allocate(backend_, nullptr);
    last_->bind(addresses_, kept_, {});
    program.warm_up();
    ParamValues params;
    program.read_params(params);
    std::vector<double> times;
    // Each run starts from the user's data, since a task need not be fit to run on its own results.
    while (times.size() < timed_runs && (times.size() < 3 || std::ranges::min(times) < to_beat * hopeless_ratio)) {
      for (const auto& [memory, contents] : changed_)
        copy_now(backend_, {memory, contents.data(), contents.size(), true});
      const auto start = std::chrono::steady_clock::now();
      program.run(params, {});
      queues_[0].wait();
      times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    std::ranges::sort(times);
    return times[times.size() / 3];
  }

  /// That of the last call of `time`.
  [[nodiscard]] const Executable& last() const { return *last_; }

 private:
  GraphSnapshot graph_;
  Backend& backend_;
  std::size_t entry_;
  Placement placement_;
  Queues queues_;
  KeptMemory kept_;
  std::vector<std::shared_ptr<void>> memory_;
  std::vector<std::uintptr_t> addresses_;
  std::vector<std::pair<void*, std::vector<std::byte>>> changed_;
  std::set<Digest> seen_;
  std::unique_ptr<Executable> last_;
};

// One change at a time, each on top of those that have helped.
void search(Twin& twin, std::vector<Choices>& choices, llvm::ArrayRef<std::size_t> graphs, const GraphSnapshot& graph,
            std::size_t entry) {
  const double untuned = *twin.time(choices, INFINITY);
  double best = untuned;
  std::vector<std::string> taken;
  const auto try_each = [&](const char* subject, const std::vector<Change>& changes) {
    for (const auto [number, change] : llvm::enumerate(changes)) {
      std::vector<Choices> changed = choices;
      for (const std::size_t one : graphs) change.apply(changed[one]);
      const std::optional<double> seconds = twin.time(changed, best);
      if (seconds && graph.options.advice) {
        print_listing(
            text("tuning the {0} of \"{1}\", {2} of {3}: {4:F1} us with {5}, against {6:F1}", subject,
                 graph.entries[entry].name, number + 1, changes.size(), *seconds * 1e6, change.description, best * 1e6),
            "");
      }
      if (!seconds || *seconds * required_gain > best) continue;
      best = *seconds;
      choices = std::move(changed);
      taken.push_back(change.description);
    }
  };
  try_each("fusions", changes_to_fusions());
  twin.time(choices, best);
  try_each("launches", changes_to_launches(twin.last().planned(), twin.last().entry(entry).program()));
  for (const std::size_t one : graphs) {
    choices[one].outcome =
        taken.empty() ? "tuned: nothing else was faster"
                      : text("tuned from {0:F1} to {1:F1} us: {2}", untuned * 1e6, best * 1e6, llvm::join(taken, "; "));
  }
}

}  // namespace

std::vector<Choices> tune(const Executable& executable, std::size_t entry,
                          llvm::function_ref<std::vector<std::byte>(std::uint32_t region)> read) {
  const PlannedGraph& planned = executable.planned();
  std::vector<Choices> choices = planned.graph.choices;
  std::vector<std::size_t> graphs;
  for (const auto [number, one] : llvm::enumerate(choices)) {
    if (GraphSnapshot::has_graph(entry, number) && one.outcome.empty()) graphs.push_back(number);
  }
  const auto give_up = [&](const std::string& reason) {
    choices = planned.graph.choices;
    for (const std::size_t one : graphs) choices[one].outcome = "not tuned: " + reason;
    return choices;
  };
  if (const char* obstacle = obstacle_to_tuning(planned, entry)) return give_up(obstacle);

  const Digest key = digest_of(digest_of_entry(planned, entry), choices);
  if (const std::optional<std::string> known = DiskCache::instance().read(key))
    return from_bytes<std::vector<Choices>>(*known);
  try {
    Twin twin(executable, entry, read);
    search(twin, choices, graphs, planned.graph, entry);
  } catch (const Error& error) {
    return give_up(error.what());  // If a task fails, it will again on the user's data.
  }
  DiskCache::instance().write(key, to_bytes(choices));
  return choices;
}

}  // namespace gyre
