#include "runtime/try_fold.hpp"

#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "planner/plan_call.hpp"
#include "runtime/code_cache.hpp"
#include "runtime/copy_now.hpp"
#include "runtime/task_arguments.hpp"
#include "runtime/time_calls.hpp"

namespace gyre {
namespace {

std::vector<Place> places_in(const TaskPlan& plan) {
  const BoundTask& task = plan.task;
  return task.record->library ? places_of(*task.record->library, task.buffers) : task.buffers;
}

const Tensor& result_of(const TaskPlan& plan) {
  return *llvm::find_if(plan.task.record->library->call().tensors,
                        [](const Tensor& tensor) { return tensor.use == Use::write || tensor.use == Use::update; });
}

TaskArguments arguments_of(const BoundTask& task) {
  TaskArguments arguments(task, 0);
  std::vector<std::uint64_t> params;
  arguments.read_params(params);
  std::span<const std::uint64_t> all = params;
  arguments.set_params(all);
  return arguments;
}

/// Stands in for the memory of some tasks, which overlaps and is aligned as theirs is.
class StandIn {
 public:
  StandIn(Backend& backend, llvm::ArrayRef<const TaskPlan*> plans, llvm::function_ref<void(void*, std::size_t)> fill) {
    std::size_t workspace = 1;
    for (const TaskPlan* plan : plans) {
      for (const Place& place : places_in(*plan)) {
        const Range range{llvm::alignDown(place.offset, detail::allocation_alignment),
                          llvm::alignTo(place.end(), vector_bytes)};
        if (place.bytes != 0) places_.push_back(place_of(place.region, range));
      }
      if (plan->call.prepared) workspace = std::max(workspace, plan->call.prepared->workspace_bytes);
    }
    merge_places(places_);
    for (const Place& place : places_) fill(memory_.emplace_back(backend.allocate(place.bytes)).get(), place.bytes);
    memory_.push_back(backend.allocate(workspace));
  }

  [[nodiscard]] std::byte* address_of(const Place& place) const {
    for (const auto [whole, memory] : llvm::zip(places_, memory_)) {
      if (whole.meets(place)) return static_cast<std::byte*>(memory.get()) + (place.offset - whole.offset);
    }
    return nullptr;
  }

  [[nodiscard]] BoundCall call(const TaskPlan& plan) const {
    BoundCall bound{.prepared = plan.call.prepared.get(), .workspace = memory_.back().get()};
    for (const Place& place : places_in(plan)) bound.tensors.push_back(address_of(place));
    const TaskArguments arguments = arguments_of(plan.task);
    for (const Known& value : arguments.fields()) bound.values.push_back(*value);
    return bound;
  }

  [[nodiscard]] BoundLaunch launch(const TaskPlan& plan, Backend& backend) const {
    const auto& launch = std::get<Launch>(plan.steps.steps.front().action);
    std::atomic<std::size_t> compiled = 0;
    // The task's code keeps it loaded.
    const auto kernel = plan.code->load(backend, launch.kernel, *plan.steps.kernels[launch.kernel], compiled);
    BoundLaunch bound{.loaded = kernel.get(), .kernel = launch.kernel, .extents = launch.extents};
    const auto buffers = llvm::map_to_vector(plan.task.buffers, [&](const Place& place) { return address_of(place); });
    arguments_of(plan.task).fill(bound.values, launch, buffers, nullptr);
    return bound;
  }

 private:
  std::vector<Place> places_;
  std::vector<std::shared_ptr<void>> memory_;  // The last is the workspace.
};

llvm::APFloat decode(Type type, std::uint64_t bits) {
  using llvm::APFloat;
  const std::array formats{&APFloat::IEEEhalf(), &APFloat::BFloat(), &APFloat::IEEEsingle(), &APFloat::IEEEdouble()};
  return {*formats.at(static_cast<int>(type) - static_cast<int>(Type::f16)), llvm::APInt(8 * size_of(type), bits)};
}

}  // namespace

bool treats_nan_alike(Backend& backend, const TaskPlan& folded, bool keeps_nan) {
  const StandIn memory(backend, {&folded}, [&](void* start, std::size_t bytes) {
    const std::vector<std::uint8_t> ones(std::min<std::size_t>(bytes, 16 << 20), 0xff);  // NaN in every type.
    for (std::size_t done = 0; done < bytes; done += ones.size())
      copy_now(backend,
               {static_cast<std::byte*>(start) + done, ones.data(), std::min(ones.size(), bytes - done), true});
  });
  const BoundCall call = memory.call(folded);
  const std::unique_ptr<Queue> queue = backend.create_queue(std::nullopt);
  queue->call(call);
  const Tensor& result = result_of(folded);
  const auto* first =
      static_cast<std::byte*>(call.tensors[&result - folded.task.record->library->call().tensors.data()]);
  const std::size_t size = size_of(result.type);
  // Libraries treat the edges apart.
  return llvm::all_of(std::array{std::int64_t{0}, result.count() / 2, result.count() - 1}, [&](std::int64_t element) {
    const llvm::APFloat value = decode(result.type, queue->read<std::uint64_t>(first + (element * size), size));
    return keeps_nan ? value.isNaN() : value.isZero();
  });
}

FoldTimes time_fold(Backend& backend, const TaskPlan& folded, const Offer& offer) {
  const Type type = result_of(folded).type;
  llvm::SmallVector<const TaskPlan*> all = offer.tasks();
  all.push_back(&folded);
  const StandIn memory(backend, all, [&](void* start, std::size_t bytes) {
    fill_with_noise(backend,
                    {.type = type, .shape = {static_cast<std::int64_t>(bytes / size_of(type))}, .strides = {1}}, start);
  });
  std::array<Candidate, 2> ways;
  for (const TaskPlan* plan : all) {
    Candidate& way = ways[plan == &folded ? 1 : 0];
    plan->code ? way.emplace_back(memory.launch(*plan, backend)) : way.emplace_back(memory.call(*plan));
  }
  const std::vector<double> times = time_candidates(backend, ways);
  if (!std::isfinite(times[0] + times[1])) throw Declined("it could not be timed");
  return {.apart = times[0], .folded = times[1]};
}

}  // namespace gyre
