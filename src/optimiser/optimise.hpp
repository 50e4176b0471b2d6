// Rewrites the tasks of one graph into fewer that do the same. The source file lists its passes in order.
#pragma once

#include <llvm/ADT/SetVector.h>

#include <set>

#include "optimiser/write_recipe.hpp"

namespace gyre {

/// Lines for `Plan::explain`, each once.
using Notes = llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>>;

class FoldServer;

struct OptimiserContext {
  const DeviceTraits& device;
  const Choices& choices;
  std::span<const Region> regions;
  /// Analyses and plans each. One that the compiler refuses comes back empty.
  llvm::function_ref<std::vector<std::optional<TaskPlan>>(std::vector<Fusion>)> plan;
  Notes& notes;
  FoldServer* folds = nullptr;  // Null if there is no device, and so no provider.
};

std::vector<TaskPlan> optimise(std::vector<TaskPlan> tasks, const OptimiserContext& context);

}  // namespace gyre
