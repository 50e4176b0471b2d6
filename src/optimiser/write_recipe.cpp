#include "optimiser/write_recipe.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MathExtras.h>

#include <map>

#include "compiler/analyse_task.hpp"

namespace gyre {
namespace {

using detail::FieldKind;

// Up to this, an offset is part of the code. It is then most likely the same for every size.
constexpr std::int64_t max_fixed_offset = 64;

// By field, whether an address, a bound or a condition depends on it.
std::vector<bool> find_sizes(const BoundTask& task) {
  const TaskSummary& summary = *task.summary;
  std::vector<bool> is_used(summary.nodes.size());
  for (const Access& access : summary.accesses) is_used[access.address] = is_used[access.guard] = true;
  for (const LoopSummary& loop : summary.loops) is_used[loop.count] = true;
  std::vector<bool> sizes(task.fields.size());
  for (std::size_t id = summary.nodes.size(); id-- > 0;) {
    const Node& node = summary.nodes[id];
    if (!is_used[id]) continue;
    if (node.op == Op::field) sizes[node.value] = true;
    if (node.op > Op::opaque) is_used[node.a] = true;
    if (node.op > Op::opaque && node.op < Op::zext) is_used[node.b] = true;
    if (node.op == Op::select) is_used[node.c] = true;
  }
  return sizes;
}

class RecipeWriter {
 public:
  RecipeWriter() { fusion_.signature.recipe.emplace(); }

  // Buffers that overlap become one, so that all are apart and a store is seen to reach its load.
  void add_buffers(const BoundTask& task) {
    for (auto [argument, place] : llvm::zip(task.record->buffers, task.buffers)) {
      Place whole = place;
      detail::BufferArgument joined{.element_size = argument.element_size,
                                    .element_alignment = argument.element_alignment,
                                    .is_const = argument.is_const};
      std::size_t position = fusion_.buffers.size();
      for (std::size_t other = fusion_.buffers.size(); other-- > 0;) {
        if (!fusion_.buffers[other].meets(place) && fusion_.buffers[other] != place) continue;
        widen(whole, fusion_.buffers[other]);
        joined.is_const &= fusion_.record.buffers[other].is_const;
        fusion_.buffers.erase(fusion_.buffers.begin() + static_cast<std::ptrdiff_t>(other));
        fusion_.record.buffers.erase(fusion_.record.buffers.begin() + static_cast<std::ptrdiff_t>(other));
        position = other;
      }
      fusion_.buffers.insert(fusion_.buffers.begin() + static_cast<std::ptrdiff_t>(position), whole);
      fusion_.record.buffers.insert(fusion_.record.buffers.begin() + static_cast<std::ptrdiff_t>(position), joined);
    }
  }

  Part& add_part(const TaskPlan& plan, const Launch& launch) {
    const BoundTask& task = plan.task;
    const KernelSummary& kernel = task.summary->kernels[launch.kernel];
    const KernelFacts& facts = *plan.steps.kernels[launch.kernel];
    Part part{.task = task.analysed,
              .code = task.analysed->key,
              .kernel = launch.kernel,
              .rank = static_cast<std::uint32_t>(kernel.extents.size()),
              .atomic_updates = facts.atomic_updates,
              .extents = sizes(*launch.extents, kernel.extents.size())};
    const std::vector<bool> is_size = find_sizes(task);
    std::size_t buffers = 0;
    for (const auto [slot, field, value] : llvm::enumerate(task.record->fields, task.fields)) {
      if (field.kind == FieldKind::buffer) ++buffers;
      if (!llvm::is_contained(kernel.fields, slot)) continue;
      PartArgument argument = field.kind == FieldKind::buffer ? address(task.buffers[buffers - 1], 0) : PartArgument();
      if (field.kind != FieldKind::buffer)
        argument.value = value && is_size[slot] ? size(*value) : copy_of(field, value);
      argument.slot = slot;
      part.arguments.push_back(argument);
    }
    for (const auto [number, value, described] : llvm::enumerate(launch.script_values, kernel.script_values)) {
      const std::int64_t buffer = described.is_address ? nominal_buffer(value) : -1;
      const bool is_nominal = buffer >= 0 && std::cmp_less(buffer, task.record->buffers.size());
      PartArgument argument =
          is_nominal ? address(task.buffers[buffer], value - nominal_address(buffer)) : PartArgument();
      if (described.is_address && !is_nominal) continue;
      if (!described.is_address) argument.value = size(value);
      argument.slot = extra_slot(task.fields.size(), Extra::count) + number;
      part.arguments.push_back(argument);
    }
    names_.insert(task.record->name);
    fusion_.record.options = {.fast_math = facts.fast_math, .checked = false};
    return recipe().parts.emplace_back(std::move(part));
  }

  void add_members(const Group& group) {
    for (const Member& member : group.members) {
      Part& part = add_part(member.piece->tasks.front(), member.piece->launch());
      part.role = member.role;
      part.starts_loop = member.starts_loop;
      part.redirects = member.redirects;
      part.spoilt = member.spoilt;
      llvm::transform(member.origin, part.origin.begin(), [&](std::int64_t origin) { return offset(origin); });
    }
    recipe().by_rows = group.by_rows;
    for (const Elements& elements : group.cells) {
      const PartArgument first =
          address(elements.buffer, elements.first - static_cast<std::int64_t>(elements.buffer.offset));
      recipe().cells.push_back(
          {*first.buffer, first.value, elements.stride, size(elements.pitch), size(elements.height)});
    }
    for (const auto [number, buffer] : llvm::enumerate(fusion_.buffers)) {
      const auto is_kept = [&](const Place& place) { return place.meets(buffer) && !covers(group.dead, place); };
      if (meet(group.dead, {&buffer, 1}) && llvm::none_of(group.footprint.written, is_kept))
        recipe().dead_buffers.push_back(number);
    }
    if (group.tile) add_tile(group);
  }

  void set_grid(std::uint32_t rank, const Extents& extents) {
    recipe().rank = rank;
    recipe().extents = sizes(extents, rank);
  }

  Fusion finish() && {
    TaskSignature& signature = fusion_.signature;
    for (const auto [number, buffer] : llvm::enumerate(fusion_.record.buffers)) {
      fusion_.record.fields.push_back({.kind = FieldKind::buffer});
      const auto own = static_cast<std::uint32_t>(number);
      signature.aliases.push_back({.same_as = own, .group = own, .is_const = buffer.is_const});
    }
    for (const detail::Field& field : fusion_.record.fields) signature.fields.push_back({.kind = field.kind});
    fusion_.record.name = llvm::join(names_, " + ");
    return std::move(fusion_);
  }

 private:
  Recipe& recipe() { return *fusion_.signature.recipe; }

  Quantity add_field(detail::Field field) {
    fusion_.record.fields.push_back(std::move(field));
    return {.field = fusion_.record.fields.size() - 1};
  }

  Quantity number(std::int64_t value) { return add_field({.bits = static_cast<std::uint64_t>(value)}); }
  Quantity copy_of(const detail::Field& field, Known value) { return value ? number(*value) : add_field(field); }
  Quantity offset(std::int64_t value) {
    return std::abs(value) <= max_fixed_offset ? Quantity{.constant = value} : size(value);
  }

  // Equal sizes are one field, which is how the parts' addresses are seen to be equal too.
  Quantity size(std::int64_t value) {
    const auto [entry, is_new] = sizes_.try_emplace(value);
    if (is_new) entry->second = number(value);
    if (is_new && value >= 0 && value < narrow_limit) recipe().small_fields.push_back(*entry->second.field);
    return entry->second;
  }

  Quantities sizes(const Extents& extents, std::size_t rank) {
    Quantities quantities{};
    for (std::size_t dimension = 0; dimension < rank; ++dimension) quantities[dimension] = size(extents[dimension]);
    return quantities;
  }

  PartArgument address(const Place& place, std::int64_t further) {
    const auto whole =
        llvm::find_if(fusion_.buffers, [&](const Place& one) { return one == place || one.meets(place); });
    return {.buffer = whole - fusion_.buffers.begin(),
            .value = offset(static_cast<std::int64_t>(place.offset - whole->offset) + further)};
  }

  void add_tile(const Group& group) {
    TileShape& tile = recipe().tile.emplace(*group.tile);
    for (const auto [window, elements] : llvm::zip(tile.windows, group.cells))
      window.bytes = number(static_cast<std::int64_t>(elements.buffer.bytes));
    const std::array<std::int64_t, 4>& rim = group.members.back().spoilt;
    const auto tiles = [&](std::size_t along) {
      return llvm::divideCeilSigned(group.extents[along], tile.size[along] - rim[2 * along] - rim[(2 * along) + 1]);
    };
    recipe().extents = {number(tiles(0)), number(tiles(1))};
    if (!tile.has_threads()) return;
    const Grid& grid = fusion_.record.grid.emplace(
        Grid{.groups = {tiles(0), tiles(1)}, .threads = {tile.threads[0], tile.threads[1]}});
    fusion_.signature.grid_field = fusion_.record.grid_field = fusion_.record.fields.size();
    for (const std::int64_t value : std::bit_cast<std::array<std::int64_t, 7>>(grid)) number(value);
  }

  Fusion fusion_;
  std::map<std::int64_t, Quantity> sizes_;
  llvm::SetVector<llvm::StringRef> names_;
};

}  // namespace

Fusion write_recipe(const Group& group) {
  RecipeWriter writer;
  for (const Member& member : group.members) writer.add_buffers(member.piece->task());
  writer.set_grid(group.rank, group.extents);
  writer.add_members(group);
  return std::move(writer).finish();
}

Fusion write_recipe(const TaskPlan& task, const Launch& launch) {
  RecipeWriter writer;
  writer.add_buffers(task.task);
  writer.set_grid(writer.add_part(task, launch).rank, *launch.extents);
  return std::move(writer).finish();
}

}  // namespace gyre
