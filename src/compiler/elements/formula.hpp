// Real functions in a form in which two that differ only by rounding are equal: polynomials in variables and in
// functions of other such polynomials. What is no real number is followed beside that, by example.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

namespace gyre {

struct Formula {
  /// The numbers of its atoms, in order and as often as they occur.
  using Monomial = std::vector<std::size_t>;
  using Terms = std::map<Monomial, double>;
  /// The first variable is NaN, infinity or its opposite and the others are 0; or it is 0 and they are NaN.
  using Examples = std::array<double, 4>;

  Formula(double constant = 0);
  Formula(Terms its_terms, const Examples& its_examples) : terms(std::move(its_terms)), examples(its_examples) {}

  [[nodiscard]] bool is_constant() const { return terms.empty() || terms.rbegin()->first.empty(); }

  Terms terms;  // None is 0.
  Examples examples{};
};

/// Thrown for what has no such form. That includes terms that cancel, since `(x + big) - big` is a way to round.
struct NoFormula {};

Formula operator+(const Formula& a, const Formula& b);
Formula operator*(const Formula& a, const Formula& b);
Formula operator-(const Formula& a);

/// Numbers the atoms of formulas.
class Algebra {
 public:
  enum class Function : std::uint8_t { variable, tanh, erf, exp, inverse, max, min };

  /// Coefficients count as equal if they differ by no more than this share.
  explicit Algebra(double tolerance) : tolerance_(tolerance) {}

  /// A new one.
  Formula variable();
  Formula apply(Function function, const Formula& argument);
  /// `max` or `min`, which differ in what they make of NaN.
  Formula pick(Function function, const Formula& a, const Formula& b, bool keeps_nan = true);

  /// For real numbers.
  [[nodiscard]] bool are_equal(const Formula& a, const Formula& b) const;
  /// Whether `a - b` is `c - d`.
  [[nodiscard]] bool differ_alike(const Formula& a, const Formula& b, const Formula& c, const Formula& d) const;

 private:
  struct Atom {
    Function function;
    Formula a;
    Formula b;
  };

  Formula::Terms terms_of(const Atom& atom);

  double tolerance_;
  std::vector<Atom> atoms_;
};

}  // namespace gyre
