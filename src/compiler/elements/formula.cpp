#include "compiler/elements/formula.hpp"

#include <llvm/ADT/STLExtras.h>

#include <cmath>
#include <limits>

namespace gyre {
namespace {

constexpr std::size_t max_terms = 256;
constexpr std::size_t max_degree = 16;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

Formula::Examples each(const Formula& a, const Formula& b, llvm::function_ref<double(double, double)> operation) {
  Formula::Examples results;
  std::ranges::transform(a.examples, b.examples, results.begin(), operation);
  return results;
}

void add_term(Formula::Terms& terms, const Formula::Monomial& monomial, double coefficient) {
  double& sum = terms[monomial];
  if (sum * coefficient < 0 || coefficient == 0 || terms.size() > max_terms || monomial.size() > max_degree)
    throw NoFormula();
  sum += coefficient;
  if (!std::isfinite(sum)) throw NoFormula();
}

Formula difference(Formula a, const Formula& b) {
  for (const auto& [monomial, coefficient] : b.terms) a.terms[monomial] -= coefficient;
  std::erase_if(a.terms, [](const auto& term) { return term.second == 0; });
  return a;
}

}  // namespace

Formula::Formula(double constant) {
  if (constant != 0) add_term(terms, {}, constant);
  examples.fill(constant);
}

Formula operator+(const Formula& a, const Formula& b) {
  Formula sum(a.terms, each(a, b, std::plus()));
  for (const auto& [monomial, coefficient] : b.terms) add_term(sum.terms, monomial, coefficient);
  return sum;
}

Formula operator*(const Formula& a, const Formula& b) {
  // Zero times an overflow is NaN.
  if (a.terms.empty() || b.terms.empty()) throw NoFormula();
  Formula product({}, each(a, b, std::multiplies()));
  for (const auto& [left, x] : a.terms) {
    for (const auto& [right, y] : b.terms) {
      Formula::Monomial both;
      std::ranges::merge(left, right, std::back_inserter(both));
      add_term(product.terms, both, x * y);
    }
  }
  return product;
}

Formula operator-(const Formula& a) { return a.terms.empty() ? a : a * -1.0; }

Formula Algebra::variable() {
  const bool is_first = atoms_.empty();
  atoms_.push_back({Function::variable, {}, {}});
  return {
      {{{atoms_.size() - 1}, 1.0}},
      is_first ? Formula::Examples{not_a_number, infinity, -infinity, 0} : Formula::Examples{0, 0, 0, not_a_number}};
}

Formula Algebra::apply(Function function, const Formula& argument) {
  const Formula::Examples examples = each(argument, argument, [&](double x, double /*same*/) {
    if (function == Function::inverse) return 1 / x;
    if (function == Function::exp) return std::exp(x);
    return function == Function::tanh ? std::tanh(x) : std::erf(x);
  });
  if (argument.is_constant()) return examples.front();
  return {terms_of({function, argument, {}}), examples};
}

Formula Algebra::pick(Function function, const Formula& a, const Formula& b, bool keeps_nan) {
  return {terms_of({function, a, b}), each(a, b, [&](double x, double y) {
            if (keeps_nan && std::isunordered(x, y)) return not_a_number;
            return function == Function::max ? std::fmax(x, y) : std::fmin(x, y);
          })};
}

Formula::Terms Algebra::terms_of(const Atom& atom) {
  const auto is_same = [&](const Atom& known) {
    return known.function == atom.function && ((are_equal(known.a, atom.a) && are_equal(known.b, atom.b)) ||
                                               (are_equal(known.a, atom.b) && are_equal(known.b, atom.a)));
  };
  const std::size_t number = llvm::find_if(atoms_, is_same) - atoms_.begin();
  if (number == atoms_.size()) atoms_.push_back(atom);
  return {{{number}, 1.0}};
}

bool Algebra::are_equal(const Formula& a, const Formula& b) const {
  return std::ranges::equal(a.terms, b.terms, [&](const auto& x, const auto& y) {
    return x.first == y.first && std::abs(x.second - y.second) <= tolerance_ * std::abs(y.second);
  });
}

bool Algebra::differ_alike(const Formula& a, const Formula& b, const Formula& c, const Formula& d) const {
  return are_equal(difference(a, b), difference(c, d));
}

}  // namespace gyre
