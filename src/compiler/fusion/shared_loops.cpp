#include "compiler/fusion/shared_loops.hpp"

#include "compiler/emit_control.hpp"
#include "compiler/parallel_loops.hpp"

namespace gyre {
namespace {

using namespace llvm;

class LoopWriter {
 public:
  LoopWriter(Function& task, ArrayRef<LinkedPart> parts, const TaskSignature& signature)
      : task_(task),
        parts_(parts),
        recipe_(*signature.recipe),
        abi_(signature),
        builder_(BasicBlock::Create(task.getContext(), "", &task)) {}

  void write() {
    for (const LinkedPart& part : parts_) {
      Value*& accumulator = accumulators_.emplace_back(Constant::getNullValue(builder_.getPtrTy()));
      if (part.identity == nullptr) continue;
      accumulator = builder_.CreateAlloca(part.identity->getType());
      builder_.CreateStore(part.identity, accumulator);
    }
    at_.fill(builder_.getInt64(0));
    write_loops(recipe_.rank);
    for (const auto [number, part, linked] : enumerate(recipe_.parts, parts_)) {
      if (part.role == PartRole::serial) call(*linked.body, number, at_);
      if (linked.finish != nullptr) call(*linked.finish, number, at_);
    }
    builder_.CreateRetVoid();
  }

 private:
  Value* extent(std::size_t dimension) { return value_of(recipe_.extents[dimension], task_); }

  void call(Function& function, std::size_t part, ArrayRef<Value*> indices) {
    SmallVector<Value*> arguments = arguments_at(builder_, indices);
    arguments[abi_.extra(task_, Extra::accumulator)->getArgNo()] = accumulators_[part];
    builder_.CreateCall(&function, arguments);
  }

  void write_loop(std::size_t dimension, function_ref<void()> write_body) {
    emit_parallel_loop(builder_, extent(dimension), [&](Value* counter) {
      Value* outside = std::exchange(at_[dimension], counter);
      write_body();
      at_[dimension] = outside;
    });
  }

  void write_loops(std::size_t rank) {
    if (rank > (recipe_.by_rows ? 1 : 0)) {
      write_loop(rank - 1, [&] { write_loops(rank - 1); });
      return;
    }
    SmallVector<std::size_t> all;
    for (const auto [number, part] : enumerate(recipe_.parts)) {
      if (part.role < PartRole::serial) all.push_back(number);
    }
    const auto ends_loop = [&](std::size_t next) {
      return recipe_.parts[next].starts_loop || recipe_.parts[next].role == PartRole::per_row;
    };
    for (ArrayRef<std::size_t> rest = all; !rest.empty();) {
      const bool is_per_row = recipe_.parts[rest.front()].role == PartRole::per_row;
      const auto run = rest.take_front(is_per_row ? 1 : 1 + rest.drop_front().take_until(ends_loop).size());
      recipe_.by_rows && !is_per_row ? write_loop(0, [&] { write_parts(run); }) : write_parts(run);
      rest = rest.drop_front(run.size());
    }
  }

  SmallVector<Value*> indices_of(const Part& part) {
    SmallVector<Value*> indices(at_.begin(), at_.end());
    if (part.role == PartRole::per_row) std::ranges::rotate(indices, indices.begin() + 1);
    if (part.role == PartRole::flat) {
      indices[0] = builder_.getInt64(0);
      for (std::size_t dimension = recipe_.rank; dimension-- > 0;)
        indices[0] = builder_.CreateNSWAdd(builder_.CreateNSWMul(indices[0], extent(dimension)), at_[dimension]);
    }
    for (const auto [index, origin] : zip(indices, part.origin))
      index = builder_.CreateNSWSub(index, value_of(origin, task_));
    if (recipe_.rank == 1 || recipe_.rank == 2) indices[2] = at_[recipe_.rank - 1];  // See `Redirect::is_same_row`.
    return indices;
  }

  // Parts in a row with the same range share one test, so that values still pass from one to the next.
  void write_parts(ArrayRef<std::size_t> numbers) {
    while (!numbers.empty()) {
      const Part& first = recipe_.parts[numbers.front()];
      const auto run = numbers.take_while([&](std::size_t number) {
        const Part& part = recipe_.parts[number];
        return part.role == first.role && part.origin == first.origin && part.extents == first.extents;
      });
      const SmallVector<Value*> indices = indices_of(first);
      const auto write_run = [&] {
        for (const std::size_t number : run) call(*parts_[number].body, number, indices);
      };
      const bool covers_grid = first.role != PartRole::aligned || first.extents == recipe_.extents;
      emit_if(builder_, covers_grid ? builder_.getTrue() : emit_is_within(builder_, first, indices), write_run);
      numbers = numbers.drop_front(run.size());
    }
  }

  Function& task_;
  ArrayRef<LinkedPart> parts_;
  const Recipe& recipe_;
  KernelAbi abi_;
  IRBuilder<> builder_;
  SmallVector<Value*> accumulators_;
  std::array<Value*, max_grid_rank> at_{};
};

}  // namespace

void write_shared_loops(Function& task, ArrayRef<LinkedPart> parts, const TaskSignature& signature) {
  LoopWriter(task, parts, signature).write();
}

}  // namespace gyre
