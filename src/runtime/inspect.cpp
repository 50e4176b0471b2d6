#include <llvm/Config/llvm-config.h>

#include <gyre/error.hpp>
#include <gyre/inspect.hpp>

#include "backends/cpu/vector_math.hpp"
#include "backends/cuda/cuda_backend.hpp"
#include "backends/cuda/driver.hpp"
#include "backends/cuda/libdevice.hpp"
#include "backends/cuda/prebuilt/nvrtc.hpp"
#include "backends/cuda/prebuilt/prebuilt_image.hpp"
#include "backends/cuda/ptx_target.hpp"
#include "planner/describe_program.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/nvtx.hpp"
#include "runtime/planned_graph.hpp"
#include "runtime/providers.hpp"
#include "support/serialise.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

using enum Diagnosis::Status;

void diagnose_cuda(std::vector<Diagnosis>& findings) {
  const std::string& problem = cuda::driver_problem();
  const int version = problem.empty() ? cuda::driver().version : 0;
  findings.push_back({.subject = "CUDA driver",
                      .status = problem.empty() ? ok : absent,
                      .detail = problem.empty() ? text("CUDA {0}.{1}", version / 1000, version % 1000 / 10) : problem});
  for (const auto [ordinal, gpu] : llvm::enumerate(cuda::gpus())) {
    if (gpu.backend == nullptr)
      findings.push_back({.subject = text("cuda:{0}", ordinal), .status = absent, .detail = gpu.problem});
  }
  const cuda::Libdevice& library = cuda::libdevice();
  const Diagnosis::Status if_missing = cuda::gpus().empty() ? absent : broken;
  findings.push_back(
      {.subject = "libdevice",
       .status = library.problem.empty() ? ok : if_missing,
       .detail = library.problem.empty() ? library.path : library.problem + ". " + cuda::libdevice_advice});
  const cuda::Nvrtc& compiler = cuda::nvrtc();
  const std::string headers = compiler.include_folders.empty() ? "without CUDA's headers"
                                                               : "with the headers in " + compiler.include_folders[0];
  findings.push_back({.subject = "NVRTC",
                      .status = compiler.problem.empty() ? ok : absent,
                      .detail = compiler.problem.empty() ? text("{0}, {1}", compiler.path, headers)
                                                         : compiler.problem + " Only prebuilt source needs it."});
}

Diagnosis diagnose_cache() {
  const DiskCache& cache = DiskCache::instance();
  if (cache.folder().empty()) return {.subject = "code cache", .status = absent, .detail = "off"};
  const Digest probe = digest_of(std::string("probe"));
  const bool is_writable = cache.write(probe, "");
  return {.subject = "code cache",
          .status = is_writable ? ok : absent,
          .detail = is_writable
                        ? text("{0}, up to {1} MiB", cache.folder(), cache.max_bytes() >> 20)
                        : text("{0} cannot be written, so new kernels are compiled in every run; set GYRE_CACHE_DIR",
                               cache.folder())};
}

cuda::GpuModel typical_gpu(int compute_capability) {
  if (compute_capability < cuda::oldest_compute_capability) {
    throw Error(text("the compute capability must be {0} or more, and is {1}", cuda::oldest_compute_capability,
                     compute_capability));
  }
  return cuda::GpuModel::typical(compute_capability);
}

/// A plan for a GPU that need not be there.
struct DryPlan {
  DryPlan(const TaskGraph& graph, int compute_capability, const Options& options, bool optimises)
      : target(typical_gpu(compute_capability)),
        snapshot({&graph, 1}, options, text("sm_{0}", compute_capability), target.traits()),
        planned(snapshot, place_buffers(snapshot.tasks).placement, optimises),
        program(planned.schedule_entry(0)) {}

  cuda::PtxTarget target;
  GraphSnapshot snapshot;
  PlannedGraph planned;
  Program program;
};

DryPlan plan_dry(const TaskGraph& graph, int compute_capability, const Options& options) {
  return optimised_if_it_fits([&](bool optimises) { return DryPlan(graph, compute_capability, options, optimises); });
}

}  // namespace

std::vector<StepInfo> list_steps(const TaskGraph& graph, int compute_capability, const Options& options) {
  const DryPlan plan = plan_dry(graph, compute_capability, options);
  return describe_steps(plan.program, plan.planned.tasks);
}

std::vector<std::string> generate_ptx(const TaskGraph& graph, int compute_capability, const Options& options) {
  const DryPlan plan = plan_dry(graph, compute_capability, options);
  const auto& [target, snapshot, planned, program] = plan;
  std::vector<std::string> listings;
  for (const auto [task, variants] : llvm::enumerate(program.kernels)) {
    if (variants.empty()) continue;
    const detail::TaskRecord& record = *planned.tasks[task].record;
    snapshot.on_behalf_of(record, [&] {
      if (const auto& prebuilt = record.prebuilt) {
        if (auto ptx = cuda::prebuilt_ptx(*prebuilt->image, compute_capability)) listings.push_back(*std::move(ptx));
        return;
      }
      const auto& code = static_cast<const TaskCode&>(*planned.code[task]);
      for (const auto [kernel, facts] : llvm::enumerate(variants)) {
        if (facts) listings.push_back(from_bytes<cuda::CudaCode>(code.compile(target, kernel, *facts)).image);
      }
    });
  }
  return listings;
}

std::vector<Diagnosis> diagnose() {
  std::vector<Diagnosis> findings{
      {.subject = "LLVM", .detail = LLVM_VERSION_STRING ", built in"},
      {.subject = "vector math", .detail = text("{0} of {1}", vector_math_library, vector_math_version())}};
  diagnose_cuda(findings);
  findings.push_back({.subject = "NVTX",
                      .status = nvtx_problem() == nullptr ? ok : absent,
                      .detail = nvtx_problem() == nullptr ? "built in" : nvtx_problem()});
  findings.push_back(diagnose_cache());
  llvm::append_range(findings, diagnose_providers());
  return findings;
}

std::string_view version() { return GYRE_VERSION; }

}  // namespace gyre
