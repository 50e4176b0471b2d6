#include "planner/stages.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/Support/MathExtras.h>

namespace gyre {
namespace {

constexpr std::uint64_t default_batch_bytes = 4 << 20;
constexpr std::uint64_t fewest_batches = 3;
constexpr std::uint64_t most_batches = 16;
constexpr std::uint32_t max_stage_tasks = 64;
// Batches along a row start where vectors of any element do.
constexpr std::int64_t row_unit = 64;
constexpr std::int64_t tile_unit = 8;

const Launch& launch_of(const GraphView& graph, std::uint32_t task) {
  return std::get<Launch>(graph.planned[task].steps[0].action);
}

std::optional<std::uint32_t> loop_along(const BoundTask& task, std::uint32_t dimension) {
  if (task.record->grid) return dimension;
  for (const Access& access : task.summary->accesses) {
    std::vector<std::uint32_t> loops = access.loops;
    std::erase_if(loops, [&](std::uint32_t loop) { return !task.summary->loops[loop].in_grid; });
    if (loops.size() == task.summary->kernels[0].extents.size()) return loops[loops.size() - 1 - dimension];
  }
  return std::nullopt;
}

std::uint32_t outermost_dimension(const Extents& extents) { return extents[2] > 1 ? 2 : (extents[1] > 1 ? 1 : 0); }

Cut choose_cut(const GraphView& graph, std::uint32_t task, std::int64_t batches) {
  const Extents& extents = *launch_of(graph, task).extents;
  const std::uint32_t dimension = outermost_dimension(extents);
  const std::int64_t length = extents[dimension] / batches;
  const auto is_inner = [](const LoopSummary& loop) { return loop.in_kernel && !loop.in_grid; };
  const bool is_row = dimension == 0 && llvm::none_of(graph.tasks[task].summary->loops, is_inner);
  if (is_row || length >= 8 * row_unit) return {.dimension = dimension, .unit = row_unit};
  return {.dimension = dimension, .unit = length >= 4 * tile_unit ? tile_unit : 1};
}

std::vector<Portion> cut_task(const GraphView& graph, std::uint32_t number, std::int64_t batches) {
  const BoundTask& task = graph.tasks[number];
  const Cut cut = choose_cut(graph, number, batches);
  const std::uint32_t loop = *loop_along(task, cut.dimension);
  const std::int64_t extent = (*launch_of(graph, number).extents)[cut.dimension];
  const auto length = static_cast<std::int64_t>(llvm::alignTo(llvm::divideCeil(extent, batches), cut.unit));
  std::vector<Portion> pieces;
  for (std::int64_t first = 0; first < extent; first += length) {
    const Batch batch{.first = first, .count = std::min(length, extent - first), .is_last = first + length >= extent};
    Forms forms(*task.summary, task.fields, LoopPart{.loop = loop, .first = first, .count = batch.count});
    Portion& piece = pieces.emplace_back(Portion{.task = number, .cut = cut, .launch = launch_of(graph, number)});
    piece.footprint =
        find_footprint(task, forms, [&](const Access& access) { return !access.follows || batch.is_last; });
    if (task.is_fused) {
      keep_within(piece.footprint.written, graph.planned[number].footprint.written);
      keep_within(piece.footprint.overwritten, graph.planned[number].footprint.written);
    }
    piece.launch.batch = batch;
    (*piece.launch.extents)[cut.dimension] = batch.count;
  }
  return pieces;
}

// Joining makes each piece run before the stage's later batches.
bool can_join(const Stage& stage, const std::vector<Portion>& pieces) {
  llvm::SmallDenseMap<std::uint32_t, RangeSet, 8> read;
  llvm::SmallDenseMap<std::uint32_t, RangeSet, 8> written;
  for (const auto [number, batch] : llvm::enumerate(stage.batches)) {
    const auto is_written = [&](const Place& place) { return written[place.region].meets(place.range()); };
    const auto is_touched = [&](const Place& place) {
      return is_written(place) || read[place.region].meets(place.range());
    };
    for (const Portion& piece : batch) {
      if (llvm::any_of(piece.footprint.read, is_written) || llvm::any_of(piece.footprint.written, is_touched))
        return false;
    }
    if (number >= pieces.size()) continue;
    for (const Place& place : pieces[number].footprint.read) read[place.region].insert(place.range());
    for (const Place& place : pieces[number].footprint.written) written[place.region].insert(place.range());
  }
  return true;
}

// Whether each window would hold little but what its batch touches.
bool stays_compact(const Stage& stage, const std::vector<Portion>& pieces,
                   llvm::function_ref<bool(std::uint32_t region)> has_windows) {
  for (const auto [batch, piece] : llvm::zip(stage.batches, pieces)) {
    const Hulls before = find_hulls(batch);
    for (const auto& [region, own] : find_hulls({piece})) {
      Place both = before.lookup(region);
      const std::uint64_t apart = both.bytes + own.bytes;
      widen(both, own);
      if (has_windows(region) && both.bytes > apart) return false;
    }
  }
  return true;
}

/// The first and the last task that use each region that is copied at every execution.
using Lives = llvm::DenseMap<std::uint32_t, std::pair<std::uint32_t, std::uint32_t>>;

// What the stage copies that can be copied a batch at a time.
std::uint64_t streamed_bytes(const Stage& stage, const Lives& lives) {
  if (stage.batches.size() < fewest_batches) return 0;
  const Hulls first = find_hulls(stage.batches.front());
  const Hulls last = find_hulls(stage.batches.back());
  std::uint64_t bytes = 0;
  for (const auto& [region, hull] : first) {
    const auto life = lives.find(region);
    if (life == lives.end() || (life->second.first < stage.first && life->second.second >= stage.end)) continue;
    if (last.contains(region) && !hull.meets(last.lookup(region))) bytes += hull.bytes * stage.batches.size();
  }
  return bytes;
}

}  // namespace

std::uint64_t batch_bytes(const Options& options) {
  return options.batch_bytes != 0 ? options.batch_bytes : default_batch_bytes;
}

Hulls find_hulls(const std::vector<Portion>& pieces) {
  Hulls hulls;
  for (const Portion& piece : pieces) {
    for (const Place& place : llvm::concat<const Place>(piece.footprint.read, piece.footprint.written))
      widen(hulls[place.region], place);
  }
  return hulls;
}

const char* obstacle_to_cutting(const GraphView& graph, std::uint32_t task) {
  const detail::TaskRecord& record = *graph.tasks[task].record;
  const std::vector<Step>& steps = graph.planned[task].steps;
  if (record.repetition) return "repeats its tasks";
  if (record.library) return "calls a library";
  if (!record.is_kernel()) return "runs on the host";
  if (record.prebuilt) return "is prebuilt";
  if (record.grid && record.grid->cluster > 1) return "has clusters";
  const TaskSummary& summary = *graph.tasks[task].summary;
  if (summary.control != Control::scripted || summary.kernels.size() != 1 || steps.size() != 1)
    return "is not one nest of parallel loops";
  const auto* launch = std::get_if<Launch>(&steps[0].action);
  if (launch == nullptr || !launch->extents || launch->varies) return "has bounds that change between executions";
  const bool has_work = !llvm::is_contained(*launch->extents, 0);
  return has_work && loop_along(graph.tasks[task], outermost_dimension(*launch->extents)) ? nullptr
                                                                                          : "has no iterations";
}

std::vector<Stage> whole_stages(const GraphView& graph) {
  return cut_stages(graph, 1, [](std::uint32_t /*task*/) { return false; });
}

std::vector<Stage> cut_stages(const GraphView& graph, std::int64_t batches,
                              llvm::function_ref<bool(std::uint32_t task)> wanted,
                              llvm::function_ref<bool(std::uint32_t region)> has_windows) {
  std::vector<Stage> stages;
  for (std::uint32_t task = graph.first; task < graph.end; task = graph.after(task)) {
    if (graph.tasks[task].record->transfer) continue;
    if (!wanted(task) || obstacle_to_cutting(graph, task) != nullptr) {
      stages.push_back({.first = task, .end = graph.after(task)});
      continue;
    }
    std::vector<Portion> pieces = cut_task(graph, task, batches);
    if (stages.empty() || stages.back().batches.empty() || task - stages.back().first >= max_stage_tasks ||
        !can_join(stages.back(), pieces) || (has_windows && !stays_compact(stages.back(), pieces, has_windows)))
      stages.push_back({.first = task});
    Stage& stage = stages.back();
    stage.end = task + 1;
    stage.batches.resize(std::max(stage.batches.size(), pieces.size()));
    for (const auto [piece, batch] : llvm::zip(pieces, stage.batches)) batch.push_back(std::move(piece));
  }
  return stages;
}

std::vector<Stage> overlapping_stages(const GraphView& graph) {
  Lives lives;
  std::uint64_t copied = 0;
  for (std::uint32_t task = graph.first; task < graph.end; ++task) {
    const Footprint& footprint = graph.planned[task].footprint;
    for (const Place& place : llvm::concat<const Place>(footprint.read, footprint.written)) {
      if (!graph.is_copied(place.region) || graph.is_kept(place.region)) continue;
      const auto [life, is_new] = lives.try_emplace(place.region, task, task);
      life->second.second = task;
      if (is_new) copied += graph.regions[place.region].bytes;
    }
  }
  const Options& options = graph.options;
  const std::uint64_t batches = std::min(copied / batch_bytes(options), most_batches);
  // Checks would miss a conflict between two batches.
  if (!options.batches || !options.overlap || batches < fewest_batches || (options.checked && options.batch_bytes == 0))
    return whole_stages(graph);

  // A sum that is cut has other last bits.
  const auto keeps_results = [&](std::uint32_t task) {
    return graph.tasks[task].record->is_kernel() &&
           llvm::none_of(graph.tasks[task].summary->kernels, std::mem_fn(&KernelSummary::reduces));
  };
  std::vector<Stage> stages;
  for (Stage& stage : cut_stages(graph, static_cast<std::int64_t>(batches), keeps_results)) {
    if (stage.batches.empty() || streamed_bytes(stage, lives) >= 2 * batch_bytes(options)) {
      stages.push_back(std::move(stage));
      continue;
    }
    for (const std::uint32_t task : llvm::seq(stage.first, stage.end))
      stages.push_back({.first = task, .end = task + 1});
  }
  return stages;
}

}  // namespace gyre
