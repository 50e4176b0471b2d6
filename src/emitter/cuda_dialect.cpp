#include "emitter/dialect.hpp"

namespace gyre::emitter {

// It includes nothing, so NVRTC needs no toolkit's headers.
const Dialect cuda_c{.prelude = R"(#ifndef GYRE_AT
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef int i32;
typedef long long i64;
typedef char* address;
#define GYRE_AT(T, place) (*(T*)(place))
#define GYRE_CONSTANT_AT(T, place) __ldg((const T*)(place))
#define GYRE_ALIGNED(bytes) __attribute__((aligned(bytes)))
#define GYRE_HELPER static __device__ inline
GYRE_HELPER float gyre_float(u32 x) { return __uint_as_float(x); }
GYRE_HELPER double gyre_double(u64 x) { return __longlong_as_double(x); }
GYRE_HELPER u32 gyre_float_bits(float x) { return __float_as_uint(x); }
GYRE_HELPER u64 gyre_double_bits(double x) { return __double_as_longlong(x); }
#ifdef __CUDA_ARCH__
GYRE_HELPER float gyre_widen(u16 x) { float y; asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x)); return y; }
GYRE_HELPER u16 gyre_float_half(float x) { u16 y; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x)); return y; }
GYRE_HELPER u16 gyre_double_half(double x) { u16 y; asm("cvt.rn.f16.f64 %0, %1;" : "=h"(y) : "d"(x)); return y; }
#else
GYRE_HELPER float gyre_widen(u16 x) { return __builtin_bit_cast(_Float16, x); }
GYRE_HELPER u16 gyre_float_half(float x) { return __builtin_bit_cast(u16, (_Float16)x); }
GYRE_HELPER u16 gyre_double_half(double x) { return __builtin_bit_cast(u16, (_Float16)x); }
#endif
GYRE_HELPER u32 gyre_ones(u64 x) { return __popcll(x); }
GYRE_HELPER u32 gyre_leading_zeros(u64 x) { return __clzll(x); }
GYRE_HELPER void gyre_move(address to, address from, u64 bytes) {
  const bool is_up = (u64)to > (u64)from;
  for (u64 i = 0; i < bytes; ++i) to[is_up ? bytes - 1 - i : i] = from[is_up ? bytes - 1 - i : i];
}
GYRE_HELPER void gyre_fill(address to, u32 byte, u64 bytes) {
  for (u64 i = 0; i < bytes; ++i) to[i] = (char)byte;
}
#endif
)",
                     .before_function = "static __device__ inline",
                     .before_constant = "static __device__ const",
                     .float_suffix = "f"};

}  // namespace gyre::emitter
