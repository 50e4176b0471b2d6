// The second half of the compiler: one variant of one kernel, made ready for a back end to wrap in a launch. The source
// file lists its passes in order.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <memory>
#include <vector>

#include "compiler/choose_tile.hpp"
#include "compiler/interior.hpp"
#include "compiler/kernel_abi.hpp"
#include "compiler/kernel_request.hpp"
#include "compiler/llvm_passes.hpp"
#include "compiler/reduction.hpp"
#include "compiler/unroll.hpp"

namespace gyre {

using Indices = std::array<llvm::Value*, max_grid_rank>;

class Kernel {
 public:
  Kernel(const KernelRequest& request, llvm::LLVMContext& context, llvm::TargetMachine& machine, Optimiser& optimiser,
         const TileLimits& limits, llvm::function_ref<bool(llvm::StringRef operation)> has_native);

  /// A function that takes `leading` and then the kernel's parameters, with all that is known about them.
  [[nodiscard]] llvm::Function* create_function(llvm::StringRef name, llvm::ArrayRef<llvm::Type*> leading) const;

  // These emit code into such a function.
  /// Whether both of the next two hold.
  [[nodiscard]] llvm::Value* emit_is_enabled(llvm::IRBuilder<>& builder) const;
  [[nodiscard]] llvm::Value* emit_has_turn(llvm::IRBuilder<>& builder) const;
  /// No earlier kernel has failed. Threads may disagree, if this one fails.
  [[nodiscard]] llvm::Value* emit_is_sound(llvm::IRBuilder<>& builder) const;
  [[nodiscard]] Indices emit_extents(llvm::IRBuilder<>& builder) const;
  [[nodiscard]] llvm::Value* parameter(const llvm::IRBuilder<>& builder, unsigned slot) const;
  /// Of a function with the body's parameters, and then `trailing`.
  llvm::CallInst* call(llvm::IRBuilder<>& builder, llvm::Function& callee, const Indices& at,
                       llvm::ArrayRef<llvm::Value*> trailing = {}) const;
  /// One iteration. What it contributes to a reduction it combines into `accumulator`.
  llvm::CallInst* emit_body(llvm::IRBuilder<>& builder, const Indices& at, llvm::Value* accumulator = nullptr) const {
    return iterate(builder, *body_, at, accumulator);
  }
  /// A whole tile of iterations, none of them within the margins.
  llvm::CallInst* emit_tile(llvm::IRBuilder<>& builder, const Indices& at, llvm::Value* accumulator = nullptr) const {
    return iterate(builder, *tile_, at, accumulator);
  }
  /// The address of a part of its reduction's scratch.
  llvm::Value* emit_address(llvm::IRBuilder<>& builder, ReductionPart part) const;
  /// Stores its reduction's total, and runs the code that follows the loop.
  void emit_finish(llvm::IRBuilder<>& builder, llvm::Value* total) const;

  [[nodiscard]] llvm::Module& module() const { return *module_; }
  [[nodiscard]] const KernelRequest& request() const { return request_; }
  /// With barriers it has no tiles, and still holds the markers that a back end lowers.
  [[nodiscard]] llvm::Function& body() const { return *body_; }
  /// It may be the body itself.
  [[nodiscard]] llvm::Function& tile_body() const { return *tile_; }
  [[nodiscard]] const std::optional<Reduction>& reduction() const { return reduction_; }
  [[nodiscard]] std::size_t rank() const { return extents_.size(); }
  /// In the source; a tile may have unrolled them.
  [[nodiscard]] bool has_loops() const { return has_loops_; }
  [[nodiscard]] const Tiling& tiling() const { return tiling_; }
  [[nodiscard]] const Margins& margins() const { return margins_; }
  /// Whether tiles may leave some iterations over.
  [[nodiscard]] bool has_remainder() const;
  /// The slots of the values that the kernel takes.
  [[nodiscard]] const std::vector<std::uint32_t>& parameters() const { return parameters_; }

 private:
  void load_functions(llvm::TargetMachine& machine);
  void tile(Optimiser& optimiser, const TileLimits& limits);
  void take_reduction();
  void accumulate_contributions(llvm::Function& function) const;
  void list_parameters();
  llvm::CallInst* iterate(llvm::IRBuilder<>& builder, llvm::Function& callee, const Indices& at,
                          llvm::Value* accumulator) const;
  llvm::Value* emit_word_is(llvm::IRBuilder<>& builder, Extra word, std::uint64_t wanted) const;
  [[nodiscard]] bool waits_for_turn() const;

  const KernelRequest& request_;
  KernelAbi abi_;
  std::unique_ptr<llvm::Module> module_;
  llvm::Function* body_ = nullptr;
  llvm::Function* tile_ = nullptr;
  llvm::Function* finish_ = nullptr;
  std::optional<Reduction> reduction_;
  std::uint64_t reduction_offset_ = 0;
  llvm::SmallVector<llvm::Function*, max_grid_rank> extents_;
  llvm::SmallVector<llvm::ConstantInt*, max_grid_rank> constant_extents_;  // Null where not constant.
  bool has_loops_ = false;
  Tiling tiling_;
  Margins margins_;
  std::vector<std::uint32_t> parameters_;
};

void unroll_short_loops(llvm::Function& body, Unrolling how, Optimiser& optimiser);

}  // namespace gyre
