// Keys whose order CUB's radix sort learns at run time. For nvcc.
//
// CUB maps keys to ranks as it loads them, and back as it stores them, but offers only maps that are compiled in: 36
// sorts for our types and directions, or two more passes over memory. Its traits are given the caller's decomposer,
// so this specialises them, although they are in its namespace `detail`.
#pragma once

#include <cub/block/radix_rank_sort_operations.cuh>

#include "common/algo_call.hpp"

namespace gyre::providers {

/// `Order` for integers alone. Its few instructions show in the time of 64-bit keys.
template <class Bits>
struct IntegerOrder {
  constexpr explicit IntegerOrder(Order<Bits> order) : flip(order.rank(0)) {}

  [[nodiscard]] constexpr Bits rank(Bits bits) const { return bits ^ flip; }
  [[nodiscard]] constexpr Bits bits(Bits rank) const { return rank ^ flip; }
  [[nodiscard]] constexpr Bits last_key() const { return ~flip; }

  Bits flip;
};

template <class Bits, class Map>
struct RankedKey {
  Bits bits;
};

template <class Bits, class Map>
struct Ranking {
  /// What makes it a decomposer.
  __host__ __device__ cuda::std::tuple<Bits&> operator()(RankedKey<Bits, Map>& key) const { return {key.bits}; }

  Map order;
};

}  // namespace gyre::providers

template <class Bits, class Map>
struct cub::detail::radix::traits_t<gyre::providers::RankedKey<Bits, Map>, false> {
  using Ranking = gyre::providers::Ranking<Bits, Map>;
  using bit_ordered_type = Bits;
  using bit_ordered_inversion_policy = void;  // It always ascends.
  template <class Usual, class Decomposer>
  using digit_extractor_t = cub::ShiftDigitExtractor<Bits>;

  struct bit_ordered_conversion_policy {
    __host__ __device__ static Bits to_bit_ordered(Ranking ranking, Bits bits) { return ranking.order.rank(bits); }
    __host__ __device__ static Bits from_bit_ordered(Ranking ranking, Bits rank) { return ranking.order.bits(rank); }
  };

  __host__ __device__ static Bits min_raw_binary_key(Ranking ranking) { return ranking.order.bits(0); }
  __host__ __device__ static Bits max_raw_binary_key(Ranking ranking) { return ranking.order.last_key(); }
  __host__ __device__ static int default_end_bit(Ranking /*ranking*/) { return 8 * sizeof(Bits); }

  template <class Usual>
  __device__ static digit_extractor_t<Usual, Ranking> digit_extractor(int first, int count, Ranking /*ranking*/) {
    return digit_extractor_t<Usual, Ranking>(first, count);
  }
};
