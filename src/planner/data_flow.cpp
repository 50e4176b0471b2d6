#include "planner/data_flow.hpp"

#include <llvm/ADT/STLExtras.h>

namespace gyre {

DataFlow::DataFlow(const GraphView& graph, const MemoryLayout& layout, Program& program, StepList& steps)
    : graph_(graph),
      program_(program),
      copier_(program, steps, graph.options.batch_bytes),
      states_(graph.regions.size()) {
  program.uses.resize(graph.modes.size());
  for (const auto [number, state] : llvm::enumerate(states_)) {
    state.home.region = number;
    if (!graph.is_kept(number)) continue;
    state.home.region = program.add_region(Memory::kept, graph.regions[number].bytes);
    program.regions.back().place = number;
  }
  const auto add_working = [&](std::uint32_t user, std::uint64_t bytes) {
    if (graph.regions[user].memory == Memory::temp) program.temp_bytes += bytes;
    return program.add_region(Memory::working, bytes);
  };
  for (const Block& block : layout.blocks) {
    const std::uint32_t home = add_working(block.regions[0], block.bytes);
    for (const std::uint32_t region : block.regions) states_[region].home.region = home;
  }
  for (const auto& [region, bytes] : layout.windows) {
    for (std::size_t window = 0; window < layout.windows_each; ++window)
      states_[region].windows.push_back(add_working(region, bytes));
  }
  for (std::uint32_t task = graph.first; task < graph.end; ++task) {
    for (const Place& place : graph.planned[task].footprint.written) states_[place.region].last_writer = task;
  }
}

Address DataFlow::address_of(const Place& place) const {
  const Address& home = states_[place.region].home;
  return {.region = home.region, .offset = home.offset + static_cast<std::int64_t>(place.offset)};
}

Footprint DataFlow::on_device(const Footprint& footprint) const {
  Footprint moved{.read = footprint.read, .written = footprint.written, .overwritten = {}};
  for (Place& place : llvm::concat<Place>(moved.read, moved.written))
    place = states_[place.region].home.at(place.range());
  return moved;
}

void DataFlow::note_use(const Footprint& footprint) {
  for (const Place& place : footprint.read) {
    if (place.region < program_.uses.size()) program_.uses[place.region].read.insert(place.range());
  }
  for (const Place& place : footprint.written) {
    if (place.region < program_.uses.size()) program_.uses[place.region].written.insert(place.range());
  }
}

void DataFlow::copy(const Place& place, bool is_upload, std::uint32_t task) {
  // Batches are copied in order, so that the first can start early.
  std::optional<std::uint32_t> none;
  std::optional<std::uint32_t>& in_line = in_batch_ ? last_of_batches_[is_upload ? 1 : 0] : none;
  std::optional<std::uint32_t>& last = graph_.options.overlap ? in_line : last_on_device;
  const Place there = states_[place.region].home.at(place.range());
  last = copier_.add(is_upload ? place : there, is_upload ? there : place, task,
                     last ? std::vector{*last} : std::vector<std::uint32_t>());
}

void DataFlow::upload_missing(const Place& needed, std::uint32_t task) {
  if (!graph_.is_copied(needed.region)) return;
  const RangeSet& kept = graph_.modes[needed.region].kept;
  RangeSet& current = states_[needed.region].current;
  for (const Range& missing : current.missing(needed.range())) {
    for (const Range& part : kept.within(missing)) program_.uses[needed.region].needed.insert(part);
    for (const Range& part : kept.missing(missing)) copy(place_of(needed.region, part), true, task);
  }
  current.insert(needed.range());
}

void DataFlow::download_changed(const Place& place) {
  State& state = states_[place.region];
  for (const Range& part : state.changed.within(place.range())) copy(place_of(place.region, part), false, state.writer);
  state.changed.erase(place.range());
}

void DataFlow::before_kernels(const Footprint& footprint, std::uint32_t task) {
  note_use(footprint);
  for (const Place& place : footprint.read) upload_missing(place, task);
  for (const Place& place : footprint.overwritten) states_[place.region].current.insert(place.range());
  // What may be written is copied back whole, so the bytes that may not be must come from the host first.
  for (const Place& place : footprint.written) {
    if (!graph_.is_copied(place.region)) continue;
    upload_missing(place, task);
    State& state = states_[place.region];
    state.writer = task;
    for (const Range& part : graph_.modes[place.region].on_demand.missing(place.range())) state.changed.insert(part);
  }
}

void DataFlow::before_host_task(const Footprint& footprint, std::uint32_t task) {
  note_use(footprint);
  for (const Place& place : llvm::concat<const Place>(footprint.read, footprint.written)) {
    if (!graph_.is_copied(place.region)) continue;
    for (const Range& part : graph_.modes[place.region].on_demand.within(place.range())) {
      upload_missing(place_of(place.region, part), task);
      states_[place.region].changed.insert(part);
    }
    download_changed(place);
  }
}

void DataFlow::after_host_task(const Footprint& footprint, std::uint32_t task) {
  for (const Place& place : footprint.written) {
    if (!graph_.is_copied(place.region)) continue;
    states_[place.region].current.erase(place.range());
    for (const Range& part : graph_.modes[place.region].kept.within(place.range())) {
      copy(place_of(place.region, part), true, task);
      states_[place.region].current.insert(part);
    }
  }
}

void DataFlow::begin_batch(const std::vector<Portion>& batch) {
  in_batch_ = true;
  for (const auto& [region, hull] : find_hulls(batch)) {
    State& state = states_[region];
    if (state.windows.empty()) continue;
    state.home = {.region = state.windows[state.turns++ % state.windows.size()],
                  .offset = -static_cast<std::int64_t>(window_start(hull))};
    state.current = {};
  }
}

void DataFlow::end_batch(const Stage& stage, std::size_t batch) {
  const Hulls next = batch + 1 < stage.batches.size() ? find_hulls(stage.batches[batch + 1]) : Hulls();
  for (const Portion& piece : stage.batches[batch]) {
    for (const Place& place : piece.footprint.written) {
      const State& state = states_[place.region];
      RangeSet not_done;
      if (state.windows.empty()) not_done.insert(next.lookup(place.region).range());
      if (state.windows.empty() && state.last_writer >= stage.end) continue;
      for (const Range& done : not_done.missing(place.range())) download_changed(place_of(place.region, done));
    }
  }
  in_batch_ = false;
}

void DataFlow::finish() {
  for (std::uint32_t region = 0; region < graph_.modes.size(); ++region)
    download_changed({.region = region, .bytes = graph_.regions[region].bytes});
}

}  // namespace gyre
