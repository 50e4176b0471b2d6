// One iteration of a map as a function of the element that a library hands over, with the plan's sizes folded in:
//
//     u32 name(u64 index, address element, address tensors, address values)
//
// `element` has the incoming number and gets the outgoing one, if the result is 1. The other two list addresses and
// `Param`s. The optimiser says which accesses are to those numbers, and vouches for it.
#pragma once

#include <gyre/call.hpp>
#include <memory>

#include "compiler/analyse_task.hpp"
#include "compiler/llvm_passes.hpp"

namespace gyre {

struct ElementRecipe {
  /// What the kernel gets in one of its slots.
  struct Argument {
    enum class Kind : std::uint8_t { unknown, constant, value, tensor };

    Kind kind = Kind::unknown;
    std::uint32_t number = 0;   // Of the value or the tensor.
    std::int64_t constant = 0;  // For a tensor, the bytes to add to its address.
  };

  struct ElementAccess {
    std::uint32_t access = 0;
    std::int64_t member = 0;  // Its offset in the element.
    bool is_outgoing = false;
  };

  const AnalysedTask* task = nullptr;
  std::uint32_t kernel = 0;
  Extents extents{};
  Type type = Type::f32;
  std::vector<Argument> arguments{};
  std::vector<ElementAccess> accesses{};
  std::vector<std::uint32_t> constant_loads{};  // Accesses to what nothing writes meanwhile.
  bool is_in_place = false;                     // The outgoing number starts as the incoming one.
  bool gives_element = true;
};

class ElementFunction {
 public:
  /// With `names_operations`, arithmetic on small floats is a marker's call, and otherwise its emulation.
  ElementFunction(const ElementRecipe& recipe, llvm::StringRef name, bool names_operations);
  ElementFunction(const ElementFunction&) = delete;
  ElementFunction& operator=(const ElementFunction&) = delete;
  ~ElementFunction();

  /// Not if it needs what the outgoing number was before, or an argument that is unknown.
  [[nodiscard]] bool is_complete() const;
  [[nodiscard]] const llvm::Function& function() const { return *function_; }

  enum Parameter : std::uint8_t { index, element, tensors, values };

 private:
  CompileContext context_;
  std::unique_ptr<llvm::Module> module_;
  llvm::Function* function_ = nullptr;
};

}  // namespace gyre
