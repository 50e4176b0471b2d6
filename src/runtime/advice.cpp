#include "runtime/advice.hpp"

#include <llvm/ADT/STLExtras.h>

#include <set>

#include "planner/describe_place.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

constexpr std::int64_t long_loop = 100'000;
constexpr std::uint64_t large_copy = 1 << 20;
constexpr int replays_to_be_sure = 10;
constexpr double dominating_ratio = 2;

void say_once(const std::string& subject, const std::string& title, const std::string& body) {
  static auto* const said = new std::set<std::string>();
  static std::mutex mutex;
  if (const std::scoped_lock lock(mutex); said->insert(subject).second)
    print_listing(title, body + "  Options::advice or GYRE_QUIET=1 turns this off.\n");
}

bool wants_advice(const GraphSnapshot& graph) { return graph.options.advice && graph.device_id != "cpu"; }

// The largest copy in one direction of memory that has no mode, as the first buffer that names it.
std::optional<std::string> largest_undeclared(const PlannedGraph& planned, const Program& program, bool is_upload) {
  std::vector<std::uint64_t> bytes(planned.modes.size());
  for (const Step& step : program.steps) {
    const auto* copy = std::get_if<Copy>(&step.action);
    if (copy == nullptr) continue;
    const Place& host = is_upload ? copy->from : copy->to;
    if (program.regions[host.region].is_users_host() && !planned.modes[host.region].declared.meets(host.range()))
      bytes[host.region] += host.bytes;
  }
  const auto largest = std::ranges::max_element(bytes);
  if (largest == bytes.end() || *largest < large_copy) return std::nullopt;
  for (const auto [record, buffers] : llvm::zip(planned.graph.tasks, planned.users_buffers)) {
    const auto buffer = std::ranges::find(buffers, largest - bytes.begin(), &Place::region);
    if (buffer == buffers.end()) continue;
    const BoundTask task{.record = &record, .buffers = buffers};
    return text("/* {0} of \"{1}\" */", buffer_object(task, buffer - buffers.begin()).name, record.name);
  }
  return std::nullopt;
}

}  // namespace

void advise_on_serial_loops(const PlannedGraph& planned) {
  if (!wants_advice(planned.graph)) return;
  for (const auto [task, steps] : llvm::zip(planned.tasks, planned.planned)) {
    const std::string& name = task.record->name;
    if (steps.serial_iterations < long_loop) continue;
    say_once("loop " + name, text("task \"{0}\" runs {1} iterations on one GPU thread", name, steps.serial_iterations),
             "  If they are independent, write the loop as:\n    for (auto i : gyre::parallel(n))\n");
  }
}

Profiler* CopyAdvisor::wants_timing(const PlannedGraph& planned, const Program& program) {
  if (std::exchange(has_looked_, true) || !wants_advice(planned.graph) || planned.graph.options.memory_limit)
    return nullptr;
  if (largest_undeclared(planned, program, true) || largest_undeclared(planned, program, false))
    profiler_ = std::make_unique<Profiler>(false);
  return profiler_.get();
}

void CopyAdvisor::count_execution(const PlannedGraph& planned, const Program& program, const std::string& graph) {
  if (!profiler_ || ++executions_ < replays_to_be_sure) return;
  double copies = 0;
  double kernels = 0;
  const Profile profile = std::exchange(profiler_, nullptr)->profile();
  for (const ProfileSpan& span : profile.spans) {
    if (span.kind != "stage") (span.bytes != 0 ? copies : kernels) += span.seconds;
  }
  if (copies < dominating_ratio * kernels) return;
  std::string lines;
  if (const auto input = largest_undeclared(planned, program, true)) {
    lines += text(
        "  If the host does not change it between executions, add:\n"
        "    graph.to_device(gyre::Transfer::first_execution, {0});\n",
        *input);
  }
  if (const auto output = largest_undeclared(planned, program, false)) {
    lines += text(
        "  If the host does not read it after each, add this, and call plan.download when it does:\n"
        "    graph.to_host(gyre::Transfer::on_demand, {0});\n",
        *output);
  }
  say_once("copies " + graph,
           text("graph \"{0}\" spends {1:F2} ms of an execution on copies, and {2:F2} ms in kernels", graph,
                copies * 1e3, kernels * 1e3),
           lines);
}

}  // namespace gyre
