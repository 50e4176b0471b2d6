// Scans, sorts and compaction. See docs/libraries/algo.md.
//
// Every operand has one dimension and no gaps, and elements that are integers of 32 or 64 bits, float or double. A
// count is one such integer, as a `Scalar<int>` has, and is read or written on the device.
//
// Providers see "algo." and the function's name, tensors named as the parameters and `count` are, the text "combine"
// and the flag "descending".
#pragma once

#include <gyre/library.hpp>
#include <optional>

namespace gyre::algo {

/// Sums of integers wrap around. `min` and `max` skip NaN, and take -0.0 to be below 0.0.
enum class Combine : std::uint8_t { sum, min, max };

struct ScanOptions {
  Combine combine = Combine::sum;
};

/// `out[i]` combines `in[0]` to `in[i]`. The two may be the same memory.
GYRE_API LibraryCall inclusive_scan(const Operand& in, const Operand& out, const ScanOptions& options = {});
/// Likewise without `in[i]`, so `out[0]` is 0, or for `min` and `max` infinity or the type's limit.
GYRE_API LibraryCall exclusive_scan(const Operand& in, const Operand& out, const ScanOptions& options = {});

struct SortOptions {
  bool descending = false;
  /// Only so many keys are sorted. What follows them in `out` and `values_out` is unspecified.
  std::optional<Operand> count{};
};

/// -0.0 is below 0.0, and NaN comes last in either direction. The two may be the same memory.
GYRE_API LibraryCall sort(const Operand& in, const Operand& out, const SortOptions& options = {});
/// Moves a value with each key. Those of equal keys keep their order, and they too may be sorted in place.
GYRE_API LibraryCall sort(const Operand& in, const Operand& values, const Operand& out, const Operand& values_out,
                          const SortOptions& options = {});

struct SelectOptions {
  /// Only so many elements are looked at.
  std::optional<Operand> count{};
};

/// Copies the elements whose flags, bools or integers, are not 0 to the front of `out`, in order, and writes how many
/// they are to `kept`. The rest of `out` keeps what it held.
GYRE_API LibraryCall select(const Operand& in, const Operand& flags, const Operand& out, const Operand& kept,
                            const SelectOptions& options = {});
/// Likewise, for the first of each run of elements with the same bits.
GYRE_API LibraryCall unique(const Operand& in, const Operand& out, const Operand& kept,
                            const SelectOptions& options = {});

}  // namespace gyre::algo
