#include "runtime/bound_program.hpp"

#include <llvm/ADT/STLExtras.h>

#include <cstring>
#include <gyre/error.hpp>
#include <gyre/library.hpp>

#include "planner/follow_script.hpp"
#include "planner/grid_limits.hpp"
#include "runtime/describe_failure.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

bool is_hosts(const Operation& operation) {
  const auto* loop = std::get_if<BoundLoop>(&operation.action);
  return loop != nullptr ? llvm::any_of(loop->body, is_hosts) : std::holds_alternative<HostWork>(operation.action);
}

std::shared_ptr<const Touched> find_touched(const Program& program, std::span<std::byte* const> addresses,
                                            std::span<const BoundTask> tasks) {
  auto touched = std::make_shared<Touched>();
  touched->is_anything = llvm::any_of(program.steps, [&](const Step& step) {
    return std::holds_alternative<CallHost>(step.action) && !tasks[step.task].record->options.uses_only_arguments;
  });
  for (const auto [region, use, address] : llvm::zip(program.regions, program.uses, addresses)) {
    const auto add = [&](RangeSet& to, const RangeSet& ranges) {
      for (const Range& range : ranges.all()) to.insert(range_at(address + range.begin, range.size()));
    };
    if (region.memory == Memory::temp) continue;
    add(touched->read, use.read);
    add(touched->written, use.written);
    add(touched->needed, use.needed);
  }
  return touched;
}

}  // namespace

BoundProgram::BoundProgram(const PlannedGraph& planned, Program program, Queues& queues,
                           std::atomic<std::size_t>& compiled)
    : planned_(planned), program_(std::move(program)), queues_(queues) {
  for (const auto [number, task, kernels] : llvm::enumerate(planned.tasks, program_.kernels)) {
    const bool has_callback_params = task.record->library && !task.fields.empty();
    if (kernels.empty() && !task.record->host && !has_callback_params) continue;
    Task& added = tasks_.emplace(number, Task{.arguments = TaskArguments(task, number)}).first->second;
    added.kernels.resize(kernels.size());
    if (added.arguments.has_params()) with_params_.emplace_back(number, &added);
  }
  load_kernels(compiled);
  create(program_.steps, operations_);
}

void BoundProgram::load_kernels(std::atomic<std::size_t>& compiled) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> wanted;
  for (const auto [task, variants] : llvm::enumerate(program_.kernels)) {
    for (const auto [kernel, facts] : llvm::enumerate(variants)) {
      if (!facts) continue;
      planned_.code[task]->limit_folding(queues_.backend, kernel, *facts);
      wanted.emplace_back(task, kernel);
    }
  }
  const auto load = [&](std::size_t piece) {
    const auto [task, kernel] = wanted[piece];
    tasks_.at(task).kernels[kernel] =
        planned_.code[task]->load(queues_.backend, kernel, *program_.kernels[task][kernel], compiled);
  };
  planned_.graph.compile_each(
      wanted.size(), [&](std::size_t piece) -> auto& { return *planned_.tasks[wanted[piece].first].record; }, load);
}

void BoundProgram::create(const std::vector<Step>& steps, std::vector<Operation>& operations) {
  operations.resize(steps.size());
  for (const auto [step, operation] : llvm::zip(steps, operations)) {
    operation.step = &step;
    if (const auto* launch = std::get_if<Launch>(&step.action)) {
      operation.action = BoundLaunch{};
      tasks_.at(step.task).launches.push_back(&operation);
      tasks_.at(step.task).varies = launch->varies.has_value();
    } else if (std::holds_alternative<CallLibrary>(step.action) && tasks_.contains(step.task)) {
      tasks_.at(step.task).launches.push_back(&operation);
    } else if (const auto* repeat = std::get_if<Repeat>(&step.action)) {
      has_loops_ = true;
      create(repeat->body, operation.action.emplace<BoundLoop>().body);
    } else if (std::holds_alternative<Drive>(step.action)) {
      operation.action = Driven{[this, &step](llvm::function_ref<void(const BoundLaunch&)> issue) {
        follow(step.task, [&](const Launch& next) {
          if (!has_work(planned_.tasks[step.task].summary->kernels[next.kernel], next.extents)) return;
          bind_launch(spare_, step, next);
          issue(spare_);
        });
      }};
    } else if (std::holds_alternative<CallHost>(step.action)) {
      operation.action = HostWork{[this, &step] { call_host(step); }};
    } else if (const auto* check = std::get_if<CheckStatus>(&step.action)) {
      operation.action = HostWork{[this, check] {
        if (reinterpret_cast<const Status*>(address_of(check->place))->code != 0) throw KernelFault("a kernel failed");
      }};
    }
  }
}

void BoundProgram::bind(std::vector<std::byte*> addresses) {
  addresses_ = std::move(addresses);
  touched_ = find_touched(program_, addresses_, planned_.tasks);
  for (Operation& operation : operations_) bind(operation);
  has_host_steps_ = llvm::any_of(operations_, is_hosts);
}

void BoundProgram::bind(Operation& operation) {
  const Step& step = *operation.step;
  if (std::holds_alternative<Launch>(step.action)) set_launch(operation);
  if (std::holds_alternative<CallLibrary>(step.action)) set_call(operation);
  if (std::holds_alternative<Copy>(step.action)) {
    const auto* bound = std::get_if<BoundCopy>(&operation.action);
    const BoundCopy before = bound != nullptr ? *bound : BoundCopy();
    bind_copy(operation, program_, addresses_);
    if (bound != nullptr && *bound != before) note_change(operation);
  }
  const auto* repeat = std::get_if<Repeat>(&step.action);
  if (repeat == nullptr) return;
  auto& loop = std::get<BoundLoop>(operation.action);
  for (Operation& inner : loop.body) bind(inner);
  const auto is_status = [&](const Place& place) { return place.region + 1 == planned_.regions.size(); };
  const bool may_fail = llvm::any_of(llvm::concat<const Place>(step.footprint.read, step.footprint.written), is_status);
  const LoopTest test{.word = repeat->word ? address_of(*repeat->word) : nullptr,
                      .status = may_fail ? status() : nullptr,
                      .counter = repeat->counter ? address_of(*repeat->counter) : nullptr,
                      .rounds = repeat->rounds,
                      .word_bytes = static_cast<std::uint32_t>(repeat->word ? repeat->word->bytes : 0),
                      .stops_at_zero = repeat->stops_at_zero ? 1U : 0U};
  if (std::exchange(loop.test, test) != test) note_change(operation);
}

void BoundProgram::bind_launch(BoundLaunch& bound, const Step& step, const Launch& launch) const {
  const Task& task = tasks_.at(step.task);
  llvm::SmallVector<std::byte*, 8> buffers;
  for (const Address& buffer : step.buffers) buffers.push_back(addresses_[buffer.region] + buffer.offset);
  bound.loaded = task.kernels[launch.kernel].get();
  bound.task = step.task;
  bound.kernel = launch.kernel;
  bound.extents = launch.extents;
  bound.shared_bytes = launch.shared_bytes;
  task.arguments.fill(bound.values, launch, buffers, status());
}

void BoundProgram::set_launch(Operation& operation) {
  const Step& step = *operation.step;
  const Task& task = tasks_.at(step.task);
  if (task.arguments.has_params() && task.is_stale) return;
  const auto& launch = std::get<Launch>(step.action);
  bind_launch(spare_, step, launch.varies ? task.varied[*launch.varies] : launch);
  auto& bound = std::get<BoundLaunch>(operation.action);
  if (bound == spare_) return;
  bound = spare_;
  note_change(operation);
}

void BoundProgram::set_call(Operation& operation) {
  const Step& step = *operation.step;
  const LibraryCall& library = *planned_.tasks[step.task].record->library;
  const auto address = [&](const Address& buffer) { return addresses_[buffer.region] + buffer.offset; };
  BoundCall bound{.prepared = planned_.calls[step.task].prepared.get(),
                  .task = step.task,
                  .workspace = address(step.buffers.back())};
  std::size_t next = 0;
  for (const Tensor& tensor : library.call().tensors) {
    void*& start = bound.tensors.emplace_back();
    if (tensor.use == Use::none) continue;
    start = address(step.buffers[next]) + (library.operands()[next].offset() * size_of(tensor.type));
    ++next;
  }
  if (const auto task = tasks_.find(step.task); task != tasks_.end()) {
    for (const Known& value : task->second.arguments.fields()) bound.values.push_back(value.value_or(0));
  }
  if (const auto* before = std::get_if<BoundCall>(&operation.action); before != nullptr && *before == bound) return;
  operation.action = std::move(bound);
  note_change(operation);
}

// What made an update fail shows again when the operation is recorded.
void BoundProgram::note_change(const Operation& operation) {
  try {
    if (recorded_ && !recorded_->update(operation)) recorded_.reset();
  } catch (const std::runtime_error&) {
    recorded_.reset();
  }
}

void BoundProgram::read_params(ParamValues& values) const {
  values.clear();
  for (const auto& [number, task] : with_params_) task->arguments.read_params(values);
}

void BoundProgram::set_params(std::span<const std::uint64_t> values) {
  for (const auto& [number, task] : with_params_) {
    task->is_stale |= task->arguments.set_params(values);
    if (!task->is_stale) continue;
    task->varied.clear();
    if (task->varies) follow(number, [&](const Launch& launch) { task->varied.push_back(launch); });
    task->is_stale = false;
    for (Operation* launch : task->launches) bind(*launch);
  }
}

void BoundProgram::follow(std::uint32_t task, llvm::function_ref<void(const Launch&)> emit) const {
  const BoundTask& bound = planned_.tasks[task];
  const GraphSnapshot& graph = planned_.graph;
  Evaluator evaluate(*bound.summary, tasks_.at(task).arguments.fields());
  const ScriptEnd end = follow_script(*bound.summary, evaluate, [&](const Launch& launch) {
    graph.on_behalf_of(*bound.record, [&] {
      check_shared_bytes(launch.shared_bytes, graph.traits);
      if (std::optional<Grid> grid = bound.record->grid) {
        grid->groups.x = (*launch.extents)[0];
        check_grid(*grid, graph.traits);
      }
    });
    emit(launch);
  });
  if (end.is_complete && !end.failure) return;
  throw task_failure(graph, bound,
                     end.failure ? bound.summary->failures[*end.failure]
                                 : "a loop's bound or a condition divides by zero, or shifts too far");
}

void BoundProgram::call_host(const Step& step) const {
  const BoundTask& task = planned_.tasks[step.task];
  std::vector<detail::Elements> buffers;
  for (const auto [buffer, place] : llvm::zip(task.record->buffers, task.buffers))
    buffers.push_back({address_of(place), place.bytes / buffer.element_size});
  std::vector<std::byte> pack(task.record->pack_size);
  for (const auto [field, value] : llvm::zip(task.record->fields, tasks_.at(step.task).arguments.fields()))
    std::memcpy(pack.data() + field.offset, &*value, field.size);
  task.record->host({.buffers = buffers, .pack = pack.data()});
}

// A loop is recorded at once, since the host would have to test it.
bool BoundProgram::wants_recording() const {
  const Options& options = planned_.graph.options;
  return options.cuda_graphs && !options.profile && queues_.backend.info().is_gpu && (has_run_ || has_loops_);
}

bool BoundProgram::needs_host() const {
  const std::optional<Runner>& next = wants_recording() ? recorded_ : direct_;
  return next ? next->needs_host() : has_host_steps_ || has_loops_;
}

Runner& BoundProgram::runner(bool records) {
  std::optional<Runner>& chosen = records ? recorded_ : direct_;
  if (chosen) return *chosen;
  chosen.emplace(program_, operations_, queues_, planned_.graph.options.overlap && queues_.backend.info().is_gpu,
                 records);
  recordings_made_ += chosen->recordings();
  return *chosen;
}

void BoundProgram::run(const ParamValues& params, RunSettings settings) {
  settings.tasks = planned_.tasks;
  settings.nvtx = planned_.graph.options.nvtx;
  try {
    set_params(params);
    runner(wants_recording() && settings.stopwatch == nullptr).run(settings);
  } catch (...) {
    explain_failure();
  }
  has_run_ = true;
}

void BoundProgram::warm_up() {
  ParamValues params;
  read_params(params);
  has_run_ = true;
  try {
    set_params(params);
    runner(wants_recording());
  } catch (...) {
    explain_failure();
  }
}

// A kernel's failure comes first: the rest may follow from it, as a barrier that a failed thread has missed does.
void BoundProgram::explain_failure() {
  queues_.wait_for_all();  // No copy may still be using the host's memory.
  const GraphSnapshot& graph = planned_.graph;
  const Status found = planned_.regions.back().bytes != 0 ? queues_[0].read<Status>(status()) : Status();
  if (found.code != 0) {
    queues_[0].clear(const_cast<void*>(status()), sizeof(Status));
    queues_[0].wait();
    const auto [task, number] = TaskArguments::decode_status(found.code);
    throw task_failure(graph, planned_.tasks[task], describe_failure(planned_.tasks[task], number, found));
  }
  try {
    throw;
  } catch (const ConflictFault& fault) {
    const std::vector<std::byte*> buffers = tasks_.at(fault.task).arguments.buffers_in(fault.values);
    throw task_failure(graph, planned_.tasks[fault.task],
                       text("{0}: {1}", fault.what(),
                            describe_conflict(planned_.tasks[fault.task], fault.kernel, buffers, fault.conflict)));
  } catch (const KernelFault& fault) {
    const auto& library = planned_.tasks[fault.task].record->library;
    throw task_failure(
        graph, planned_.tasks[fault.task],
        library ? text("{0} of {1}: {2}", library->call().operation, planned_.calls[fault.task].provider, fault.what())
                : fault.what());
  }
}

}  // namespace gyre
