// Makes the map that follows a library task, or comes before it, a part of its call.
#pragma once

#include <deque>

#include "optimiser/libraries/rewrite_call.hpp"
#include "optimiser/liveness.hpp"
#include "optimiser/optimise.hpp"

namespace gyre {

struct Offer {
  Fold fold;
  FoldedCall folded;
  // What it would replace.
  const TaskPlan& call;
  const TaskPlan* before = nullptr;
  const TaskPlan* after = nullptr;

  [[nodiscard]] llvm::SmallVector<const TaskPlan*> tasks() const {
    return llvm::to_vector(llvm::make_filter_range(std::array{before, &call, after}, std::identity()));
  }
};

/// The providers and the device, which the optimiser does not reach itself. Both methods throw a `Refusal` for no.
class FoldServer {
 public:
  FoldServer() = default;
  FoldServer(const FoldServer&) = delete;
  FoldServer& operator=(const FoldServer&) = delete;
  virtual ~FoldServer() = default;

  /// Whether an offer is worth working out.
  virtual void check(const TaskPlan& call, Fold fold) = 0;
  virtual TaskPlan serve(Offer offer) = 0;
};

/// `live` is what is read after all groups. The new calls are put in `calls`.
void fold_into_calls(Groups& groups, const Liveness& live, const OptimiserContext& context, std::deque<Piece>& calls);

}  // namespace gyre
