#include "runtime/describe_failure.hpp"

#include "planner/describe_place.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

const char* verb(bool writes) { return writes ? "writes" : "reads"; }

const char* name_of(ObjectKind kind) {
  if (kind == ObjectKind::shared) return "a shared array";
  return kind == ObjectKind::local ? "a local array" : "a constant table";
}

}  // namespace

Error task_failure(const GraphSnapshot& graph, const BoundTask& task, const std::string& cause) {
  return Error(text("task \"{0}\" failed on {1}: {2}", task.record->name, graph.device_id, cause));
}

std::string describe_failure(const BoundTask& task, std::uint32_t number, const Status& status) {
  const std::string& message = task.summary->failures[number];
  if (status.overrun != status.code) return message;
  const MemoryObject object = status.object >= 0 ? buffer_object(task, status.object)
                                                 : MemoryObject{.name = name_of(static_cast<ObjectKind>(status.object)),
                                                                .bytes = status.bytes,
                                                                .element_size = status.element_size};
  return describe_overrun(verb(status.writes != 0), object, status.offset) + message;
}

std::string describe_conflict(const BoundTask& task, std::uint32_t kernel, std::span<std::byte* const> buffers,
                              const Conflict& conflict) {
  const auto offset_in = [&](std::size_t buffer) {
    return conflict.address - reinterpret_cast<std::uintptr_t>(buffers[buffer]);
  };
  std::uint32_t buffer = 0;
  while (buffer + 1 < buffers.size() && offset_in(buffer) >= task.buffers[buffer].bytes) ++buffer;
  const auto iteration = [&](const Conflict::Side& side) {
    const std::size_t rank = task.summary->kernels[kernel].extents.size();
    return describe_iteration(std::vector(side.iteration.rend() - rank, side.iteration.rend()));
  };
  return text("iteration {0} {1} {2}, which iteration {3} {4}", iteration(conflict.earlier),
              verb(conflict.earlier.writes), describe_place(buffer_object(task, buffer), offset_in(buffer)),
              iteration(conflict.later), verb(conflict.later.writes));
}

}  // namespace gyre
