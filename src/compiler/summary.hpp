// What the compiler tells the planner about a task. It holds for every size and value of the task's arguments.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/expression.hpp"

namespace gyre {

inline constexpr std::size_t max_grid_rank = 3;

/// One number for each dimension of a grid, innermost first.
using Extents = std::array<std::int64_t, max_grid_rank>;

inline double count_iterations(const Extents& extents) {
  return static_cast<double>(extents[0]) * static_cast<double>(extents[1]) * static_cast<double>(extents[2]);
}

struct LoopSummary {
  NodeId count = 0;  // Of iterations, at most.
  bool exact = false;
  bool in_kernel = false;
  bool in_grid = false;
  bool in_team = false;  // A parallel loop inside a grid's iteration, which several threads may share.

  [[nodiscard]] bool is_parallel() const { return in_grid || in_team; }

  void serialize(auto& archive) { archive(count, exact, in_kernel, in_grid, in_team); }
};

enum class AccessKind : std::uint8_t {
  read,
  update_read,  // The read of an update whose write is conditional.
  write,
  update,  // A read and then a write of one place, which can be made atomic.
  atomic,  // Atomic in the source.
};

/// How an update's new value comes from the old one.
enum class Combine : std::uint8_t {
  ordered,   // In a way that depends on the order of iterations.
  counting,  // By an addition whose result is used elsewhere too.
  add,
  multiply,
  minimum,
  maximum,
  bit_and,
  bit_or,
  bit_xor,
};

struct Access {
  AccessKind kind = AccessKind::read;
  Combine combine = Combine::ordered;
  std::vector<std::uint32_t> buffers{};    // Those it may touch. The one after the task's own is its scratch.
  std::optional<std::uint32_t> kernel{};   // Empty outside parallel loops.
  std::optional<std::uint32_t> follows{};  // The reducing kernel whose last thread makes it, after the loop.
  NodeId address = 0;
  NodeId size = 0;
  NodeId guard = 0;                    // Whether it happens, at given indices.
  NodeId value = 0;                    // What a write stores.
  std::vector<std::uint32_t> loops{};  // Those around it, outermost first.
  std::string where{};
  bool is_early = false;   // It may come before its kernel's `wait_for_predecessors`.
  bool is_simple = false;  // One plain load or store, or both.

  [[nodiscard]] bool reads() const { return kind != AccessKind::write; }
  [[nodiscard]] bool writes() const { return kind != AccessKind::read && kind != AccessKind::update_read; }
  void serialize(auto& archive) {
    archive(kind, combine, buffers, kernel, follows, address, size, guard, value, loops, where, is_early, is_simple);
  }
};

/// A value that the launch script computes for a kernel, such as the counter of a loop around it.
struct ScriptValue {
  NodeId node = 0;
  bool is_address = false;
  bool starts_buffer = false;

  void serialize(auto& archive) { archive(node, is_address, starts_buffer); }
};

/// Threads leave at most this many partial results of one reduction.
inline constexpr std::int64_t max_partials = 2048;

struct SharedArray {
  NodeId count = 0;
  std::int64_t element_size = 0;

  void serialize(auto& archive) { archive(count, element_size); }
};

/// What each group of a task with a `Grid` needs.
struct GroupSummary {
  std::vector<SharedArray> arrays{};
  NodeId shared_bytes = 0;
  bool reaches_other_groups = false;  // Then the last word of shared memory is the back end's.

  void serialize(auto& archive) { archive(arrays, shared_bytes, reaches_other_groups); }
};

struct KernelSummary {
  std::vector<NodeId> extents{};  // Innermost first; none for a kernel of one thread.
  std::vector<ScriptValue> script_values{};
  std::vector<std::uint32_t> fields{};            // Those that it uses.
  std::vector<std::uint32_t> indirect_buffers{};  // Those that it may reach other than through their arguments.
  bool needs_resume = false;                      // Whether serial code follows it.

  bool reduces = false;
  bool reduces_in_order = false;        // Some operator does not commute.
  std::optional<GroupSummary> group{};  // Then `extents` count groups.

  std::int64_t size = 0;  // Roughly, in instructions.
  bool has_loops = false;
  bool has_branches = false;
  bool has_effects = false;  // Beyond its accesses: it prints, or orders memory between threads.

  void serialize(auto& archive) {
    archive(extents, script_values, fields, indirect_buffers, needs_resume, reduces, reduces_in_order, group, size,
            has_loops, has_branches, has_effects);
  }
};

struct ScriptEdge {
  std::uint32_t target = 0;
  std::vector<std::uint32_t> variables{};  // Assigned together when the edge is taken.
  std::vector<NodeId> values{};
  NodeId condition = 0;

  void serialize(auto& archive) { archive(target, variables, values, condition); }
};

/// The script takes the first edge whose condition holds, and ends where there is none.
struct ScriptBlock {
  std::optional<std::uint32_t> launch{};
  std::optional<std::uint32_t> failure{};
  std::vector<ScriptEdge> edges{};

  void serialize(auto& archive) { archive(launch, failure, edges); }
};

/// Who runs the code outside parallel loops.
enum class Control : std::uint8_t {
  /// The host, by following `script`. That code only does arithmetic on the arguments.
  scripted,
  /// The last kernel, on one thread. It stops at each parallel loop, leaves that loop's number in the first word of
  /// scratch, and is resumed after it. Every kernel is launched in turn, and does nothing unless its turn has come.
  stepped,
  /// The same with a parallel loop inside a sequential one, so that the round repeats until that word is 0.
  repeated,
};

struct TaskSummary {
  Nodes nodes{};
  std::vector<LoopSummary> loops{};
  std::vector<Access> accesses{};
  std::vector<Access> shared_accesses{};  // Their arrays are numbered on from the scratch.
  std::vector<Access> claims{};           // See `Marker::claim`.
  std::vector<KernelSummary> kernels{};
  Control control = Control::scripted;
  std::vector<ScriptBlock> script{};
  std::uint32_t variable_count = 0;
  std::uint64_t scratch_bytes = 0;
  std::vector<std::string> failures{};
  bool kernels_may_fail = false;
  bool compares_addresses = false;    // Of different buffers, which must then have memory of their own.
  bool only_emulations_fail = false;  // Not where the device has each of their instructions.

  void serialize(auto& archive) {
    archive(nodes, loops, accesses, shared_accesses, claims, kernels, control, script, variable_count, scratch_bytes,
            failures, kernels_may_fail, compares_addresses, only_emulations_fail);
  }
};

/// A kernel's arguments are the task's fields, then these, then its script values.
enum class Extra : std::uint8_t {
  scratch,
  status,        // The address of the plan's `Status`.
  failure_base,  // What a failing kernel adds its failure's number to, for that word.
  resume,        // For the serial kernel: the number, from 1, of the kernel that it follows; 0 to start.
  accumulator,   // Where a thread combines what its iterations add to a reduction. The back end gives it.
  batch_first,   // See `Batch`.
  batch_count,
  batch_is_last,
  count,
};

/// Its place among them. That of `Extra::count` is the first script value's.
constexpr std::size_t extra_slot(std::size_t field_count, Extra extra) {
  return field_count + static_cast<std::size_t>(extra);
}

/// Rows whose length is a multiple of this keep the alignment of 16-byte vectors of floats.
inline constexpr std::int64_t round_multiple = 4;

struct FieldFact {
  std::optional<std::uint64_t> value{};
  std::uint32_t same_as = 0;  // The first field with the same value, which may be this one.
  bool is_round = false;
  bool is_small = false;  // From 0 to below `narrow_limit`.

  bool operator==(const FieldFact&) const = default;
  void serialize(auto& archive) { archive(value, same_as, is_round, is_small); }
};

/// A small buffer that a kernel only combines many values into, atomically.
struct Bins {
  std::uint32_t buffer = 0;
  std::uint64_t bytes = 0;

  void serialize(auto& archive) { archive(buffer, bytes); }
};

/// What a plan knows about one kernel's launches, and so what one compiled variant of it may rely on.
struct KernelFacts {
  std::vector<FieldFact> fields{};
  std::vector<std::uint32_t> atomic_updates{};   // Numbers of accesses.
  std::vector<std::uint32_t> aligned_buffers{};  // Those at a multiple of 16 bytes.
  std::uint32_t lane_budget = 1;                 // How many iterations one thread may take, with the device still full.
  bool narrow = false;                           // Its extents are below `narrow_limit`.
  bool exact_grid = false;                       // The host knows the extents, and the device's grid can cover them.
  bool after_failure = false;                    // An earlier kernel may have failed.
  bool fast_math = false;
  std::uint32_t team = 1;    // How many threads, or lanes of a CPU, share the loops that are `in_team`.
  Extents threads{1, 1, 1};  // In each group of a `Grid`.
  std::int64_t cluster = 1;
  std::int64_t block_threads = 0;  // The user's choice, if not 0.
  /// It runs a part of its iterations along this dimension, from a multiple of `batch_unit`.
  std::optional<std::uint32_t> batch_dimension{};
  std::int64_t batch_unit = 1;
  /// It may be launched while the kernel before it runs, or the next while it does.
  bool overlaps = false;
  std::vector<std::uint32_t> changing_buffers{};  // Then those that another kernel may be writing.
  std::vector<Bins> bins{};

  void serialize(auto& archive) {
    archive(fields, atomic_updates, aligned_buffers, lane_budget, narrow, exact_grid, after_failure, fast_math, team,
            threads, cluster, block_threads, batch_dimension, batch_unit, overlaps, changing_buffers, bins);
  }
};

/// Numbers below this fit 32 bits, with room for an offset.
inline constexpr std::int64_t narrow_limit = std::int64_t{1} << 30;
inline constexpr std::size_t vector_bytes = 16;

}  // namespace gyre
