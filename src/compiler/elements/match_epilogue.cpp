#include "compiler/elements/match_epilogue.hpp"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

#include <numbers>

#include "capture/names.hpp"
#include "compiler/elements/formula.hpp"
#include "compiler/markers.hpp"
#include "compiler/math_functions.hpp"

namespace gyre {
namespace {

using namespace llvm;
using Pure = Algebra::Function;

constexpr double tolerance_in_epsilons = 8;

Type format_of(const llvm::Type* type) {
  if (type->isHalfTy()) return Type::f16;
  if (!type->isFloatTy() && !type->isDoubleTy()) throw NoFormula();
  return type->isFloatTy() ? Type::f32 : Type::f64;
}

Type format_named(StringRef name) {
  for (const auto [known, format] :
       {std::pair("f16", Type::f16), {"bf16", Type::bf16}, {"f32", Type::f32}, {"f64", Type::f64}}) {
    if (name == known) return format;
  }
  throw NoFormula();
}

double value_of(const APInt& bits, Type format) {
  const std::array formats{&APFloat::IEEEhalf(), &APFloat::BFloat(), &APFloat::IEEEsingle(), &APFloat::IEEEdouble()};
  return APFloat(*formats.at(static_cast<int>(format) - static_cast<int>(Type::f16)),
                 bits.zextOrTrunc(8 * size_of(format)))
      .convertToDouble();
}

/// Reads the formula of a function's result.
class FormulaReader {
 public:
  FormulaReader(const Function& function, const ElementRecipe& recipe, Algebra& algebra)
      : function_(function), recipe_(recipe), algebra_(algebra), input_(algebra.variable()) {}

  Formula read_result() {
    const auto stores = to_vector(make_filter_range(make_pointer_range(function_.front()), IsaPred<StoreInst>));
    if (function_.size() != 1 || stores.size() != 1 ||
        stores.front()->getOperand(1) != function_.getArg(ElementFunction::element))
      throw NoFormula();
    return read(stores.front()->getOperand(0), recipe_.type);
  }

  /// `scale * x + addends`
  [[nodiscard]] Formula sum(double scale) const { return (scale * input_) + all_addends_; }

  std::vector<Epilogue::Addend> addends;
  std::vector<double> scales{1.0};  // Each that x is seen with.

 private:
  // An integer holds a number of that format in its low bits.
  Formula read(const Value* value, Type format) {
    if (const auto known = formulas_.find({value, format}); known != formulas_.end()) return known->second;
    const llvm::Type* type = value->getType();
    if (type->isIntegerTy() ? type->getIntegerBitWidth() < 8 * size_of(format) : format_of(type) != format)
      throw NoFormula();
    if (const auto* real = dyn_cast<ConstantFP>(value)) return value_of(real->getValue().bitcastToAPInt(), format);
    if (const auto* bits = dyn_cast<ConstantInt>(value)) return value_of(bits->getValue(), format);
    if (!isa<Instruction>(value)) throw NoFormula();
    const Formula formula = read_instruction(*cast<Instruction>(value), format);
    const auto linear = formula.terms.find(input_.terms.begin()->first);
    if (linear != formula.terms.end() && !is_contained(scales, linear->second)) scales.push_back(linear->second);
    return formulas_[{value, format}] = formula;
  }

  Formula read_real(const Value* value) { return read(value, format_of(value->getType())); }

  // Rounding to less than the result holds is a step of its own, which a user means.
  [[nodiscard]] Formula rounded(Formula formula, Type format) const {
    if (format != recipe_.type && format < std::max(recipe_.type, Type::f32)) throw NoFormula();
    return formula;
  }

  Formula read_instruction(const Instruction& instruction, Type format) {
    using namespace PatternMatch;
    const auto operand = [&](unsigned number) { return read(instruction.getOperand(number), format); };
    const APInt* mask = nullptr;
    switch (instruction.getOpcode()) {
      case Instruction::Load: return read_load(cast<LoadInst>(instruction), format);
      case Instruction::Select: return read_select(cast<SelectInst>(instruction), format);
      case Instruction::Call: return rounded(read_call(cast<CallInst>(instruction), format), format);
      case Instruction::FAdd: return rounded(operand(0) + operand(1), format);
      case Instruction::FSub: return rounded(operand(0) + -operand(1), format);
      case Instruction::FMul: return rounded(operand(0) * operand(1), format);
      case Instruction::FDiv: return rounded(operand(0) * algebra_.apply(Pure::inverse, operand(1)), format);
      case Instruction::FNeg: return -operand(0);
      case Instruction::FPExt: return read_real(instruction.getOperand(0));
      case Instruction::FPTrunc: return rounded(read_real(instruction.getOperand(0)), format);
      case Instruction::BitCast:
      case Instruction::Freeze:
      case Instruction::Trunc:
      case Instruction::ZExt: return operand(0);
      case Instruction::And:
        if (!match(instruction.getOperand(1), m_APInt(mask)) || mask->countr_one() < 8 * size_of(format)) break;
        return operand(0);
      case Instruction::Shl:
        if (format != Type::f32 || !match(instruction.getOperand(1), m_SpecificInt(16))) break;
        return read(instruction.getOperand(0), Type::bf16);
      default: break;
    }
    throw NoFormula();
  }

  Formula read_load(const LoadInst& load, Type format) {
    if (format != recipe_.type || load.getType()->getScalarSizeInBits() != 8 * size_of(format)) throw NoFormula();
    if (load.getPointerOperand() == function_.getArg(ElementFunction::element)) return input_;
    const std::int64_t count = recipe_.extents[0] * recipe_.extents[1] * recipe_.extents[2];
    const auto offset = read_digits(load.getPointerOperand(), count, function_.getDataLayout());
    const auto* start = offset ? dyn_cast<LoadInst>(offset->base) : nullptr;
    if (start == nullptr) throw NoFormula();
    const auto entry = read_digits(start->getPointerOperand(), count, function_.getDataLayout());
    if (!entry || entry->base != function_.getArg(ElementFunction::tensors)) throw NoFormula();
    addends.push_back({static_cast<std::uint32_t>(entry->constant / sizeof(void*)), *offset});
    addends.back().offset.base = nullptr;
    const Formula addend = algebra_.variable();
    all_addends_ = all_addends_ + addend;
    return addend;
  }

  Formula read_select(const SelectInst& select, Type format) {
    const auto* test = dyn_cast<FCmpInst>(select.getCondition());
    if (test == nullptr) throw NoFormula();
    const Formula left = read_real(test->getOperand(0));
    const Formula right = read_real(test->getOperand(1));
    const Formula a = read(select.getTrueValue(), format);
    const Formula b = read(select.getFalseValue(), format);
    const bool if_above = (test->getPredicate() & CmpInst::FCMP_OGT) != 0;
    const bool if_below = (test->getPredicate() & CmpInst::FCMP_OLT) != 0;
    const bool is_alike = algebra_.differ_alike(left, right, a, b);
    if (if_above == if_below || (!is_alike && !algebra_.differ_alike(left, right, b, a))) throw NoFormula();
    Formula chosen = algebra_.pick(if_above == is_alike ? Pure::max : Pure::min, a, b);
    for (const auto [number, example] : enumerate(chosen.examples)) {
      const bool holds =
          FCmpInst::compare(APFloat(left.examples[number]), APFloat(right.examples[number]), test->getPredicate());
      example = (holds ? a : b).examples[number];
    }
    return chosen;
  }

  // The operations on small floats are named as "cvt.rn.bf16.f32" and "max.f16" are.
  Formula read_call(const CallInst& call, Type format) {
    const bool is_native = is_marker(&call, Marker::native_value);
    std::string spelt = is_native ? literal_text(call.getArgOperand(0)) : call.getCalledOperand()->getName().str();
    if (const MathFunction* function = find_math_function(call)) spelt = function->name;
    StringRef whole = spelt;
    whole.consume_front("llvm.");
    const StringRef name = whole.split('.').first;
    const Type source = is_native ? format_named(whole.rsplit('.').second) : format;
    const auto operand = [&](unsigned number) {
      return read(call.getArgOperand(number + (is_native ? 1 : 0)), source);
    };
    const bool converts = is_native && name == "cvt";
    if ((converts ? format_named(whole.rsplit('.').first.rsplit('.').second) : source) != format) throw NoFormula();
    if (converts) return operand(0);
    if (name == "add") return operand(0) + operand(1);
    if (name == "sub") return operand(0) + -operand(1);
    if (name == "mul") return operand(0) * operand(1);
    if (name == "fma" || name == "fmuladd") return (operand(0) * operand(1)) + operand(2);
    if (name == "pow" || name == "powi") return read_power(operand(0), call.getArgOperand(1));
    const Pure function = StringSwitch<Pure>(name)
                              .Cases({"max", "fmax", "maxnum", "maximum"}, Pure::max)
                              .Cases({"min", "fmin", "minnum", "minimum"}, Pure::min)
                              .Case("tanh", Pure::tanh)
                              .Case("erf", Pure::erf)
                              .Case("exp", Pure::exp)
                              .Default(Pure::variable);
    if (function == Pure::variable) throw NoFormula();
    if (function < Pure::max) return algebra_.apply(function, operand(0));
    return algebra_.pick(function, operand(0), operand(1), name.ends_with("imum"));
  }

  static Formula read_power(const Formula& base, const Value* exponent) {
    using namespace PatternMatch;
    if (!match(exponent, m_CombineOr(m_SpecificFP(3), m_SpecificInt(3)))) throw NoFormula();
    return base * base * base;
  }

  const Function& function_;
  const ElementRecipe& recipe_;
  Algebra& algebra_;
  Formula input_;
  Formula all_addends_;
  std::map<std::pair<const Value*, Type>, Formula> formulas_;
};

std::vector<std::pair<const char*, Formula>> activations_of(const Formula& x, Algebra& algebra) {
  const auto sigmoid = [&](const Formula& y) {
    return algebra.apply(Pure::inverse, 1.0 + algebra.apply(Pure::exp, -y));
  };
  const Formula cubic = std::sqrt(2 / std::numbers::pi) * (x + (0.044715 * x * x * x));
  return {{"none", x},
          {"relu", algebra.pick(Pure::max, x, 0.0)},
          {"gelu", 0.5 * x * (1.0 + algebra.apply(Pure::tanh, cubic))},
          {"gelu", x * sigmoid(2.0 * cubic)},
          {"erf_gelu", 0.5 * x * (1.0 + algebra.apply(Pure::erf, x * std::sqrt(0.5)))},
          {"silu", x * sigmoid(x)},
          {"sigmoid", sigmoid(x)},
          {"tanh", algebra.apply(Pure::tanh, x)},
          {"hard_swish", x * algebra.pick(Pure::min, algebra.pick(Pure::max, x + 3.0, 0.0), 6.0) * (1.0 / 6)},
          {"hard_swish", x * algebra.pick(Pure::max, algebra.pick(Pure::min, x + 3.0, 6.0), 0.0) * (1.0 / 6)}};
}

bool have_same_examples(const Formula& a, const Formula& b) {
  return std::ranges::equal(a.examples, b.examples, [](double x, double y) {
    return std::isfinite(x) ? std::isfinite(y) : (x == y || (std::isnan(x) && std::isnan(y)));
  });
}

Epilogue find_epilogue(const Function& function, const ElementRecipe& recipe) {
  const double epsilon =
      recipe.type == Type::f64 ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
  Algebra algebra(tolerance_in_epsilons * epsilon);
  FormulaReader reader(function, recipe, algebra);
  const Formula result = reader.read_result();
  for (const double scale : reader.scales) {
    const Formula sum = reader.sum(scale);
    for (const auto& [name, formula] : activations_of(sum, algebra)) {
      if (!algebra.are_equal(result, formula)) continue;
      const bool is_exact = have_same_examples(result, formula);
      if (is_exact ||
          (StringRef(name) == "relu" && have_same_examples(result, algebra.pick(Pure::max, sum, 0.0, false))))
        return {.scale = scale, .addends = std::move(reader.addends), .activation = name, .drops_nan = !is_exact};
    }
  }
  throw NoFormula();
}

}  // namespace

Epilogue match_epilogue(const ElementRecipe& recipe) {
  if (recipe.type < Type::f16 || recipe.type > Type::f64) throw Refusal("only real numbers have an epilogue", "", "");
  const ElementFunction map(recipe, "epilogue", true);
  if (!map.is_complete()) throw Refusal("it needs what its result held before", "", "");
  try {
    return find_epilogue(map.function(), recipe);
  } catch (const NoFormula&) {
    throw Refusal("its formula is no scale, bias and activation that a library has", "", "");
  }
}

}  // namespace gyre
