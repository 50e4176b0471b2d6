// Finds out whether a map is `activation(scale * x + addends)`, up to rounding, however it is written.
#pragma once

#include "compiler/elements/element_function.hpp"
#include "compiler/elements/index_digits.hpp"

namespace gyre {

struct Epilogue {
  struct Addend {
    std::uint32_t tensor = 0;
    IndexDigits offset{};  // In bytes.
  };

  double scale = 1;
  std::vector<Addend> addends{};
  /// As `blas::Activation` names them, or "erf_gelu".
  std::string activation{};
  /// Only a relu may give 0 for NaN, as `fmax` does, and `std::max` does not.
  bool drops_nan = false;
};

/// Throws a `Refusal` if it is not.
Epilogue match_epilogue(const ElementRecipe& recipe);

}  // namespace gyre
