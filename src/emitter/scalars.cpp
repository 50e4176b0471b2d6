#include "emitter/scalars.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/math_functions.hpp"
#include "support/refusal.hpp"
#include "support/text.hpp"

namespace gyre::emitter {
namespace {

using namespace llvm;

unsigned room_of(const Type* type) { return width_of(type) <= 32 ? 32 : 64; }

std::string as_real(const Scalar& value) {
  return value.type->isHalfTy() ? text("gyre_widen({0})", value.code) : value.code;
}

// Rounding twice does no harm to the result of one operation on halves, which a float holds closely enough.
std::string from_real(const Type* type, const std::string& code, bool is_double = false) {
  if (type->isHalfTy()) return text("gyre_{0}_half({1})", is_double ? "double" : "float", code);
  return text("({0})({1})", type_name(type), code);
}

std::string math_call(StringRef name, const Type* result, ArrayRef<Scalar> operands, const Dialect& dialect) {
  const bool is_double = any_of(operands, [](const Scalar& operand) { return operand.type->isDoubleTy(); });
  const auto passed = map_to_vector(operands, [](const Scalar& operand) {
    return operand.type->isIntegerTy() ? as_signed(operand) : as_real(operand);
  });
  const std::string call = text("{0}{1}({2})", name, is_double ? "" : dialect.float_suffix, join(passed, ", "));
  return result->isIntegerTy() ? from_bits(result, call) : from_real(result, call);
}

std::string arithmetic(unsigned opcode, const Scalar& a, const Scalar& b) {
  const auto plain = [&](const char* sign) { return from_bits(a.type, a.code + sign + b.code); };
  const auto with_signs = [&](const char* sign) { return from_bits(a.type, as_signed(a) + sign + as_signed(b)); };
  const auto real = [&](const char* sign) { return from_real(a.type, as_real(a) + sign + as_real(b)); };
  // LLVM may shift too far where it does not use the result.
  const auto shift = [&](const std::string& shifted, const char* sign) {
    return from_bits(a.type, text("{0}{1}({2} & {3})", shifted, sign, b.code, room_of(a.type) - 1));
  };
  switch (opcode) {
    case Instruction::Add: return plain(" + ");
    case Instruction::Sub: return plain(" - ");
    case Instruction::Mul: return plain(" * ");
    case Instruction::UDiv: return plain(" / ");
    case Instruction::URem: return plain(" % ");
    case Instruction::SDiv: return with_signs(" / ");
    case Instruction::SRem: return with_signs(" % ");
    case Instruction::Shl: return shift(a.code, " << ");
    case Instruction::LShr: return shift(a.code, " >> ");
    case Instruction::AShr: return shift(as_signed(a), " >> ");
    case Instruction::And: return plain(" & ");
    case Instruction::Or: return plain(" | ");
    case Instruction::Xor: return plain(" ^ ");
    case Instruction::FAdd: return real(" + ");
    case Instruction::FSub: return real(" - ");
    case Instruction::FMul: return real(" * ");
    case Instruction::FDiv: return real(" / ");
    default: refuse(Instruction::getOpcodeName(opcode));
  }
}

std::string compare(CmpInst::Predicate predicate, const Scalar& a, const Scalar& b) {
  if (CmpInst::isIntPredicate(predicate)) {
    constexpr std::array signs{" == ", " != ", " > ", " >= ", " < ", " <= ", " > ", " >= ", " < ", " <= "};
    const auto view = CmpInst::isSigned(predicate) ? as_signed : bits_of;
    return view(a) + signs.at(predicate - CmpInst::FIRST_ICMP_PREDICATE) + view(b);
  }
  // Each that holds for NaN is the opposite of one that does not.
  if (predicate >= CmpInst::FCMP_UNO) return "!(" + compare(CmpInst::getInversePredicate(predicate), a, b) + ")";
  constexpr std::array ordered{"{0} < {1} && {0} > {1}",
                               "{0} == {1}",
                               "{0} > {1}",
                               "{0} >= {1}",
                               "{0} < {1}",
                               "{0} <= {1}",
                               "{0} < {1} || {0} > {1}",
                               "{0} == {0} && {1} == {1}"};
  return text(ordered.at(predicate), as_real(a), as_real(b));
}

std::string convert(unsigned opcode, const Type* to, const Scalar& from) {
  switch (opcode) {
    case Instruction::SExt: return from_bits(to, as_signed(from));
    case Instruction::FPTrunc:
    case Instruction::FPExt: return from_real(to, as_real(from), from.type->isDoubleTy());
    case Instruction::FPToUI: return from_bits(to, as_real(from));
    case Instruction::FPToSI: return from_bits(to, text("(i{0}){1}", room_of(to), as_real(from)));
    case Instruction::UIToFP: return from_real(to, from.code);
    case Instruction::SIToFP: return from_real(to, as_signed(from));
    default: return from_bits(to, bits_of(from));
  }
}

// The classes lie in the order of their bits, up to the sign.
std::string is_in_class(const Scalar& value, unsigned classes) {
  const fltSemantics& format = value.type->getFltSemantics();
  const unsigned top = width_of(value.type) - 1;
  const APInt infinity = APFloat::getInf(format).bitcastToAPInt();
  const std::array starts{APInt(top + 1, 0),
                          APInt(top + 1, 1),
                          APFloat::getSmallestNormalized(format).bitcastToAPInt(),
                          infinity,
                          infinity + 1,
                          APFloat::getQNaN(format).bitcastToAPInt(),
                          APInt::getSignMask(top + 1)};
  constexpr std::array positive{fcPosZero, fcPosSubnormal, fcPosNormal, fcPosInf, fcSNan, fcQNan};
  std::string test = "0";
  for (const auto [number, kind] : enumerate(positive)) {
    for (const bool is_negative : {false, true}) {
      if ((classes & (is_negative ? fneg(kind) : kind)) == 0) continue;
      const APInt first = is_negative ? starts[number] + starts.back() : starts[number];
      test += text(" || {0} - {1} < {2}", bits_of(value), literal(first), literal(starts[number + 1] - starts[number]));
    }
  }
  return test;
}

// `minimum` and `maximum` keep NaN, and put -0 below 0.
std::string extreme(bool is_maximum, const Scalar& a, const Scalar& b) {
  return text("{0} ? {1} : {2} ? {3} : {4} ? {5} : {6}", "(" + compare(CmpInst::FCMP_UNO, a, b) + ")",
              arithmetic(Instruction::FAdd, a, b), compare(CmpInst::FCMP_OEQ, a, b),
              from_bits(a.type, bits_of(a) + (is_maximum ? " & " : " | ") + bits_of(b)),
              compare(is_maximum ? CmpInst::FCMP_OGT : CmpInst::FCMP_OLT, a, b), a.code, b.code);
}

std::string saturate(const SaturatingInst& call, const Scalar& a, const Scalar& b) {
  const unsigned width = width_of(a.type);
  const bool adds = call.getBinaryOp() == Instruction::Add;
  const Scalar wrapped{a.type, arithmetic(call.getBinaryOp(), a, b)};
  if (!call.isSigned()) {
    const std::string limit = literal(adds ? APInt::getAllOnes(width) : APInt(width, 0));
    return text("{0} {1} {2} ? {3} : {0}", wrapped.code, adds ? "<" : ">", a.code, limit);
  }
  return text("({0} < {1}) == ({2} {3} 0) ? {4} : {1} < 0 ? {5} : {6}", as_signed(wrapped), as_signed(a), as_signed(b),
              adds ? "<" : ">", wrapped.code, literal(APInt::getSignedMinValue(width)),
              literal(APInt::getSignedMaxValue(width)));
}

// Reverses the order of its groups of so many bits.
std::string reverse_groups(const Scalar& value, unsigned bits) {
  const unsigned width = width_of(value.type);
  SmallVector<std::string> groups;
  for (unsigned low = 0; low < width; low += bits)
    groups.push_back(text("(({0} >> {1} & {2}) << {3})", value.code, low, (1U << bits) - 1, width - bits - low));
  return join(groups, " | ");
}

std::string call_function(const CallInst& call, ArrayRef<Scalar> operands, const Dialect& dialect) {
  const Type* type = call.getType()->getScalarType();
  const Intrinsic::ID id = call.getIntrinsicID();
  const auto* same = find_if(math_functions(), [&](const MathFunction& one) { return one.intrinsic == id; });
  const bool is_listed = id != Intrinsic::not_intrinsic && same != math_functions().end();
  if (const MathFunction* function = is_listed ? same : find_math_function(call))
    return math_call(function->name, type, operands, dialect);
  if (const auto* pick = dyn_cast<MinMaxIntrinsic>(&call)) {
    return text("{0} ? {1} : {2}", compare(pick->getPredicate(), operands[0], operands[1]), operands[0].code,
                operands[1].code);
  }
  if (const auto* limited = dyn_cast<SaturatingInst>(&call)) return saturate(*limited, operands[0], operands[1]);
  const auto code = [&](std::size_t number) { return operands[number].code; };
  switch (id) {
    case Intrinsic::fmuladd:
      return from_real(type, text("{0} * {1} + {2}", as_real(operands[0]), as_real(operands[1]), as_real(operands[2])));
    case Intrinsic::powi: return math_call("pow", type, operands, dialect);
    case Intrinsic::roundeven: return math_call("rint", type, operands, dialect);
    case Intrinsic::minimum:
    case Intrinsic::maximum: return extreme(id == Intrinsic::maximum, operands[0], operands[1]);
    case Intrinsic::is_fpclass:
      return is_in_class(operands[0], cast<ConstantInt>(call.getArgOperand(1))->getZExtValue());
    case Intrinsic::abs: return from_bits(type, text("{0} < 0 ? 0 - {1} : {1}", as_signed(operands[0]), code(0)));
    case Intrinsic::ctpop: return text("gyre_ones({0})", code(0));
    case Intrinsic::ctlz: return text("gyre_leading_zeros({0}) - {1}", code(0), 64 - width_of(type));
    case Intrinsic::cttz: return text("gyre_ones({0})", from_bits(type, text("~{0} & ({0} - 1)", code(0))));
    case Intrinsic::bswap: return reverse_groups(operands[0], 8);
    case Intrinsic::bitreverse: return reverse_groups(operands[0], 1);
    case Intrinsic::fshl:
      return from_bits(type, text("{0} << {2} % {3} | {1} >> 1 >> ({3} - 1 - {2} % {3})", code(0), code(1), code(2),
                                  width_of(type)));
    case Intrinsic::fshr:
      return from_bits(type, text("{1} >> {2} % {3} | {0} << 1 << ({3} - 1 - {2} % {3})", code(0), code(1), code(2),
                                  width_of(type)));
    default: refuse("a call of " + call.getCalledOperand()->getName());
  }
}

}  // namespace

void refuse(const Twine& what) { throw Refusal("it has " + what.str() + ", which cannot be written in C", "", ""); }

unsigned width_of(const Type* type) {
  if (type->isPointerTy()) return 64;
  const bool is_number = type->isIntegerTy() || type->isHalfTy() || type->isFloatTy() || type->isDoubleTy();
  if (!is_number || type->getScalarSizeInBits() > 64) refuse("a number of an unusual type");
  return type->getScalarSizeInBits();
}

const char* type_name(const Type* type) {
  if (type->isPointerTy()) return "address";
  if (type->isFloatTy() || type->isDoubleTy()) return type->isFloatTy() ? "float" : "double";
  return room_of(type) == 32 ? "u32" : "u64";
}

std::string bits_of(const Scalar& value) {
  if (value.type->isPointerTy()) return text("((u64){0})", value.code);
  if (!value.type->isFloatTy() && !value.type->isDoubleTy()) return value.code;
  return text("gyre_{0}_bits({1})", type_name(value.type), value.code);
}

std::string from_bits(const Type* type, const std::string& bits) {
  if (type->isFloatTy() || type->isDoubleTy()) return text("gyre_{0}({1})", type_name(type), bits);
  if (width_of(type) == room_of(type)) return text("(({0})({1}))", type_name(type), bits);
  return text("(({0})({1}) & {2})", type_name(type), bits, literal(APInt::getAllOnes(width_of(type))));
}

std::string literal(const APInt& value) {
  return text("{0:x}{1}", value.getZExtValue(), value.getBitWidth() <= 32 ? "U" : "ULL");
}

std::string as_signed(const Scalar& value) {
  const unsigned room = room_of(value.type);
  const unsigned spare = room - width_of(value.type);
  if (spare == 0) return text("((i{0}){1})", room, value.code);
  return text("((i{0})({1} << {2}) >> {2})", room, value.code, spare);
}

std::string compute(const Instruction& instruction, ArrayRef<Scalar> operands, const Dialect& dialect) {
  const Type* type = instruction.getType()->getScalarType();
  if (const auto* call = dyn_cast<CallInst>(&instruction)) return call_function(*call, operands, dialect);
  if (const auto* test = dyn_cast<CmpInst>(&instruction))
    return compare(test->getPredicate(), operands[0], operands[1]);
  if (instruction.isCast()) return convert(instruction.getOpcode(), type, operands[0]);
  switch (instruction.getOpcode()) {
    case Instruction::Select: return text("{0} ? {1} : {2}", operands[0].code, operands[1].code, operands[2].code);
    case Instruction::Freeze: return operands[0].code;
    case Instruction::FNeg: return from_real(type, "-" + as_real(operands[0]));
    default: break;
  }
  if (!instruction.isBinaryOp()) refuse(instruction.getOpcodeName());
  return arithmetic(instruction.getOpcode(), operands[0], operands[1]);
}

}  // namespace gyre::emitter
