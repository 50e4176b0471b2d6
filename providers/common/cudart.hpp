// What providers that use the CUDA runtime share.
#pragma once

#include <cuda_runtime_api.h>
#include <library_types.h>

#include <gyre/provider.hpp>
#include <string>

#include "common/status.hpp"

namespace gyre::providers {

inline cudaStream_t stream_of(const RunArguments& arguments) { return static_cast<cudaStream_t>(arguments.stream); }

template <>
inline std::string meaning_of(cudaError_t status) {
  return cudaGetErrorString(status);
}

/// Rounded up, so that what follows in a workspace is aligned as the workspace is.
constexpr std::size_t aligned(std::size_t bytes) { return (bytes + 255) / 256 * 256; }

inline void queue_copy(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "cudaMemcpyAsync");
}

/// "12.6.3", from the likes of `cusparseGetProperty`.
template <class Status>
std::string version_from(Status (*get_property)(libraryPropertyType, int*)) {
  std::string version;
  for (const libraryPropertyType part : {MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL}) {
    int number = 0;
    get_property(part, &number);
    version += (version.empty() ? "" : ".") + std::to_string(number);
  }
  return version;
}

}  // namespace gyre::providers
