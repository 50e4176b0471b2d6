// Each algorithm summarises fixed pieces in parallel, scans the summaries, and finishes the pieces in parallel. So no
// result depends on the threads.
#include <utility>

#include "common/algo_call.hpp"
#include "common/in_pieces.hpp"

namespace gyre::providers {
namespace {

constexpr std::int64_t piece = 1 << 15;

std::int64_t pieces_in(std::int64_t length) { return (length / piece) + 1; }

template <class T>
void scan(const AlgoCall& call, T start, const auto& combine) {
  const T* in = static_cast<const T*>(call.in);
  T* out = static_cast<T*>(call.out);
  std::vector<T> before(pieces_in(call.length), start);
  in_pieces(call.length, piece, [&](std::int64_t first, std::int64_t end) {
    if (end != call.length) before[end / piece] = std::accumulate(in + first, in + end, start, combine);
  });
  std::partial_sum(before.begin(), before.end(), before.begin(), combine);
  const bool is_inclusive = call.algorithm == Algorithm::inclusive_scan;
  in_pieces(call.length, piece, [&](std::int64_t first, std::int64_t end) {
    T total = before[first / piece];
    for (std::int64_t i = first; i < end; ++i) {
      const T earlier = std::exchange(total, combine(total, in[i]));
      out[i] = is_inclusive ? total : earlier;
    }
  });
}

template <class Bits>
void compact(const AlgoCall& call) {
  const auto* in = static_cast<const Bits*>(call.in);
  const std::int64_t length = call.count.count_within(call.length);
  std::vector<std::int64_t> before(pieces_in(length) + 1);
  in_pieces(length, piece, [&](std::int64_t first, std::int64_t end) {
    std::int64_t kept = 0;
    for (std::int64_t i = first; i < end; ++i) kept += is_kept(in, call.flags, i);
    before[(first / piece) + 1] = kept;
  });
  std::partial_sum(before.begin(), before.end(), before.begin());
  in_pieces(length, piece, [&](std::int64_t first, std::int64_t /*end*/) {
    // An element that is not kept is overwritten by the next, which spares a branch.
    const std::int64_t end = before[(first / piece) + 1];
    for (std::int64_t i = first, next = before[first / piece]; next < end; next += is_kept(in, call.flags, i++))
      static_cast<Bits*>(call.out)[next] = in[i];
  });
  call.kept.set(before.back());
}

/// By radix, a byte at a time from the lowest. The passes are even in number, so they end in the outputs.
template <class Bits, class Value>
void sort(const AlgoCall& call, void* workspace) {
  const Order<Bits> order(call.type, call.descending);
  const std::int64_t length = call.count.count_within(call.length);
  auto* spare_values = static_cast<Value*>(workspace);
  auto* spare_keys =
      reinterpret_cast<Bits*>(static_cast<std::uint64_t*>(workspace) + (call.value_bytes != 0 ? length : 0));
  const auto* keys = static_cast<const Bits*>(call.in);
  const auto* values = static_cast<const Value*>(call.values);
  std::vector<std::array<std::int64_t, 256>> places(pieces_in(length));
  for (unsigned pass = 0; pass < sizeof(Bits); ++pass) {
    Bits* to_keys = pass % 2 == 0 ? spare_keys : static_cast<Bits*>(call.out);
    Value* to_values = pass % 2 == 0 ? spare_values : static_cast<Value*>(call.values_out);
    const auto digit = [order, pass](Bits key) { return static_cast<std::uint8_t>(order.rank(key) >> (8 * pass)); };
    places.assign(places.size(), {});
    in_pieces(length, piece, [&](std::int64_t first, std::int64_t end) {
      for (const Bits key : std::span(keys + first, keys + end)) ++places[first / piece][digit(key)];
    });
    std::int64_t total = 0;
    for (int bucket = 0; bucket < 256; ++bucket) {
      for (auto& counts : places) total += std::exchange(counts[bucket], total);
    }
    in_pieces(length, piece, [=, &places](std::int64_t first, std::int64_t end) {
      auto next = places[first / piece];
      for (std::int64_t i = first; i < end; ++i) {
        const std::int64_t place = next[digit(keys[i])]++;
        to_keys[place] = keys[i];
        if (values != nullptr) to_values[place] = values[i];
      }
    });
    keys = to_keys;
    if (values != nullptr) values = to_values;
  }
}

class Prepared final : public PreparedCall {
 public:
  explicit Prepared(const Call& call) : call_(call) {
    if (call_.algorithm == Algorithm::sort)
      workspace_bytes = call_.length * (size_of(call_.type) + (call_.value_bytes != 0 ? sizeof(std::uint64_t) : 0));
  }

  void run(const RunArguments& arguments) override {
    call_.bind(arguments);
    if (call_.algorithm <= Algorithm::exclusive_scan) {
      call_.with_combiner(std::plus(), [&](auto start, const auto& combine) { scan(call_, start, combine); });
      return;
    }
    call_.with_bits([&]<class Bits>(Bits) {
      if (call_.algorithm != Algorithm::sort) return compact<Bits>(call_);
      return (call_.value_bytes == 8 ? sort<Bits, std::uint64_t> : sort<Bits, std::uint32_t>)(call_,
                                                                                              arguments.workspace);
    });
  }

 private:
  AlgoCall call_;
};

class AlgoLoops final : public Provider {
 public:
  [[nodiscard]] std::string name() const override { return "gyre/algo"; }
  [[nodiscard]] std::string version() const override { return GYRE_VERSION; }

  std::unique_ptr<PreparedCall> prepare(const Call& call, ProviderContext& /*context*/) override {
    return std::make_unique<Prepared>(call);
  }
};

}  // namespace
}  // namespace gyre::providers

extern "C" const gyre::ProviderModule gyre_provider = gyre::ProviderModule::of<gyre::providers::AlgoLoops>();
