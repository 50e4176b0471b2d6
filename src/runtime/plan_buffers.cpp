// How a plan follows its buffers.
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallPtrSet.h>

#include <bit>
#include <gyre/error.hpp>

#include "runtime/copy_now.hpp"
#include "runtime/plan_state.hpp"
#include "runtime/rebind.hpp"
#include "runtime/tune.hpp"
#include "support/refusal.hpp"
#include "support/text.hpp"

namespace gyre {

void Plan::State::check_devices() const {
  for (const detail::TaskRecord& task : graph_.tasks) {
    for (const detail::BufferArgument& buffer : task.buffers) {
      const Backend* home = buffer.storage.device;
      if (home == nullptr || home == &device_.backend()) continue;
      graph_.on_behalf_of(task, [&] {
        throw Refusal(text("argument {0} is a DeviceArray on {1}", buffer.position, home->info().id), "",
                      "Build the plan for that device, or make the array on this one.");
      });
    }
  }
}

void Plan::State::follow_containers() {
  if (is_bound_ && llvm::none_of(containers_, std::mem_fn(&Container::has_changed))) return;
  discard_what_has_left();
  place({});
}

// Containers that only took each other's memory were swapped. Any other that has moved may have freed its own.
void Plan::State::discard_what_has_left() {
  llvm::DenseMap<const void*, const Container*> last_at;
  for (const Container& container : containers_) {
    if (container.last_seen.count != 0) last_at[container.last_seen.data] = &container;
  }
  std::string lost;
  for (const Container& container : containers_) {
    const Container* next = &container;
    for (std::size_t left = containers_.size(); next != nullptr && left > 0; --left) {
      next = last_at.lookup(next->buffer->storage.current().data);
      if (next == &container) break;
    }
    const detail::BufferArgument& buffer = *container.buffer;
    if (next != &container &&
        kept_.discard(range_at(container.last_seen.data, container.last_seen.count * buffer.element_size)))
      lost = text("argument {0} of \"{1}\"", buffer.position, container.task->name);
  }
  if (lost.empty()) return;
  throw Error(
      text("{0} was reallocated or swapped away while it belonged to the device, and its results there are lost\n"
           "  Call plan.download first, or use plan.rebind.",
           lost));
}

void Plan::State::place(const RangeSet& alive, bool replans) {
  wait_for_worker();
  check_devices();
  auto [placement, addresses] = place_buffers(graph_.tasks);
  RangeSet host_memory;
  for (const auto [region, address] : llvm::zip(placement.regions, addresses)) {
    if (!region.is_users_host() || region.bytes == 0) continue;
    host_memory.insert({address, address + region.bytes});
    const std::optional<bool> is_pinned = device_.backend().is_pinned(std::bit_cast<void*>(address), region.bytes);
    if (is_pinned) region.memory = *is_pinned ? Memory::pinned : Memory::host;
  }
  if (is_bound_ && !replans && executable_->placement() == placement) {
    is_bound_ = false;
    executable_->bind(addresses, kept_, alive);
  } else {
    land();
    auto next = optimised_if_it_fits([&](bool optimises) {
      return std::make_unique<Executable>(graph_, placement, queues_, executable_.get(), optimises);
    });
    is_bound_ = false;
    next->allocate(device_.backend(), executable_.get());
    next->bind(addresses, kept_, alive);
    executable_ = std::move(next);
    advise_on_serial_loops(executable_->planned());
  }
  is_bound_ = true;
  host_memory_ = std::move(host_memory);
  containers_.clear();
  llvm::SmallPtrSet<const void*, 8> seen;
  for (const detail::TaskRecord& task : graph_.tasks) {
    for (const detail::BufferArgument& buffer : task.buffers) {
      if (buffer.storage.container != nullptr && seen.insert(buffer.storage.container).second)
        containers_.push_back({.task = &task, .buffer = &buffer, .last_seen = buffer.storage.current()});
    }
  }
}

// It waits until now because only data that the user runs on is sure to be fit to run on.
void Plan::State::tune_entry(std::size_t entry) {
  const std::shared_ptr<const Touched> touched = executable_->entry(entry).touched();
  land();
  wait_for_flights(*touched);
  queues_[0].wait();
  const std::vector<std::uintptr_t> addresses = place_buffers(graph_.tasks).addresses;
  Backend& backend = device_.backend();
  graph_.choices = tune(*executable_, entry, [&](std::uint32_t number) {
    const Region& region = executable_->placement().regions[number];
    const auto* start = std::bit_cast<const std::byte*>(addresses[number]);
    std::vector<std::byte> contents(region.bytes);
    const auto download = [&](const std::byte* from, Range range) {
      copy_now(backend, {contents.data() + range.begin, from + range.begin, range.size(), false});
    };
    if (!region.is_users_host()) download(start, {0, region.bytes});
    if (region.is_users_host()) std::copy_n(start, region.bytes, contents.begin());
    for (const Range& range : executable_->entry(entry).program().uses[number].needed.all())
      download(kept_.mirror_of(addresses[number]), range);
    return contents;
  });
  place({}, true);
}

void Plan::State::rebind(const detail::BufferArgument& old, const detail::BufferArgument& next, bool both_ways) {
  wait_for_worker();
  discard_what_has_left();
  auto replacements = find_replacements(graph_.tasks, old, next);
  if (both_ways) llvm::append_range(replacements, find_replacements(graph_.tasks, next, old));
  if (replacements.empty() && range_of(old).size() != 0)
    throw Error(
        text("{0}: no task of \"{1}\" uses that buffer", both_ways ? "swap" : "rebind", graph_.entries[0].name));
  RangeSet alive;
  for (const detail::BufferArgument* buffer : {&old, &next}) {
    if (buffer->storage.residence == detail::Residence::host) alive.insert(range_of(*buffer));
  }
  for (auto& [argument, storage] : replacements) std::swap(*argument, storage);
  try {
    place(alive);
  } catch (...) {
    for (auto& [argument, storage] : llvm::reverse(replacements)) std::swap(*argument, storage);
    throw;
  }
  std::erase_if(retired_, [](const auto& one) { return one.first->is_done(); });
  for (const auto& [argument, storage] : replacements) {
    if (last_flight_ && storage.owner) retired_.emplace_back(last_flight_, storage.owner);
  }
}

void Plan::State::transfer(const detail::BufferArgument& buffer, bool is_upload) {
  const Range range = range_of(buffer);
  // A download must not depend on whether the other containers would do for an execution.
  is_upload || !host_memory_.meets(range) ? follow_containers() : discard_what_has_left();
  if (buffer.storage.residence != detail::Residence::host || (range.size() != 0 && !host_memory_.meets(range))) {
    throw Error(text("{0}: that buffer is not host memory that \"{1}\" uses", is_upload ? "upload" : "download",
                     graph_.entries[0].name));
  }
  if (!is_upload && buffer.is_const) throw Error("download: that buffer is const");
  is_upload ? kept_.upload(range) : kept_.download(range);
}

void Plan::State::check_uploaded(const Touched& touched) {
  const std::optional<std::uintptr_t> stale = kept_.find_stale(touched);
  if (!stale) return;
  for (const detail::TaskRecord& task : graph_.tasks) {
    for (const detail::BufferArgument& buffer : task.buffers) {
      const Range range = range_of(buffer);
      if (task.transfer || *stale - range.begin >= range.size()) continue;
      throw Error(
          text("task \"{0}\" would not see a change to element {1} of argument {2}, which was never uploaded\n"
               "  It has Transfer::first_execution. Call plan.upload after changing it on the host.",
               task.name, (*stale - range.begin) / buffer.element_size, buffer.position));
    }
  }
}

}  // namespace gyre
