#include "runtime/prepare_task.hpp"

#include <llvm/ADT/STLExtras.h>

#include <bit>

#include "planner/plan_call.hpp"
#include "planner/plan_prebuilt.hpp"
#include "support/refusal.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

using detail::FieldKind;
using detail::TaskRecord;

CodeSymbol captured(const void* address, const char* what) {
  if (const std::optional<CodeSymbol> symbol = find_function(address)) return *symbol;
  throw Refusal(
      text("{0} was built without Gyre's clang plugin", what), "",
      "Build it with clang and link its target to gyre::gyre; in a GCC project, list it in gyre_add_kernels.");
}

TaskSignature signature_of(const TaskRecord& task, std::span<const Place> buffers, bool checked) {
  TaskSignature signature{.functions = {captured(task.thunk, "the file that calls task()")},
                          .pack_size = task.pack_size,
                          .pack_alignment = task.pack_alignment,
                          .aliases = find_aliases(buffers),
                          .grid_field = task.grid ? std::optional(task.grid_field) : std::nullopt,
                          .checked = checked};
  for (const auto [buffer, alias] : llvm::zip(task.buffers, signature.aliases)) {
    alias.is_const = buffer.is_const;
    signature.aliases[alias.same_as].is_const &= buffer.is_const;
  }
  for (const detail::Field& field : task.fields) {
    signature.fields.push_back({.kind = field.kind, .offset = field.offset, .size = field.size});
    if (field.kind != FieldKind::function) continue;
    const auto* address = std::bit_cast<const void*>(field.bits);
    signature.functions.push_back(address != nullptr ? captured(address, "the file that defines its function")
                                                     : CodeSymbol{});
  }
  signature.code = digest_code(signature.functions);
  return signature;
}

void check_sizes(const TaskRecord& task, std::span<const Place> places) {
  for (const auto [buffer, place] : llvm::zip(task.buffers, places)) {
    const std::size_t count = place.bytes / buffer.element_size;
    if (buffer.required_count == detail::any_count || buffer.required_count == count) continue;
    if (buffer.is_result)
      throw Refusal(text("argument {0} has {1} elements, and a reduction's result has 1", buffer.position, count), "",
                    "");
    throw Refusal(text("argument {0} has {1} elements, and its shape calls for {2}", buffer.position, count,
                       buffer.required_count),
                  "", "A shape is fixed when its task is added. For another size, build another graph.");
  }
}

// A direct call would set the result to the identity before it read the other argument.
void check_results(const TaskRecord& task, std::span<const BufferAlias> aliases) {
  for (const auto [result, alias] : llvm::zip(task.buffers, aliases)) {
    for (const auto [other, other_alias] : llvm::zip(task.buffers, aliases)) {
      if (!result.is_result || &other == &result || alias.group != other_alias.group) continue;
      throw Refusal(
          text("argument {0} is a reduction's result, and overlaps argument {1}", result.position, other.position), "",
          "Give the result memory of its own.");
    }
  }
}

std::shared_ptr<TaskKernels> code_of(const GraphSnapshot& graph, const TaskRecord& task, std::span<const Place> places,
                                     std::vector<std::uint32_t> opened) {
  if (task.prebuilt) return std::make_shared<PrebuiltTaskCode>(task, graph.prebuilt);
  TaskSignature signature = signature_of(task, places, graph.is_checked(task));
  signature.opened = std::move(opened);
  check_results(task, signature.aliases);
  return TaskCode::get(signature);
}

std::vector<Known> known_fields(const TaskRecord& task, std::span<const Place> places) {
  std::vector<Known> known;
  std::size_t buffers = 0;
  std::size_t measured = 0;
  for (const detail::Field& field : task.fields) {
    Known& value = known.emplace_back();
    if (field.kind == FieldKind::buffer) ++buffers;
    if (field.kind == FieldKind::length) value = places[buffers - 1].bytes / task.buffers[buffers - 1].element_size;
    if (field.kind == FieldKind::bytes) value = places[measured++].bytes;
    if (field.kind == FieldKind::number && !field.param) value = field.bits;
  }
  return known;
}

BoundTask bind_task(const GraphSnapshot& graph, const TaskRecord& record, std::vector<Place> buffers,
                    std::uint32_t scratch, const TaskSummary& summary) {
  BoundTask task{.record = &record,
                 .summary = &summary,
                 .fields = known_fields(record, buffers),
                 .checked = graph.is_checked(record),
                 .may_fail = summary.kernels_may_fail && (!summary.only_emulations_fail || graph.traits.emulates)};
  task.buffers = std::move(buffers);
  task.buffers.push_back(
      {.region = scratch, .bytes = record.repetition ? sizeof(std::int64_t) : summary.scratch_bytes});
  return task;
}

BoundTask bind_task(const GraphSnapshot& graph, const Placement& placement, std::uint32_t number,
                    const TaskSummary& summary) {
  return bind_task(graph, graph.tasks[number], placement.buffers[number], placement.regions.size() + number, summary);
}

TaskPlan plan_kernels(const GraphSnapshot& graph, std::shared_ptr<TaskKernels> code, BoundTask task) {
  task.analysed = code->analysed();
  PlannedTask steps = (task.record->prebuilt ? plan_prebuilt : plan_task)(task, graph.traits);
  for (std::optional<KernelFacts>& facts : steps.kernels) {
    if (facts) facts->fast_math = task.record->options.fast_math.value_or(graph.options.fast_math);
  }
  return {.code = std::move(code), .task = std::move(task), .steps = std::move(steps)};
}

// Of a host task, or of the test of a repeat.
Footprint declared_footprint(const BoundTask& task, const Placement& placement, std::span<const RegionModes> modes) {
  Footprint footprint;
  for (const auto [buffer, place] : llvm::zip(task.record->buffers, task.buffers)) {
    if (task.record->host && buffer.storage.residence != detail::Residence::host)
      throw Refusal(text("argument {0} is on the device, where the host cannot reach it", buffer.position), "", "");
    if (place.bytes == 0) continue;
    footprint.read.push_back(place);
    if (task.record->host && !buffer.is_const) footprint.written.push_back(place);
  }
  if (!task.record->host || task.record->options.uses_only_arguments) return footprint;
  for (const auto [number, region, its_modes] : llvm::enumerate(placement.regions, modes)) {
    if (region.memory == Memory::temp) continue;
    for (const Range& range : its_modes.on_demand.missing({0, region.bytes})) {
      footprint.read.push_back(place_of(number, range));
      for (const Range& part : its_modes.kept.missing(range)) footprint.written.push_back(place_of(number, part));
    }
  }
  return footprint;
}

void plan_library_task(const GraphSnapshot& graph, const Placement& placement, std::uint32_t number, TaskPlan& plan) {
  const LibraryCall& library = *plan.task.record->library;
  // Host memory that is used in place may be anywhere at the next execution.
  const Call call = place_call(library, plan.task.buffers, [&](std::uint32_t region) {
    return placement.regions[region].is_users_host() && graph.traits.shares_host_memory ? 1 : vector_bytes;
  });
  auto& [key, served] = graph.calls[number];
  if (const Digest now = digest_of_call(call); graph.backend != nullptr && has_effect(call) && key != now) {
    served = prepare_call(*graph.backend, call, library.provider());
    key = now;
  }
  plan.call = served;
  if (served.prepared) plan.task.buffers.back().bytes = served.prepared->workspace_bytes;
  plan.steps = plan_call(plan.task, served.provider);
}

TaskPlan plan_one(const GraphSnapshot& graph, const Placement& placement, std::uint32_t number,
                  std::vector<std::uint32_t> opened) {
  const TaskRecord& record = graph.tasks[number];
  std::shared_ptr<TaskKernels> code = code_of(graph, record, placement.buffers[number], std::move(opened));
  return plan_kernels(graph, code, bind_task(graph, placement, number, code->summary()));
}

}  // namespace

TaskPlan prepare_fusion(const GraphSnapshot& graph, Fusion fusion, std::uint32_t scratch) {
  const auto record = std::make_shared<const TaskRecord>(std::move(fusion.record));
  const std::shared_ptr<TaskCode> code = TaskCode::get(fusion.signature);
  BoundTask task = bind_task(graph, *record, std::move(fusion.buffers), scratch, code->summary());
  task.is_fused = true;
  TaskPlan plan = plan_kernels(graph, code, std::move(task));
  plan.record = record;
  return plan;
}

bool takes_launch_choice(const BoundTask& task) {
  const TaskRecord& record = *task.record;
  return task.analysed != nullptr && !record.grid && !record.options.block_threads &&
         !record.options.iterations_per_thread;
}

void reshape(const GraphSnapshot& graph, TaskPlan& plan, const LaunchChoice& choice) {
  const auto record = std::make_shared<TaskRecord>(*plan.task.record);
  record->options.block_threads = choice.block_threads;
  record->options.iterations_per_thread = choice.iterations_per_thread;
  BoundTask shaped = plan.task;
  shaped.record = record.get();
  plan.steps.kernels = plan_kernels(graph, plan.code, std::move(shaped)).steps.kernels;
}

TaskPlan prepare_task(const GraphSnapshot& graph, const Placement& placement, std::span<const RegionModes> modes,
                      std::uint32_t number) {
  const TaskRecord& record = graph.tasks[number];
  check_sizes(record, placement.buffers[number]);
  if (!record.is_kernel()) {
    static const auto* const no_code = new TaskSummary();
    TaskPlan plan{.code = nullptr, .task = bind_task(graph, placement, number, *no_code), .steps = {}};
    if (record.library) plan_library_task(graph, placement, number, plan);
    if (record.host || record.repetition) plan.steps.footprint = declared_footprint(plan.task, placement, modes);
    return plan;
  }
  TaskPlan plan = plan_one(graph, placement, number, {});
  if (plan.steps.to_open.empty()) return plan;
  try {
    return plan_one(graph, placement, number, plan.steps.to_open);
  } catch (const InternalError&) {
    throw;
  } catch (const Refusal&) {
    return plan;  // Some inner loop can only run in sequence.
  }
}

}  // namespace gyre
