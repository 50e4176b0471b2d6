// The part of the CUDA driver API that Gyre uses. It is opened at run time, so building needs no toolkit.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>

namespace gyre::cuda {

// The driver's handles are pointers, and its device addresses are as wide as one.
using Result = int;
using Context = struct OpaqueContext*;
using Stream = struct OpaqueStream*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using Linker = struct OpaqueLinker*;
using EventHandle = struct OpaqueEvent*;
using Graph = struct OpaqueGraph*;
using GraphNode = struct OpaqueGraphNode*;
using GraphInstance = struct OpaqueGraphInstance*;

inline constexpr Result out_of_memory = 2;
inline constexpr Result not_ready = 600;
inline constexpr int multiprocessor_count = 16;
inline constexpr int compute_capability_major = 75;
inline constexpr int compute_capability_minor = 76;
inline constexpr int max_shared_bytes_opted_in = 97;
inline constexpr int max_function_threads = 0;
inline constexpr int static_shared_bytes = 1;
inline constexpr int max_dynamic_shared_bytes = 8;
inline constexpr int cluster_must_be_set = 10;
inline constexpr int required_cluster_width = 11;  // Its height and depth follow.
inline constexpr int cluster_dimension = 4;
inline constexpr int overlaps_previous_launch = 6;
inline constexpr int pointer_memory_type = 2;
inline constexpr int pointer_on_device = 3;
inline constexpr int pointer_is_managed = 8;
inline constexpr int pointer_range_start = 11;
inline constexpr int pointer_range_size = 12;
inline constexpr int host_memory = 1;
inline constexpr int device_memory = 2;
inline constexpr int capture_on_this_thread = 1;
inline constexpr unsigned untimed_event = 2;
inline constexpr unsigned non_blocking_stream = 1;
inline constexpr unsigned portable_host_memory = 1;
inline constexpr int error_log_option = 5;
inline constexpr int error_log_size_option = 6;
inline constexpr int ptx_input = 1;

/// The options that have the driver's assembler explain a failure. It points into itself, so it is not for copying.
struct ErrorLog {
  std::array<char, 4096> text{};
  std::array<int, 2> options{error_log_option, error_log_size_option};
  std::array<void*, 2> values{text.data(), std::bit_cast<void*>(text.size() - 1)};
};

struct LaunchAttribute {
  int id;
  alignas(8) std::array<unsigned, 16> value;
};

struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  Stream stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct KernelNode {
  Function function;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  void** parameters;
  std::array<void*, 3> unused{};
};

/// The driver's copy in three dimensions, of which Gyre uses one.
struct CopyNode {
  struct Side {
    std::array<std::size_t, 4> position{};
    int memory = 0;
    const void* host = nullptr;
    const void* device = nullptr;
    std::array<std::size_t, 4> unused{};
  };

  Side from;
  Side to;
  std::array<std::size_t, 3> extents;
};

struct LoopNode {
  int type = 13;  // Conditional.
  std::array<int, 3> reserved{};
  std::uint64_t condition = 0;
  int kind = 1;  // While.
  unsigned bodies = 1;
  Graph* body = nullptr;  // The driver sets it.
  Context context = nullptr;
  std::array<std::int64_t, 26> rest{};
};

struct GraphEdge {
  std::uint8_t from_port = 0;
  std::uint8_t to_port = 0;
  std::uint8_t type = 0;
  std::array<std::uint8_t, 5> reserved{};
};

inline constexpr GraphEdge programmatic_edge{.from_port = 1, .type = 1};

struct Driver {
  int version = 0;  // 13000 for CUDA 13.0.

  Result (*init)(unsigned flags);
  Result (*get_version)(int* version);
  Result (*error_name)(Result error, const char** name);
  Result (*error_text)(Result error, const char** text);
  Result (*device_count)(int* count);
  Result (*device_get)(int* device, int ordinal);
  Result (*device_name)(char* name, int room, int device);
  Result (*device_memory)(std::size_t* bytes, int device);
  Result (*device_attribute)(int* value, int attribute, int device);
  Result (*retain_primary_context)(Context* context, int device);
  Result (*current_context)(Context* context);
  Result (*push_context)(Context context);
  Result (*pop_context)(Context* context);
  Result (*memory_info)(std::size_t* free, std::size_t* total);
  Result (*allocate)(void** address, std::size_t bytes);
  Result (*free)(void* address);
  Result (*allocate_host)(void** address, std::size_t bytes, unsigned flags);
  Result (*free_host)(void* address);
  Result (*fill)(void* address, unsigned char byte, std::size_t bytes, Stream stream);
  Result (*copy_to_device)(void* to, const void* from, std::size_t bytes, Stream stream);
  Result (*copy_to_host)(void* to, const void* from, std::size_t bytes, Stream stream);
  Result (*create_stream)(Stream* stream, unsigned flags);
  Result (*destroy_stream)(Stream stream);
  Result (*wait_for_stream)(Stream stream);
  Result (*create_linker)(unsigned option_count, int* options, void** values, Linker* linker);
  Result (*add_to_linker)(Linker linker, int kind, const void* data, std::size_t bytes, const char* name,
                          unsigned option_count, int* options, void** values);
  Result (*complete_link)(Linker linker, void** cubin, std::size_t* bytes);
  Result (*destroy_linker)(Linker linker);
  Result (*load_module)(Module* module, const void* image);
  Result (*load_module_with_options)(Module* module, const void* image, unsigned count, int* options, void** values);
  Result (*module_function)(Function* function, Module module, const char* name);
  Result (*function_attribute)(int* value, int attribute, Function function);
  Result (*set_function_attribute)(Function function, int attribute, int value);
  Result (*encode_tensor_map)(void* map, int data_type, unsigned rank, void* address, const std::uint64_t* extents,
                              const std::uint64_t* strides, const std::uint32_t* box, const std::uint32_t* steps,
                              int interleave, int swizzle, int promotion, int fill);
  Result (*launch_with_config)(const LaunchConfig* config, Function function, void** parameters, void** extra);
  Result (*pointer_attributes)(unsigned count, const int* attributes, void** values, const void* pointer);
  Result (*stream_context)(Stream stream, Context* context);
  Result (*create_event)(EventHandle* event, unsigned flags);
  Result (*destroy_event)(EventHandle event);
  Result (*record_event)(EventHandle event, Stream stream);
  Result (*wait_for_event)(EventHandle event);
  Result (*query_event)(EventHandle event);
  Result (*milliseconds_between)(float* milliseconds, EventHandle start, EventHandle end);
  Result (*order_after_event)(Stream stream, EventHandle event, unsigned flags);
  Result (*create_graph)(Graph* graph, unsigned flags);
  Result (*destroy_graph)(Graph graph);
  Result (*add_kernel_node)(GraphNode* node, Graph graph, const GraphNode* after, std::size_t count,
                            const KernelNode* kernel);
  Result (*set_node_attribute)(GraphNode node, int attribute, const void* value);
  Result (*add_copy_node)(GraphNode* node, Graph graph, const GraphNode* after, std::size_t count, const CopyNode* copy,
                          Context context);
  Result (*add_event_node)(GraphNode* node, Graph graph, const GraphNode* after, std::size_t count, EventHandle event);
  Result (*begin_capture)(Stream stream, int mode);
  Result (*end_capture)(Stream stream, Graph* graph);
  Result (*add_child_node)(GraphNode* node, Graph graph, const GraphNode* after, std::size_t count, Graph child);
  Result (*update_instance)(GraphInstance instance, Graph graph, std::array<void*, 3>* details);
  Result (*update_child_node)(GraphInstance instance, GraphNode node, Graph child);
  Result (*instantiate)(GraphInstance* instance, Graph graph, std::uint64_t flags);
  Result (*destroy_instance)(GraphInstance instance);
  Result (*upload_instance)(GraphInstance instance, Stream stream);
  Result (*launch_instance)(GraphInstance instance, Stream stream);
  Result (*update_kernel_node)(GraphInstance instance, GraphNode node, const KernelNode* kernel);
  Result (*update_copy_node)(GraphInstance instance, GraphNode node, const CopyNode* copy, Context context);
  Result (*update_event_node)(GraphInstance instance, GraphNode node, EventHandle event);
  Result (*enable_node)(GraphInstance instance, GraphNode node, unsigned is_enabled);

  // These are null before CUDA 12.4.
  Result (*add_edges)(Graph graph, const GraphNode* from, const GraphNode* to, const GraphEdge* edges,
                      std::size_t count);
  Result (*create_condition)(std::uint64_t* condition, Graph graph, Context context, unsigned initial, unsigned flags);
  Result (*add_loop_node)(GraphNode* node, Graph graph, const GraphNode* after, std::size_t count, LoopNode* loop);
  Result (*parameter_info)(Function function, std::size_t index, std::size_t* offset, std::size_t* size);
};

/// Why the driver cannot be used; empty if it can.
const std::string& driver_problem();

/// The initialised driver, if there is no problem.
const Driver& driver();

std::string describe(Result result);

/// Throws an `Error` that names the action unless it succeeded.
void check(Result result, const char* action);

/// Makes a context current for a scope, and leaves the thread as it was found.
class ContextScope {
 public:
  explicit ContextScope(Context context);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  bool was_pushed_ = false;
};

}  // namespace gyre::cuda
