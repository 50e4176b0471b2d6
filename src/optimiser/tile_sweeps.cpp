#include "optimiser/tile_sweeps.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Support/MathExtras.h>

#include <cmath>

#include "optimiser/addresses.hpp"

namespace gyre {
namespace {

using Pair = std::array<std::int64_t, 2>;
using Rim = std::array<std::int64_t, 4>;

struct Shape {
  Pair size;
  Pair threads;
};

constexpr std::array gpu_planes{Shape{{32, 32}, {32, 16}}, Shape{{64, 32}, {32, 16}}, Shape{{64, 64}, {64, 8}}};
constexpr std::array gpu_lines{Shape{{256, 1}, {256, 1}}, Shape{{2048, 1}, {256, 1}}};
constexpr std::array cpu_planes{Shape{{512, 48}, {1, 1}}, Shape{{256, 64}, {1, 1}}, Shape{{32, 32}, {1, 1}}};
constexpr std::array cpu_lines{Shape{{8192, 1}, {1, 1}}, Shape{{512, 1}, {1, 1}}};

constexpr std::size_t max_stages = 20;
constexpr std::int64_t max_pitch = 1 << 22;
constexpr std::int64_t max_gpu_bytes = 48 << 10;  // So that several groups share a multiprocessor.
// In instructions for an element, fitted to an H100.
constexpr double copy_work = 6;
constexpr double locating_work = 8;  // For an access whose distance from the iteration's element varies.
// What is left of a piece's own work, with its addresses in a tile.
constexpr double work_at_edge = 0.6;
constexpr double work_inside = 0.4;
constexpr double scalar_slowdown = 8;
constexpr double short_row = 64;  // A CPU spends as long on the ends of such a row as on the rest.
constexpr double max_edge_share = 0.5;
constexpr double barrier_share = 0.04;  // Of a launch.
constexpr double required_gain = 1.2;

struct Box {
  Pair begin;
  Pair end;

  [[nodiscard]] bool holds(const Box& other) const {
    return begin[0] <= other.begin[0] && begin[1] <= other.begin[1] && other.end[0] <= end[0] && other.end[1] <= end[1];
  }
};

/// A piece whose every iteration writes the same element of each buffer that it writes.
struct Stage {
  const Piece* piece = nullptr;
  std::vector<std::optional<Neighbourhood>> around{};  // By touch.
  std::int64_t element = 0;                            // Of its first iteration.
  std::int64_t pitch = 0;
  Box box{};

  static std::optional<Stage> of(const Piece& piece) {
    if (piece.obstacle != nullptr || piece.rank == 0 || piece.rank > 2 || piece.kernel().reduces ||
        piece.has_team_loops || !piece.facts().atomic_updates.empty())
      return std::nullopt;
    Stage stage{.piece = &piece};
    std::optional<Pair> own;
    for (const Touch& touch : piece.touches) {
      const std::optional<Neighbourhood>& around = stage.around.emplace_back(find_neighbourhood(piece, touch));
      if (!touch.writes()) continue;
      if (!around || around->low != Pair{} || around->high != Pair{}) return std::nullopt;
      const Pair written{around->element, around->pitch};
      if (std::exchange(own, written).value_or(written) != written) return std::nullopt;
    }
    if (!own || (*own)[0] < 0 || (*own)[1] > max_pitch) return std::nullopt;
    std::tie(stage.element, stage.pitch) = std::pair((*own)[0], (*own)[1]);
    const Pair begin =
        piece.rank == 2 ? Pair{stage.element % stage.pitch, stage.element / stage.pitch} : Pair{stage.element, 0};
    stage.box = {begin, {begin[0] + piece.extents[0], begin[1] + piece.extents[1]}};
    return piece.rank == 1 || stage.box.end[0] <= stage.pitch ? std::optional(stage) : std::nullopt;
  }

  /// The elements that a touch reaches, from the iteration's own.
  [[nodiscard]] Box reach(std::size_t touch) const {
    const auto [x, y] = split_distance(around[touch]->element - element, pitch);
    const auto& [low, high] = std::pair(around[touch]->low, around[touch]->high);
    return {{x + low[0], y + low[1]}, {x + high[0], y + high[1]}};
  }

  /// Whether it writes every byte of its elements in the buffer, and reads none of it.
  [[nodiscard]] bool fills(const Elements& elements) const {
    RangeSet written;
    for (const auto [touch, neighbourhood] : llvm::zip(piece->touches, around)) {
      if (!touch.buffer.meets(elements.buffer)) continue;
      if (touch.reads() || touch.buffer != elements.buffer || neighbourhood->stride != elements.stride) return false;
      const auto member = static_cast<std::uint64_t>(neighbourhood->member);
      if (touch.is_certain && touch.walk)
        written.insert({member, member + static_cast<std::uint64_t>(touch.walk->size)});
    }
    return pitch == elements.pitch && written.missing({0, static_cast<std::uint64_t>(elements.stride)}).empty();
  }

  [[nodiscard]] bool touches(const Place& buffer) const {
    return llvm::any_of(piece->touches, [&](const Touch& touch) { return touch.buffer.meets(buffer); });
  }
};

bool has_stages(const Group& group) {
  return group.is_open() &&
         llvm::all_of(group.members, [](const Member& member) { return member.role <= PartRole::flat; });
}

/// One choice of stages to run in a tile.
class Tiler {
 public:
  Tiler(std::span<const Stage> stages, const Liveness& live, const Group* next)
      : stages_(stages), live_(live), next_(next) {}

  /// False if that would be wrong.
  bool lay_out() {
    layout_.rank = stages_[0].piece->rank;
    layout_.extents = {0, 0, 1};
    layout_.tile.emplace();
    for (const Stage& stage : stages_) {
      for (const auto [touch, around] : llvm::zip(stage.piece->touches, stage.around)) {
        if (!touch.writes() || window_of(touch)) continue;
        layout_.cells.push_back(
            {touch.buffer, static_cast<std::int64_t>(touch.buffer.offset), around->stride, stage.pitch});
      }
    }
    spoilt_.resize(layout_.cells.size());
    return llvm::all_of(stages_, [&](const Stage& stage) { return add_stage(stage); }) &&
           llvm::all_of(layout_.cells, [&](const Elements& elements) { return add_window(elements); }) && rim_ != Rim{};
  }

  /// With the best of these shapes, which it takes. Infinite if none fits.
  double seconds(std::span<const Shape> shapes, const DeviceTraits& device) {
    double best = INFINITY;
    for (const Shape& shape : shapes) {
      const double estimate = seconds_with(shape, device);
      if (estimate >= best) continue;
      best = estimate;
      layout_.tile->size = shape.size;
      layout_.tile->threads = shape.threads;
      layout_.tile->has_interior = share_at_edges(shape) <= max_edge_share;
    }
    return best;
  }

  Layout take() && { return std::move(layout_); }

 private:
  [[nodiscard]] std::optional<std::uint32_t> window_of(const Touch& touch) const {
    const auto found =
        llvm::find_if(layout_.cells, [&](const Elements& one) { return one.buffer.meets(touch.buffer); });
    return found != layout_.cells.end() ? std::optional<std::uint32_t>(found - layout_.cells.begin()) : std::nullopt;
  }

  // A recipe joins arguments that overlap, touched or not, and a window stands for a whole buffer of the recipe.
  [[nodiscard]] bool straddles_a_window(const Stage& stage) const {
    return llvm::any_of(stage.piece->task().buffers, [&](const Place& argument) {
      return llvm::any_of(layout_.cells,
                          [&](const Elements& one) { return one.buffer.meets(argument) && one.buffer != argument; });
    });
  }

  bool add_stage(const Stage& stage) {
    if (stage.pitch != stages_[0].pitch || straddles_a_window(stage)) return false;
    Member member{.piece = const_cast<Piece*>(stage.piece), .origin = {stage.box.begin[0], stage.box.begin[1], 0}};
    for (const auto [number, touch, around] : llvm::enumerate(stage.piece->touches, stage.around)) {
      const std::optional<std::uint32_t> window = window_of(touch);
      if (!window) continue;
      const Elements& elements = layout_.cells[*window];
      if (!around || elements != Elements{touch.buffer, elements.first, around->stride, around->pitch}) return false;
      const auto [low, high] = stage.reach(number);
      const Rim reach{-low[0], high[0], -low[1], high[1]};
      for (const auto [side, before, more] : llvm::zip(rim_, spoilt_[*window], reach))
        side = std::max(side, before + more);
      if (layout_.rank == 2 && 2 * std::max(-low[0], high[0]) + 2 > stage.pitch) return false;
      layout_.tile->wraps |=
          layout_.rank == 2 && (stage.box.begin[0] + low[0] < 0 || stage.box.end[0] + high[0] > stage.pitch);
      for (const bool is_store : {false, true}) {
        if (is_store ? !touch.writes() : !touch.reads()) continue;
        member.redirects.push_back({.access = touch.number,
                                    .is_store = is_store,
                                    .cells = *window,
                                    .member = around->member,
                                    .step = low == high ? std::optional(low) : std::nullopt});
      }
    }
    member.spoilt = rim_;
    for (const Redirect& redirect : member.redirects) {
      if (redirect.is_store) spoilt_[redirect.cells] = rim_;
    }
    for (const auto [extent, end] : llvm::zip(layout_.extents, stage.box.end)) extent = std::max(extent, end);
    layout_.members.push_back(std::move(member));
    return true;
  }

  [[nodiscard]] bool holds_all(const Stage& stage, std::span<const std::uint32_t> others) const {
    return llvm::all_of(others, [&](std::uint32_t other) { return stage.box.holds(stages_[other].box); });
  }

  // Whether the next group starts by writing those elements again.
  [[nodiscard]] bool is_refilled(const Elements& elements, std::span<const std::uint32_t> writers) const {
    if (next_ == nullptr) return false;
    for (const Member& member : next_->members) {
      const std::optional<Stage> stage = member.role <= PartRole::flat ? Stage::of(*member.piece) : std::nullopt;
      if (stage && !stage->touches(elements.buffer)) continue;
      return stage && stage->fills(elements) && holds_all(*stage, writers);
    }
    return false;
  }

  // A group must not load what another stores, and then use it.
  bool add_window(const Elements& elements) {
    const auto stride = static_cast<std::uint64_t>(elements.stride);
    Window& window = layout_.tile->windows.emplace_back();
    std::vector<std::uint32_t> writers;
    window.alignment = llvm::MinAlign(stride, sizeof(std::uint64_t));
    for (const auto [number, stage] : llvm::enumerate(stages_)) {
      if (meet(stage.piece->footprint.written, {&elements.buffer, 1})) writers.push_back(number);
      for (const auto [buffer, place] : llvm::zip(stage.piece->task().record->buffers, stage.piece->task().buffers)) {
        if (place == elements.buffer) window.alignment = std::min(window.alignment, buffer.element_alignment);
      }
    }
    const auto first = llvm::find_if(stages_, [&](const Stage& stage) { return stage.touches(elements.buffer); });
    if (first->fills(elements)) window.filled_by = first - stages_.begin();
    window.is_loaded = !window.filled_by || !covers(first->piece->footprint.overwritten, elements.buffer);
    if (elements.buffer.bytes % stride != 0) return false;
    if (!live_.is_live(elements.buffer) || is_refilled(elements, writers)) return true;
    window.is_stored = true;
    return window.filled_by && holds_all(*first, writers);
  }

  static Pair area_of(const Shape& shape, const Rim& rim) {
    return {shape.size[0] - rim[0] - rim[1], shape.size[1] - rim[2] - rim[3]};
  }

  [[nodiscard]] Pair count_tiles(const Shape& shape) const {
    const Pair core = area_of(shape, rim_);
    return {llvm::divideCeilSigned(layout_.extents[0], core[0]), llvm::divideCeilSigned(layout_.extents[1], core[1])};
  }

  // Of the tiles, those that need the code with every test.
  [[nodiscard]] double share_at_edges(const Shape& shape) const {
    double inside = std::ranges::max(layout_.extents) < narrow_limit ? 1 : 0;
    for (const std::int64_t tiles : llvm::ArrayRef<std::int64_t>(count_tiles(shape)).take_front(layout_.rank).vec())
      inside *= std::max(1 - (2 / static_cast<double>(tiles)), 0.0);
    return 1 - inside <= max_edge_share ? 1 - inside : 1;
  }

  // The instructions for one tile.
  [[nodiscard]] double work_with(const Shape& shape, bool is_cpu) const {
    const double edges = share_at_edges(shape);
    double work = 0;
    for (const Member& member : layout_.members) {
      double tests = 0;
      for (const Redirect& redirect : member.redirects) {
        const Touch& touch = *std::ranges::find(member.piece->touches, redirect.access, &Touch::number);
        tests += redirect.step || touch.walk ? 0 : touch.times * locating_work;
      }
      // Where a tile wraps, a CPU's loops over it are not vectorised.
      const double at_edge =
          ((member.piece->work * work_at_edge) + tests) * (is_cpu && layout_.tile->wraps ? scalar_slowdown : 1);
      const Pair valid = area_of(shape, member.spoilt);
      work += (is_cpu ? 1 + (short_row / static_cast<double>(valid[0])) : 1) *
              ((edges * at_edge) + ((1 - edges) * member.piece->work * work_inside)) *
              static_cast<double>(valid[1] * (is_cpu ? valid[0] : shape.size[0]));
    }
    return work;
  }

  [[nodiscard]] double seconds_with(const Shape& shape, const DeviceTraits& device) const {
    if (std::ranges::min(area_of(shape, rim_)) <= 0 || (layout_.tile->wraps && shape.size[0] > stages_[0].pitch))
      return INFINITY;
    const auto elements = static_cast<double>(shape.size[0] * shape.size[1]);
    const Pair tiles = count_tiles(shape);
    double work = work_with(shape, device.shares_host_memory);
    double bytes = 0;
    double shared = 0;
    for (const auto [cells, window] : llvm::zip(layout_.cells, layout_.tile->windows)) {
      const double copies = (window.is_loaded && !window.filled_by ? 1 : 0) + (window.is_stored ? 1 : 0);
      work += copies * copy_work * elements;
      bytes += copies * static_cast<double>(cells.buffer.bytes);
      shared += elements * static_cast<double>(cells.stride);
    }
    const std::int64_t room = device.shares_host_memory ? device.max_shared_bytes : max_gpu_bytes;
    if (shared > static_cast<double>(room) || tiles[0] > device.max_groups[0] || tiles[1] > device.max_groups[1])
      return INFINITY;
    // A multiprocessor with only one group spends half of its time waiting.
    const std::int64_t rounds = std::max<std::int64_t>(llvm::divideCeilSigned(tiles[0] * tiles[1], device.processors),
                                                       device.shares_host_memory ? 1 : 2);
    return (device.launch_seconds * (1 + (barrier_share * static_cast<double>(stages_.size())))) +
           (static_cast<double>(rounds * device.processors) * work / device.instructions_per_second) +
           (bytes / device.bytes_per_second);
  }

  std::span<const Stage> stages_;
  const Liveness& live_;
  const Group* next_;
  Layout layout_;
  std::vector<Rim> spoilt_;  // By window.
  Rim rim_{};
};

std::span<const Shape> shapes_for(std::uint32_t rank, const DeviceTraits& device, std::optional<std::size_t> chosen) {
  std::span<const Shape> shapes = rank == 2 ? std::span<const Shape>(gpu_planes) : gpu_lines;
  if (device.shares_host_memory) shapes = rank == 2 ? std::span<const Shape>(cpu_planes) : cpu_lines;
  return chosen ? shapes.subspan(*chosen % shapes.size(), 1) : shapes;
}

}  // namespace

void tile_sweeps(Group& last, Groups& earlier, const Liveness& live, const Group* next, const DeviceTraits& device,
                 const Choices& choices) {
  std::vector<Stage> stages;
  std::optional<Layout> best;
  std::size_t best_count = 0;
  double best_gain = choices.tile_shape || choices.tile_sweeps != 0 ? 0 : required_gain;
  double apart = 0;
  for (std::size_t count = 0; choices.makes_tiles && count <= earlier.size(); ++count) {
    const Group& group = count == 0 ? last : earlier[earlier.size() - count];
    if (!has_stages(group) ||
        stages.size() + group.members.size() > (choices.tile_sweeps != 0 ? choices.tile_sweeps : max_stages))
      break;
    const std::size_t wanted = stages.size() + group.members.size();
    for (const Member& member : llvm::reverse(group.members)) {
      std::optional<Stage> stage = Stage::of(*member.piece);
      if (stage) stages.insert(stages.begin(), *std::move(stage));
    }
    if (stages.size() != wanted) break;
    apart += group.seconds(device);
    Tiler tiler(stages, live, next);
    // Two are left to be recomputed, which needs no barrier.
    if (count < 2 || !tiler.lay_out()) continue;
    const double gain = apart / tiler.seconds(shapes_for(last.rank, device, choices.tile_shape), device);
    Layout layout = std::move(tiler).take();
    if (gain <= best_gain || layout.obstacle_to_adding({}) != nullptr) continue;
    best = std::move(layout);
    best_count = count;
    best_gain = choices.tile_sweeps != 0 ? 0 : gain;
  }
  if (!best) return;
  earlier.erase(earlier.end() - static_cast<std::ptrdiff_t>(best_count), earlier.end());
  static_cast<Layout&>(last) = *std::move(best);
  last.footprint = {};
  for (const Member& member : last.members) last.footprint.append(member.piece->footprint);
}

bool are_sweeps(const std::deque<Piece>& pieces) {
  Footprint all;
  for (const Piece& piece : pieces) all.append(piece.footprint);
  bool reads_neighbours = false;
  for (const Piece& piece : pieces) {
    const std::optional<Stage> stage = Stage::of(piece);
    if (!stage) return false;
    for (const auto [number, touch] : llvm::enumerate(piece.touches)) {
      if (!meet(all.written, {&touch.hull, 1})) continue;
      if (!stage->around[number]) return false;
      reads_neighbours |= !Box{}.holds(stage->reach(number));
    }
  }
  return reads_neighbours;
}

}  // namespace gyre
