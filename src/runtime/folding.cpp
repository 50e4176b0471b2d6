#include "runtime/folding.hpp"

#include <llvm/ADT/STLExtras.h>

namespace gyre {
namespace {

constexpr std::size_t max_whole_variants = 3;

}  // namespace

FoldingHistory::Values FoldingHistory::choose(Values values) {
  if (llvm::is_contained(whole_variants_, values)) return values;
  if (whole_variants_.size() < max_whole_variants) whole_variants_.push_back(values);
  has_changed_.resize(values.size());
  for (std::size_t field = 0; field < values.size(); ++field) {
    if (values[field] != whole_variants_.front()[field]) has_changed_[field] = true;
  }
  if (whole_variants_.back() == values) return values;
  for (std::size_t field = 0; field < values.size(); ++field) {
    if (has_changed_[field]) values[field].reset();
  }
  return values;
}

}  // namespace gyre
