// Integer expressions over a task's arguments and loop indices, in a form that needs no LLVM to evaluate. They let a
// plan reason about new sizes and values without compiling anything.
#pragma once

#include <cstdint>
#include <vector>

namespace gyre {

using NodeId = std::uint32_t;

enum class Op : std::uint8_t {
  constant,  // `value`
  field,     // The task's field number `value`.
  index,     // The iteration, from 0, of loop number `value`.
  variable,  // The launch script's variable number `value`.
  opaque,    // Not known to the host. `value` is 1 if it is the same throughout one launch.
  add,
  sub,
  mul,
  mul_overflows,
  sdiv,
  udiv,
  srem,
  urem,
  shl,
  lshr,
  ashr,
  bit_and,
  bit_or,
  bit_xor,
  smin,
  smax,
  umin,
  umax,
  eq,
  slt,
  ult,
  select,
  // Operations of one operand, from here on.
  zext,
  resize,  // Sign extension or truncation.
  leading_zeros,
  trailing_zeros,
  popcount,
};

/// Values are kept sign-extended from `width` bits, so a true condition is -1.
struct Node {
  Op op = Op::opaque;
  std::uint8_t width = 64;
  bool no_wrap = false;  // Signed overflow would be undefined behaviour.
  bool known = false;    // Nothing opaque lies below.
  NodeId a = 0;
  NodeId b = 0;
  NodeId c = 0;
  std::int64_t value = 0;

  void serialize(auto& archive) { archive(op, width, no_wrap, known, a, b, c, value); }
};

/// Operands come before their users.
using Nodes = std::vector<Node>;

// Expressions do not see real addresses. Each buffer gets a made-up one, far from the others.
inline constexpr int address_shift = 48;

constexpr std::int64_t nominal_address(std::size_t buffer) {
  return static_cast<std::int64_t>(buffer + 1) << address_shift;
}

/// The buffer that a nominal address is in or near, or -1 for a null pointer.
constexpr std::int64_t nominal_buffer(std::int64_t address) {
  return (((address >> (address_shift - 1)) + 1) >> 1) - 1;
}

}  // namespace gyre
