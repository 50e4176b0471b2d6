#include "runtime/runner.hpp"

#include <llvm/ADT/STLExtras.h>

#include "backends/cpu/workers.hpp"
#include "planner/describe_program.hpp"
#include "runtime/nvtx.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

// Where rounds after the last do nothing. Asking the device after each would leave it idle in between.
constexpr std::int64_t max_rounds_between_checks = 16;

bool has_host_part(const Operation& operation) {
  const auto* loop = std::get_if<BoundLoop>(&operation.action);
  if (loop == nullptr) return std::holds_alternative<HostWork>(operation.action);
  return loop->test.word_bytes != 0 || llvm::any_of(loop->body, has_host_part);
}

bool is_release(const Operation& operation) { return std::holds_alternative<ReleaseInputs>(operation.action); }

std::string name_of(Lane lane) {
  if (lane < kernel_lanes) return text("queue {0}", lane);
  return lane == upload_lane ? "uploads" : "downloads";
}

}  // namespace

Runner::Runner(const Program& program, std::span<const Operation> operations, Queues& queues, bool uses_lanes,
               bool records)
    : program_(program), operations_(operations), queues_(queues), prints_launches_(prints(Listing::launch)) {
  Backend& backend = queues.backend;
  units_ = form_units(program, uses_lanes,
                      [&](std::uint32_t step) { return records && backend.can_record(operations[step]); });
  extras_.resize(units_.size());
  std::array<std::uint32_t, lane_count> last_units{};
  for (const auto [number, unit, extras] : llvm::enumerate(units_, extras_)) {
    const auto its = operations.subspan(unit.first, unit.end - unit.first);
    extras.releases = llvm::any_of(its, is_release);
    needs_host_ |= !unit.is_recorded && has_host_part(its[0]);
    if (unit.is_recorded) {
      extras.recording = backend.record(its, unit.first, queues[unit.lane]);
      recorded_.push_back(extras.recording.get());
    }
    for (const std::uint32_t earlier : unit.waits) {
      // Waiting for the whole lane is then the same, and quicker.
      const bool is_last = unit.is_hosts && last_units[units_[earlier].lane] == earlier;
      if (!is_last && !extras_[earlier].end) extras_[earlier].end = backend.create_event(false);
    }
    if (!unit.is_hosts) last_units[unit.lane] = number;
    if (unit.lane != 0 && !llvm::is_contained(llvm::make_first_range(side_lanes_), unit.lane))
      side_lanes_.emplace_back(unit.lane, backend.create_event(false));
  }
  if (!side_lanes_.empty()) start_ = backend.create_event(false);
}

bool Runner::update(const Operation& operation) {
  return llvm::all_of(recorded_, [&](Recording* recording) { return recording->update(operation); });
}

void Runner::run(const RunSettings& settings) {
  if (start_) queues_[0].record(*start_);
  for (const auto& [lane, end] : side_lanes_) queues_[lane].wait_for(*start_);
  last_steps_ = {};
  for (std::uint32_t number = 0; number < units_.size(); ++number) run_unit(number, settings);
  for (const auto& [lane, end] : side_lanes_) {
    queues_[lane].record(*end);
    queues_[0].wait_for(*end);
  }
}

void Runner::run_unit(std::uint32_t number, const RunSettings& settings) {
  const Unit& unit = units_[number];
  const Extras& extras = extras_[number];
  const Operation& operation = operations_[unit.first];
  Queue& queue = queues_[unit.lane];
  for (const std::uint32_t earlier : unit.waits) {
    if (const std::shared_ptr<Event>& end = extras_[earlier].end) {
      unit.is_hosts ? end->wait() : queue.wait_for(*end);
    } else {
      queues_[units_[earlier].lane].wait();
    }
  }
  if (unit.is_hosts) {
    run_on_host(operation, settings);
  } else if (extras.recording) {
    extras.recording->replay(queue, settings.inputs);
    last_steps_[unit.lane].reset();
  } else {
    const auto before = std::exchange(last_steps_[unit.lane], unit.first);
    issue(operation, unit.lane, before && operation.step->overlaps == before, settings);
  }
  if (extras.end) queue.record(*extras.end);
  if (extras.releases && settings.on_release) settings.on_release();
}

void Runner::run_on_host(const Operation& operation, const RunSettings& settings) {
  const auto* work = std::get_if<HostWork>(&operation.action);
  if (work == nullptr) return;
  const Step& step = *operation.step;
  const auto* copy = std::get_if<Copy>(&step.action);
  if (std::holds_alternative<CheckStatus>(step.action) || (settings.stopwatch == nullptr && !settings.nvtx)) {
    work->run();
    return;
  }
  const char* kind = copy != nullptr ? "stage" : "host";
  const std::string& name = settings.tasks[step.task].record->name;
  const NvtxRange range(settings.nvtx, kind, name);
  settings.stopwatch != nullptr
      ? settings.stopwatch->profiler.time(name, kind, copy != nullptr ? copy->to.bytes : 0, work->run)
      : work->run();
}

void Runner::issue(const Operation& operation, Lane lane, bool overlaps, const RunSettings& settings) {
  Queue& queue = queues_[lane];
  const auto observe = [&](const char* kind, std::size_t bytes, llvm::function_ref<void()> enqueue) {
    if (settings.stopwatch == nullptr && !settings.nvtx) {
      enqueue();
      return;
    }
    const std::string& name = settings.tasks[operation.step->task].record->name;
    const NvtxRange range(settings.nvtx, kind, name);
    settings.stopwatch != nullptr
        ? settings.stopwatch->time(queue, {.task = name, .kind = kind, .track = name_of(lane), .bytes = bytes}, enqueue)
        : enqueue();
  };
  const auto launch = [&](const BoundLaunch& bound) {
    if (prints_launches_) {
      print_listing(text("launch of \"{0}\" kernel {1}", settings.tasks[bound.task].record->name, bound.kernel),
                    text("  {0}\n", bound.loaded->describe_launch(bound.extents)));
    }
    observe("kernel", 0, [&] { queue.launch(bound, overlaps); });
  };
  if (const auto* bound = std::get_if<BoundLaunch>(&operation.action)) {
    launch(*bound);
  } else if (const auto* copy = std::get_if<BoundCopy>(&operation.action)) {
    const Copy& step = std::get<Copy>(operation.step->action);
    const bool is_status = program_.regions[step.from.region].memory == Memory::scratch;
    is_status ? queue.copy(*copy) : observe(kind_of(step, program_), copy->bytes, [&] { queue.copy(*copy); });
  } else if (const auto* call = std::get_if<BoundCall>(&operation.action)) {
    observe("kernel", 0, [&] { queue.call(*call); });
  } else if (const auto* driven = std::get_if<Driven>(&operation.action)) {
    driven->run(launch);
  } else if (const auto* loop = std::get_if<BoundLoop>(&operation.action)) {
    run_loop(*loop, lane, settings);
  } else if (!is_release(operation)) {
    queue.wait();
    run_on_host(operation, settings);
  } else if (settings.inputs) {
    queue.record(*settings.inputs);
  }
}

void Runner::run_loop(const BoundLoop& loop, Lane lane, const RunSettings& settings) {
  const LoopTest& test = loop.test;
  Queue& queue = queues_[lane];
  for (std::int64_t round = 1, next_check = 1; round <= test.rounds; ++round) {
    for (const auto [number, operation] : llvm::enumerate(loop.body))
      issue(operation, lane, operation.step->overlaps == number - 1, settings);
    if (test.word_bytes == 0 || round < next_check) continue;
    if ((queue.read<std::uint64_t>(test.word, test.word_bytes) == 0) == (test.stops_at_zero != 0)) return;
    if (test.status != nullptr && queue.read<std::uint64_t>(test.status) != 0) return;
    next_check += test.stops_at_zero != 0 ? std::min(round, max_rounds_between_checks) : 1;
  }
}

void bind_copy(Operation& operation, const Program& program, std::span<std::byte* const> addresses) {
  const Copy& copy = std::get<Copy>(operation.step->action);
  const BoundCopy bound{.to = addresses[copy.to.region] + copy.to.offset,
                        .from = addresses[copy.from.region] + copy.from.offset,
                        .bytes = copy.to.bytes,
                        .is_upload = program.is_on_host(copy.from)};
  if (program.is_hosts(*operation.step)) {
    const Reader reader = program.regions[copy.to.region].memory == Memory::staging ? Reader::device : Reader::host;
    operation.action = HostWork{[bound, reader] { copy_in_parallel(bound.to, bound.from, bound.bytes, reader); }};
  } else {
    operation.action = bound;
  }
}

}  // namespace gyre
