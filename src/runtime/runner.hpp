// Hands a program's operations to a device, one by one or as recordings, and does the host's part in between.
#pragma once

#include "runtime/lanes.hpp"
#include "runtime/profiler.hpp"

namespace gyre {

/// What is particular to one execution.
struct RunSettings {
  std::span<const BoundTask> tasks{};       // For their names.
  std::shared_ptr<Event> inputs{};          // To record at `ReleaseInputs`...
  llvm::function_ref<void()> on_release{};  // ...and to call once that is queued.
  Stopwatch* stopwatch = nullptr;
  bool nvtx = false;
};

class Runner {
 public:
  /// There is an operation for each of the program's steps. Neither may move.
  Runner(const Program& program, std::span<const Operation> operations, Queues& queues, bool uses_lanes, bool records);

  /// When it returns, the first queue comes after all that is left to do.
  void run(const RunSettings& settings);
  /// False if the runner is of no more use.
  bool update(const Operation& operation);

  /// Whether `run` waits for the device, or has the host work.
  [[nodiscard]] bool needs_host() const { return needs_host_; }
  [[nodiscard]] std::size_t recordings() const { return recorded_.size(); }

 private:
  struct Extras {
    std::unique_ptr<Recording> recording{};
    std::shared_ptr<Event> end{};  // If another unit waits for it.
    bool releases = false;
  };

  void run_unit(std::uint32_t number, const RunSettings& settings);
  void issue(const Operation& operation, Lane lane, bool overlaps, const RunSettings& settings);
  void run_loop(const BoundLoop& loop, Lane lane, const RunSettings& settings);
  static void run_on_host(const Operation& operation, const RunSettings& settings);

  const Program& program_;
  std::span<const Operation> operations_;
  Queues& queues_;
  std::vector<Unit> units_;
  std::vector<Extras> extras_;
  std::vector<Recording*> recorded_;
  std::shared_ptr<Event> start_;
  std::vector<std::pair<Lane, std::shared_ptr<Event>>> side_lanes_;  // With the event of each one's end.
  std::array<std::optional<std::uint32_t>, lane_count> last_steps_{};
  bool needs_host_ = false;
  bool prints_launches_;
};

/// For a copy on the host or with the device. `addresses` has that of each region.
void bind_copy(Operation& operation, const Program& program, std::span<std::byte* const> addresses);

}  // namespace gyre
