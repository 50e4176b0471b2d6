#include "planner/evaluator.hpp"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <bit>

namespace gyre {
namespace {

using Bits = std::optional<std::uint64_t>;

Bits divide(Op op, unsigned width, std::int64_t a, std::int64_t b) {
  if (b == 0) return std::nullopt;
  const auto mask = llvm::maskTrailingOnes<std::uint64_t>(width);
  if (op == Op::udiv) return (a & mask) / (b & mask);
  if (op == Op::urem) return (a & mask) % (b & mask);
  if (b == -1) return op == Op::sdiv ? -static_cast<std::uint64_t>(a) : 0;
  return op == Op::sdiv ? a / b : a % b;
}

Bits compute_bits(Op op, unsigned width, std::int64_t a, std::int64_t b) {
  const auto mask = llvm::maskTrailingOnes<std::uint64_t>(width);
  const std::uint64_t x = a & mask;
  const std::uint64_t y = b & mask;
  std::int64_t product = 0;
  switch (op) {
    case Op::add: return x + y;
    case Op::sub: return x - y;
    case Op::mul: return x * y;
    case Op::mul_overflows: return llvm::MulOverflow(a, b, product) != 0 || !llvm::isIntN(width, product);
    case Op::sdiv:
    case Op::udiv:
    case Op::srem:
    case Op::urem: return divide(op, width, a, b);
    case Op::shl: return y < width ? Bits(x << y) : std::nullopt;
    case Op::lshr: return y < width ? Bits(x >> y) : std::nullopt;
    case Op::ashr: return y < width ? Bits(a >> y) : std::nullopt;
    case Op::bit_and: return x & y;
    case Op::bit_or: return x | y;
    case Op::bit_xor: return x ^ y;
    case Op::smin: return std::min(a, b);
    case Op::smax: return std::max(a, b);
    case Op::umin: return std::min(x, y);
    case Op::umax: return std::max(x, y);
    case Op::eq: return a == b;
    case Op::slt: return a < b;
    case Op::ult: return x < y;
    case Op::zext: return x;
    case Op::resize: return a;
    case Op::leading_zeros: return width - std::bit_width(x);
    case Op::trailing_zeros: return std::countr_zero(x | ~mask);
    case Op::popcount: return std::popcount(x);
    default: return std::nullopt;
  }
}

}  // namespace

Known apply(const Node& node, unsigned operand_width, std::int64_t a, std::int64_t b) {
  const Bits bits = compute_bits(node.op, operand_width, a, b);
  return bits ? Known(llvm::SignExtend64(*bits, node.width)) : std::nullopt;
}

Evaluator::Evaluator(const TaskSummary& summary, std::span<const Known> fields)
    : nodes_(summary.nodes),
      fields_(fields),
      indices_(summary.loops.size()),
      variables_(summary.variable_count),
      memos_(summary.nodes.size()) {}

Known Evaluator::operator()(NodeId id) {
  Memo& memo = memos_[id];
  if (memo.epoch != epoch_) memo = {.epoch = epoch_, .value = compute(nodes_[id])};
  return memo.value;
}

Known Evaluator::compute(const Node& node) {
  Evaluator& evaluate = *this;
  switch (node.op) {
    case Op::constant: return node.value;
    case Op::field: return fields_[node.value];
    case Op::index: return indices_[node.value];
    case Op::variable: return variables_[node.value];
    case Op::opaque: return std::nullopt;
    case Op::select: {
      const Known condition = evaluate(node.c);
      return condition ? evaluate(*condition != 0 ? node.a : node.b) : std::nullopt;
    }
    default: break;
  }
  const Known a = evaluate(node.a);
  const Known b = node.op >= Op::zext ? 0 : evaluate(node.b);
  if (a && b) return apply(node, nodes_[node.a].width, *a, *b);
  if (node.op == Op::bit_and && (a == 0 || b == 0)) return 0;
  if (node.op == Op::bit_or && (a == -1 || b == -1)) return -1;
  return std::nullopt;
}

}  // namespace gyre
