// What a `Plan` is. All of it is the calling thread's, except that a worker runs the executions that need the host.
#pragma once

#include <llvm/Support/ThreadPool.h>

#include <gyre/plan.hpp>
#include <thread>

#include "runtime/advice.hpp"
#include "runtime/executable.hpp"

namespace gyre {

class Plan::State {
 public:
  State(std::span<const TaskGraph> graphs, const Options& options);
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State();

  void execute(std::string_view graph);
  std::shared_ptr<Flight> execute_async(std::string_view graph);
  void warm_up();

  void transfer(const detail::BufferArgument& buffer, bool is_upload);
  void rebind(const detail::BufferArgument& old, const detail::BufferArgument& next, bool both_ways);

  /// Whether the caller is one of its own host tasks.
  [[nodiscard]] bool is_running_here() const { return running_on_ == std::this_thread::get_id(); }
  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] const GraphSnapshot& graph() const { return graph_; }
  [[nodiscard]] const PlannedGraph& planned() const { return executable_->planned(); }
  [[nodiscard]] const Program& program(std::string_view graph) const;
  [[nodiscard]] Stats stats() const;

 private:
  struct Container {
    const detail::TaskRecord* task;
    const detail::BufferArgument* buffer;
    detail::Elements last_seen;

    [[nodiscard]] bool has_changed() const { return buffer->storage.current() != last_seen; }
  };

  void follow_containers();
  void discard_what_has_left();
  void run(BoundProgram& program, const ParamValues& params, const RunSettings& settings);
  void place(const RangeSet& alive, bool replans = false);
  void tune_entry(std::size_t entry);
  void check_devices() const;
  BoundProgram& prepare(std::string_view graph);
  void check_uploaded(const Touched& touched);
  void run_and_wait(BoundProgram& program, Profiler* profiler);
  void fly(BoundProgram& program, const ParamValues& params, Flight& flight, const Flights& before);
  void wait_for_worker() const;
  void land();

  Device device_;
  GraphSnapshot graph_;
  Queues queues_;
  KeptMemory kept_;
  std::unique_ptr<Executable> executable_;
  bool is_bound_ = false;  // Not after running out of memory for new buffers.
  std::atomic<std::thread::id> running_on_;
  std::vector<Container> containers_;
  RangeSet host_memory_;
  ParamValues params_;
  std::vector<CopyAdvisor> advisors_;  // By entry.
  std::size_t last_entry_ = 0;
  std::optional<std::uint64_t> last_uploaded_;  // For `Transfer` modes.
  std::shared_ptr<UnseenFailure> unseen_ = std::make_shared<UnseenFailure>();
  std::shared_ptr<Flight> last_flight_;
  /// Buffers that were rebound, each with the last execution that uses it.
  std::vector<std::pair<std::shared_ptr<Flight>, std::shared_ptr<const void>>> retired_;
  std::optional<llvm::StdThreadPool> worker_;
};

}  // namespace gyre
