#include "compiler/fusion/shared_tiles.hpp"

#include <gyre/detail/markers.hpp>

#include <llvm/IR/InstIterator.h>
#include "compiler/describe_accesses.hpp"
#include "compiler/emit_control.hpp"
#include "compiler/markers.hpp"

namespace gyre {
namespace {

using namespace llvm;

using Pair = std::array<Value*, 2>;

struct Element {
  Value* in_tile;
  Pair at;  // Its column and row in the buffers.
};

class TileWriter {
 public:
  TileWriter(Function& task, const TaskSignature& signature)
      : task_(task),
        recipe_(*signature.recipe),
        shape_(*recipe_.tile),
        abi_(signature),
        builder_(BasicBlock::Create(task.getContext(), "", &task)) {}

  // The part gets each window in place of its buffer, and its element's place in the tile as its third index.
  void redirect(const Part& part, Function& body) const {
    const auto labelled = find_accesses(body);
    for (const Redirect& redirect : part.redirects) {
      const Cells& cells = recipe_.cells[redirect.cells];
      for (Instruction* access : labelled.lookup({redirect.access, redirect.is_store})) {
        IRBuilder<> builder(access);
        Use& address = access->getOperandUse(isa<StoreInst>(access) ? 1 : 0);
        Value* step = redirect.step ? builder.getInt64((*redirect.step)[0] + ((*redirect.step)[1] * shape_.size[0]))
                                    : step_to(builder, address, part, redirect);
        Value* element = builder.CreateNSWAdd(KernelAbi::index(body, 2), step);
        Value* offset = builder.CreateNSWAdd(builder.CreateNSWMul(element, builder.getInt64(cells.stride)),
                                             builder.getInt64(redirect.member));
        address = builder.CreatePtrAdd(abi_.buffer(body, cells.buffer), offset);
      }
    }
  }

  void write(ArrayRef<LinkedPart> parts) {
    const std::array<std::int64_t, 4>& rim = recipe_.parts.back().spoilt;
    for (unsigned dimension = 0; dimension < 2; ++dimension) {
      const auto id = [&](Marker marker) {
        return builder_.CreateZExt(emit_marker(builder_, marker, builder_.getInt32Ty(), builder_.getInt32(dimension)),
                                   builder_.getInt64Ty(), "", true);
      };
      const std::int64_t core = shape_.size[dimension] - rim[2 * dimension] - rim[(2 * dimension) + 1];
      thread_[dimension] = shape_.threads[dimension] > 1 ? id(Marker::local_id) : number(0);
      corner_[dimension] =
          builder_.CreateNSWSub(builder_.CreateNSWMul(id(Marker::group_id), number(core)), number(rim[2 * dimension]));
    }
    for (const Cells& cells : recipe_.cells) {
      windows_.push_back(emit_marker(builder_, Marker::shared, builder_.getPtrTy(),
                                     {number(shape_.size[0] * shape_.size[1]), number(cells.stride), number(256)}));
    }
    for_each_element({}, true, [&](const Element& element) { load(element); });
    for (const auto [part, linked] : zip(recipe_.parts, parts)) {
      barrier();
      for_each_element(part.spoilt, true, [&](const Element& element) { run(part, *linked.body, element); });
    }
    barrier();
    for_each_element(rim, false, [&](const Element& element) { store(element); });
    builder_.CreateRetVoid();
  }

 private:
  Value* number(std::int64_t value) { return builder_.getInt64(value); }
  Value* pitch() { return value_of(recipe_.cells[0].pitch, task_); }

  // The element nearest to the iteration's own that has this address.
  Value* step_to(IRBuilder<>& builder, Value* address, const Part& part, const Redirect& redirect) const {
    const Function& body = *builder.GetInsertBlock()->getParent();
    const Cells& cells = recipe_.cells[redirect.cells];
    const auto own = [&](unsigned dimension) {
      return builder.CreateNSWAdd(KernelAbi::index(body, dimension), value_of(part.origin[dimension], body));
    };
    Value* offset = builder.CreatePtrDiff(builder.getInt8Ty(), address, abi_.buffer(body, cells.buffer));
    offset = builder.CreateNSWSub(offset,
                                  builder.CreateNSWAdd(value_of(cells.first, body), builder.getInt64(redirect.member)));
    Value* step = builder.CreateNSWSub(builder.CreateExactSDiv(offset, builder.getInt64(cells.stride)), own(0));
    if (recipe_.rank == 1) return step;
    Value* pitch = value_of(cells.pitch, body);
    step = builder.CreateNSWSub(step, builder.CreateNSWMul(own(1), pitch));
    // From a tile's height above, so that the division is one of small positive numbers.
    Value* height = builder.getInt64(shape_.size[1]);
    Value* ahead =
        builder.CreateAdd(builder.CreateAdd(step, builder.CreateLShr(pitch, 1)), builder.CreateMul(height, pitch));
    const auto narrow = [&](Value* value) { return builder.CreateTrunc(value, builder.getInt32Ty()); };
    Value* rows = builder.CreateZExt(builder.CreateUDiv(narrow(ahead), narrow(pitch)), step->getType());
    return builder.CreateAdd(step, builder.CreateMul(builder.CreateSub(rows, height),
                                                     builder.CreateSub(builder.getInt64(shape_.size[0]), pitch)));
  }

  void barrier() {
    if (shape_.threads[0] * shape_.threads[1] == 1) return;
    emit_marker(builder_, Marker::barrier, builder_.getVoidTy(),
                builder_.getInt8(static_cast<std::uint8_t>(detail::Scope::group)));
  }

  // With threads, each has the same few elements throughout. A single thread loops over just those that are valid.
  void for_each_along(unsigned dimension, const std::array<std::int64_t, 4>& rim, function_ref<void(Value*)> visit) {
    const std::int64_t low = rim[2 * dimension];
    const std::int64_t end = shape_.size[dimension] - rim[(2 * dimension) + 1];
    const std::int64_t threads = shape_.threads[dimension];
    if (threads == 1) {
      emit_loop(builder_, number(low), number(end), number(1), visit);
      return;
    }
    for (std::int64_t first = 0; first < end; first += threads) {
      Value* place = builder_.CreateAdd(thread_[dimension], number(first), "", true, true);
      Value* is_valid = first >= low && first + threads <= end
                            ? builder_.getTrue()
                            : builder_.CreateICmpULT(builder_.CreateSub(place, number(low)), number(end - low));
      emit_if(builder_, is_valid, [&] { visit(place); });
    }
  }

  void for_each_element(const std::array<std::int64_t, 4>& rim, bool wraps, function_ref<void(const Element&)> visit) {
    for_each_along(1, rim, [&](Value* y) {
      for_each_along(0, rim, [&](Value* x) {
        Element element{.in_tile = builder_.CreateNSWAdd(builder_.CreateNSWMul(y, number(shape_.size[0])), x),
                        .at = {builder_.CreateNSWAdd(corner_[0], x), builder_.CreateNSWAdd(corner_[1], y)}};
        if (wraps && shape_.wraps) {
          auto& [column, row] = element.at;
          Value* rows =
              builder_.CreateAdd(builder_.CreateAShr(column, 63),
                                 builder_.CreateZExt(builder_.CreateICmpSGE(column, pitch()), row->getType()));
          column = builder_.CreateNSWSub(column, builder_.CreateNSWMul(rows, pitch()));
          row = builder_.CreateNSWAdd(row, rows);
        }
        visit(element);
      });
    });
  }

  Pair indices_of(const Part& part, const Element& element) {
    return {builder_.CreateNSWSub(element.at[0], value_of(part.origin[0], task_)),
            builder_.CreateNSWSub(element.at[1], value_of(part.origin[1], task_))};
  }

  Value* is_written_by(std::uint32_t number, const Element& element) {
    return emit_is_within(builder_, recipe_.parts[number], indices_of(recipe_.parts[number], element));
  }

  Value* offset_of(const Cells& cells, const Element& element) {
    Value* flat = builder_.CreateNSWAdd(builder_.CreateNSWMul(element.at[1], pitch()), element.at[0]);
    return builder_.CreateNSWAdd(builder_.CreateNSWMul(flat, number(cells.stride)), value_of(cells.first, task_));
  }

  void copy(std::size_t window, const Element& element, bool is_load) {
    const Cells& cells = recipe_.cells[window];
    Value* outside = builder_.CreatePtrAdd(abi_.buffer(task_, cells.buffer), offset_of(cells, element));
    Value* inside =
        builder_.CreatePtrAdd(windows_[window], builder_.CreateNSWMul(element.in_tile, number(cells.stride)));
    const Align alignment(shape_.windows[window].alignment);
    Type* word = builder_.getIntNTy(8 * alignment.value());
    for (std::uint64_t done = 0; std::cmp_less(done, cells.stride); done += alignment.value()) {
      const auto part = [&](Value* start) { return builder_.CreatePtrAdd(start, number(done)); };
      builder_.CreateAlignedStore(builder_.CreateAlignedLoad(word, part(is_load ? outside : inside), alignment),
                                  part(is_load ? inside : outside), alignment);
    }
  }

  void load(const Element& element) {
    for (const auto [place, cells, window] : enumerate(recipe_.cells, shape_.windows)) {
      if (!window.is_loaded) continue;
      Value* offset = builder_.CreateNSWSub(offset_of(cells, element), value_of(cells.first, task_));
      Value* is_needed = builder_.CreateICmpULT(offset, value_of(window.bytes, task_));
      if (window.filled_by)
        is_needed = builder_.CreateAnd(is_needed, builder_.CreateNot(is_written_by(*window.filled_by, element)));
      emit_if(builder_, is_needed, [&] { copy(place, element, true); });
    }
  }

  void run(const Part& part, Function& body, const Element& element) {
    const Pair indices = indices_of(part, element);
    SmallVector<Value*> arguments = arguments_at(builder_, {indices[0], indices[1], element.in_tile});
    for (const auto [cells, window] : zip(recipe_.cells, windows_))
      arguments[abi_.buffer(task_, cells.buffer)->getArgNo()] = window;
    emit_if(builder_, emit_is_within(builder_, part, indices), [&] { builder_.CreateCall(&body, arguments); });
  }

  void store(const Element& element) {
    for (const auto [place, window] : enumerate(shape_.windows)) {
      if (!window.is_stored) continue;
      emit_if(builder_, is_written_by(*window.filled_by, element), [&] { copy(place, element, false); });
    }
  }

  Function& task_;
  const Recipe& recipe_;
  const TileShape& shape_;
  KernelAbi abi_;
  IRBuilder<> builder_;
  Pair thread_{};
  Pair corner_{};
  SmallVector<Value*> windows_;
};

}  // namespace

void write_shared_tiles(Function& task, ArrayRef<LinkedPart> parts, const TaskSignature& signature,
                        Optimiser& optimiser) {
  TileWriter writer(task, signature);
  for (const auto [part, linked] : zip(signature.recipe->parts, parts)) {
    writer.redirect(part, *linked.body);
    // An old address would be far outside a window, so only its distance from the start may be left.
    for (Instruction& instruction : instructions(*linked.body)) {
      if (isa<GetElementPtrInst>(instruction)) instruction.dropPoisonGeneratingFlags();
    }
    optimiser.run(*linked.body, "instcombine<no-verify-fixpoint>");
  }
  writer.write(parts);
}

}  // namespace gyre
