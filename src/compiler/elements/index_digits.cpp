#include "compiler/elements/index_digits.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>

namespace gyre {
namespace {

using namespace llvm;
using Digits = std::optional<IndexDigits>;

constexpr int max_depth = 16;
constexpr double largest_value = 0x1p48;

// No factor is negative, so the largest value shows whether anything has wrapped.
Digits within(Digits digits, unsigned bits) {
  if (!digits) return digits;
  double most = std::abs(static_cast<double>(digits->constant));
  for (const auto& term : digits->terms) most += static_cast<double>(term.factor) * static_cast<double>(term.count - 1);
  const bool fits = most < std::min(largest_value, std::ldexp(1, static_cast<int>(bits) - 1));
  return fits && (bits == 64 || digits->constant >= 0) ? digits : std::nullopt;
}

Digits sum(Digits a, const Digits& b) {
  if (!a || !b) return std::nullopt;
  a->constant += b->constant;
  auto all = std::exchange(a->terms, {});
  append_range(all, b->terms);
  std::ranges::sort(all, {}, &IndexDigits::Term::step);
  for (const IndexDigits::Term& term : all) {
    if (term.count == 1) continue;
    IndexDigits::Term* last = a->terms.empty() ? nullptr : &a->terms.back();
    if (last != nullptr && term.step % (last->step * last->count) != 0) return std::nullopt;
    if (last != nullptr && term.step == last->step * last->count && term.factor == last->factor * last->count) {
      last->count *= term.count;
    } else {
      a->terms.push_back(term);
    }
  }
  return a;
}

Digits product(Digits a, std::int64_t factor) {
  if (!a || factor <= 0 || MulOverflow(a->constant, factor, a->constant) != 0) return std::nullopt;
  for (IndexDigits::Term& term : a->terms) {
    if (MulOverflow(term.factor, factor, term.factor) != 0) return std::nullopt;
  }
  return within(a, 64);
}

Digits divide(Digits a, std::int64_t divisor, bool wants_remainder) {
  if (!a || divisor <= 0 || a->constant != 0 || a->terms.size() > 1) return std::nullopt;
  if (a->terms.empty()) return a;
  IndexDigits::Term& term = a->terms.front();
  divisor = std::min(divisor, term.count);
  if (term.factor != 1 || term.count % divisor != 0) return std::nullopt;
  term = wants_remainder ? IndexDigits::Term{term.step, divisor}
                         : IndexDigits::Term{term.step * divisor, term.count / divisor};
  return sum(a, IndexDigits());
}

struct Reader {
  [[nodiscard]] Digits read(const Value* value, int depth) const {
    if (depth > max_depth) return std::nullopt;
    if (value->getType()->isPointerTy()) return within(read_address(value, depth + 1), 64);
    const unsigned bits = value->getType()->getScalarSizeInBits();
    return value->getType()->isIntegerTy() && bits <= 64 ? within(read_integer(value, depth + 1), bits) : std::nullopt;
  }

  [[nodiscard]] Digits read_address(const Value* value, int depth) const {
    const auto* step = dyn_cast<GEPOperator>(value);
    if (step == nullptr) return IndexDigits{.base = value};
    SmallMapVector<Value*, APInt, 4> scaled;
    APInt constant(64, 0);
    if (!step->collectOffset(layout, 64, scaled, constant)) return std::nullopt;
    Digits digits =
        sum(read(step->getPointerOperand(), depth), within(IndexDigits{.constant = constant.getSExtValue()}, 64));
    for (const auto& [index, scale] : scaled) digits = sum(digits, product(read(index, depth), scale.getSExtValue()));
    return digits;
  }

  [[nodiscard]] Digits read_integer(const Value* value, int depth) const {
    if (isa<Argument>(value)) return sum(IndexDigits{.terms = {{.count = count}}}, IndexDigits());
    if (const auto* constant = dyn_cast<ConstantInt>(value)) return IndexDigits{.constant = constant->getSExtValue()};
    if (isa<ZExtInst, SExtInst, TruncInst, FreezeInst>(value)) return read(cast<User>(value)->getOperand(0), depth);
    const auto* operation = dyn_cast<BinaryOperator>(value);
    if (operation == nullptr) return std::nullopt;
    Digits a = read(operation->getOperand(0), depth);
    Digits b = read(operation->getOperand(1), depth);
    if (!a || !b) return std::nullopt;
    const auto* either = dyn_cast<PossiblyDisjointInst>(operation);
    if (operation->getOpcode() == Instruction::Add || (either != nullptr && either->isDisjoint())) return sum(a, b);
    if (operation->isCommutative() && a->terms.empty()) std::swap(a, b);
    if (!b->terms.empty() || b->constant < 0) return std::nullopt;
    const std::int64_t constant = b->constant;
    const std::int64_t power = constant < 48 ? std::int64_t{1} << constant : 0;
    switch (operation->getOpcode()) {
      case Instruction::Mul: return product(a, constant);
      case Instruction::Shl: return product(a, power);
      case Instruction::UDiv:
      case Instruction::SDiv: return divide(a, constant, false);
      case Instruction::LShr:
      case Instruction::AShr: return divide(a, power, false);
      case Instruction::URem:
      case Instruction::SRem: return divide(a, constant, true);
      case Instruction::And: return isMask_64(constant) ? divide(a, constant + 1, true) : std::nullopt;
      default: return std::nullopt;
    }
  }

  std::int64_t count;
  const DataLayout& layout;
};

}  // namespace

std::optional<Shape> IndexDigits::strides_in(const Tensor& tensor) const {
  Shape strides(tensor.rank());
  for (const auto [extent, step, stride] : zip(tensor.shape, tensor.strides, strides)) {
    for (const Term& term : terms) {
      const std::int64_t end = term.step * term.count;
      if (extent == 1 || step % end == 0 || term.step % (step * extent) == 0) continue;
      if (step % term.step != 0 || end % (step * extent) != 0) return std::nullopt;
      stride = term.factor * (step / term.step);
    }
  }
  return strides;
}

std::optional<IndexDigits> read_digits(const Value* value, std::int64_t count, const DataLayout& layout) {
  return Reader{count, layout}.read(value, 0);
}

}  // namespace gyre
