// Follows, through one execution, where the current bytes of each region are, and adds the copies that that calls for.
#pragma once

#include "planner/copier.hpp"
#include "planner/memory_layout.hpp"

namespace gyre {

class DataFlow {
 public:
  /// Adds the regions of `layout` to the program.
  DataFlow(const GraphView& graph, const MemoryLayout& layout, Program& program, StepList& steps);

  /// Where kernels find the place now.
  [[nodiscard]] Address address_of(const Place& place) const;
  [[nodiscard]] Footprint on_device(const Footprint& footprint) const;

  void before_kernels(const Footprint& footprint, std::uint32_t task);
  void before_host_task(const Footprint& footprint, std::uint32_t task);
  void after_host_task(const Footprint& footprint, std::uint32_t task);

  /// Moves each window to the batch.
  void begin_batch(const std::vector<Portion>& batch);
  /// Downloads what no later batch or task will write.
  void end_batch(const Stage& stage, std::size_t batch);
  void finish();

  /// The step that the next copy or kernel has to follow, when nothing is to overlap.
  std::optional<std::uint32_t> last_on_device;

 private:
  struct State {
    Address home{};
    std::vector<std::uint32_t> windows{};
    std::size_t turns = 0;
    RangeSet current{};  // The bytes of the device's copy that are up to date.
    RangeSet changed{};
    std::uint32_t writer = 0;       // So far.
    std::uint32_t last_writer = 0;  // Of all.
  };

  void note_use(const Footprint& footprint);
  void copy(const Place& place, bool is_upload, std::uint32_t task);
  void upload_missing(const Place& needed, std::uint32_t task);
  void download_changed(const Place& place);

  const GraphView& graph_;
  Program& program_;
  Copier copier_;
  std::vector<State> states_;
  bool in_batch_ = false;
  std::array<std::optional<std::uint32_t>, 2> last_of_batches_{};  // Download and upload.
};

}  // namespace gyre
