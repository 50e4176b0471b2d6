#include "planner/schedule.hpp"

#include <llvm/ADT/STLExtras.h>

#include <gyre/library.hpp>

#include "planner/data_flow.hpp"
#include "planner/dependent_launch.hpp"
#include "planner/straighten.hpp"

namespace gyre {
namespace {

// A round that is written out costs a fraction of one that the device has to decide on.
constexpr std::int64_t max_unrolled_steps = 2048;
constexpr std::int64_t steps_in_a_round = 256;

class Scheduler {
 public:
  Scheduler(const GraphView& graph, const MemoryLayout& layout)
      : graph_(graph),
        program_(start_program(graph)),
        flow_(graph, layout, program_, outermost_),
        status_{.region = static_cast<std::uint32_t>(graph.regions.size() - 1), .bytes = graph.regions.back().bytes} {}

  void add(const Stage& stage) {
    if (stage.batches.empty()) add_tasks(stage.first, stage.end);
    if (stage.batches.size() > 1) expect_failures(stage.first, stage.end);
    program_.batches = std::max(program_.batches, stage.batches.size());
    for (const auto [number, batch] : llvm::enumerate(stage.batches)) {
      flow_.begin_batch(batch);
      for (const Portion& piece : batch) {
        add_kernels(piece.task, {{piece.launch}}, piece.footprint);
        program_.kernels[piece.task][0]->batch_dimension = piece.cut.dimension;
        program_.kernels[piece.task][0]->batch_unit = piece.cut.unit;
        program_.kernels[piece.task][0]->bins.clear();  // A batch may have only a window on them.
      }
      flow_.end_batch(stage, number);
    }
  }

  Program finish() && {
    flow_.finish();
    check_status();
    release_inputs();
    program_.steps = std::move(outermost_).finish();
    if (graph_.options.cuda_graphs && !graph_.device.shares_host_memory) straighten(program_.steps, graph_);
    if (graph_.options.dependent_launch && !graph_.options.profile && graph_.device.overlaps_launches)
      overlap_launches(graph_, program_);
    program_.lay_out();
    return std::move(program_);
  }

 private:
  static Program start_program(const GraphView& graph) {
    Program program;
    program.regions.assign(graph.regions.begin(), graph.regions.end());
    program.kernels.resize(graph.tasks.size());
    return program;
  }

  void add_tasks(std::uint32_t first, std::uint32_t end) {
    for (std::uint32_t task = first; task < end; task = graph_.after(task)) {
      const detail::TaskRecord& record = *graph_.tasks[task].record;
      if (record.is_kernel() || record.library)
        add_kernels(task, graph_.planned[task].steps, graph_.planned[task].footprint);
      if (record.host) add_host_task(task);
      if (record.repetition) add_repetition(task);
    }
  }

  void append(Step step) {
    std::optional<std::uint32_t>& last = list_ == &outermost_ ? flow_.last_on_device : last_in_body_;
    if (last && !graph_.options.overlap) step.after.push_back(*last);
    last = list_->add(std::move(step));
  }

  // The status counts as memory. So a kernel never fails while another tests it, which its threads could disagree on.
  void add_kernels(std::uint32_t number, const std::vector<Step>& steps, const Footprint& footprint) {
    if (steps.empty() && !graph_.tasks[number].record->prebuilt) return;
    const BoundTask& task = graph_.tasks[number];
    auto& kernels = program_.kernels[number];
    if (kernels.empty()) kernels = graph_.planned[number].kernels;
    if (steps.size() > 1 || (!steps.empty() && !std::holds_alternative<Launch>(steps[0].action)))
      expect_failures(number, number + 1);
    for (std::optional<KernelFacts>& facts : kernels) {
      if (facts) facts->after_failure |= may_have_failed_;
    }
    flow_.before_kernels(footprint, number);
    Step common{.action = {},
                .task = number,
                .footprint = flow_.on_device(footprint),
                .early = flow_.on_device(graph_.planned[number].early)};
    for (const Place& buffer : task.buffers) common.buffers.push_back(flow_.address_of(buffer));
    if (task.record->is_kernel() && task.buffers.back().bytes != 0)
      common.footprint.written.push_back(task.buffers.back());
    // These cannot test the status themselves. Other library calls do no harm with what a failure has left.
    if (task.record->prebuilt || (task.record->library && task.record->library->trusts_indices()))
      common.after = check_status();
    if (task.may_fail || may_have_failed_)
      (task.may_fail ? common.footprint.written : common.footprint.read).push_back(status_);
    for (const Step& step : steps) {
      append(with_action(common, step));
      if (steps.size() > 1) common.after = {static_cast<std::uint32_t>(list_->steps().size() - 1)};
    }
    may_have_failed_ |= task.may_fail;
    if (task.may_fail) last_check_.reset();
  }

  static Step with_action(Step common, const Step& planned) {
    Step step = common;
    step.action = planned.action;
    if (auto* repeat = std::get_if<Repeat>(&step.action)) {
      for (const auto [number, inner] : llvm::enumerate(repeat->body)) {
        common.after.assign(number != 0 ? 1 : 0, number - 1);
        inner = with_action(common, inner);
      }
    }
    return step;
  }

  void add_host_task(std::uint32_t task) {
    const Footprint& footprint = graph_.planned[task].footprint;
    flow_.before_host_task(footprint, task);
    // Host tasks keep their order, for all else that they may do.
    std::vector<std::uint32_t> after = check_status();
    if (last_host_task_) after.push_back(*last_host_task_);
    Step step{.action = CallHost{}, .task = task, .footprint = footprint, .after = std::move(after)};
    for (const Place& buffer : graph_.tasks[task].buffers)
      step.buffers.push_back({.region = buffer.region, .offset = static_cast<std::int64_t>(buffer.offset)});
    last_host_task_ = outermost_.add(std::move(step));
    flow_.after_host_task(footprint, task);
  }

  void expect_failures(std::uint32_t first, std::uint32_t end) {
    may_have_failed_ |= llvm::any_of(graph_.tasks.subspan(first, end - first), std::mem_fn(&BoundTask::may_fail));
  }

  // Once they are written out, up to `max_unrolled_steps`.
  [[nodiscard]] std::int64_t count_steps(std::uint32_t first, std::uint32_t end) const {
    std::int64_t count = 0;
    for (std::uint32_t task = first; task < end; task = graph_.after(task)) {
      count += std::ssize(graph_.planned[task].steps);
      const auto& repetition = graph_.tasks[task].record->repetition;
      if (!repetition) continue;
      const std::int64_t rounds = graph_.tasks[task].record->buffers.empty() ? repetition->rounds : 1;
      count += std::min(rounds, max_unrolled_steps) * count_steps(task + 1, graph_.after(task));
    }
    return std::min(count, max_unrolled_steps);
  }

  void add_repetition(std::uint32_t task) {
    const std::int64_t rounds = graph_.tasks[task].record->repetition->rounds;
    const std::int64_t steps = count_steps(task + 1, graph_.after(task));
    const auto write_out = [&](std::int64_t times) {
      while (times-- > 0) add_tasks(task + 1, graph_.after(task));
    };
    if (rounds == 0 || steps == 0) return;
    expect_failures(task, graph_.after(task));
    if (!graph_.tasks[task].record->buffers.empty()) {
      add_loop(task, rounds, [&] { write_out(1); });
    } else if (rounds <= max_unrolled_steps / steps) {
      write_out(rounds);
    } else {
      const std::int64_t in_a_round = std::max<std::int64_t>(steps_in_a_round / steps, 1);
      add_loop(task, rounds / in_a_round, [&] { write_out(in_a_round); });
      write_out(rounds % in_a_round);
    }
  }

  // The body's copies land in front of the loop.
  void add_loop(std::uint32_t task, std::int64_t rounds, llvm::function_ref<void()> add_body) {
    StepList body;
    StepList* outer = std::exchange(list_, &body);
    const auto last_outside = std::exchange(last_in_body_, {});
    last_check_.reset();
    add_body();
    list_ = outer;
    last_in_body_ = last_outside;
    last_check_.reset();

    const Footprint& stop = graph_.planned[task].footprint;
    flow_.before_kernels(stop, task);
    Footprint all = flow_.on_device(stop);
    Repeat repeat{.body = std::move(body).finish(), .rounds = rounds, .counter = graph_.tasks[task].buffers.back()};
    if (!all.read.empty()) repeat.word = all.read[0];
    all.written.push_back(*repeat.counter);
    for (const Step& step : repeat.body) {
      llvm::append_range(all.read, step.footprint.read);
      llvm::append_range(all.written, step.footprint.written);
    }
    merge_places(all.read);
    merge_places(all.written);
    append({.action = std::move(repeat), .task = task, .footprint = std::move(all)});
  }

  // The step after which no task so far has failed, if one may.
  std::vector<std::uint32_t> check_status() {
    if (!may_have_failed_) return {};
    if (last_check_) return {*last_check_};
    Place seen = status_;
    if (!graph_.device.shares_host_memory) {
      seen.region = program_.add_region(Memory::staging, status_.bytes);
      append({.action = Copy{status_, seen}, .footprint = {.read = {status_}, .written = {seen}, .overwritten = {}}});
    }
    last_check_ =
        list_->add({.action = CheckStatus{seen}, .footprint = {.read = {seen}, .written = {}, .overwritten = {}}});
    return {*last_check_};
  }

  void release_inputs() {
    Step release{.action = ReleaseInputs{}};
    const auto is_input = [&](const Place& place) { return program_.regions[place.region].is_users_host(); };
    for (const auto [number, step] : llvm::enumerate(outermost_.steps())) {
      if (llvm::any_of(step.footprint.read, is_input)) release.after.push_back(number);
    }
    if (!release.after.empty()) outermost_.add(std::move(release), StepList::Turn::when_ready);
  }

  const GraphView& graph_;
  Program program_;
  StepList outermost_;
  StepList* list_ = &outermost_;
  DataFlow flow_;
  Place status_;
  bool may_have_failed_ = false;
  std::optional<std::uint32_t> last_check_;  // In `list_`, with no failure possible since.
  std::optional<std::uint32_t> last_host_task_;
  std::optional<std::uint32_t> last_in_body_;
};

}  // namespace

Program schedule(const GraphView& graph, const MemoryLayout& layout) {
  Scheduler scheduler(graph, layout);
  for (const Stage& stage : layout.stages) scheduler.add(stage);
  return std::move(scheduler).finish();
}

}  // namespace gyre
