// What differs between the kinds of C that devices take.
#pragma once

namespace gyre::emitter {

struct Dialect {
  /// Comes before the code, and may do so more than once. It defines
  ///
  /// - the types `u8`, `u16`, `u32`, `u64`, `i32` and `i64`, and `address`, which counts in bytes;
  /// - `GYRE_AT(T, address)`, an lvalue, and `GYRE_CONSTANT_AT(T, address)` for memory that nothing is writing;
  /// - `GYRE_ALIGNED(bytes)`, which follows the name of an array;
  /// - `gyre_float`, `gyre_double`, `gyre_float_bits` and `gyre_double_bits`, which keep the bits;
  /// - `gyre_widen`, `gyre_float_half` and `gyre_double_half`, for the bits of a half;
  /// - `gyre_ones` and `gyre_leading_zeros` of a `u64`, and `gyre_move` and `gyre_fill` as `memmove` and `memset`.
  const char* prelude;
  const char* before_function;
  const char* before_constant;
  /// Ends the name of a math function in single precision.
  const char* float_suffix;
};

extern const Dialect cuda_c;

}  // namespace gyre::emitter
