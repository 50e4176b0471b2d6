#include "runtime/plan_state.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/ScopeExit.h>

#include "runtime/nvtx.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

std::string to_text(const Stats& stats) {
  return text(
      "  {0} kernels, {1} of them dependent launches; {2} compiled; {3} CUDA graphs; {4} batches\n"
      "  {5} bytes to the device and {6} to the host; {7} bytes held, {8} of them for temps\n",
      stats.kernels, stats.dependent_launches, stats.compiled_kernels, stats.cuda_graphs, stats.batches,
      stats.bytes_to_device, stats.bytes_to_host, stats.device_bytes, stats.temp_bytes);
}

}  // namespace

Plan::State::State(std::span<const TaskGraph> graphs, const Options& options)
    : device_(options.device ? *options.device : default_device()),
      graph_(graphs, options, device_.id(), device_.backend().target().traits(), &device_.backend()),
      queues_(device_.backend(), options.stream),
      kept_(device_.backend(), options.checked, graph_.profiler.get(), graph_.entries[0].name + ".transfers"),
      advisors_(graph_.entries.size()) {
  place({});
}

Plan::State::~State() {
  land();
  if (prints(Listing::stats)) print_listing("stats of " + graph_.entries[last_entry_].name, to_text(stats()));
}

void Plan::State::wait_for_worker() const {
  if (last_flight_) last_flight_->wait_until_queued();
}

void Plan::State::land() {
  if (!last_flight_) return;
  std::exchange(last_flight_, nullptr)->wait();
  retired_.clear();
}

BoundProgram& Plan::State::prepare(std::string_view graph) {
  const std::size_t entry = graph_.find_entry(graph);
  unseen_->throw_if_any();
  follow_containers();
  BoundProgram& program = executable_->entry(entry);
  KeptMemory::settle_others(*program.touched(), &kept_);
  if (graph_.options.checked) check_uploaded(*program.touched());
  // The caller's work may be filling the host's memory.
  if (graph_.options.stream && !last_uploaded_) queues_[0].wait();
  last_uploaded_ = kept_.prepare(program.touched());
  for (const auto [number, choices] : llvm::enumerate(graph_.choices)) {
    if (!graph_.options.tune || !GraphSnapshot::has_graph(entry, number) || !choices.outcome.empty()) continue;
    const std::uint64_t uploaded = *last_uploaded_;
    tune_entry(entry);
    BoundProgram& tuned = prepare(graph);
    *last_uploaded_ += uploaded;
    return tuned;
  }
  last_entry_ = entry;
  program.read_params(params_);
  return program;
}

void Plan::State::run(BoundProgram& program, const ParamValues& params, const RunSettings& settings) {
  running_on_ = std::this_thread::get_id();
  const llvm::scope_exit done([&] { running_on_ = std::thread::id(); });
  program.run(params, settings);
}

void Plan::State::run_and_wait(BoundProgram& program, Profiler* profiler) {
  const NvtxRange range(graph_.options.nvtx, "execute", graph_.entries[last_entry_].name);
  land();
  wait_for_flights(*program.touched());
  if (graph_.options.stream && program.needs_host()) queues_[0].wait();
  std::optional<Stopwatch> stopwatch;
  if (profiler != nullptr) stopwatch.emplace(*profiler, device_.backend(), queues_[0]);
  try {
    run(program, params_, {.stopwatch = stopwatch ? &*stopwatch : nullptr});
    queues_[0].wait();
  } catch (...) {
    kept_.note_failure();
    throw;
  }
  if (graph_.options.checked) kept_.note_results(*program.touched());
  if (!stopwatch) return;
  stopwatch->finish();
  profiler->count_execution();
}

void Plan::State::execute(std::string_view graph) {
  BoundProgram& program = prepare(graph);
  CopyAdvisor& advisor = advisors_[last_entry_];
  const PlannedGraph& planned = executable_->planned();
  run_and_wait(program, graph_.profiler ? graph_.profiler.get() : advisor.wants_timing(planned, program.program()));
  advisor.count_execution(planned, program.program(), graph_.entries[last_entry_].name);
}

void Plan::State::fly(BoundProgram& program, const ParamValues& params, Flight& flight, const Flights& before) {
  std::exception_ptr failure;
  try {
    const InsideFlight inside;
    for (const auto& earlier : before) earlier->order(queues_[0], device_.backend());
    if (program.needs_host()) queues_[0].wait();
    run(program, params, {.inputs = flight.inputs_event(), .on_release = [&] { flight.release_inputs(); }});
  } catch (...) {
    kept_.note_failure();
    failure = std::current_exception();
  }
  flight.hand_over(queues_[0], failure);
}

std::shared_ptr<Flight> Plan::State::execute_async(std::string_view graph) {
  BoundProgram& program = prepare(graph);
  Backend& backend = device_.backend();
  auto flight = std::make_shared<Flight>(backend, program.touched(), unseen_);
  const Options& options = graph_.options;
  if (options.checked || options.profile) {
    std::exception_ptr failure;
    try {
      run_and_wait(program, graph_.profiler.get());
    } catch (...) {
      failure = std::current_exception();
    }
    flight->hand_over(queues_[0], failure);
    return flight;
  }

  const NvtxRange range(options.nvtx, "queue", graph_.entries[last_entry_].name);
  Flights before = flights_before(*program.touched());
  const bool worker_is_busy = last_flight_ && !last_flight_->is_queued();
  const bool would_wait = worker_is_busy || !device_.is_gpu() || program.needs_host() ||
                          !llvm::all_of(before, [&](const auto& earlier) { return earlier->is_queued_on(backend); });
  // The caller's stream must have all of it before it gets the caller's next work.
  if (would_wait && !options.stream) {
    if (!worker_) worker_.emplace(llvm::hardware_concurrency(1));
    worker_->async([this, &program, params = params_, flight, before = std::move(before)] {
      fly(program, params, *flight, before);
    });
  } else {
    fly(program, params_, *flight, before);
  }
  announce(flight);
  return last_flight_ = flight;
}

void Plan::State::warm_up() {
  follow_containers();
  land();
  for (std::size_t entry = 0; entry < graph_.entries.size(); ++entry) executable_->entry(entry).warm_up();
  queues_.wait_for_all();
}

const Program& Plan::State::program(std::string_view graph) const {
  return executable_->entry(graph_.find_entry(graph)).program();
}

Stats Plan::State::stats() const {
  wait_for_worker();
  Stats stats = executable_->stats(last_entry_);
  stats.bytes_to_device += last_uploaded_.value_or(0);
  if (last_uploaded_) return stats;
  for (const Range& range : executable_->entry(0).touched()->needed.all()) stats.bytes_to_device += range.size();
  return stats;
}

}  // namespace gyre
