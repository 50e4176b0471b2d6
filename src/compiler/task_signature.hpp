// All that the analysis of a task depends on: its code, the layout of its arguments and how its buffers overlap.
#pragma once

#include <algorithm>
#include <cstdint>
#include <gyre/detail/task_record.hpp>
#include <optional>
#include <vector>

#include "compiler/fusion/recipe.hpp"
#include "compiler/unit_registry.hpp"
#include "support/digest.hpp"

namespace gyre {

struct FieldLayout {
  detail::FieldKind kind = detail::FieldKind::number;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;

  void serialize(auto& archive) { archive(kind, offset, size); }
};

struct BufferAlias {
  std::uint32_t same_as = 0;  // The first buffer with this one's address and size.
  std::uint32_t group = 0;    // The first buffer that it overlaps, directly or through others.
  bool is_const = false;      // It has const elements, under each of its names.

  bool operator==(const BufferAlias&) const = default;
  void serialize(auto& archive) { archive(same_as, group, is_const); }
};

struct TaskSignature {
  std::vector<CodeSymbol> functions{};  // The thunk, then one for each `function` field.
  Digest code{};
  std::uint64_t pack_size = 0;
  std::uint64_t pack_alignment = 1;
  std::vector<FieldLayout> fields{};
  std::vector<BufferAlias> aliases{};
  std::optional<std::uint32_t> grid_field{};  // Where the fields of its `Grid` start, if it has one.
  bool checked = false;
  /// Kernels whose grids are to run in sequence, so that each parallel loop inside them gets the whole device.
  std::vector<std::uint32_t> opened{};
  std::optional<Recipe> recipe{};  // In place of `functions`.

  [[nodiscard]] std::uint32_t groups_field(std::size_t dimension) const { return *grid_field + dimension; }
  [[nodiscard]] std::uint32_t threads_field(std::size_t dimension) const { return *grid_field + 3 + dimension; }
  [[nodiscard]] std::uint32_t cluster_field() const { return *grid_field + 6; }

  /// The buffer number of the task's scratch.
  [[nodiscard]] std::uint32_t scratch() const { return aliases.size(); }
  [[nodiscard]] std::uint32_t group_of(std::uint32_t buffer) const {
    return buffer == scratch() ? buffer : aliases[buffer].group;
  }
  /// Buffers that are the very same memory count as one.
  [[nodiscard]] bool overlaps_another(std::uint32_t buffer) const {
    return std::ranges::any_of(aliases, [&](const BufferAlias& other) {
      return other.group == group_of(buffer) && other.same_as != other.group;
    });
  }
  void serialize(auto& archive) {
    archive(code, pack_size, pack_alignment, fields, aliases, grid_field, checked, opened, recipe);
  }
};

}  // namespace gyre
