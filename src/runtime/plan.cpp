#include <gyre/error.hpp>
#include <gyre/plan.hpp>

#include "planner/describe_program.hpp"
#include "runtime/plan_state.hpp"

namespace gyre {

Plan::Plan(const TaskGraph& graph, const Options& options)
    : state_(std::make_unique<State>(std::span(&graph, 1), options)) {}
Plan::Plan(const std::vector<TaskGraph>& graphs, const Options& options)
    : state_(std::make_unique<State>(graphs, options)) {}
Plan::Plan(Plan&&) noexcept = default;
Plan& Plan::operator=(Plan&&) noexcept = default;
Plan::~Plan() = default;

Plan::State& Plan::state() const {
  if (!state_) throw Error("this plan was moved from");
  if (state_->is_running_here()) throw Error("a host task cannot use its own plan");
  return *state_;
}

void Plan::execute(std::string_view graph) { state().execute(graph); }
Execution Plan::execute_async(std::string_view graph) { return Execution(state().execute_async(graph)); }
void Plan::warm_up() { state().warm_up(); }

void Plan::upload_buffer(const detail::BufferArgument& buffer) { state().transfer(buffer, true); }
void Plan::download_buffer(const detail::BufferArgument& buffer) { state().transfer(buffer, false); }
void Plan::rebind_buffers(const detail::BufferArgument& old, const detail::BufferArgument& next, bool both_ways) {
  state().rebind(old, next, both_ways);
}

Device Plan::device() const { return state().device(); }
Stats Plan::stats() const { return state().stats(); }
std::string Plan::explain(std::string_view graph) const {
  const PlannedGraph& planned = state().planned();
  return to_text(state().program(graph), planned.tasks) + planned.explain(planned.graph.find_entry(graph));
}
std::string Plan::dot(std::string_view graph) const { return to_dot(state().program(graph), state().planned().tasks); }

Profile Plan::profile() const {
  if (!state().graph().profiler) throw Error("this plan has no profile: build it with Options::profile");
  return state().graph().profiler->profile();
}

}  // namespace gyre
