// Computes expressions for given fields, loop indices and script variables.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler/summary.hpp"

namespace gyre {

/// Empty where the host does not know.
using Known = std::optional<std::int64_t>;

/// One operation on known operands. Empty if it is undefined for them.
Known apply(const Node& node, unsigned operand_width, std::int64_t a, std::int64_t b);

class Evaluator {
 public:
  /// Looks at `fields` again after each `reset`.
  Evaluator(const TaskSummary& summary, std::span<const Known> fields);

  Known operator()(NodeId id);
  void set_index(std::uint32_t loop, Known value) { assign(indices_[loop], value); }
  void set_variable(std::uint32_t variable, Known value) { assign(variables_[variable], value); }
  void reset() { ++epoch_; }

 private:
  struct Memo {
    std::uint64_t epoch = 0;
    Known value{};
  };

  void assign(Known& place, Known value) {
    place = value;
    reset();
  }
  Known compute(const Node& node);

  const Nodes& nodes_;
  std::span<const Known> fields_;
  std::vector<Known> indices_;
  std::vector<Known> variables_;
  std::vector<Memo> memos_;
  std::uint64_t epoch_ = 1;
};

}  // namespace gyre
