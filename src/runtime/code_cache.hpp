// Analysed tasks and compiled kernels, looked for in this process, then on disk, and only then compiled. Keys are
// digests of content, and include this build of Gyre and its LLVM.
#pragma once

#include <memory>
#include <mutex>

#include "backends/backend.hpp"
#include "compiler/analyse_task.hpp"
#include "runtime/folding.hpp"
#include "runtime/once_map.hpp"

namespace gyre {

/// What every plan shares of one task with one signature.
class TaskCode {
 public:
  static std::shared_ptr<TaskCode> get(const TaskSignature& signature);

  TaskCode(TaskSignature signature, Digest key, AnalysedTask analysed);

  [[nodiscard]] const TaskSummary& summary() const { return analysed_.summary; }

  /// Relies on only as much of `facts.fields` as the kernel's history allows. Counts a compilation in `compiled`.
  std::shared_ptr<const LoadedKernel> load(Backend& backend, std::uint32_t kernel, KernelFacts facts,
                                           std::size_t& compiled);

  /// Relies on all of them, and uses no cache.
  [[nodiscard]] std::string compile(const Target& target, std::uint32_t kernel, const KernelFacts& facts) const;

 private:
  TaskSignature signature_;
  Digest key_;
  AnalysedTask analysed_;
  std::mutex mutex_;
  std::map<std::pair<const Backend*, std::uint32_t>, FoldingHistory> histories_;
  OnceMap<std::pair<const Backend*, Digest>, const LoadedKernel> kernels_;
};

}  // namespace gyre
