// Analysed tasks and compiled kernels, looked for in this process, then on disk, and only then compiled. Keys are
// digests of content, and include this build of Gyre and its LLVM.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "backends/backend.hpp"
#include "compiler/analyse_task.hpp"
#include "runtime/folding.hpp"
#include "runtime/once_map.hpp"

namespace gyre {

/// Where a plan gets one task's kernels from.
class TaskKernels {
 public:
  TaskKernels() = default;
  TaskKernels(const TaskKernels&) = delete;
  TaskKernels& operator=(const TaskKernels&) = delete;
  virtual ~TaskKernels() = default;

  [[nodiscard]] virtual const TaskSummary& summary() const = 0;
  [[nodiscard]] virtual const AnalysedTask* analysed() const { return nullptr; }
  /// Leaves in `facts` only as much as the kernel's history allows it to rely on.
  virtual void limit_folding(const Backend& /*backend*/, std::uint32_t /*kernel*/, KernelFacts& /*facts*/) {}
  /// Counts a compilation in `compiled`.
  virtual std::shared_ptr<const LoadedKernel> load(Backend& backend, std::uint32_t kernel, const KernelFacts& facts,
                                                   std::atomic<std::size_t>& compiled) = 0;
};

/// What every plan shares of one task with one signature.
class TaskCode final : public TaskKernels {
 public:
  static std::shared_ptr<TaskCode> get(const TaskSignature& signature);

  TaskCode(TaskSignature signature, Digest key, AnalysedTask analysed);

  [[nodiscard]] const TaskSummary& summary() const override { return analysed_.summary; }
  [[nodiscard]] const AnalysedTask* analysed() const override { return &analysed_; }

  void limit_folding(const Backend& backend, std::uint32_t kernel, KernelFacts& facts) override;
  std::shared_ptr<const LoadedKernel> load(Backend& backend, std::uint32_t kernel, const KernelFacts& facts,
                                           std::atomic<std::size_t>& compiled) override;

  /// Uses no cache.
  [[nodiscard]] std::string compile(const Target& target, std::uint32_t kernel, const KernelFacts& facts) const;

 private:
  TaskSignature signature_;
  AnalysedTask analysed_;
  std::mutex mutex_;
  std::map<std::pair<const Backend*, std::uint32_t>, FoldingHistory> histories_;
  OnceMap<std::pair<const Backend*, Digest>, const LoadedKernel> kernels_;
};

/// The prebuilt kernels of one plan. Each is loaded once, so all of its tasks get the same code, also after replanning.
using PrebuiltKernels = OnceMap<const detail::PrebuiltImage*, const LoadedPrebuilt>;

class PrebuiltTaskCode final : public TaskKernels {
 public:
  PrebuiltTaskCode(const detail::TaskRecord& task, PrebuiltKernels& loaded) : task_(task), loaded_(loaded) {}

  [[nodiscard]] const TaskSummary& summary() const override { return summary_; }
  std::shared_ptr<const LoadedKernel> load(Backend& backend, std::uint32_t kernel, const KernelFacts& facts,
                                           std::atomic<std::size_t>& compiled) override;

 private:
  const detail::TaskRecord& task_;
  PrebuiltKernels& loaded_;
  TaskSummary summary_{.kernels = {KernelSummary{}}};
};

}  // namespace gyre
