// The graphs of a plan, planned for one placement, with their kernels loaded and their memory allocated.
#pragma once

#include <deque>
#include <gyre/plan.hpp>

#include "runtime/bound_program.hpp"
#include "runtime/kept_memory.hpp"

namespace gyre {

class Executable {
 public:
  /// Plans and compiles, counting on the memory of `previous`.
  Executable(const GraphSnapshot& graph, const Placement& placement, Queues& queues, const Executable* previous,
             bool optimises);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable() = default;

  [[nodiscard]] const Placement& placement() const { return placement_; }
  /// First frees the memory of `previous`, or takes it over, so that that cannot run any more.
  void allocate(Backend& backend, Executable* previous);
  /// Gives the regions of its placement their addresses. See `KeptMemory::bind`.
  void bind(std::span<const std::uintptr_t> addresses, KeptMemory& kept, const RangeSet& alive);

  [[nodiscard]] const PlannedGraph& planned() const { return planned_; }
  [[nodiscard]] BoundProgram& entry(std::size_t number) { return entries_[number]; }
  [[nodiscard]] const BoundProgram& entry(std::size_t number) const { return entries_[number]; }

  /// Without the uploads for `Transfer` modes.
  [[nodiscard]] Stats stats(std::size_t entry) const;

 private:
  struct Allocation {
    std::shared_ptr<void> memory{};
    std::uint64_t bytes = 0;

    [[nodiscard]] std::byte* at(std::uint64_t offset) const { return static_cast<std::byte*>(memory.get()) + offset; }
  };

  [[nodiscard]] KeptMemory::Binding describe_kept(std::span<const std::uintptr_t> addresses,
                                                  const KeptMemory& kept) const;

  Placement placement_;
  PlannedGraph planned_;
  Allocation scratch_;
  Allocation working_;  // Executions never overlap, so all entries have the same.
  Allocation staging_;
  std::uint64_t kept_bytes_ = 0;
  std::deque<BoundProgram> entries_;
  std::atomic<std::size_t> compiled_kernels_ = 0;
  std::size_t earlier_recordings_ = 0;
};

}  // namespace gyre
