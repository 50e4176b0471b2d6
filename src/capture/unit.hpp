// What the plugin embeds in each object file, and what it leaves in the IR for the compiler to find.
#pragma once

#include <cstdint>

namespace gyre {

/// Changes whenever anything in this file does.
inline constexpr std::uint64_t capture_version = 1;

enum class SymbolRole : std::uint64_t {  // NOLINT(performance-enum-size): every member of a unit is one word.
  exported,                              // Defined here, for any unit to use.
  overridable,                           // Defined here, unless another unit exports it.
  internal,                              // Defined here, and only found by its address.
  imported,                              // Used here.
};

struct CapturedSymbol {
  const char* name;
  const void* address;  // Null for data, and for an import that is only called.
  SymbolRole role;
};

/// The device-capable code of one source file.
struct CapturedUnit {
  std::uint64_t version;
  const char* bitcode;
  std::uint64_t bitcode_size;
  std::uint64_t hash_low;
  std::uint64_t hash_high;
  const CapturedSymbol* symbols;
  std::uint64_t symbol_count;
  const void* library;  // The same for all units of one executable or shared library.
};

inline constexpr const char* register_unit_name = "gyre_register_unit";
inline constexpr const char* unregister_unit_name = "gyre_unregister_unit";

/// `i1 (i64 iteration, i64 count)`: the test of a parallel loop.
inline constexpr const char* parallel_marker_name = "gyre_parallel_continues";
/// `void (ptr message)`, which does not return: stands for a throw, a failed assertion or an abort.
inline constexpr const char* fail_name = "gyre.fail";
/// `void (ptr reason, ptr calls, ptr way_out)`: the whole body of a function that no device can run.
inline constexpr const char* host_only_name = "gyre.host_only";

}  // namespace gyre
