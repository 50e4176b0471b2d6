#include <gyre/error.hpp>
#include <gyre/task_graph.hpp>

#include "runtime/memory.hpp"
#include "support/text.hpp"

namespace gyre {

TaskGraph& TaskGraph::add(const std::string& name, detail::TaskRecord task) {
  task.name = name_ + "." + name;
  for (const detail::BufferArgument& buffer : task.buffers) {
    if (buffer.storage.residence != detail::Residence::temp || temps_.contains(buffer.storage.owner)) continue;
    task.refusal =
        text("argument {0} is a temp of another graph\n  Share data between graphs in a DeviceArray.", buffer.position);
  }
  if (task_names_.contains(name)) task.refusal = "the graph already has a task of that name\n  Give each task its own.";
  if (!task.refusal.empty()) throw Error(text("task \"{0}\" cannot be added: {1}", task.name, task.refusal));
  tasks_.push_back(std::move(task));
  task_names_.insert(name);
  return *this;
}

std::shared_ptr<const void> TaskGraph::add_temp(std::size_t size, std::size_t element_size) {
  return *temps_.insert(std::make_shared<std::size_t>(byte_size(size, element_size))).first;
}

}  // namespace gyre
