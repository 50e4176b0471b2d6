#include "planner/plan_call.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include "support/refusal.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

bool is_written(const Tensor& tensor) { return tensor.use == Use::write || tensor.use == Use::update; }

// Blocks side by side in one matrix have rows that interleave.
bool are_apart_in_each_row(const Tensor& a, const Place& at_a, const Tensor& b, const Place& at_b) {
  const auto pitch = [](const Tensor& tensor) {
    return tensor.rank() != 0 ? std::ranges::max(tensor.strides) * size_of(tensor.type) : 0;
  };
  const auto width = [&](const Tensor& tensor, const Place& place) {
    const auto outer = std::ranges::max_element(tensor.strides) - tensor.strides.begin();
    return place.bytes - ((tensor.shape[outer] - 1) * pitch(tensor));
  };
  if (pitch(a) == 0 || pitch(a) != pitch(b)) return false;
  const std::uint64_t ahead = ((at_b.offset % pitch(a)) + pitch(a) - (at_a.offset % pitch(a))) % pitch(a);
  return width(a, at_a) <= ahead && ahead + width(b, at_b) <= pitch(a);
}

}  // namespace

std::vector<Place> places_of(const LibraryCall& call, std::span<const Place> buffers) {
  std::vector<Place> places;
  std::size_t next = 0;
  for (const Tensor& tensor : call.call().tensors) {
    Place& place = places.emplace_back();
    if (tensor.use == Use::none) continue;
    place = {.region = buffers[next].region,
             .offset = buffers[next].offset + (call.operands()[next].offset() * size_of(tensor.type)),
             .bytes = tensor.span() * size_of(tensor.type)};
    ++next;
  }
  return places;
}

bool has_effect(const Call& call) {
  return llvm::any_of(call.tensors, [](const Tensor& tensor) { return is_written(tensor) && tensor.count() != 0; });
}

Call place_call(const LibraryCall& call, std::span<const Place> buffers,
                llvm::function_ref<std::uint64_t(std::uint32_t region)> alignment_of) {
  Call placed = call.call();
  const std::vector<Place> places = places_of(call, buffers);
  for (const auto [number, tensor, place] : llvm::enumerate(placed.tensors, places)) {
    if (place.bytes == 0) continue;
    tensor.alignment = llvm::MinAlign(llvm::MinAlign(alignment_of(place.region), vector_bytes), place.offset);
    for (std::size_t earlier = 0; earlier < number; ++earlier) {
      const Tensor& other = placed.tensors[earlier];
      if (!place.meets(places[earlier]) || (!is_written(tensor) && !is_written(other))) continue;
      if (are_apart_in_each_row(tensor, place, other, places[earlier])) continue;
      const bool may_be_same = llvm::is_contained(call.in_place(), std::pair<int, int>(earlier, number));
      if (!may_be_same || place != places[earlier] || tensor.strides != other.strides) {
        throw Refusal(
            text("{0} overlaps {1} in {2}, which writes one of them", tensor.name, other.name, placed.operation), "",
            may_be_same ? "They can be the very same elements, or apart." : "Give each memory of its own.");
      }
      tensor.same_as = other.same_as >= 0 ? other.same_as : static_cast<int>(earlier);
    }
  }
  return placed;
}

PlannedTask plan_call(const BoundTask& task, const std::string& provider) {
  const LibraryCall& call = *task.record->library;
  PlannedTask planned;
  if (!has_effect(call.call())) return planned;
  planned.steps.push_back({CallLibrary{provider}});
  Footprint& footprint = planned.footprint;
  for (const auto [tensor, place] : llvm::zip(call.call().tensors, places_of(call, task.buffers))) {
    if (place.bytes == 0) continue;
    if (tensor.use != Use::write) footprint.read.push_back(place);
    if (is_written(tensor)) footprint.written.push_back(place);
    if (tensor.use == Use::write && tensor.count() == tensor.span()) footprint.overwritten.push_back(place);
  }
  if (task.buffers.back().bytes != 0) footprint.written.push_back(task.buffers.back());
  return planned;
}

}  // namespace gyre
