// Decides where each local array of a task with parallel loops lives.
//
//  - One that only a single parallel loop uses, as scratch, is private to each iteration.
//  - A small table that is filled once and then only read is filled again by each iteration that reads it.
//  - Any other is shared between launches, and moves to the task's scratch on the device.
#pragma once

#include <cstdint>

#include "compiler/parallel_loops.hpp"
#include "compiler/task_signature.hpp"

namespace gyre {

/// Hands out the bytes of a task's scratch.
class ScratchLayout {
 public:
  std::uint64_t allocate(std::uint64_t size, llvm::Align alignment) {
    size_ = llvm::alignTo(size_, alignment) + size;
    return size_ - size;
  }
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  std::uint64_t size_ = sizeof(std::uint64_t);  // The first word says whose turn it is.
};

void place_variables(llvm::Function& task, const TaskSignature& signature, const LoopStructure& structure,
                     ScratchLayout& scratch);

}  // namespace gyre
