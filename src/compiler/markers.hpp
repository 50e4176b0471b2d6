// The calls that stand in a task's IR for what only a device, or a later pass, can give a meaning. The first group is
// described in <gyre/detail/markers.hpp>.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/IRBuilder.h>

#include <cstdint>
#include <optional>

namespace gyre {

enum class Marker : std::uint8_t {
  parallel,
  reduce,
  has_native,
  native_value,
  native,
  local_id,
  group_id,
  shared,
  in_group,
  barrier,
  wait_while,
  exchange,
  /// Combines one iteration's value into a reduction. See `Reduction`.
  contribute,
  /// `void (ptr, i64 bytes)`: no other iteration may touch those bytes, since no atomic could make that safe.
  claim,
  /// `{i64, i64} (i64 bytes, i64 stride, i64 pitch)`: the column and the row of the element at an offset.
  locate,
  /// `void ()`: lets other threads of the group run.
  yield,
};

std::optional<Marker> marker_of(const llvm::Value* value);
inline bool is_marker(const llvm::Value* value, Marker marker) { return marker_of(value) == marker; }

llvm::SmallVector<llvm::CallInst*> calls_of(llvm::Function& function, llvm::ArrayRef<Marker> markers);
/// Whether it is a `gyre_native` of one of these operations.
bool is_native(const llvm::Instruction& instruction, llvm::ArrayRef<llvm::StringRef> names);
bool calls_native(const llvm::Function& body, llvm::StringRef name);

llvm::CallInst* emit_marker(llvm::IRBuilder<>& builder, Marker marker, llvm::Type* result,
                            llvm::ArrayRef<llvm::Value*> operands);

/// Tells LLVM what each may do, so that it is neither moved, merged nor dropped wrongly. Comes before any optimisation.
void describe_markers(llvm::Module& module);

/// Replaces the call's result, if `value` is not null, and erases it.
void replace_call(llvm::CallInst& call, llvm::Value* value = nullptr);

}  // namespace gyre
