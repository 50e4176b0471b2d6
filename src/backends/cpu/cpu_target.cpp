#include "backends/cpu/cpu_target.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>

#include "backends/cpu/cpu_entry.hpp"
#include "backends/cpu/define_shifts.hpp"
#include "backends/cpu/entry_parts.hpp"
#include "backends/cpu/groups/group_entry.hpp"
#include "backends/cpu/vector_math.hpp"
#include "backends/target_machine.hpp"
#include "compiler/inline_calls.hpp"
#include "compiler/kernel.hpp"
#include "support/environment.hpp"
#include "support/serialise.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

using namespace llvm;

constexpr std::int64_t max_tile_instructions = 4096;
constexpr std::int64_t max_lanes = 64;
constexpr double assumed_group_trips = 256;
// As on the largest GPUs, whose kernels the CPU must be able to run.
constexpr std::int64_t max_shared_bytes = 227 << 10;
constexpr std::int64_t max_cluster = 8;

}  // namespace

CpuTarget::CpuTarget() : processor_(sys::getHostCPUName()) {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  const StringMap<bool> present = sys::getHostCPUFeatures();
  std::vector<std::string> features;
  for (const auto& [name, is_present] : present) features.push_back((is_present ? "+" : "-") + name.str());
  sort(features);
  features_ = join(features, ",");
  if (present.lookup("avx2")) vector_bytes_ = present.lookup("avx512dq") ? 64 : 32;
  identity_ = text("{0} {1} {2}", processor_, features_, vector_math_version());
}

DeviceTraits CpuTarget::traits() const {
  return {.shares_host_memory = true,
          .threads_to_fill = 16,
          .max_lanes = max_lanes,
          .max_groups = {INT32_MAX, INT32_MAX, INT32_MAX},
          .max_shared_bytes = max_shared_bytes,
          .max_cluster = max_cluster,
          .processors = 8,  // The same plan on every machine, so that sums are too.
          .launch_seconds = 2e-6,
          .bytes_per_second = 6e10,
          .cache_bytes = 64e6,
          .cache_speed_up = 6,
          .instructions_per_second = 4e11};
}

std::string CpuTarget::compile(const KernelRequest& request) const {
  const std::unique_ptr<TargetMachine> machine =
      create_target_machine(Triple(sys::getProcessTriple()), processor_, features_);
  TargetLibraryInfoImpl library(machine->getTargetTriple());
  add_vector_math(library, vector_bytes_);
  CompileContext context;
  Optimiser optimiser(machine.get(), &library);
  const Kernel kernel(request, context, *machine, optimiser,
                      {.vector_bytes = vector_bytes_,
                       .max_span = std::numeric_limits<std::int64_t>::max(),
                       .max_instructions = max_tile_instructions,
                       .is_cpu = true},
                      [](StringRef /*operation*/) { return false; });
  Module& module = kernel.module();

  CpuCode code{.tile = kernel.tiling().size,
               .iteration_work = kernel.tiling().work,
               .status_slot = KernelAbi(request.signature).slot(Extra::status),
               .reduces = request.summary().reduces,
               .checked = request.signature.checked};
  add_measure(kernel);
  if (request.summary().group) {
    code.group = add_group_entry(kernel, optimiser, vector_bytes_);
    code.tile[0] = code.group->cluster;
    code.iteration_work = static_cast<double>(code.group->threads * kernel.body().getInstructionCount()) *
                          (kernel.has_loops() ? assumed_group_trips : 1);
  } else {
    add_cpu_entries(kernel, optimiser);
  }
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    // Without these LLVM would split the widest vectors, and pass them to libmvec in halves.
    function.addFnAttr("prefer-vector-width", std::to_string(vector_bytes_ * 8));
    function.addFnAttr("min-legal-vector-width", std::to_string(vector_bytes_ * 8));
  }
  for (Function& function : module) inline_all(function);
  finish_pass(module, "adding the CPU's entries");
  optimiser.run(module, "globaldce,default<O3>");
  define_shifts(module);
  if (prints(Listing::ir)) print_listing("IR for " + processor_, to_text(module));

  code.object = generate_code(module, *machine, CodeGenFileType::ObjectFile);
  context.throw_if_failed();
  return to_bytes(code);
}

}  // namespace gyre
