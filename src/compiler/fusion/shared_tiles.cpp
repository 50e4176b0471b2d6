#include "compiler/fusion/shared_tiles.hpp"

#include <gyre/detail/markers.hpp>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include "compiler/describe_accesses.hpp"
#include "compiler/emit_control.hpp"
#include "compiler/interior.hpp"
#include "compiler/markers.hpp"
#include "compiler/parallel_loops.hpp"

namespace gyre {
namespace {

using namespace llvm;

constexpr std::int64_t window_alignment = 256;

using Pair = std::array<Value*, 2>;

struct Element {
  Value* in_tile;
  Pair at;  // Its column and row in the buffers.
  Value* in_buffers = nullptr;
};

/// The parts' bodies for some tiles.
struct Version {
  SmallVector<Function*> bodies;
  SmallVector<Margins> margins;  // Of each part, if it is for the interior.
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

  void write(const Version& any, const Version& interior) {
    const std::int64_t elements = shape_.size[0] * shape_.size[1];
    if (shape_.has_threads()) {
      const auto id = [&](Marker marker, unsigned dimension) {
        return builder_.CreateZExt(emit_marker(builder_, marker, builder_.getInt32Ty(), builder_.getInt32(dimension)),
                                   builder_.getInt64Ty(), "", true);
      };
      for (const Cells& cells : recipe_.cells) {
        windows_.push_back(emit_marker(builder_, Marker::shared, builder_.getPtrTy(),
                                       {number(elements), number(cells.stride), number(window_alignment)}));
      }
      thread_ = {id(Marker::local_id, 0), id(Marker::local_id, 1)};
      write_tile(any, interior, {id(Marker::group_id, 0), id(Marker::group_id, 1)});
    } else {
      for (const Cells& cells : recipe_.cells) {
        AllocaInst* window = builder_.CreateAlloca(ArrayType::get(builder_.getInt8Ty(), elements * cells.stride));
        window->setAlignment(Align(window_alignment));
        windows_.push_back(window);
      }
      emit_parallel_loop(builder_, value_of(recipe_.extents[1], task_), [&](Value* y) {
        emit_parallel_loop(builder_, value_of(recipe_.extents[0], task_), [&](Value* x) {
          for (Value* window : windows_) builder_.CreateLifetimeStart(window);
          write_tile(any, interior, {x, y});
        });
      });
    }
    builder_.CreateRetVoid();
  }

 private:
  void write_tile(const Version& any, const Version& interior, Pair tile) {
    const std::array<std::int64_t, 4>& rim = recipe_.parts.back().spoilt;
    for (unsigned dimension = 0; dimension < 2; ++dimension) {
      const std::int64_t core = shape_.size[dimension] - rim[2 * dimension] - rim[(2 * dimension) + 1];
      corner_[dimension] =
          builder_.CreateNSWSub(builder_.CreateNSWMul(tile[dimension], number(core)), number(rim[2 * dimension]));
    }
    if (!shape_.has_interior) {
      write_stages(any);
      return;
    }
    Value* is_interior = builder_.getTrue();
    for (const auto [part, margins] : zip(recipe_.parts, interior.margins)) {
      for (unsigned dimension = 0; dimension < part.rank; ++dimension) {
        Value* first = builder_.CreateNSWSub(corner_[dimension], value_of(part.origin[dimension], task_));
        Value* end = builder_.CreateNSWAdd(first, number(shape_.size[dimension] + margins.high[dimension]));
        is_interior =
            builder_.CreateAnd({builder_.CreateICmpSGE(first, number(margins.low[dimension])),
                                builder_.CreateICmpSLE(end, value_of(part.extents[dimension], task_)), is_interior});
      }
    }
    // A loop may go on beyond its buffer, with a test of its own.
    Value* last = builder_.CreateNSWAdd(
        builder_.CreateNSWMul(builder_.CreateNSWAdd(corner_[1], number(shape_.size[1] - 1)), pitch()),
        builder_.CreateNSWAdd(corner_[0], number(shape_.size[0] - 1)));
    for (std::size_t window = 0; window < windows_.size(); ++window)
      is_interior = builder_.CreateAnd(is_interior, is_in_buffer(window, last));
    emit_if(builder_, is_interior, [&] { write_stages(interior); });
    emit_if(builder_, builder_.CreateNot(is_interior), [&] { write_stages(any); });
  }

  void write_stages(const Version& version) {
    const std::array<std::int64_t, 4>& rim = recipe_.parts.back().spoilt;
    is_interior_ = !version.margins.empty();
    for_each_element({}, nullptr, true, [&](const Element& element) { load(element); });
    for (const auto [part, body] : zip(recipe_.parts, version.bodies)) {
      barrier();
      for_each_element(part.spoilt, &part, true, [&](const Element& element) { run(part, *body, element); });
    }
    barrier();
    for (const auto [place, window] : enumerate(shape_.windows)) {
      if (!window.is_stored) continue;
      for_each_element(rim, &recipe_.parts[*window.filled_by], false,
                       [&](const Element& element) { copy(place, element, false); });
    }
  }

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
    if (!shape_.has_threads()) return;
    emit_marker(builder_, Marker::barrier, builder_.getVoidTy(),
                builder_.getInt8(static_cast<std::uint8_t>(detail::Scope::group)));
  }

  // With threads, each has the same few elements throughout. A single thread loops over just those that it needs.
  void for_each_along(unsigned dimension, const std::array<std::int64_t, 4>& rim, const Part* within,
                      function_ref<void(Value*)> visit) {
    const std::int64_t low = rim[2 * dimension];
    const std::int64_t end = shape_.size[dimension] - rim[(2 * dimension) + 1];
    const std::int64_t threads = shape_.threads[dimension];
    if (!shape_.has_threads()) {
      Value* first = number(low);
      Value* last = number(end);
      if (within != nullptr && dimension < within->rank) {
        Value* start = builder_.CreateNSWSub(value_of(within->origin[dimension], task_), corner_[dimension]);
        first = builder_.CreateBinaryIntrinsic(Intrinsic::smax, first, start);
        last = builder_.CreateBinaryIntrinsic(
            Intrinsic::smin, last, builder_.CreateNSWAdd(start, value_of(within->extents[dimension], task_)));
      }
      emit_loop(builder_, first, last, number(1), visit);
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

  // With `within`, only those that this part writes.
  void for_each_element(const std::array<std::int64_t, 4>& rim, const Part* within, bool wraps,
                        function_ref<void(const Element&)> visit) {
    const bool tests_each = !is_interior_ && (shape_.has_threads() || shape_.wraps);
    const Part* clipped_to = is_interior_ || tests_each ? nullptr : within;
    for_each_along(1, rim, clipped_to, [&](Value* y) {
      for_each_along(0, rim, clipped_to, [&](Value* x) {
        Element element{.in_tile = builder_.CreateNSWAdd(builder_.CreateNSWMul(y, number(shape_.size[0])), x),
                        .at = {builder_.CreateNSWAdd(corner_[0], x), builder_.CreateNSWAdd(corner_[1], y)}};
        element.in_buffers = builder_.CreateNSWAdd(builder_.CreateNSWMul(element.at[1], pitch()), element.at[0]);
        if (wraps && shape_.wraps && !is_interior_) {
          auto& [column, row] = element.at;
          Value* rows =
              builder_.CreateAdd(builder_.CreateAShr(column, 63),
                                 builder_.CreateZExt(builder_.CreateICmpSGE(column, pitch()), row->getType()));
          column = builder_.CreateNSWSub(column, builder_.CreateNSWMul(rows, pitch()));
          row = builder_.CreateNSWAdd(row, rows);
        }
        const bool needs_test = within != nullptr && tests_each;
        emit_if(builder_, needs_test ? is_written_by(*within, element) : builder_.getTrue(), [&] { visit(element); });
      });
    });
  }

  Pair indices_of(const Part& part, const Element& element) {
    return {builder_.CreateNSWSub(element.at[0], value_of(part.origin[0], task_)),
            builder_.CreateNSWSub(element.at[1], value_of(part.origin[1], task_))};
  }

  Value* is_written_by(const Part& part, const Element& element) {
    return emit_is_within(builder_, part, indices_of(part, element));
  }

  Value* offset_of(const Cells& cells, const Element& element) {
    return builder_.CreateNSWAdd(builder_.CreateNSWMul(element.in_buffers, number(cells.stride)),
                                 value_of(cells.first, task_));
  }

  Value* is_in_buffer(std::size_t window, Value* element) {
    return builder_.CreateICmpULT(builder_.CreateNSWMul(element, number(recipe_.cells[window].stride)),
                                  value_of(shape_.windows[window].bytes, task_));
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
    for (const auto [place, window] : enumerate(shape_.windows)) {
      if (!window.is_loaded || (is_interior_ && window.filled_by)) continue;
      Value* is_needed = is_in_buffer(place, element.in_buffers);
      if (window.filled_by)
        is_needed =
            builder_.CreateAnd(is_needed, builder_.CreateNot(is_written_by(recipe_.parts[*window.filled_by], element)));
      emit_if(builder_, is_interior_ ? builder_.getTrue() : is_needed, [&] { copy(place, element, true); });
    }
  }

  void run(const Part& part, Function& body, const Element& element) {
    const Pair indices = indices_of(part, element);
    SmallVector<Value*> arguments = arguments_at(builder_, {indices[0], indices[1], element.in_tile});
    for (const auto [cells, window] : zip(recipe_.cells, windows_))
      arguments[abi_.buffer(task_, cells.buffer)->getArgNo()] = window;
    builder_.CreateCall(&body, arguments);
  }

  Function& task_;
  const Recipe& recipe_;
  const TileShape& shape_;
  KernelAbi abi_;
  IRBuilder<> builder_;
  bool is_interior_ = false;
  Pair thread_{};
  Pair corner_{};
  SmallVector<Value*> windows_;
};

}  // namespace

void write_shared_tiles(Function& task, ArrayRef<LinkedPart> parts, const TaskSignature& signature,
                        Optimiser& optimiser) {
  TileWriter writer(task, signature);
  const auto prepare = [&](const Part& part, Function& body) {
    writer.redirect(part, body);
    // An old address would be far outside a window, so only its distance from the start may be left.
    for (Instruction& instruction : instructions(body)) {
      if (isa<GetElementPtrInst>(instruction)) instruction.dropPoisonGeneratingFlags();
    }
    optimiser.run(body, "instcombine<no-verify-fixpoint>,simplifycfg");
    return &body;
  };
  Version any;
  Version interior;
  for (const auto [part, linked] : zip(signature.recipe->parts, parts)) {
    if (signature.recipe->tile->has_interior) {
      ValueToValueMapTy copies;
      Function& copy = *CloneFunction(linked.body, copies);
      const auto extents = map_to_vector(ArrayRef(part.extents).take_front(part.rank),
                                         [&](const Quantity& extent) { return value_of(extent, copy); });
      interior.margins.push_back(assume_interior(copy, extents));
      interior.bodies.push_back(prepare(part, copy));
    }
    any.bodies.push_back(prepare(part, *linked.body));
  }
  writer.write(any, interior);
}

}  // namespace gyre
