#include "optimiser/addresses.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

namespace gyre {
namespace {

constexpr std::int64_t max_spread = 1 << 10;
constexpr int max_depth = 24;

/// `constant + sum(strides[d] * index[d]) + sum(factor * something from low to high)`
struct Spread {
  struct Term {
    std::int64_t factor;
    std::int64_t low;
    std::int64_t high;
  };

  std::int64_t constant = 0;
  std::array<std::int64_t, 2> strides{};
  llvm::SmallVector<Term, 4> terms{};

  void add(const Spread& other, std::int64_t factor) {
    const auto times = [&](std::int64_t value) { return static_cast<std::int64_t>(Wide{value} * factor); };
    constant = static_cast<std::int64_t>(Wide{constant} + times(other.constant));
    for (const auto [own, more] : llvm::zip(strides, other.strides)) own += times(more);
    for (const Term& term : other.terms) terms.push_back({times(term.factor), term.low, term.high});
  }
};

class AddressReader {
 public:
  AddressReader(const Piece& piece, const Touch& touch)
      : nodes_(piece.task().summary->nodes),
        forms_(*piece.task().summary, piece.task().fields),
        loops_(grid_loops(*touch.access, *piece.task().summary)) {}

  Known remainder(NodeId id, std::int64_t divisor, int depth = 0) {
    const std::optional<Linear>& linear = forms_(id).linear;
    const auto divides = [&](const auto& entry) { return entry.second % divisor == 0; };
    if (linear && linear->unknown == 0 && llvm::all_of(linear->strides, divides))
      return llvm::mod(linear->constant, divisor);
    const Node& node = nodes_[id];
    if (depth > max_depth || node.width != 64 || (node.op != Op::add && node.op != Op::mul && node.op != Op::shl))
      return std::nullopt;
    const Known a = remainder(node.a, divisor, depth + 1);
    const Known b = node.op == Op::shl ? factor_of(node) : remainder(node.b, divisor, depth + 1);
    if (node.op == Op::add) return a && b ? Known((*a + *b) % divisor) : std::nullopt;
    return a == 0 || (b && *b % divisor == 0) ? Known(0) : std::nullopt;
  }

  std::optional<Spread> spread(NodeId id, int depth = 0) {
    const Form& form = forms_(id);
    const Node& node = nodes_[id];
    if (form.linear) return form.linear->unknown == 0 ? of_linear(*form.linear) : std::nullopt;
    const bool may_have_wrapped = form.least == llvm::minIntN(node.width) || form.most == llvm::maxIntN(node.width);
    if (may_have_wrapped || depth > max_depth || node.op <= Op::opaque) return std::nullopt;
    const bool is_swapped = node.op < Op::zext && forms_(node.a).constant() && node.op != Op::sub && node.op != Op::shl;
    const NodeId first = is_swapped ? node.b : node.a;
    std::optional<Spread> a = spread(first, depth + 1);
    if (!a || node.op == Op::resize || (node.op == Op::zext && forms_(first).least >= 0)) return a;
    if (node.op >= Op::zext) return std::nullopt;
    return combined(node, *a, first, is_swapped ? node.a : node.b, depth);
  }

  Known size_of(const Access& access) { return forms_(access.size).constant(); }

 private:
  std::optional<Spread> combined(const Node& node, Spread a, NodeId first, NodeId second, int depth) {
    if (node.op == Op::add || node.op == Op::sub) {
      const std::optional<Spread> b = spread(second, depth + 1);
      if (!b) return std::nullopt;
      a.add(*b, node.op == Op::add ? 1 : -1);
      return a;
    }
    const Known constant = node.op == Op::shl ? factor_of(node) : forms_(second).constant();
    if (!constant) return std::nullopt;
    const bool is_positive = *constant >= 0 && forms_(first).least >= 0;
    if (node.op == Op::smin || (node.op == Op::umin && is_positive)) return limited(a, *constant, true);
    if (node.op == Op::smax || (node.op == Op::umax && is_positive)) return limited(a, *constant, false);
    Spread scaled;
    scaled.add(a, *constant);
    return node.op == Op::mul || node.op == Op::shl ? std::optional(scaled) : std::nullopt;
  }

  Known factor_of(const Node& shift) {
    const Known bits = forms_(shift.b).constant();
    return bits && *bits >= 0 && *bits < 40 ? Known(std::int64_t{1} << *bits) : std::nullopt;
  }

  std::optional<Spread> of_linear(const Linear& linear) {
    Spread spread{.constant = linear.constant};
    for (const auto& [loop, stride] : linear.strides) {
      const auto* in_grid = llvm::find(loops_, loop);
      if (in_grid != loops_.end()) {
        spread.strides.at(in_grid - loops_.begin()) = stride;
      } else {
        if (forms_.iterations(loop) > max_spread) return std::nullopt;
        spread.terms.push_back({stride, 0, static_cast<std::int64_t>(forms_.iterations(loop)) - 1});
      }
    }
    return spread;
  }

  // An index that is held at a bound only gets nearer to where it started, unless the grid itself goes beyond that.
  std::optional<Spread> limited(const Spread& index, std::int64_t bound, bool is_upper) {
    const bool is_row = index.strides == std::array<std::int64_t, 2>{0, 1};
    if (!is_row && index.strides != std::array<std::int64_t, 2>{1, 0}) return std::nullopt;
    Wide low = index.constant;
    Wide high = index.constant;
    for (const Spread::Term& term : index.terms) {
      low += std::min(Wide{term.factor} * term.low, Wide{term.factor} * term.high);
      high += std::max(Wide{term.factor} * term.low, Wide{term.factor} * term.high);
    }
    if (is_upper) low = std::min(low, bound - (forms_.iterations(loops_[is_row ? 1 : 0]) - 1));
    if (!is_upper) high = std::max<Wide>(high, bound);
    if (low < -max_spread || high > max_spread) return std::nullopt;
    return Spread{.strides = index.strides,
                  .terms = {{1, static_cast<std::int64_t>(low), static_cast<std::int64_t>(high)}}};
  }

  const Nodes& nodes_;
  Forms forms_;
  llvm::SmallVector<std::uint32_t, max_grid_rank> loops_;
};

}  // namespace

Known member_of(const Piece& piece, const Touch& touch, std::int64_t first, std::int64_t stride) {
  AddressReader reader(piece, touch);
  const Known nominal = reader.remainder(touch.access->address, stride);
  if (!nominal) return std::nullopt;
  const std::int64_t start = nominal_address(touch.access->buffers[0]) - static_cast<std::int64_t>(touch.buffer.offset);
  const std::int64_t member = llvm::mod(*nominal - start - first, stride);
  return member + reader.size_of(*touch.access).value_or(stride + 1) <= stride ? Known(member) : std::nullopt;
}

std::array<std::int64_t, 2> split_distance(std::int64_t elements, std::int64_t pitch) {
  const std::int64_t rows = pitch != 0 ? llvm::divideFloorSigned(elements + (pitch / 2), pitch) : 0;
  return {elements - (rows * pitch), rows};
}

std::optional<Neighbourhood> find_neighbourhood(const Piece& piece, const Touch& touch) {
  if (!touch.can_be_redirected() || piece.rank > 2) return std::nullopt;
  AddressReader reader(piece, touch);
  const std::optional<Spread> spread = reader.spread(touch.access->address);
  if (!spread) return std::nullopt;
  const auto [stride, row] = spread->strides;
  if (stride <= 0 || row % stride != 0 || (piece.rank == 2 && row <= 0)) return std::nullopt;
  const std::int64_t offset = spread->constant - nominal_address(touch.access->buffers[0]);
  Neighbourhood found{.stride = stride,
                      .pitch = row / stride,
                      .element = llvm::divideFloorSigned(offset, stride),
                      .member = llvm::mod(offset, stride)};
  if (found.member + reader.size_of(*touch.access).value_or(stride + 1) > stride) return std::nullopt;
  for (const Spread::Term& term : spread->terms) {
    if (term.factor % stride != 0) return std::nullopt;
    for (const auto [step, low, high] :
         llvm::zip(split_distance(term.factor / stride, found.pitch), found.low, found.high)) {
      if (std::abs(step) > max_spread) return std::nullopt;
      low += std::min(step * term.low, step * term.high);
      high += std::max(step * term.low, step * term.high);
    }
  }
  return found;
}

}  // namespace gyre
