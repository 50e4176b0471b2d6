#include "planner/describe_program.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <array>
#include <gyre/library.hpp>

#include "support/text.hpp"

namespace gyre {
namespace {

constexpr std::array memory_names{"host", "pinned host", "device", "temp", "scratch", "kept", "working", "staging"};

struct Describer {
  const Program& program;
  const detail::TaskRecord& task;

  std::string operator()(const Drive& /*step*/) const { return text("drive \"{0}\" from the host", task.name); }
  std::string operator()(const CallHost& /*step*/) const { return text("call \"{0}\" on the host", task.name); }
  std::string operator()(const CheckStatus& /*step*/) const { return "check for failure"; }
  std::string operator()(const ReleaseInputs& /*step*/) const { return "release the inputs"; }

  std::string operator()(const CallLibrary& step) const {
    return text("call \"{0}\", {1}{2}", task.name, task.library->call().operation,
                step.provider.empty() ? "" : " of " + step.provider);
  }

  std::string operator()(const Copy& step) const {
    return text("{0} r{1} bytes {2}..{3} to r{4}", kind_of(step, program), step.from.region, step.from.offset,
                step.from.end(), step.to.region);
  }

  std::string operator()(const Launch& step) const {
    std::string extents = step.varies ? "a count from a Param" : "a count on the device";
    if (step.extents) {
      const auto [x, y, z] = *step.extents;
      extents = (z != 1 ? text("{0} x ", z) : "") + (y != 1 || z != 1 ? text("{0} x ", y) : "") + std::to_string(x);
    }
    if (task.grid) {
      const Size3& threads = task.grid->threads;
      extents += text(" groups of {0} threads", threads.x * threads.y * threads.z);
      if (step.shared_bytes != 0) extents += text(" and {0} shared bytes", step.shared_bytes);
    }
    if (step.batch) extents += text(", a batch from {0}", step.batch->first);
    return text("launch \"{0}\" kernel {1} over {2}", task.name, step.kernel, extents);
  }

  std::string operator()(const Repeat& step) const {
    if (!step.word) return text("repeat {0} times", step.rounds);
    return "repeat until the device is done" +
           (step.rounds != Repeat::unlimited ? text(", at most {0} times", step.rounds) : "");
  }
};

std::vector<StepInfo::Range> describe(const std::vector<Place>& places) {
  std::vector<StepInfo::Range> ranges(places.size());
  llvm::transform(places, ranges.begin(),
                  [](const Place& place) { return StepInfo::Range{place.region, place.offset, place.end()}; });
  return ranges;
}

std::vector<StepInfo> describe(const std::vector<Step>& steps, const Program& program,
                               std::span<const BoundTask> tasks) {
  std::vector<StepInfo> described;
  for (const Step& step : steps) {
    const auto* repeat = std::get_if<Repeat>(&step.action);
    described.push_back({.description = std::visit(Describer{program, *tasks[step.task].record}, step.action),
                         .after = {step.after.begin(), step.after.end()},
                         .overlaps = step.overlaps,
                         .reads = describe(step.footprint.read),
                         .writes = describe(step.footprint.written),
                         .body = repeat != nullptr ? describe(repeat->body, program, tasks) : std::vector<StepInfo>()});
  }
  return described;
}

void write_text(const std::vector<StepInfo>& steps, std::size_t depth, std::string& listing) {
  for (const auto [number, step] : llvm::enumerate(steps)) {
    listing += text("{0}{1,3}: {2}", std::string(4 * depth, ' '), number, step.description);
    if (!step.after.empty()) listing += text(", after {0:$[ ]}", llvm::iterator_range(step.after));
    if (step.overlaps) listing += text(", launched during {0}", *step.overlaps);
    listing += '\n';
    write_text(step.body, depth + 1, listing);
  }
}

// In a label a backslash starts a directive, and an ampersand an entity.
std::string quoted(const std::string& label) {
  std::string result = "\"";
  for (const char letter : label) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter == '&' ? "&amp;" : std::string(1, static_cast<unsigned char>(letter) < ' ' ? ' ' : letter);
  }
  return result + '"';
}

void write_dot(const std::vector<StepInfo>& steps, const std::string& prefix, std::string& listing) {
  for (const auto [number, step] : llvm::enumerate(steps)) {
    const std::string name = prefix + std::to_string(number);
    if (!step.body.empty()) listing += "  subgraph cluster_" + name + " {\n";
    listing += text("  {0} [label={1}];\n", name, quoted(step.description));
    write_dot(step.body, name + "_", listing);
    if (!step.body.empty()) listing += "  }\n";
    for (const std::size_t earlier : step.after)
      listing +=
          text("  {0}{1} -> {2}{3};\n", prefix, earlier, name, step.overlaps == earlier ? " [style=dashed]" : "");
  }
}

}  // namespace

const char* kind_of(const Copy& copy, const Program& program) {
  if (!program.is_on_host(copy.from)) return "download";
  return program.is_on_host(copy.to) ? "stage" : "upload";
}

std::vector<StepInfo> describe_steps(const Program& program, std::span<const BoundTask> tasks) {
  return describe(program.steps, program, tasks);
}

std::string to_text(const Program& program, std::span<const BoundTask> tasks) {
  std::string listing;
  for (const auto [number, region] : llvm::enumerate(program.regions)) {
    if (region.bytes == 0) continue;
    listing += text("{0,3}: {1}, {2} bytes\n", text("r{0}", number),
                    memory_names.at(static_cast<std::size_t>(region.memory)), region.bytes);
  }
  write_text(describe_steps(program, tasks), 0, listing);
  return listing;
}

std::string to_dot(const Program& program, std::span<const BoundTask> tasks) {
  std::string listing = "digraph {\n  node [shape=box];\n";
  write_dot(describe_steps(program, tasks), "step", listing);
  return listing + "}\n";
}

}  // namespace gyre
