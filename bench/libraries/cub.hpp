// CUB as its manual calls it, with the elements' own types.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace bench {

/// With no `room`, a call sets `bytes`.
struct CubCall {
  void* room;
  std::size_t bytes;
  int length;
  cudaStream_t stream;

  cudaError_t inclusive_sum(float* in, float* out);
  cudaError_t exclusive_max(std::int64_t* in, std::int64_t* out);
  cudaError_t sort(float* in, float* out);
  cudaError_t sort_descending(std::int64_t* in, float* values, std::int64_t* out, float* values_out);
  cudaError_t select(float* in, std::uint8_t* flags, float* out, int* kept);
  cudaError_t unique(std::int64_t* in, std::int64_t* out, int* kept);
};

}  // namespace bench
