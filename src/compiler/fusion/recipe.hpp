// How the kernels of several tasks are put together into one task. The optimiser writes a recipe and vouches for it;
// the compiler only follows it. Sizes are fields of the fused task, so one recipe serves for all of them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/summary.hpp"
#include "support/digest.hpp"

namespace gyre {

struct AnalysedTask;

/// A field of the fused task, or else a constant.
struct Quantity {
  std::optional<std::uint32_t> field{};
  std::int64_t constant = 0;

  bool operator==(const Quantity&) const = default;
  void serialize(auto& archive) { archive(field, constant); }
};

using Quantities = std::array<Quantity, max_grid_rank>;

/// What a part gets for one of its parameters: a number, or so many bytes into a buffer of the fused task.
struct PartArgument {
  std::uint32_t slot = 0;
  std::optional<std::uint32_t> buffer{};
  Quantity value{};

  void serialize(auto& archive) { archive(slot, buffer, value); }
};

enum class PartRole : std::uint8_t {
  aligned,     // Its indices are the grid's, less its origin.
  flat,        // Its one index counts through the whole grid.
  per_row,     // It lacks the innermost dimension.
  serial,      // It has no loop, and runs after the grid.
  recomputed,  // It runs only where a later part loads what it would have stored.
};

/// A buffer as a grid of elements.
struct Cells {
  std::uint32_t buffer = 0;
  Quantity first{};         // The offset in bytes of the element in row 0 and column 0.
  std::int64_t stride = 0;  // The bytes of one.
  Quantity pitch{};         // The elements from one row to the next.
  Quantity height{};        // The rows from one layer to the next.

  void serialize(auto& archive) { archive(buffer, first, stride, pitch, height); }
};

/// An access that does not go to its buffer's memory.
struct Redirect {
  std::uint32_t access = 0;
  bool is_store = false;    // An update has a load too.
  std::uint32_t cells = 0;  // Among the recipe's.
  std::int64_t member = 0;  // Its offset in an element.
  /// For a load of what is recomputed, the part that has the value.
  std::optional<std::uint32_t> source{};
  bool may_miss = false;     // That part need not have stored this element.
  bool is_same_row = false;  // That part would have stored it in this row of the grid.
  /// For an access to a tile, how far it is from the iteration's own element, if that is fixed.
  std::optional<std::array<std::int64_t, 2>> step{};

  void serialize(auto& archive) { archive(access, is_store, cells, member, source, may_miss, is_same_row, step); }
};

struct Part {
  const AnalysedTask* task = nullptr;
  Digest code{};
  std::uint32_t kernel = 0;
  std::uint32_t rank = 0;
  std::vector<PartArgument> arguments{};
  std::vector<std::uint32_t> atomic_updates{};

  PartRole role = PartRole::aligned;
  bool starts_loop = false;  // Over a row, after the parts before it are through with that row.
  Quantities origin{};
  Quantities extents{};
  std::vector<Redirect> redirects{};
  /// In a tile: how many elements along each side, from the low end of x on, no longer have valid inputs.
  std::array<std::int64_t, 4> spoilt{};

  void serialize(auto& archive) {
    archive(code, kernel, arguments, atomic_updates, role, starts_loop, origin, extents, redirects, spoilt);
  }
};

/// A buffer that a tile keeps in shared memory.
struct Window {
  Quantity bytes{};  // Of the buffer.
  std::uint64_t alignment = 1;
  bool is_loaded = true;
  std::optional<std::uint32_t> filled_by{};  // A part that stores all its elements before any is read.
  bool is_stored = false;                    // The elements of that part, which hold those of all others.

  void serialize(auto& archive) { archive(bytes, alignment, is_loaded, filled_by, is_stored); }
};

/// Each group of threads takes a tile of elements through all the parts.
struct TileShape {
  std::array<std::int64_t, 2> size{};  // With its halo.
  std::array<std::int64_t, 2> threads{};
  std::vector<Window> windows{};  // One for each of the recipe's cells.
  bool wraps = false;             // Some load may reach past the end of its row.
  bool has_interior = false;      // Most tiles are far from every edge, and worth code with no tests.

  [[nodiscard]] bool has_threads() const { return threads[0] > 1; }
  void serialize(auto& archive) { archive(size, threads, windows, wraps, has_interior); }
};

struct Recipe {
  std::vector<Part> parts{};
  std::uint32_t rank = 0;
  Quantities extents{};  // Count tiles, if it has them.
  bool by_rows = false;  // The innermost dimension is a loop of its own for each run of parts.
  std::vector<Cells> cells{};
  std::vector<std::uint32_t> dead_buffers{};  // Nothing reads what is left in them.
  std::vector<std::uint32_t> small_fields{};  // From 0 to below `narrow_limit`.
  std::optional<TileShape> tile{};

  void serialize(auto& archive) { archive(parts, rank, extents, by_rows, cells, dead_buffers, small_fields, tile); }
};

}  // namespace gyre
