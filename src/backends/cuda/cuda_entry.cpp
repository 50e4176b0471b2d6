#include "backends/cuda/cuda_entry.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "backends/cuda/block_bins.hpp"
#include "backends/cuda/finish_reduction.hpp"
#include "backends/cuda/registers.hpp"
#include "backends/cuda/share_iterations.hpp"
#include "compiler/emit_control.hpp"
#include "compiler/kernel.hpp"

namespace gyre::cuda {
namespace {

using namespace llvm;
constexpr std::int64_t tiles_in_a_batch = 4;

class EntryWriter {
 public:
  EntryWriter(const Kernel& kernel, const ThreadLayout& layout, Function& entry)
      : kernel_(kernel),
        facts_(kernel.request().facts),
        bins_(kernel),
        block_threads_(layout.block_threads),
        builder_(BasicBlock::Create(entry.getContext(), "", &entry)),
        position_type_(builder_.getIntNTy(facts_.narrow && facts_.exact_grid ? 32 : 64)) {}

  void write() {
    if (!kernel_.reduction()) {
      emit_if(builder_, kernel_.emit_is_enabled(builder_), [&] { write_iterations(); });
    } else {
      accumulator_ = builder_.CreateAlloca(kernel_.reduction()->type());
      builder_.CreateStore(kernel_.reduction()->identity, accumulator_);
      emit_if(builder_, kernel_.emit_has_turn(builder_), [&] {
        emit_if(builder_, kernel_.emit_is_sound(builder_), [&] { write_iterations(); });
        const auto [block, blocks] = flatten(block_in_grid, grid_size, builder_.getInt64Ty());
        emit_reduction_end(builder_, kernel_, accumulator_,
                           {.thread = thread_number(), .threads = block_threads_, .block = block, .blocks = blocks});
      });
    }
    builder_.CreateRetVoid();
  }

 private:
  Value* number(std::int64_t value) { return builder_.getInt64(value); }
  Value* add(Value* a, Value* b) { return builder_.CreateAdd(a, b, "", true, true); }
  Value* multiply(Value* a, Value* b) { return builder_.CreateMul(a, b, "", true, true); }
  Value* larger(Value* a, Value* b) { return builder_.CreateBinaryIntrinsic(Intrinsic::smax, a, b); }

  Value* read(const Registers& registers, std::size_t dimension, Type* type) {
    return builder_.CreateZExt(builder_.CreateIntrinsic(registers[dimension], {}), type);
  }

  // Along each dimension, the tiles cover `begin_` to `end_`.
  void find_interior() {
    extents_ = kernel_.emit_extents(builder_);
    extents_[0] = builder_.CreateNSWMul(extents_[0], number(facts_.team));
    for (std::size_t dimension = 0; dimension < kernel_.rank(); ++dimension) {
      const std::int64_t size = kernel_.tiling().unit(dimension);
      Value* extent = extents_[dimension] = larger(extents_[dimension], number(0));
      Value* first = number(divideCeilSigned(kernel_.margins().low[dimension], size) * size);
      Value* last = builder_.CreateAnd(builder_.CreateNSWSub(extent, number(kernel_.margins().high[dimension])), -size);
      begin_[dimension] = builder_.CreateBinaryIntrinsic(Intrinsic::smin, first, extent);
      end_[dimension] = larger(last, begin_[dimension]);
    }
  }

  // Where a thread starts, from where it would if its iterations were side by side.
  Value* woven(Value* position) {
    const Tiling& tiling = kernel_.tiling();
    if (tiling.spacing == 1) return position;
    Value* thread_in_unit =
        builder_.CreateLShr(builder_.CreateAnd(position, tiling.unit(0) - 1), Log2_64(tiling.size[0]));
    return add(builder_.CreateAnd(position, -tiling.unit(0)), thread_in_unit);
  }

  // A reduction's threads each take many tiles, whose loads should overlap. Gives the position of the first that is
  // left.
  Value* write_batches(Value* first, Value* stride, function_ref<void(Value*)> write_tile) {
    Value* rest = IRBuilder<>(cast<Instruction>(accumulator_)).CreateAlloca(first->getType());
    builder_.CreateStore(first, rest);
    Value* batch = multiply(stride, number(tiles_in_a_batch));
    keep_rolled(emit_loop(builder_, first,
                          builder_.CreateNSWSub(end_[0], multiply(stride, number(tiles_in_a_batch - 1))), batch,
                          [&](Value* position) {
                            for (std::int64_t tile = 0; tile < tiles_in_a_batch; ++tile)
                              write_tile(add(position, multiply(stride, number(tile))));
                            builder_.CreateStore(add(position, batch), rest);
                          }));
    // The mask changes nothing, but shows LLVM that the tiles are aligned.
    return builder_.CreateAnd(builder_.CreateLoad(first->getType(), rest), -kernel_.tiling().size[0]);
  }

  void write_tiles(std::size_t remaining, Indices at) {
    if (remaining == 0) {
      kernel_.emit_tile(builder_, at, accumulator_);
      return;
    }
    const std::size_t dimension = remaining - 1;
    const auto part = [&](const Registers& registers) { return read(registers, dimension, position_type_); };
    Value* size = ConstantInt::get(position_type_, kernel_.tiling().size[dimension]);
    Value* thread = add(multiply(part(block_in_grid), part(block_size)), part(thread_in_block));
    Value* first = builder_.CreateZExt(multiply(thread, size), builder_.getInt64Ty(), "", true);
    const auto write_inner = [&](Value* position) {
      at[dimension] = dimension == 0 ? woven(position) : position;
      emit_if(builder_, builder_.CreateICmpSGE(position, begin_[dimension]), [&] { write_tiles(dimension, at); });
    };
    if (facts_.exact_grid) {
      emit_if(builder_, builder_.CreateICmpSLT(first, end_[dimension]), [&] { write_inner(first); });
    } else {
      Value* stride = multiply(multiply(part(grid_size), part(block_size)), size);
      const bool takes_many =
          kernel_.reduction() && dimension == 0 && !kernel_.tiling().has_loops && kernel_.margins().low[0] == 0;
      keep_rolled(emit_loop(builder_, takes_many ? write_batches(first, stride, write_inner) : first, end_[dimension],
                            stride, write_inner));
    }
  }

  static void keep_rolled(BranchInst* back_edge) { add_loop_option(*back_edge, "llvm.loop.unroll.disable"); }

  // Each thread takes one stretch, so that threads and blocks are in the order of their iterations.
  void write_in_order() {
    const auto part = [&](const Registers& registers) { return read(registers, 0, builder_.getInt64Ty()); };
    Value* threads = multiply(part(grid_size), part(block_size));
    Value* length = builder_.CreateUDiv(add(extents_[0], builder_.CreateSub(threads, number(1))), threads);
    Value* first = multiply(add(multiply(part(block_in_grid), part(block_size)), part(thread_in_block)), length);
    emit_loop(builder_, first, builder_.CreateBinaryIntrinsic(Intrinsic::smin, add(first, length), extents_[0]),
              number(1), [&](Value* x) { kernel_.emit_body(builder_, {x, number(0), number(0)}, accumulator_); });
  }

  Value* thread_number() {
    return builder_.CreateTrunc(flatten(thread_in_block, block_size, builder_.getInt32Ty()).first,
                                builder_.getInt32Ty());
  }

  void write_iterations() {
    find_interior();
    if (!bins_.empty()) bins_.emit_clear(builder_, thread_number(), block_threads_);
    if (kernel_.request().summary().reduces_in_order) {
      write_in_order();
    } else {
      write_tiles(kernel_.rank(), {number(0), number(0), number(0)});
      if (kernel_.has_remainder()) write_remainder();
    }
    if (!bins_.empty()) bins_.emit_add_up(builder_, thread_number(), block_threads_);
  }

  /// A thread's or a block's number among all, and how many there are.
  std::pair<Value*, Value*> flatten(const Registers& positions, const Registers& sizes, Type* type) {
    Value* position = ConstantInt::get(type, 0);
    Value* count = ConstantInt::get(type, 1);
    for (std::size_t dimension = kernel_.rank(); dimension-- > 0;) {
      Value* size = read(sizes, dimension, type);
      position = add(multiply(position, size), read(positions, dimension, type));
      count = multiply(count, size);
    }
    return {builder_.CreateZExt(position, builder_.getInt64Ty()), builder_.CreateZExt(count, builder_.getInt64Ty())};
  }

  // The remainder is one slab for each dimension: outside the interior along it, inside along the outer ones, and
  // anywhere along the inner ones.
  Value* slab_extent(std::size_t slab, std::size_t dimension) {
    Value* inside = builder_.CreateNSWSub(end_[dimension], begin_[dimension]);
    if (dimension == slab) return builder_.CreateNSWSub(extents_[dimension], inside);
    return dimension > slab ? inside : extents_[dimension];
  }

  Indices locate(Value* item, ArrayRef<Value*> slab_starts) {
    const auto by_slab = [&](function_ref<Value*(std::size_t)> value_in) {
      Value* chosen = value_in(0);
      for (std::size_t slab = 1; slab < kernel_.rank(); ++slab) {
        chosen = builder_.CreateSelect(builder_.CreateICmpSGE(item, slab_starts[slab]), value_in(slab), chosen);
      }
      return chosen;
    };
    Indices at{number(0), number(0), number(0)};
    Value* rest = builder_.CreateNUWSub(item, by_slab([&](std::size_t slab) { return slab_starts[slab]; }));
    for (std::size_t dimension = 0; dimension < kernel_.rank(); ++dimension) {
      Value* place = rest;
      if (dimension + 1 < kernel_.rank()) {
        Value* size = by_slab([&](std::size_t slab) { return slab_extent(slab, dimension); });
        place = builder_.CreateURem(rest, size);
        rest = builder_.CreateUDiv(rest, size);
      }
      Value* gap = builder_.CreateNSWSub(end_[dimension], begin_[dimension]);
      Value* past_gap = builder_.CreateSelect(builder_.CreateICmpSGE(place, begin_[dimension]), gap, number(0));
      at[dimension] = add(place, by_slab([&](std::size_t slab) {
                            if (dimension == slab) return past_gap;
                            return dimension > slab ? begin_[dimension] : number(0);
                          }));
    }
    return at;
  }

  void write_remainder() {
    SmallVector<Value*> slab_starts{number(0)};
    for (std::size_t slab = 0; slab < kernel_.rank(); ++slab) {
      Value* size = number(1);
      for (std::size_t dimension = 0; dimension < kernel_.rank(); ++dimension)
        size = multiply(size, slab_extent(slab, dimension));
      slab_starts.push_back(add(slab_starts.back(), size));
    }
    const auto [block, blocks] = flatten(block_in_grid, grid_size, builder_.getInt64Ty());
    const auto [thread, threads] = flatten(thread_in_block, block_size, builder_.getInt32Ty());
    keep_rolled(emit_loop(builder_, add(multiply(block, threads), thread), slab_starts.back(),
                          multiply(blocks, threads),
                          [&](Value* item) { kernel_.emit_body(builder_, locate(item, slab_starts), accumulator_); }));
  }

  const Kernel& kernel_;
  const KernelFacts& facts_;
  BlockBins bins_;
  std::int64_t block_threads_;
  IRBuilder<> builder_;
  Type* position_type_;
  Value* accumulator_ = nullptr;
  Indices extents_{};
  Indices begin_{};
  Indices end_{};
};

}  // namespace

ThreadLayout choose_layout(const Kernel& kernel) {
  const Tiling& tiling = kernel.tiling();
  ThreadLayout layout{.rank = static_cast<std::uint32_t>(kernel.rank()), .tile = tiling.size};
  if (kernel.request().summary().group) layout.group = kernel.request().facts.threads;
  if (kernel.rank() == 0) return layout;
  // A small launch of a short body costs by its blocks.
  layout.block_threads =
      kernel.request().facts.lane_budget == 1 && !kernel.has_loops() && kernel.request().facts.team == 1 ? 512 : 128;
  // Where iterations differ in length, those of a square patch differ less than those of a row.
  // A patch also uses whole sectors of memory both along its rows and down its columns.
  layout.block_width = tiling.has_divergent_loops || tiling.is_transposing ? 8 : 32;
  layout.team = kernel.request().facts.team;
  layout.reduces = kernel.reduction() || !kernel.request().facts.bins.empty();
  if (layout.reduces) layout.block_threads = 512;
  // Loads cannot pass stores, so with those a thread gains nothing from several tiles.
  const bool stores = any_of(kernel.request().task.summary.accesses, [&](const Access& access) {
    return access.kernel == kernel.request().number && access.writes();
  });
  layout.batch = layout.reduces && !tiling.has_loops && !stores ? tiles_in_a_batch : 1;
  if (const std::int64_t chosen = kernel.request().facts.block_threads; chosen != 0) {
    layout.block_threads = chosen;
    layout.is_chosen = true;
  }
  if (layout.team > 1) layout.block_width = std::max<std::int64_t>(layout.team, 32);
  if (layout.team > 32) layout.block_threads = layout.team;
  return layout;
}

Function& add_entry(const Kernel& kernel, const ThreadLayout& layout, Optimiser& optimiser) {
  if (layout.team > 1) share_iterations(kernel, optimiser);
  Function& entry = *kernel.create_function(entry_symbol, {});
  entry.setCallingConv(CallingConv::PTX_Kernel);
  entry.setConvergent();
  entry.addFnAttr("nvvm.maxntid", std::to_string(layout.block_threads));
  EntryWriter(kernel, layout, entry).write();
  return entry;
}

}  // namespace gyre::cuda
