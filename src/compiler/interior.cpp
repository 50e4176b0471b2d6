#include "compiler/interior.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/kernel_abi.hpp"
#include "compiler/scalar_analysis.hpp"

namespace gyre {
namespace {

using namespace llvm;

constexpr std::int64_t max_offset = 64;
// Margins that take more of a dimension than one part in this many are not worth a second copy of the body.
constexpr std::int64_t max_margin_share = 8;

struct Offsets {
  std::int64_t least;
  std::int64_t most;
};

class InteriorFinder {
 public:
  InteriorFinder(Function& body, ArrayRef<Value*> extents)
      : body_(body), extents_(extents), dominators_(body), loops_(dominators_), analysis_(body, dominators_, loops_) {}

  Margins run() {
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&body_)) {
      for (Instruction& instruction : make_early_inc_range(*block)) {
        Value* known = simplified(instruction);
        if (known == nullptr) continue;
        analysis_.evolution.forgetValue(&instruction);
        instruction.replaceAllUsesWith(known);
        instruction.eraseFromParent();
      }
    }
    return margins_;
  }

 private:
  Value* simplified(Instruction& instruction) {
    if (auto* extreme = dyn_cast<MinMaxIntrinsic>(&instruction)) {
      const std::optional<bool> outcome = decide(extreme->getPredicate(), extreme->getLHS(), extreme->getRHS(), true);
      return outcome ? extreme->getArgOperand(*outcome ? 0 : 1) : nullptr;
    }
    auto* comparison = dyn_cast<ICmpInst>(&instruction);
    if (comparison == nullptr) return nullptr;
    const std::optional<bool> outcome =
        decide(comparison->getPredicate(), comparison->getOperand(0), comparison->getOperand(1));
    return outcome ? ConstantInt::getBool(comparison->getType(), *outcome) : nullptr;
  }

  // With `ignores_ties` the answer may be wrong where the operands are equal.
  std::optional<bool> decide(CmpInst::Predicate predicate, Value* left, Value* right, bool ignores_ties = false) {
    using namespace PatternMatch;
    if (!left->getType()->isIntegerTy(32) && !left->getType()->isIntegerTy(64)) return std::nullopt;
    // LLVM spells `a < 0 || b < 0` as `(a | b) < 0`.
    Value* a = nullptr;
    Value* b = nullptr;
    const bool tests_sign = (predicate == CmpInst::ICMP_SLT && match(right, m_Zero())) ||
                            (predicate == CmpInst::ICMP_SGT && match(right, m_AllOnes()));
    if (tests_sign && match(left, m_Or(m_Value(a), m_Value(b)))) {
      const std::optional<bool> outcome = decide(predicate, a, right);
      return outcome && outcome == decide(predicate, b, right) ? outcome : std::nullopt;
    }
    for (std::size_t dimension = 0; dimension < extents_.size(); ++dimension) {
      if (const auto outcome = decide_along(dimension, predicate, left, right, ignores_ties)) return outcome;
      if (const auto outcome =
              decide_along(dimension, CmpInst::getSwappedPredicate(predicate), right, left, ignores_ties))
        return outcome;
    }
    return std::nullopt;
  }

  // What `value - base` can be, if that is small.
  std::optional<Offsets> offsets(Value* value, Value* base) {
    ScalarEvolution& evolution = analysis_.evolution;
    const SCEV* narrowed = evolution.getTruncateOrNoop(evolution.getSCEV(base), value->getType());
    const ConstantRange range = evolution.getSignedRange(evolution.getMinusSCEV(evolution.getSCEV(value), narrowed));
    const Offsets result{.least = range.getSignedMin().getSExtValue(), .most = range.getSignedMax().getSExtValue()};
    return result.least >= -max_offset && result.most <= max_offset ? std::optional(result) : std::nullopt;
  }

  std::optional<bool> decide_along(std::size_t dimension, CmpInst::Predicate predicate, Value* position, Value* edge,
                                   bool ignores_ties) {
    Argument* index = KernelAbi::index(body_, dimension);
    const std::optional<Offsets> moved = offsets(position, index);
    if (!moved) return std::nullopt;
    Value* extent = extents_[dimension];
    const bool is_unsigned = CmpInst::isUnsigned(predicate);
    const auto holds = [&](int left, int right) {
      return ICmpInst::compare(APInt(8, left), APInt(8, right), predicate);
    };

    std::int64_t low = is_unsigned ? -moved->least : 0;
    std::int64_t high = 0;
    bool outcome = false;
    if (const auto start = offsets(edge, ConstantInt::get(index->getType(), 0))) {
      if (is_unsigned && start->least < 0) return std::nullopt;
      outcome = holds(1, 0);
      low = std::max(low, start->most - moved->least + (ignores_ties || holds(0, 0) == outcome ? 0 : 1));
    } else if (const auto end = offsets(edge, extent)) {
      outcome = holds(0, 1);
      high = moved->most - end->least - (ignores_ties || holds(0, 0) == outcome ? 1 : 0);
    } else {
      return std::nullopt;
    }
    low = std::max(low, margins_.low[dimension]);
    high = std::max(high, margins_.high[dimension]);
    const auto* size = dyn_cast<ConstantInt>(extent);
    if (size != nullptr && (low + high) * max_margin_share > size->getSExtValue()) return std::nullopt;
    margins_.low[dimension] = low;
    margins_.high[dimension] = high;
    return outcome;
  }

  Function& body_;
  ArrayRef<Value*> extents_;
  DominatorTree dominators_;
  LoopInfo loops_;
  ScalarAnalysis analysis_;
  Margins margins_;
};

}  // namespace

Margins assume_interior(Function& body, ArrayRef<Value*> extents) { return InteriorFinder(body, extents).run(); }

}  // namespace gyre
