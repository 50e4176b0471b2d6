#include "backends/cuda/driver.hpp"

#include <dlfcn.h>

#include <gyre/error.hpp>

#include "support/symbol_finder.hpp"
#include "support/text.hpp"

namespace gyre::cuda {
namespace {

constexpr int oldest_version = 12010;  // The first to take PTX 8.1, and so 32 KiB of kernel parameters.

/// A driver, or why there is none.
struct Outcome {
  Driver driver{};
  std::string problem{};
};

std::string describe(const Driver& api, Result result) {
  const char* name = "an unknown error";
  const char* explanation = "";
  if (api.error_name(result, &name) != 0 || api.error_text(result, &explanation) != 0) return text("error {0}", result);
  return text("{0} ({1})", explanation, name);
}

bool find_functions(void* library, Driver& api) {
  SymbolFinder find{.library = library};
  find(api.init, "cuInit");
  find(api.get_version, "cuDriverGetVersion");
  find(api.error_name, "cuGetErrorName");
  find(api.error_text, "cuGetErrorString");
  find(api.device_count, "cuDeviceGetCount");
  find(api.device_get, "cuDeviceGet");
  find(api.device_name, "cuDeviceGetName");
  find(api.device_memory, "cuDeviceTotalMem_v2");
  find(api.device_attribute, "cuDeviceGetAttribute");
  find(api.retain_primary_context, "cuDevicePrimaryCtxRetain");
  find(api.current_context, "cuCtxGetCurrent");
  find(api.push_context, "cuCtxPushCurrent_v2");
  find(api.pop_context, "cuCtxPopCurrent_v2");
  find(api.memory_info, "cuMemGetInfo_v2");
  find(api.allocate, "cuMemAlloc_v2");
  find(api.free, "cuMemFree_v2");
  find(api.allocate_host, "cuMemHostAlloc");
  find(api.free_host, "cuMemFreeHost");
  find(api.fill, "cuMemsetD8Async");
  find(api.copy_to_device, "cuMemcpyHtoDAsync_v2");
  find(api.copy_to_host, "cuMemcpyDtoHAsync_v2");
  find(api.create_stream, "cuStreamCreate");
  find(api.destroy_stream, "cuStreamDestroy_v2");
  find(api.wait_for_stream, "cuStreamSynchronize");
  find(api.create_linker, "cuLinkCreate_v2");
  find(api.add_to_linker, "cuLinkAddData_v2");
  find(api.complete_link, "cuLinkComplete");
  find(api.destroy_linker, "cuLinkDestroy");
  find(api.load_module, "cuModuleLoadData");
  find(api.load_module_with_options, "cuModuleLoadDataEx");
  find(api.module_function, "cuModuleGetFunction");
  find(api.function_attribute, "cuFuncGetAttribute");
  find(api.set_function_attribute, "cuFuncSetAttribute");
  find(api.encode_tensor_map, "cuTensorMapEncodeTiled");
  find(api.launch_with_config, "cuLaunchKernelEx");
  find(api.pointer_attributes, "cuPointerGetAttributes");
  find(api.stream_context, "cuStreamGetCtx");
  find(api.create_event, "cuEventCreate");
  find(api.destroy_event, "cuEventDestroy_v2");
  find(api.record_event, "cuEventRecord");
  find(api.wait_for_event, "cuEventSynchronize");
  find(api.query_event, "cuEventQuery");
  find(api.milliseconds_between, "cuEventElapsedTime");
  find(api.order_after_event, "cuStreamWaitEvent");
  find(api.create_graph, "cuGraphCreate");
  find(api.destroy_graph, "cuGraphDestroy");
  find(api.add_kernel_node, "cuGraphAddKernelNode_v2");
  find(api.set_node_attribute, "cuGraphKernelNodeSetAttribute");
  find(api.add_copy_node, "cuGraphAddMemcpyNode");
  find(api.add_event_node, "cuGraphAddEventRecordNode");
  find(api.begin_capture, "cuStreamBeginCapture_v2");
  find(api.end_capture, "cuStreamEndCapture");
  find(api.add_child_node, "cuGraphAddChildGraphNode");
  find(api.update_instance, "cuGraphExecUpdate_v2");
  find(api.update_child_node, "cuGraphExecChildGraphNodeSetParams");
  find(api.instantiate, "cuGraphInstantiateWithFlags");
  find(api.destroy_instance, "cuGraphExecDestroy");
  find(api.upload_instance, "cuGraphUpload");
  find(api.launch_instance, "cuGraphLaunch");
  find(api.update_kernel_node, "cuGraphExecKernelNodeSetParams_v2");
  find(api.update_copy_node, "cuGraphExecMemcpyNodeSetParams");
  find(api.update_event_node, "cuGraphExecEventRecordNodeSetEvent");
  find(api.enable_node, "cuGraphNodeSetEnabled");
  SymbolFinder newer{.library = library};
  newer(api.parameter_info, "cuFuncGetParamInfo");
  if (!newer.has_all) return find.has_all;
  find(api.add_edges, "cuGraphAddDependencies_v2");
  find(api.create_condition, "cuGraphConditionalHandleCreate");
  find(api.add_loop_node, "cuGraphAddNode");
  return find.has_all;
}

Outcome open_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) return {.problem = "NVIDIA's driver (libcuda.so.1) is not installed"};
  Driver api{};
  if (!find_functions(library, api) || api.get_version(&api.version) != 0 || api.version < oldest_version) {
    return {.problem = "NVIDIA's driver is too old; Gyre needs 530 (CUDA 12.1) or later"};
  }
  if (const Result result = api.init(0); result != 0)
    return {.problem = "NVIDIA's driver reports " + describe(api, result)};
  return {.driver = api};
}

// After these errors every later call fails too.
bool is_fatal(Result result) {
  return result == 700 || result == 702 || result == 710 || (result >= 714 && result <= 719);
}

const Outcome& outcome() {
  static const auto* const opened = new Outcome(open_driver());
  return *opened;
}

}  // namespace

const std::string& driver_problem() { return outcome().problem; }
const Driver& driver() { return outcome().driver; }

std::string describe(Result result) { return describe(driver(), result); }

void check(Result result, const char* action) {
  if (result == 0) return;
  const std::string cause = describe(result);
  if (!is_fatal(result)) throw Error(text("CUDA could not {0}: {1}", action, cause));
  throw Error(
      text("the CUDA device is lost: {0}\n  A kernel probably went outside a buffer. CUDA cannot be used again "
           "until the process restarts.\n  Options::checked finds the place.",
           cause));
}

// If this fails, so does the call that it is for, and that is reported.
ContextScope::ContextScope(Context context) {
  Context current = nullptr;
  driver().current_context(&current);
  was_pushed_ = current != context && driver().push_context(context) == 0;
}

ContextScope::~ContextScope() {
  Context popped = nullptr;
  if (was_pushed_) driver().pop_context(&popped);
}

}  // namespace gyre::cuda
