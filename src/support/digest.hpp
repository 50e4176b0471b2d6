#pragma once

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

#include <array>
#include <cstdint>

namespace gyre {

/// A 128-bit hash of some content.
using Digest = std::array<std::uint64_t, 2>;

inline Digest digest_bytes(llvm::StringRef bytes) {
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(bytes));
  return {hash.low64, hash.high64};
}

}  // namespace gyre
