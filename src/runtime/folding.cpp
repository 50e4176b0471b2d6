#include "runtime/folding.hpp"

#include <llvm/ADT/STLExtras.h>

#include <map>

namespace gyre {
namespace {

constexpr std::size_t max_whole_variants = 3;

std::vector<FieldFact> true_of_both(const std::vector<FieldFact>& before, const std::vector<FieldFact>& now) {
  std::vector<FieldFact> both;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> first_alike;
  for (const auto [field, old, current] : llvm::enumerate(before, now)) {
    both.push_back({.value = old.value == current.value ? old.value : std::nullopt,
                    .same_as = first_alike.try_emplace({old.same_as, current.same_as}, field).first->second,
                    .is_round = old.is_round && current.is_round,
                    .is_small = old.is_small && current.is_small});
  }
  return both;
}

}  // namespace

std::vector<FieldFact> FoldingHistory::choose(const std::vector<FieldFact>& now) {
  if (llvm::is_contained(whole_variants_, now)) return now;
  always_true_ = whole_variants_.empty() ? now : true_of_both(always_true_, now);
  if (whole_variants_.size() == max_whole_variants) return always_true_;
  return whole_variants_.emplace_back(now);
}

}  // namespace gyre
