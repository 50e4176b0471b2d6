#include "backends/cpu/cpu_entry.hpp"

#include <llvm/Analysis/LoopInfo.h>

#include "backends/cpu/conflicts.hpp"
#include "backends/cpu/cpu_code.hpp"
#include "backends/cpu/entry_parts.hpp"
#include "backends/cpu/lanes.hpp"
#include "compiler/emit_control.hpp"
#include "compiler/kernel.hpp"

namespace gyre {
namespace {

using namespace llvm;

constexpr std::int64_t reduction_lanes = 64;
constexpr std::int64_t transposing_strip = 16;

using Iteration = function_ref<CallInst*(Value* x, Value* accumulator)>;

/// Emits rows of iterations into one function, and reduces what they contribute.
class RowWriter {
 public:
  RowWriter(const Kernel& kernel, IRBuilder<>& builder, std::int64_t lanes)
      : builder_(builder), checked_(kernel.request().signature.checked) {
    if (!kernel.reduction()) return;
    type_ = kernel.reduction()->type();
    accumulator_ = builder.CreateAlloca(type_);
    lanes_.emplace(*builder.GetInsertBlock()->getParent(), *kernel.reduction(), lanes);
    lanes_->emit_reset(builder);
  }

  void emit_row(Value* begin, Value* end, std::int64_t step, Iteration iteration) {
    if (!lanes_) {
      emit_independent(begin, end, step, [&](Value* x) { return iteration(x, nullptr); });
      return;
    }
    const auto in_lane = [&](Value* x, Value* lane) {
      builder_.CreateStore(lanes_->emit_load(builder_, lane), accumulator_);
      CallInst* call = iteration(x, accumulator_);
      lanes_->emit_store(builder_, lane, builder_.CreateLoad(type_, accumulator_));
      return call;
    };
    Value* zero = builder_.getInt64(0);
    Value* count = builder_.getInt64(lanes_->count());
    emit_loop(builder_, begin, end, builder_.getInt64(lanes_->count() * step), [&](Value* first) {
      if (lanes_->count() == 1) {
        in_lane(first, zero);
        return;
      }
      keep_for_vectoriser(
          *emit_independent(zero, smaller(builder_, count, builder_.CreateNSWSub(end, first)), 1,
                            [&](Value* lane) { return in_lane(builder_.CreateNSWAdd(first, lane), lane); }));
    });
  }

  /// Of a reducing kernel.
  Value* emit_total() { return lanes_->emit_total(builder_); }

 private:
  BranchInst* emit_independent(Value* begin, Value* end, std::int64_t step, function_ref<CallInst*(Value*)> iteration) {
    CallInst* call = nullptr;
    BranchInst* back_edge =
        emit_loop(builder_, begin, end, builder_.getInt64(step), [&](Value* x) { call = iteration(x); });
    if (!checked_) promise_independence(*back_edge, *call);
    return back_edge;
  }

  IRBuilder<>& builder_;
  bool checked_;
  Type* type_ = nullptr;
  Value* accumulator_ = nullptr;
  std::optional<Lanes> lanes_;
};

Value* partial_result(const Kernel& kernel, IRBuilder<>& builder, Value* number) {
  return builder.CreateInBoundsGEP(kernel.reduction()->type(), kernel.emit_address(builder, ReductionPart::partials),
                                   number);
}

// `(x_begin, x_end, y_begin, y_end, z, partial)`: runs what tiles leave over, one iteration at a time.
Function* add_remainder(const Kernel& kernel) {
  IRBuilder<> builder(kernel.module().getContext());
  Function* box = begin_function(kernel, builder, SmallVector<Type*>(6, builder.getInt64Ty()));
  box->addFnAttr(Attribute::NoInline);
  RowWriter rows(kernel, builder, 1);
  emit_loop(builder, box->getArg(2), box->getArg(3), builder.getInt64(1), [&](Value* y) {
    rows.emit_row(box->getArg(0), box->getArg(1), 1, [&](Value* x, Value* accumulator) {
      return kernel.emit_body(builder, {x, y, box->getArg(4)}, accumulator);
    });
  });
  if (kernel.reduction())
    kernel.reduction()->emit_update(builder, partial_result(kernel, builder, box->getArg(5)), rows.emit_total());
  builder.CreateRetVoid();
  return box;
}

void add_finish(const Kernel& kernel) {
  IRBuilder<> builder(kernel.module().getContext());
  const Reduction& reduction = *kernel.reduction();
  Function* finish = begin_function(kernel, builder, builder.getInt64Ty());
  Value* total = builder.CreateAlloca(reduction.type());
  builder.CreateStore(reduction.identity, total);
  emit_loop(builder, builder.getInt64(0), finish->getArg(0), builder.getInt64(1), [&](Value* number) {
    reduction.emit_update(builder, total,
                          builder.CreateLoad(reduction.type(), partial_result(kernel, builder, number)));
  });
  kernel.emit_finish(builder, builder.CreateLoad(reduction.type(), total));
  builder.CreateRetVoid();
  export_with_values(kernel, *finish, finish_symbol);
}

class RunWriter {
 public:
  explicit RunWriter(const Kernel& kernel)
      : kernel_(kernel),
        builder_(kernel.module().getContext()),
        remainder_(kernel.has_remainder() ? add_remainder(kernel) : nullptr) {}

  void write() {
    run_ = begin_function(kernel_, builder_, {builder_.getPtrTy(), builder_.getPtrTy(), builder_.getInt64Ty()});
    const Tiling& tiling = kernel_.tiling();
    rows_.emplace(kernel_, builder_, tiling.has_loops || tiling.lanes() > 1 ? 1 : reduction_lanes);
    const std::optional<Reduction>& reduction = kernel_.reduction();
    if (reduction) builder_.CreateStore(reduction->identity, partial_result(kernel_, builder_, run_->getArg(2)));
    extents_ = kernel_.emit_extents(builder_);
    for (unsigned dimension = 0; dimension < max_grid_rank; ++dimension) {
      // Clamping changes nothing, but tells LLVM the range of each index.
      Value* zero = builder_.getInt64(0);
      const auto bound = [&](unsigned which) {
        return load_word(builder_, zero->getType(), run_->getArg(which), dimension);
      };
      const bool is_used = dimension < kernel_.rank();
      begin_[dimension] = is_used ? larger(builder_, bound(0), zero) : zero;
      end_[dimension] = is_used ? smaller(builder_, bound(1), extents_[dimension]) : extents_[dimension];
    }
    emit_loop(builder_, begin_[2], end_[2], builder_.getInt64(1), [&](Value* z) {
      for_each_strip([&] {
        emit_loop(builder_, begin_[1], end_[1], builder_.getInt64(tiling.size[1]), [&](Value* y) { write_rows(y, z); });
      });
    });
    if (reduction)
      reduction->emit_update(builder_, partial_result(kernel_, builder_, run_->getArg(2)), rows_->emit_total());
    builder_.CreateRetVoid();
    export_with_values(kernel_, *run_, run_symbol);
  }

 private:
  // What one row loads of the columns of a narrow strip is still in the cache for the next.
  void for_each_strip(function_ref<void()> write) {
    const Tiling& tiling = kernel_.tiling();
    if (!tiling.is_transposing && !tiling.rereads_columns) {
      write();
      return;
    }
    Value* const end = end_[0];
    Value* width = builder_.getInt64(tiling.is_transposing ? transposing_strip : 2 * tiling.size[0]);
    Value* const begin = begin_[0];
    emit_loop(builder_, begin, end, width, [&](Value* x) {
      begin_[0] = x;
      end_[0] = smaller(builder_, builder_.CreateNSWAdd(x, width), end);
      write();
    });
  }

  Value* interior_begin(unsigned dimension) { return builder_.getInt64(kernel_.margins().low[dimension]); }
  Value* interior_end(unsigned dimension) {
    return smaller(builder_, end_[dimension],
                   builder_.CreateNSWSub(extents_[dimension], builder_.getInt64(kernel_.margins().high[dimension])));
  }

  Value* tile_fits(unsigned dimension, Value* start) {
    Value* past = builder_.CreateNSWAdd(start, builder_.getInt64(kernel_.tiling().size[dimension]));
    return builder_.CreateAnd(builder_.CreateICmpSGE(start, interior_begin(dimension)),
                              builder_.CreateICmpSLE(past, interior_end(dimension)));
  }

  void write_rows(Value* y, Value* z) {
    const Extents& tile = kernel_.tiling().size;
    const auto emit_tiles = [&](Value* first, Value* last) {
      rows_->emit_row(first, last, tile[0], [&](Value* x, Value* accumulator) {
        return kernel_.emit_tile(builder_, {x, y, z}, accumulator);
      });
    };
    if (remainder_ == nullptr) {
      emit_tiles(begin_[0], end_[0]);
      return;
    }
    Value* y_end = smaller(builder_, builder_.CreateNSWAdd(y, builder_.getInt64(tile[1])), end_[1]);
    const auto emit_remainder = [&](Value* first, Value* last) {
      SmallVector<Value*> arguments{first, last, y, y_end, z};
      append_range(arguments, drop_begin(make_pointer_range(run_->args()), 2));
      emit_if(builder_, builder_.CreateICmpSLT(first, last), [&] { builder_.CreateCall(remainder_, arguments); });
    };
    Value* inside = smaller(builder_, larger(builder_, begin_[0], interior_begin(0)), end_[0]);
    Value* first = builder_.CreateSelect(builder_.CreateAnd(tile_fits(1, y), tile_fits(2, z)), inside, end_[0]);
    Value* room = larger(builder_, builder_.CreateNSWSub(interior_end(0), first), builder_.getInt64(0));
    Value* last = builder_.CreateNSWAdd(first, builder_.CreateAnd(room, -tile[0]));
    emit_remainder(begin_[0], first);
    emit_tiles(first, last);
    emit_remainder(last, end_[0]);
  }

  const Kernel& kernel_;
  IRBuilder<> builder_;
  Function* remainder_;
  Function* run_ = nullptr;
  std::optional<RowWriter> rows_;
  Indices extents_{};
  Indices begin_{};
  Indices end_{};
};

}  // namespace

void add_cpu_entries(const Kernel& kernel, Optimiser& optimiser) {
  if (const std::uint32_t team = kernel.request().facts.team; team > 1)
    lower_team_loops(kernel.body(), team, optimiser);
  if (kernel.request().signature.checked) report_accesses(kernel.body(), KernelAbi(kernel.request().signature));
  RunWriter(kernel).write();
  if (kernel.reduction()) add_finish(kernel);
}

}  // namespace gyre
