#include "planner/straighten.hpp"

#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/STLExtras.h>

namespace gyre {
namespace {

constexpr double brief_launches = 4;  // A brief kernel takes no longer than so many launches.
constexpr std::size_t max_width = 3;

bool is_brief(const Step& step, const GraphView& graph) {
  const auto* launch = std::get_if<Launch>(&step.action);
  const BoundTask& task = graph.tasks[step.task];
  if (launch == nullptr || !launch->extents || launch->batch || task.record->prebuilt) return false;
  const KernelSummary& kernel = task.summary->kernels[launch->kernel];
  const double work = static_cast<double>(kernel.size) * count_iterations(*launch->extents);
  const double bytes = count_bytes(step.footprint.read) + count_bytes(step.footprint.written);
  return !kernel.has_loops && !kernel.group &&
         graph.device.seconds_for(bytes, work) <= brief_launches * graph.device.launch_seconds;
}

struct Cluster {
  std::size_t size = 0;
  std::size_t depth = 0;
  std::optional<std::uint32_t> last{};
  bool has_join = false;
};

}  // namespace

void straighten(std::vector<Step>& steps, const GraphView& graph) {
  llvm::IntEqClasses joined(steps.size());
  std::vector<std::size_t> depths(steps.size());  // 0 for a step that is not brief.
  for (const auto [number, step] : llvm::enumerate(steps)) {
    if (auto* repeat = std::get_if<Repeat>(&step.action)) straighten(repeat->body, graph);
    if (!is_brief(step, graph)) continue;
    depths[number] = 1;
    for (const std::uint32_t earlier : step.after) {
      if (depths[earlier] != 0) joined.join(number, earlier);
      depths[number] = std::max(depths[number], depths[earlier] + 1);
    }
  }
  joined.compress();
  const auto is_in_line = [&](std::uint32_t step) { return depths[step] != 0; };
  std::vector<Cluster> clusters(joined.getNumClasses());
  for (const auto [number, step] : llvm::enumerate(steps)) {
    Cluster& cluster = clusters[joined[number]];
    ++cluster.size;
    cluster.depth = std::max(cluster.depth, depths[number]);
    cluster.has_join |= is_in_line(number) && llvm::count_if(step.after, is_in_line) > 1;
  }
  for (const auto [number, step] : llvm::enumerate(steps)) {
    Cluster& cluster = clusters[joined[number]];
    const std::optional<std::uint32_t> before = std::exchange(cluster.last, number);
    if (!before || !cluster.has_join || cluster.size > max_width * cluster.depth) continue;
    std::erase_if(step.after, is_in_line);
    step.after.insert(std::ranges::upper_bound(step.after, *before), *before);
  }
}

}  // namespace gyre
