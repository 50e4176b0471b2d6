// Joins planned tasks into a `Program`: adds the copies that they need, and the edges between steps.
#pragma once

#include <llvm/ADT/AddressRanges.h>

#include <span>
#include <vector>

#include "planner/plan_task.hpp"

namespace gyre {

class Scheduler {
 public:
  Scheduler(std::span<const Region> regions, const DeviceTraits& device);

  /// Tasks are added in the order of their graph.
  void add(PlannedTask task, bool kernels_may_fail);
  Program finish() &&;

 private:
  struct RegionState {
    bool is_copied = false;
    llvm::AddressRanges current{};  // The bytes of the device's copy that are up to date.
    llvm::AddressRanges changed{};
    std::optional<std::uint32_t> last_writer{};
    std::vector<std::uint32_t> readers{};  // Since then.
  };

  void upload_missing(const Place& needed, const llvm::AddressRanges& also_present);
  std::uint32_t append(Step step, std::span<const Place> read, std::span<const Place> written);

  std::vector<RegionState> regions_;
  std::vector<std::uint32_t> may_fail_;  // The last step of each task whose kernels may fail.
  Program program_;
};

}  // namespace gyre
