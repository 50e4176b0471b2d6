#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "cub.hpp"

namespace bench {

cudaError_t CubCall::inclusive_sum(float* in, float* out) {
  return cub::DeviceScan::InclusiveSum(room, bytes, in, out, length, stream);
}

cudaError_t CubCall::exclusive_max(std::int64_t* in, std::int64_t* out) {
  return cub::DeviceScan::ExclusiveScan(room, bytes, in, out, cuda::maximum<>(), INT64_MIN, length, stream);
}

cudaError_t CubCall::sort(float* in, float* out) {
  return cub::DeviceRadixSort::SortKeys(room, bytes, in, out, length, 0, 32, stream);
}

cudaError_t CubCall::sort_descending(std::int64_t* in, float* values, std::int64_t* out, float* values_out) {
  return cub::DeviceRadixSort::SortPairsDescending(room, bytes, in, out, values, values_out, length, 0, 64, stream);
}

cudaError_t CubCall::select(float* in, std::uint8_t* flags, float* out, int* kept) {
  return cub::DeviceSelect::Flagged(room, bytes, in, flags, out, kept, length, stream);
}

cudaError_t CubCall::unique(std::int64_t* in, std::int64_t* out, int* kept) {
  return cub::DeviceSelect::Unique(room, bytes, in, out, kept, length, stream);
}

}  // namespace bench
