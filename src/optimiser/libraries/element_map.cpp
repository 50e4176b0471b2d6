#include "optimiser/libraries/element_map.hpp"

#include <llvm/ADT/STLExtras.h>

namespace gyre {
namespace {

using Argument = ElementRecipe::Argument;

void require(bool condition, const char* reason) {
  if (!condition) throw Refusal(reason, "", "");
}

// By node, whether it is the same in every execution.
std::vector<bool> find_fixed(const BoundTask& task) {
  std::vector<bool> is_fixed;
  for (const Node& node : task.summary->nodes) {
    const bool is_param = node.op == Op::field && task.record->fields[node.value].param;
    const bool has_fixed_operands =
        node.op <= Op::opaque ||
        (is_fixed[node.a] && (node.op >= Op::zext || is_fixed[node.b]) && (node.op != Op::select || is_fixed[node.c]));
    is_fixed.push_back(node.known && !is_param && has_fixed_operands);
  }
  return is_fixed;
}

class MapReader {
 public:
  MapReader(const Meeting& meeting, std::size_t first_tensor, std::size_t first_value)
      : meeting_(meeting),
        piece_(meeting.map),
        size_(static_cast<std::int64_t>(size_of(meeting.tensor.type))),
        first_tensor_(first_tensor),
        first_value_(first_value) {}

  ElementMap read(bool may_substitute) && {
    check_shape();
    if (may_substitute && meeting_.is_dead) map_.substitute = find_substitute();
    ElementRecipe& recipe = map_.recipe;
    recipe = {.task = piece_.task().analysed,
              .kernel = piece_.launch().kernel,
              .extents = piece_.extents,
              .type = meeting_.tensor.type,
              .is_in_place = !map_.substitute,
              .gives_element = map_.substitute || meeting_.map_is_first || !meeting_.is_dead};
    for (const Touch& touch : piece_.touches) add(touch);
    for (const Touch& touch : piece_.touches) {
      const std::size_t number = find_buffer(touch.buffer);
      if (number < wholes_.size() && !map_.buffers[number].is_written && touch.access->buffers.size() == 1)
        recipe.constant_loads.push_back(touch.number);
    }
    list_arguments();
    return std::move(map_);
  }

 private:
  // Its offset in the element, if iteration n touches element n of that place and nothing else.
  [[nodiscard]] Known member_in(const Touch& touch, const Place& place) const {
    if (!touch.can_be_redirected() || !touch.walk || !touch.walk->inner.empty()) return std::nullopt;
    std::int64_t stride = size_;
    for (const auto [digit, extent] : llvm::zip(touch.walk->parallel, piece_.extents)) {
      if (extent > 1 && digit.stride != stride) return std::nullopt;
      stride *= extent;
    }
    const std::int64_t member = touch.walk->start - static_cast<std::int64_t>(place.offset);
    return member >= 0 && member + touch.walk->size <= size_ ? Known(member) : std::nullopt;
  }

  [[nodiscard]] bool goes_in_order(const Place& place) const {
    return llvm::all_of(piece_.touches,
                        [&](const Touch& touch) { return !touch.hull.meets(place) || member_in(touch, place); });
  }

  void check_shape() const {
    const Place& place = meeting_.place;
    const auto is_atomic = [](const Touch& touch) { return touch.access->kind == AccessKind::atomic; };
    const auto writes_it = [&](const Touch& touch) { return touch.writes() && touch.hull.meets(place); };
    const auto writes_more = [&](const Touch& touch) { return touch.writes() && !writes_it(touch); };
    require(meeting_.tensor.count() == meeting_.tensor.span(), "the library's tensor has gaps");
    require(piece_.iterations() == static_cast<double>(meeting_.tensor.count()) && goes_in_order(place),
            "it does not take each of the library's elements once, in the order of memory");
    require(piece_.facts().atomic_updates.empty() && llvm::none_of(piece_.touches, is_atomic), "it has atomic updates");
    require(meeting_.is_dead || (!meeting_.map_is_first && llvm::any_of(piece_.touches, writes_it)),
            "what passes between them is needed elsewhere too");
    require(!meeting_.map_is_first || llvm::none_of(piece_.touches, writes_more), "it has a second result");
  }

  [[nodiscard]] std::optional<Place> find_substitute() const {
    for (const Touch& touch : piece_.touches) {
      if (touch.writes() == meeting_.map_is_first || !touch.walk) continue;
      // The first member of an element need not be the first that is touched.
      const std::int64_t from_buffer = touch.walk->start - static_cast<std::int64_t>(touch.buffer.offset);
      const Place place{.region = touch.buffer.region,
                        .offset = touch.buffer.offset + (from_buffer / size_ * size_),
                        .bytes = meeting_.place.bytes};
      const bool is_aligned = place.offset % (size_ / (meeting_.tensor.type >= Type::c32 ? 2 : 1)) == 0;
      if (from_buffer >= 0 && is_aligned && covers({&touch.buffer, 1}, place) && !place.meets(meeting_.place) &&
          member_in(touch, place) && goes_in_order(place))
        return place;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::size_t find_buffer(const Place& whole) const {
    return llvm::find(wholes_, whole) - wholes_.begin();
  }

  void add(const Touch& touch) {
    for (const bool is_substitute : {false, true}) {
      const std::optional<Place> place = is_substitute ? map_.substitute : meeting_.place;
      if (!place || !touch.hull.meets(*place)) continue;
      map_.recipe.accesses.push_back({touch.number, *member_in(touch, *place), is_substitute != meeting_.map_is_first});
      return;
    }
    require(is_safe(touch), "it has an index that depends on data or on a Param");
    if (touch.hull.bytes == 0) return;
    const std::size_t number = find_buffer(touch.buffer);
    if (number == wholes_.size()) {
      wholes_.push_back(touch.buffer);
      map_.buffers.push_back({touch.hull});
    }
    widen(map_.buffers[number].place, touch.hull);
    map_.buffers[number].is_written |= touch.writes();
  }

  // A library runs on any contents: after a task has failed, and on noise when it is timed.
  [[nodiscard]] bool is_safe(const Touch& touch) const {
    const BoundTask& task = piece_.task();
    const Access& access = *touch.access;
    if (is_fixed_[access.address] && is_fixed_[access.guard]) return true;
    Forms forms(*task.summary, task.fields);
    const Wide start = nominal_address(access.buffers.front());
    const Wide size = forms(access.size).most;
    const Form& address = forms(access.address);
    return access.buffers.size() == 1 && address.least >= start && address.most + size <= start + touch.buffer.bytes;
  }

  [[nodiscard]] Argument address_of(const Place& whole, std::int64_t further) const {
    const std::size_t number = find_buffer(whole);
    if (number == wholes_.size()) return {};
    return {Argument::Kind::tensor, static_cast<std::uint32_t>(first_tensor_ + number),
            further - static_cast<std::int64_t>(map_.buffers[number].place.offset - whole.offset)};
  }

  void list_arguments() {
    const BoundTask& task = piece_.task();
    std::vector<Argument>& arguments = map_.recipe.arguments;
    std::size_t buffers = 0;
    for (const auto [slot, field, value] : llvm::enumerate(task.record->fields, task.fields)) {
      Argument& argument = arguments.emplace_back();
      if (field.kind == detail::FieldKind::buffer) {
        argument = address_of(task.buffers[buffers++], 0);
      } else if (!field.param) {
        argument = {.kind = Argument::Kind::constant, .constant = value.value_or(field.bits)};
      } else if (llvm::is_contained(piece_.kernel().fields, slot)) {
        argument = {Argument::Kind::value, static_cast<std::uint32_t>(first_value_ + map_.params.size())};
        map_.params.push_back(field);
      }
    }
    arguments.resize(extra_slot(task.fields.size(), Extra::count));
    for (const auto [value, described] : llvm::zip(piece_.launch().script_values, piece_.kernel().script_values)) {
      const std::int64_t buffer = described.is_address ? nominal_buffer(value) : -1;
      const bool is_nominal = buffer >= 0 && std::cmp_less(buffer, task.buffers.size());
      arguments.push_back(is_nominal ? address_of(task.buffers[buffer], value - nominal_address(buffer))
                                     : Argument{.kind = Argument::Kind::constant, .constant = value});
    }
  }

  const Meeting& meeting_;
  const Piece& piece_;
  std::int64_t size_;
  std::size_t first_tensor_;
  std::size_t first_value_;
  std::vector<bool> is_fixed_ = find_fixed(piece_.task());
  ElementMap map_;
  std::vector<Place> wholes_;  // The kernel's buffer for each of the map's, which is only the part that it touches.
};

}  // namespace

ElementMap describe_map(const Meeting& meeting, bool may_substitute, std::size_t first_tensor,
                        std::size_t first_value) {
  return MapReader(meeting, first_tensor, first_value).read(may_substitute);
}

}  // namespace gyre
