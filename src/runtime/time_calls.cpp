#include "runtime/time_calls.hpp"

#include <llvm/ADT/STLExtras.h>

#include <chrono>
#include <gyre/error.hpp>
#include <limits>
#include <random>

#include "runtime/copy_now.hpp"

namespace gyre {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int calls_in_a_turn = 8;
constexpr std::chrono::milliseconds longest_turn(3);
constexpr int least_rounds = 5;
constexpr int most_rounds = 41;
constexpr std::chrono::milliseconds time_for_more_rounds(50);
constexpr double hopeless_ratio = 1.25;
constexpr double failed = std::numeric_limits<double>::infinity();

// As a plan runs it: replayed where it can be, and with the time that launching it takes.
class Trial {
 public:
  Trial(Backend& backend, Queue& queue, const Candidate& candidate)
      : queue_(queue), steps_(candidate.size()), operations_(candidate.size()) {
    for (const auto [number, step, operation] : llvm::enumerate(steps_, operations_)) {
      if (number != 0) step.after = {static_cast<std::uint32_t>(number - 1)};
      operation.step = &step;
      std::visit([&](const auto& action) { operation.action = action; }, candidate[number]);
    }
    issue();  // Libraries load their kernels when they are first used.
    queue.wait();
    if (llvm::all_of(operations_, [&](const Operation& one) { return backend.can_record(one); }))
      recording_ = backend.record(operations_, 0, queue);
  }

  void take_turn() {
    const auto end = Clock::now() + longest_turn;
    for (int call = 0; call < calls_in_a_turn && (call == 0 || Clock::now() < end); ++call) {
      const auto start = Clock::now();
      recording_ ? recording_->replay(queue_, nullptr) : issue();
      queue_.wait();
      const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
      sorted_.insert(std::ranges::upper_bound(sorted_, seconds), seconds);
    }
  }

  // Not a mean, which one interruption of the fastest would spoil.
  [[nodiscard]] double lower_median() const { return sorted_[(sorted_.size() - 1) / 2]; }

 private:
  void issue() {
    for (const Operation& operation : operations_) {
      const auto* call = std::get_if<BoundCall>(&operation.action);
      call != nullptr ? queue_.call(*call) : queue_.launch(std::get<BoundLaunch>(operation.action), false);
    }
  }

  Queue& queue_;
  std::vector<Step> steps_;
  std::vector<Operation> operations_;
  std::unique_ptr<Recording> recording_;
  std::vector<double> sorted_;
};

}  // namespace

// Numbers near 1 of either sign, in any floating-point type: zeros would draw less power than real data, and run
// faster.
void fill_with_noise(Backend& backend, const Tensor& tensor, void* memory) {
  constexpr std::size_t piece = 16 << 20;
  const std::size_t bytes = tensor.span() * size_of(tensor.type);
  const std::size_t width = size_of(tensor.type) / (tensor.type >= Type::c32 ? 2 : 1);
  const unsigned top = tensor.type == Type::f16 || width == 1 ? 0x38 : 0x3f;
  std::vector<std::uint8_t> noise(std::min(bytes, piece));
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed)
  for (const auto [place, byte] : llvm::enumerate(noise)) {
    byte = random() >> 8U;
    if ((place + 1) % width == 0) byte = (byte & 0x80U) | top;
  }
  for (std::size_t done = 0; done < bytes; done += piece)
    copy_now(backend, {static_cast<std::byte*>(memory) + done, noise.data(), std::min(piece, bytes - done), true});
}

std::optional<std::size_t> find_fastest(Backend& backend, const Call& call,
                                        std::span<const std::unique_ptr<PreparedCall>> candidates) {
  std::vector<std::shared_ptr<void>> memory;
  BoundCall bound;
  try {
    for (const Tensor& tensor : call.tensors) {
      if (tensor.use == Use::none || tensor.same_as >= 0) {
        bound.tensors.push_back(tensor.same_as >= 0 ? bound.tensors[tensor.same_as] : nullptr);
        continue;
      }
      // No better aligned than the real data, since libraries choose kernels by that, or refuse.
      const std::size_t skew = tensor.alignment % Tensor().alignment;
      memory.push_back(backend.allocate((tensor.span() * size_of(tensor.type)) + skew + 1));
      bound.tensors.push_back(static_cast<std::byte*>(memory.back().get()) + skew);
      if (tensor.type >= Type::e4m3) fill_with_noise(backend, tensor, bound.tensors.back());
    }
    std::size_t workspace = 1;
    for (const auto& candidate : candidates) workspace = std::max(workspace, candidate->workspace_bytes);
    bound.workspace = memory.emplace_back(backend.allocate(workspace)).get();
  } catch (const Error&) {
    return std::nullopt;
  }
  std::vector<Candidate> calls;
  for (const auto& candidate : candidates) {
    bound.prepared = candidate.get();
    calls.push_back({bound});
  }
  const std::vector<double> times = time_candidates(backend, calls);
  const auto best = std::ranges::min_element(times);
  return *best != failed ? std::optional<std::size_t>(best - times.begin()) : std::nullopt;
}

std::vector<double> time_candidates(Backend& backend, std::span<const Candidate> candidates) {
  const std::unique_ptr<Queue> queue = backend.create_queue(std::nullopt);
  std::vector<std::optional<Trial>> trials(candidates.size());
  std::vector<double> times(candidates.size());
  // In turns, so that a drift in the clock's speed hits all alike.
  const auto run_round = [&] {
    const double best = std::ranges::min(times);
    for (const auto [candidate, trial, time] : llvm::zip(candidates, trials, times)) {
      if (time > best * hopeless_ratio || time == failed) continue;
      try {
        if (!trial) trial.emplace(backend, *queue, candidate).take_turn();
        trial->take_turn();
        time = trial->lower_median();
      } catch (const KernelFault&) {
        time = failed;
      }
    }
  };
  for (int round = 0; round < least_rounds; ++round) run_round();
  const auto deadline = Clock::now() + time_for_more_rounds;
  for (int round = least_rounds; round < most_rounds && Clock::now() < deadline; ++round) run_round();
  return times;
}

}  // namespace gyre
