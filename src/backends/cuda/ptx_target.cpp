#include "backends/cuda/ptx_target.hpp"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>

#include <mutex>

#include "backends/cuda/cuda_entry.hpp"
#include "backends/cuda/group_entry.hpp"
#include "backends/cuda/hoist_loads.hpp"
#include "backends/cuda/libdevice.hpp"
#include "backends/cuda/lower_atomics.hpp"
#include "backends/cuda/lower_printing.hpp"
#include "backends/cuda/native/dependent.hpp"
#include "backends/cuda/native/native.hpp"
#include "backends/target_machine.hpp"
#include "compiler/inline_calls.hpp"
#include "compiler/kernel.hpp"
#include "compiler/math_functions.hpp"
#include "compiler/narrow_indices.hpp"
#include "compiler/unroll.hpp"
#include "support/environment.hpp"
#include "support/serialise.hpp"
#include "support/text.hpp"

namespace gyre::cuda {
namespace {

using namespace llvm;

// The driver translates PTX for one of these to any later GPU.
constexpr std::array<int, 6> architectures{90, 89, 87, 86, 80, oldest_compute_capability};
constexpr std::int64_t max_lanes = 32;
constexpr std::int64_t max_cluster = 8;
constexpr std::int64_t threads_to_fill_multiprocessor = 896;
constexpr TileLimits tile_limits{.vector_bytes = vector_bytes, .max_span = 64, .max_instructions = 4096};

// All that a body without loops gains from O3, in a fraction of its time.
constexpr const char* light_pipeline =
    "function(sroa<modify-cfg>,early-cse<memssa>,instcombine<no-verify-fixpoint>,correlated-propagation,simplifycfg,"
    "gvn,instcombine<no-verify-fixpoint>,infer-alignment)";

// With no simplifycfg, which would join the tests of a loop again. A buffer's alignment does not show through a cast to
// its address space, so it is inferred before that too.
constexpr const char* unrolling_pipeline =
    "loop-unroll<O3>,sroa<preserve-cfg>,instcombine<no-verify-fixpoint>,infer-alignment,infer-address-spaces,"
    "early-cse<memssa>,instcombine<no-verify-fixpoint>,infer-alignment";

void initialise_llvm() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    // Addresses in shared and private memory then take 32 bits. This LLVM's options are Gyre's alone.
    cl::getRegisteredOptions().lookup("nvptx-short-ptr")->addOccurrence(0, "nvptx-short-ptr", "true");
  });
}

std::unique_ptr<TargetMachine> create_machine(int architecture, const NativeTarget& needs) {
  return create_target_machine(Triple("nvptx64-nvidia-cuda"),
                               text("sm_{0}{1}", architecture, needs.is_specific ? "a" : ""),
                               text("+ptx{0}", needs.ptx_version));
}

void optimise(llvm::Function& entry, bool has_loops, int architecture, Optimiser& optimiser) {
  llvm::Module& module = *entry.getParent();
  inline_all(entry);
  lower_atomics(entry);
  lower_printing(entry);
  optimiser.run(module, "globaldce");
  finish_pass(module, "adding the GPU's entry");
  optimiser.run(module, has_loops ? "default<O3>" : light_pipeline);
  if (has_loops) {
    mark_inner_loops(entry);
    optimiser.run(entry, unrolling_pipeline);
  }
  normalise_math(entry);  // Optimising may have brought in other spellings.
  hoist_loads(entry);
  if (link_math(entry, architecture)) {
    inline_all(entry);
    optimiser.run(module, "globaldce");
    optimiser.run(module, light_pipeline);
  }
  narrow_indices(entry, optimiser);
  // A table of jumps is several times slower than tests when the threads of a warp take different entries.
  entry.addFnAttr("no-jump-tables", "true");
}

}  // namespace

GpuModel GpuModel::typical(int compute_capability) {
  int shared_kib = compute_capability < 80 ? 64 : 99;
  if (compute_capability == 80 || compute_capability == 87) shared_kib = 163;
  if (compute_capability >= 90 && compute_capability < 120) shared_kib = 227;
  return {.compute_capability = compute_capability, .multiprocessors = 132, .max_shared_bytes = shared_kib << 10};
}

PtxTarget::PtxTarget(const GpuModel& model, const std::string& assembler)
    : architecture_(*find_if(architectures, [&](int one) { return one <= model.compute_capability; })),
      model_(model),
      identity_(text("sm_{0} {1} {2:x}{3:x}", model.compute_capability, assembler, libdevice().digest[0],
                     libdevice().digest[1])) {
  initialise_llvm();
}

DeviceTraits PtxTarget::traits() const {
  return {.threads_to_fill = model_.multiprocessors * threads_to_fill_multiprocessor,
          .max_lanes = max_lanes,
          .max_grid = max_grid,
          .wants_alignment = true,
          .emulates = architecture_ < 90,
          .max_groups = max_grid,
          .max_shared_bytes = model_.max_shared_bytes,
          .max_cluster = architecture_ >= 90 ? max_cluster : 1,
          .overlaps_launches = architecture_ >= 90,
          .processors = model_.multiprocessors,
          .launch_seconds = 1.2e-6,
          .bytes_per_second = model_.multiprocessors * 21e9,
          .cache_bytes = model_.multiprocessors * 150e3,
          .cache_speed_up = 1.6,
          .instructions_per_second = model_.multiprocessors * 200e9};
}

std::string PtxTarget::compile(const KernelRequest& request) const {
  return compile(request, {.compute_capability = model_.compute_capability, .checked = request.signature.checked});
}

std::string PtxTarget::compile(const KernelRequest& request, NativeTarget native) const {
  const std::unique_ptr<TargetMachine> machine = create_machine(architecture_, native);
  CompileContext context;
  Optimiser optimiser(machine.get());
  const Kernel kernel(request, context, *machine, optimiser, tile_limits,
                      [&](StringRef operation) { return has_native(operation, native); });
  llvm::Module& module = kernel.module();
  // The summary also counts the failures of emulations, which are gone by now.
  native.may_fail = !KernelAbi(request.signature).extra(kernel.body(), Extra::status)->use_empty();
  // A wgmma that a failed thread is missing from would end CUDA for the process.
  if (native.may_fail && native.compute_capability == 90 && calls_native(kernel.body(), "wgmma.commit")) {
    native.avoids_wgmma = true;
    return compile(request, native);
  }
  const OwnCalls own_calls(kernel.body());
  for (llvm::Function& function : module) lower_native(function, native);
  const ThreadLayout layout = choose_layout(kernel);
  llvm::Function& entry =
      layout.group ? add_group_entry(kernel, native, optimiser) : add_entry(kernel, layout, optimiser);
  if (request.facts.overlaps) add_dependent_calls(entry, kernel, own_calls);
  optimise(entry, kernel.has_loops() || layout.group || layout.reduces, architecture_, optimiser);
  if (request.facts.overlaps && !own_calls.waits) postpone_wait(entry, request.facts.lane_budget == 1 && !layout.group);
  const std::string processor = text("sm_{0}", architecture_);
  if (prints(Listing::ir)) print_listing("IR for " + processor, to_text(module));

  const std::string ptx = generate_code(module, *create_machine(architecture_, native), CodeGenFileType::AssemblyFile);
  context.throw_if_failed();
  if (prints(Listing::ptx)) print_listing("PTX for " + processor, ptx);
  // The driver gives a cubin only of relocatable code, in which setmaxnreg is ignored and wgmma may be serialised. So
  // PTX for sm_90a is assembled as it is loaded, through the driver's own cache.
  return to_bytes(CudaCode{.image = native.is_specific ? ptx : assemble(ptx),
                           .layout = layout,
                           .parameters = kernel.parameters(),
                           .tensor_maps = native.tensor_maps});
}

}  // namespace gyre::cuda
