#include "runtime/executable.hpp"

#include <llvm/ADT/STLExtras.h>

#include <bit>

#include "planner/describe_program.hpp"
#include "support/environment.hpp"

namespace gyre {
namespace {

// The driver needs some for code, graphs and threads' local memory.
constexpr std::uint64_t reserved_share = 16;

}  // namespace

Executable::Executable(const GraphSnapshot& graph, const Placement& placement, Queues& queues,
                       const Executable* previous, bool optimises)
    : placement_(placement), planned_(graph, placement, optimises) {
  const auto free_bytes = [&]() -> std::optional<std::uint64_t> {
    const std::optional<std::size_t> free = queues.backend.free_bytes();
    if (!free) return std::nullopt;
    return *free - (*free / reserved_share) + (previous != nullptr ? previous->stats(0).device_bytes : 0);
  };
  for (const auto [number, described] : llvm::enumerate(graph.entries)) {
    Program program = planned_.schedule_entry(number, free_bytes);
    if (prints(Listing::program))
      print_listing("program of " + described.name + " for " + graph.device_id,
                    to_text(program, planned_.tasks) + planned_.explain(number));
    if (prints(Listing::dot)) print_listing("steps of " + described.name, to_dot(program, planned_.tasks));
    entries_.emplace_back(planned_, std::move(program), queues, compiled_kernels_);
  }
  if (previous != nullptr) earlier_recordings_ = previous->stats(0).cuda_graphs;
}

void Executable::allocate(Backend& backend, Executable* previous) {
  for (const BoundProgram& entry : entries_) {
    working_.bytes = std::max(working_.bytes, entry.program().working_bytes);
    staging_.bytes = std::max(staging_.bytes, entry.program().staging_bytes);
  }
  scratch_.bytes = planned_.scratch_bytes;
  if (previous != nullptr) {
    const Allocation old = std::exchange(previous->working_, {});
    const bool fits = old.bytes >= working_.bytes && old.bytes / 2 <= working_.bytes;
    if (fits && !planned_.graph.options.memory_limit) working_ = old;
    previous->scratch_ = previous->staging_ = {};
  }
  for (Allocation* allocation : {&working_, &scratch_}) {
    if (!allocation->memory && allocation->bytes != 0) allocation->memory = backend.allocate(allocation->bytes);
  }
  if (staging_.bytes != 0) staging_.memory = backend.allocate_staging(staging_.bytes);
}

KeptMemory::Binding Executable::describe_kept(std::span<const std::uintptr_t> addresses, const KeptMemory& kept) const {
  KeptMemory::Binding binding;
  if (planned_.graph.traits.shares_host_memory ||
      (kept.bytes() == 0 && llvm::all_of(planned_.modes, [](const RegionModes& modes) { return modes.kept.empty(); })))
    return binding;
  for (const auto [region, modes, start] : llvm::zip(placement_.regions, planned_.modes, addresses)) {
    if (!region.is_users_host() || region.bytes == 0) continue;
    if (!modes.kept.empty()) binding.mirrored.push_back({start, start + region.bytes});
    for (const Range& range : modes.first_execution.all())
      binding.first_execution.insert({start + range.begin, start + range.end});
    for (const Range& range : modes.on_demand.all()) binding.on_demand.insert({start + range.begin, start + range.end});
  }
  for (const detail::TaskRecord& task : planned_.graph.tasks) {
    llvm::copy_if(task.buffers, std::back_inserter(binding.buffers), [](const detail::BufferArgument& buffer) {
      return buffer.storage.residence == detail::Residence::host;
    });
  }
  return binding;
}

void Executable::bind(std::span<const std::uintptr_t> addresses, KeptMemory& kept, const RangeSet& alive) {
  kept.bind(describe_kept(addresses, kept), alive);
  kept_bytes_ = kept.bytes();
  const auto address_of = [&](std::size_t number, const Region& region) {
    switch (region.memory) {
      case Memory::temp: return static_cast<std::byte*>(nullptr);
      case Memory::scratch: return scratch_.at(region.place);
      case Memory::working: return working_.at(region.place);
      case Memory::staging: return staging_.at(region.place);
      case Memory::kept: return kept.mirror_of(addresses[region.place]);
      default: return std::bit_cast<std::byte*>(addresses[number]);
    }
  };
  for (BoundProgram& entry : entries_) {
    std::vector<std::byte*> all;
    for (const Region& region : entry.program().regions) all.push_back(address_of(all.size(), region));
    entry.bind(std::move(all));
  }
}

Stats Executable::stats(std::size_t entry) const {
  const Program& program = entries_[entry].program();
  Stats stats{.compiled_kernels = compiled_kernels_,
              .temp_bytes = program.temp_bytes,
              .device_bytes = working_.bytes + scratch_.bytes + kept_bytes_ + planned_.library_bytes,
              .batches = program.batches,
              .cuda_graphs = earlier_recordings_};
  for (const BoundProgram& one : entries_) stats.cuda_graphs += one.recordings_made();
  for_each_step(program.steps, [&](const Step& step) {
    if (std::holds_alternative<Launch>(step.action) || std::holds_alternative<CallLibrary>(step.action))
      ++stats.kernels;
    if (std::holds_alternative<Drive>(step.action)) stats.kernels += program.kernels[step.task].size();
    if (step.overlaps) ++stats.dependent_launches;
    const auto* copy = std::get_if<Copy>(&step.action);
    if (copy == nullptr) return;
    if (program.regions[copy->from.region].is_users_host()) stats.bytes_to_device += copy->from.bytes;
    if (program.regions[copy->to.region].is_users_host()) stats.bytes_to_host += copy->to.bytes;
  });
  return stats;
}

}  // namespace gyre
