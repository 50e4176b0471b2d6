#include "planner/memory_layout.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <set>

#include "planner/describe_place.hpp"
#include "support/refusal.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

// One is being filled, one used and one emptied.
constexpr std::size_t windows_to_overlap = 3;
constexpr std::uint64_t fewest_batches = 4;
constexpr std::uint64_t plenty_of_batches = 64;
constexpr std::uint64_t max_batches = 1 << 16;

std::uint64_t padded(std::uint64_t bytes) { return llvm::alignTo(bytes, detail::allocation_alignment); }

class Streamer {
 public:
  Streamer(const GraphView& graph, std::uint64_t room) : graph_(graph), room_(room) {
    for (const Stage& stage : whole_stages(graph)) {
      if (graph.tasks[stage.first].record->host) continue;
      const Footprint footprint = footprint_of(graph, stage);
      const char* obstacle = obstacle_to_cutting(graph, stage.first);
      for (const Place& place : llvm::concat<const Place>(footprint.read, footprint.written)) {
        if (!graph.is_working(place.region)) continue;
        used_.insert(place.region);
        if (obstacle != nullptr) keep_whole(place.region, text("task \"{0}\" {1}", name_of(stage.first), obstacle));
      }
    }
  }

  MemoryLayout find_layout() {
    for (std::uint64_t batches = 0; batches <= max_batches;) {
      const std::uint64_t streamed = choose_streamed();
      if (streamed == 0 || whole_bytes_ > room_) break;
      const std::uint64_t to_fit = streamed * windows_to_overlap / std::max<std::uint64_t>(room_ - whole_bytes_, 1);
      const std::uint64_t to_overlap = std::min(streamed / batch_bytes(graph_.options), plenty_of_batches);
      batches = std::max({batches, fewest_batches, std::min(to_fit + 1, max_batches), to_overlap});
      const std::size_t known_obstacles = obstacles_.size();
      MemoryLayout layout = lay_out(batches);
      if (obstacles_.size() != known_obstacles) continue;
      const bool is_finest = 2 * batches > max_batches || llvm::all_of(layout.stages, [&](const Stage& stage) {
                               return stage.batches.size() <= batches / 2;
                             });
      while (is_finest && layout.bytes() > room_ && layout.windows_each > 1) --layout.windows_each;
      if (layout.bytes() <= room_) return layout;
      if (is_finest) refuse(text("its smallest batch needs {0} bytes", layout.bytes()));
      batches *= 2;
    }
    const auto size = [&](const auto& entry) { return graph_.regions[entry.first].bytes; };
    refuse(obstacles_.empty() ? "what stays on the device leaves no room"
                              : std::ranges::max_element(obstacles_, {}, size)->second);
  }

 private:
  [[noreturn]] static void refuse(const std::string& reason) {
    throw Refusal("it cannot be cut into batches: " + reason, "", "");
  }

  [[nodiscard]] const std::string& name_of(std::uint32_t task) const { return graph_.tasks[task].record->name; }

  void keep_whole(std::uint32_t region, const std::string& reason) { obstacles_.try_emplace(region, reason); }

  // The largest, until the rest leave half of the room. Gives their size.
  std::uint64_t choose_streamed() {
    std::vector<std::uint32_t> largest(used_.begin(), used_.end());
    std::ranges::sort(largest, std::greater(), [&](std::uint32_t region) { return graph_.regions[region].bytes; });
    std::uint64_t streamed = 0;
    std::uint64_t forced = 0;
    whole_bytes_ = 0;
    for (const std::uint32_t region : largest)
      (obstacles_.contains(region) ? forced : whole_bytes_) += padded(graph_.regions[region].bytes);
    streamed_.clear();
    for (const std::uint32_t region : largest) {
      if (obstacles_.contains(region) || forced + (2 * whole_bytes_) <= room_) continue;
      streamed_.insert(region);
      streamed += graph_.regions[region].bytes;
      whole_bytes_ -= padded(graph_.regions[region].bytes);
    }
    whole_bytes_ += forced;
    return streamed;
  }

  MemoryLayout lay_out(std::uint64_t batches) {
    const auto is_streamed = [&](const Place& place) { return streamed_.contains(place.region); };
    const auto streams = [&](std::uint32_t task) {
      const Footprint& footprint = graph_.planned[task].footprint;
      return llvm::any_of(footprint.read, is_streamed) || llvm::any_of(footprint.written, is_streamed);
    };
    MemoryLayout layout{.stages = cut_stages(graph_, static_cast<std::int64_t>(batches), streams,
                                             [&](std::uint32_t region) { return streamed_.contains(region); }),
                        .blocks = {},
                        .windows_each = windows_to_overlap};
    std::map<std::uint32_t, RangeSet> passed;  // The parts of temps that earlier batches had.
    for (const Stage& stage : layout.stages) {
      for (const std::vector<Portion>& batch : stage.batches) {
        for (const auto& [region, hull] : find_hulls(batch)) {
          if (!is_streamed(hull)) continue;
          layout.windows[region] = std::max(layout.windows[region], hull.end() - window_start(hull));
          if (hull.bytes > graph_.regions[region].bytes / 4 * 3)
            keep_whole(region, explain(batch, region, "may touch most of {0} in any batch"));
          if (graph_.regions[region].memory != Memory::temp) continue;
          if (passed[region].meets(hull.range()))
            keep_whole(region, explain(batch, region, "uses a part of {0}, a temp, that another batch has used"));
          passed[region].insert(hull.range());
        }
      }
    }
    layout.blocks =
        assign_blocks(graph_, layout.stages, graph_.options.share_temps ? Sharing::always : Sharing::none,
                      [&](std::uint32_t one) { return graph_.is_working(one) && !streamed_.contains(one); });
    return layout;
  }

  // In terms of the piece that touches most of the region.
  std::string explain(const std::vector<Portion>& batch, std::uint32_t region, const char* what) const {
    const auto touched = [&](const Portion& piece) { return find_hulls({piece}).lookup(region).bytes; };
    const std::uint32_t number = std::ranges::max_element(batch, {}, touched)->task;
    const BoundTask& task = graph_.tasks[number];
    const auto buffer = std::ranges::find(task.buffers, region, &Place::region) - task.buffers.begin();
    return text("task \"{0}\" {1}", name_of(number), text(what, buffer_object(task, buffer).name));
  }

  const GraphView& graph_;
  std::uint64_t room_;
  std::set<std::uint32_t> used_;
  std::set<std::uint32_t> streamed_;
  std::map<std::uint32_t, std::string> obstacles_;  // Why a region has to be whole.
  std::uint64_t whole_bytes_ = 0;
};

}  // namespace

std::uint64_t window_start(const Place& hull) { return llvm::alignDown(hull.offset, detail::allocation_alignment); }

std::uint64_t MemoryLayout::bytes() const {
  std::uint64_t total = 0;
  for (const Block& block : blocks) total += padded(block.bytes);
  for (const auto& [region, size] : windows) total += padded(size) * windows_each;
  return total;
}

MemoryLayout lay_out_memory(const GraphView& graph, RoomFor room_for) {
  const auto whole_regions = [&](std::vector<Stage> stages, Sharing sharing) {
    std::vector<Block> blocks = assign_blocks(graph, stages, graph.options.share_temps ? sharing : Sharing::none,
                                              [&](std::uint32_t region) { return graph.is_working(region); });
    return MemoryLayout{.stages = std::move(stages), .blocks = std::move(blocks)};
  };
  MemoryLayout layout = whole_regions(overlapping_stages(graph), Sharing::if_ordered);
  const std::uint64_t room = room_for(layout.bytes());
  if (layout.bytes() <= room) return layout;
  layout = whole_regions(whole_stages(graph), Sharing::always);
  if (layout.bytes() <= room) return layout;
  try {
    return Streamer(graph, room).find_layout();
  } catch (const Refusal& refusal) {
    throw Refusal(text("it needs {0} bytes where there is room for {1}, and {2}", layout.bytes(), room, refusal.what()),
                  "",
                  "A batch is a range of the outermost parallel loop, and may touch only a range of a large buffer.");
  }
}

}  // namespace gyre
