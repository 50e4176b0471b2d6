#include "compiler/choose_tile.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>

#include <numeric>

#include "compiler/kernel_abi.hpp"
#include "compiler/scalar_analysis.hpp"
#include "compiler/unroll.hpp"
#include "compiler/variation.hpp"

namespace gyre {
namespace {

using namespace llvm;

constexpr DimensionSet along_x = 1;
constexpr DimensionSet along_y = 2;
constexpr std::int64_t max_lanes_along_x = 16;
constexpr std::int64_t max_rows = 8;
constexpr std::int64_t max_stride = 64;
constexpr std::int64_t branch_size = 16;
constexpr std::int64_t warp_size = 32;
constexpr std::int64_t woven_lanes = 4;

// Taking a loop of unknown length for long only costs a small kernel some threads that it did not need.
constexpr double assumed_trips = 4096;

struct Traits {
  std::int64_t size = 0;
  double work = 0;
  std::int64_t vector_lanes = 1;  // Along x, for every contiguous access to fill whole vectors.
  std::int64_t widest_stride = 1;
  std::int64_t widest_store = 1;  // Of single numbers. Writes, unlike reads, have no cache to join their halves in.
  bool can_form_vectors = true;   // Those accesses always happen, and each row of them starts aligned.
  bool overlaps_along_x = false;
  bool shares_along_x = false;
  bool shares_along_y = false;
  bool stays_scalar = false;
  std::int64_t lanes_along_y = 1;  // For the accesses that are contiguous only that way to fill whole vectors.
};

class Surveyor {
 public:
  Surveyor(Function& body, std::size_t rank, const TileLimits& limits)
      : body_(body),
        limits_(limits),
        dominators_(body),
        post_dominators_(body),
        loops_(dominators_),
        analysis_(body, dominators_, loops_),
        variation_(body, (1U << rank) - 1) {}

  Traits survey() {
    for (BasicBlock& block : body_) {
      traits_.size += estimated_size(block) + (variation_.diverges(block) ? branch_size : 0);
      traits_.work += static_cast<double>(estimated_size(block)) * executions(block);
      for (Instruction& instruction : block) {
        traits_.stays_scalar |= isa<AllocaInst, AtomicCmpXchgInst, FenceInst>(instruction);
        if (Value* pointer = getLoadStorePointerOperand(&instruction)) survey_access(instruction, pointer);
      }
    }
    traits_.stays_scalar |= any_of(loops_.getLoopsInPreorder(), std::mem_fn(&Loop::hasNoExitBlocks));
    return traits_;
  }

  [[nodiscard]] bool has_loops() const { return !loops_.empty(); }

  [[nodiscard]] bool has_divergent_loops() const {
    return any_of(body_, [&](const BasicBlock& block) {
      const Loop* loop = loops_.getLoopFor(&block);
      return loop != nullptr && loop->isLoopExiting(&block) && variation_.diverges(block);
    });
  }

 private:
  double executions(const BasicBlock& block) {
    double count = 1;
    for (const Loop* loop = loops_.getLoopFor(&block); loop != nullptr; loop = loop->getParentLoop()) {
      const double most = analysis_.evolution.getSmallConstantMaxTripCount(loop);
      count *= most > 0 ? std::min(most, assumed_trips) : assumed_trips;
    }
    return count;
  }

  const SCEV* address_at(Value* pointer, std::uint64_t position, unsigned dimension = 0) {
    ScalarEvolution& evolution = analysis_.evolution;
    Argument* index = KernelAbi::index(body_, dimension);
    ValueToSCEVMapTy values{{index, evolution.getConstant(index->getType(), position)}};
    return SCEVParameterRewriter::rewrite(evolution.getSCEV(pointer), evolution, values);
  }

  // How many bytes the address moves from one iteration to the next, if that is a small constant.
  std::optional<std::int64_t> stride_along(unsigned dimension, Value* pointer) {
    const auto* stride = dyn_cast<SCEVConstant>(analysis_.evolution.getMinusSCEV(
        address_at(pointer, max_stride + 1, dimension), address_at(pointer, max_stride, dimension)));
    if (stride == nullptr || stride->isZero() || stride->getAPInt().abs().ugt(max_stride)) return std::nullopt;
    return stride->getAPInt().abs().getSExtValue();
  }

  // A constant offset only moves the boundaries of the vectors.
  bool rows_are_aligned(Value* pointer, std::int64_t stride) {
    ScalarEvolution& evolution = analysis_.evolution;
    const SCEV* start = address_at(pointer, 0);
    if (const auto* sum = dyn_cast<SCEVAddExpr>(start); sum != nullptr && isa<SCEVConstant>(sum->getOperand(0))) {
      start = evolution.getMinusSCEV(start, sum->getOperand(0));
    }
    const std::uint64_t wanted = std::gcd(limits_.vector_bytes, round_multiple * stride);
    return evolution.getMinTrailingZeros(start) >= Log2_64(wanted);
  }

  void survey_access(const Instruction& access, Value* pointer) {
    const std::optional<std::int64_t> stride = stride_along(0, pointer);
    if (!stride && variation_.of(pointer) == (along_x | along_y) && loops_.empty()) {
      if (const auto down = stride_along(1, pointer))
        traits_.lanes_along_y = std::max({traits_.lanes_along_y, std::int64_t{2}, limits_.vector_bytes / *down});
    }
    if (stride) {
      traits_.vector_lanes =
          std::max(traits_.vector_lanes, limits_.vector_bytes / std::gcd(limits_.vector_bytes, *stride));
      traits_.widest_stride = std::max(traits_.widest_stride, *stride);
      if (isa<StoreInst>(access) &&
          std::cmp_equal(*stride, body_.getDataLayout().getTypeStoreSize(access.getAccessType()).getFixedValue())) {
        traits_.widest_store = std::max(traits_.widest_store, std::min<std::int64_t>(*stride, sizeof(float)));
      }
      traits_.can_form_vectors &=
          post_dominators_.dominates(access.getParent(), &body_.getEntryBlock()) && rows_are_aligned(pointer, *stride);
    }
    if (!isa<LoadInst>(access)) return;
    if (loops_.getLoopFor(access.getParent()) != nullptr) {
      traits_.shares_along_x |= (variation_.of(pointer) & along_x) == 0;
      traits_.shares_along_y |= variation_.of(pointer) == along_x;
    } else if (stride) {
      // A stencil loads each element several times.
      std::int64_t& bytes = bytes_loaded_[getUnderlyingObject(pointer)];
      bytes += static_cast<std::int64_t>(body_.getDataLayout().getTypeStoreSize(access.getType()));
      traits_.overlaps_along_x |= bytes > *stride;
      traits_.shares_along_y |= bytes > 4 * *stride && variation_.of(pointer) == (along_x | along_y);
    }
  }

  Function& body_;
  const TileLimits& limits_;
  DominatorTree dominators_;
  PostDominatorTree post_dominators_;
  LoopInfo loops_;
  ScalarAnalysis analysis_;
  Variation variation_;
  Traits traits_;
  SmallDenseMap<const Value*, std::int64_t> bytes_loaded_;
};

// A short dimension is only worth tiling if little of it is left over.
bool leaves_little(const ConstantInt& extent, std::int64_t unit) {
  return extent.getSExtValue() % unit * 8 <= extent.getSExtValue();
}

std::int64_t fit(const ConstantInt* extent, std::int64_t wanted) {
  auto size = static_cast<std::int64_t>(bit_floor<std::uint64_t>(std::max<std::int64_t>(wanted, 1)));
  while (extent != nullptr && size > 1 && !leaves_little(*extent, size)) size /= 2;
  return size;
}

}  // namespace

Tiling choose_tile(Function& body, ArrayRef<ConstantInt*> extents, std::int64_t lane_budget, const TileLimits& limits) {
  Surveyor surveyor(body, extents.size(), limits);
  const Traits traits = surveyor.survey();
  Tiling tiling{
      .work = traits.work, .has_loops = surveyor.has_loops(), .has_divergent_loops = surveyor.has_divergent_loops()};
  tiling.is_transposing = traits.lanes_along_y > 1;
  tiling.rereads_columns = tiling.has_loops && traits.shares_along_y;
  if (tiling.has_divergent_loops || traits.stays_scalar || (!tiling.has_loops && limits.is_cpu)) return tiling;

  const std::int64_t lanes = std::min(lane_budget, limits.max_instructions / traits.size);
  if (!traits.can_form_vectors && !tiling.has_loops && !traits.overlaps_along_x && !tiling.is_transposing) {
    // Neighbouring iterations gain nothing from one thread, and a warp's scalar accesses must stay contiguous.
    const bool is_long =
        extents[0] != nullptr ? leaves_little(*extents[0], woven_lanes * warp_size) : extents.size() == 1;
    if (is_long && lanes >= woven_lanes) {
      tiling.size[0] = woven_lanes;
      tiling.spacing = warp_size;
    }
    return tiling;
  }
  const std::int64_t wanted = std::max<std::int64_t>(traits.vector_lanes, traits.shares_along_x ? 4 : 1);
  tiling.size[0] = fit(extents[0], std::min({wanted, lanes, max_lanes_along_x, limits.max_span / traits.widest_stride,
                                             limits.max_span / 2 / traits.widest_store}));
  if (extents.size() > 1 && traits.shares_along_y) {
    tiling.size[1] = fit(extents[1], std::min(tiling.has_loops ? max_rows : max_rows / 2, lanes / tiling.size[0]));
  }
  if (tiling.is_transposing)
    tiling.size[1] = fit(extents[1], std::min({traits.lanes_along_y, max_rows, lanes / tiling.size[0]}));
  return tiling;
}

}  // namespace gyre
