// Device versions of the C library's functions that C++ headers call and that no GPU math library has. The file is
// captured like a user's, and a call of `name` that nothing else defines is linked to `gyre_device_name`.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <limits>

namespace {

template <class T>
struct Complex {
  T re;
  T im;
};

template struct Complex<float>;
template struct Complex<double>;

template <class T>
constexpr T infinity = std::numeric_limits<T>::infinity();

template <class T>
bool is_infinite(Complex<T> z) {
  return std::isinf(z.re) || std::isinf(z.im);
}

// The direction of an infinite number, with parts of 0 or 1.
template <class T>
Complex<T> direction(Complex<T> z) {
  return {std::copysign(T(std::isinf(z.re)), z.re), std::copysign(T(std::isinf(z.im)), z.im)};
}

template <class T>
Complex<T> without_nan(Complex<T> z) {
  return {std::isnan(z.re) ? std::copysign(T(0), z.re) : z.re, std::isnan(z.im) ? std::copysign(T(0), z.im) : z.im};
}

template <class T>
Complex<T> plain_product(Complex<T> z, Complex<T> w) {
  return {(z.re * w.re) - (z.im * w.im), (z.re * w.im) + (z.im * w.re)};
}

template <class T>
Complex<T> scaled(Complex<T> z, T factor) {
  return {z.re * factor, z.im * factor};
}

template <class T>
Complex<T> conjugate(Complex<T> z) {
  return {z.re, -z.im};
}

// C's rule is that an infinite factor gives an infinite product, even where the plain formula gives NaN.
template <class T>
Complex<T> multiply(Complex<T> z, Complex<T> w) {
  const Complex<T> product = plain_product(z, w);
  if (!std::isnan(product.re) || !std::isnan(product.im) || !(is_infinite(z) || is_infinite(w))) return product;
  const auto tamed = [](Complex<T> v) { return is_infinite(v) ? direction(v) : without_nan(v); };
  return scaled(plain_product(tamed(z), tamed(w)), infinity<T>);
}

template <class T>
Complex<T> divide(Complex<T> z, Complex<T> w) {
  if (w.re == 0 && w.im == 0) return scaled(z, std::copysign(infinity<T>, w.re));
  if (is_infinite(z) && !is_infinite(w)) return scaled(plain_product(direction(z), conjugate(w)), infinity<T>);
  if (is_infinite(w) && !is_infinite(z)) return scaled(plain_product(z, conjugate(direction(w))), T(0));
  // Dividing through by the divisor's larger part keeps its square from overflowing.
  const T larger = std::fmax(std::abs(w.re), std::abs(w.im));
  const Complex<T> unit{w.re / larger, w.im / larger};
  const Complex<T> top = plain_product(z, conjugate(unit));
  const T bottom = (w.re * unit.re) + (w.im * unit.im);
  return {top.re / bottom, top.im / bottom};
}

template <class T>
Complex<T> times_i(Complex<T> z) {
  return {-z.im, z.re};
}

template <class T>
Complex<T> over_i(Complex<T> z) {
  return {z.im, -z.re};
}

// A product in which an exact zero wins over an infinity.
template <class T>
T times(T large, T small) {
  return small == 0 ? small * std::copysign(T(1), large) : large * small;
}

template <class T>
Complex<T> complex_exp(Complex<T> z) {
  const T magnitude = std::exp(z.re);
  return {magnitude * std::cos(z.im), times(magnitude, std::sin(z.im))};
}

template <class T>
Complex<T> complex_log(Complex<T> z) {
  const T larger = std::fmax(std::abs(z.re), std::abs(z.im));
  const T smaller = std::fmin(std::abs(z.re), std::abs(z.im));
  const T magnitude = std::hypot(z.re, z.im);
  const bool near_one = magnitude > T(0.5) && magnitude < 2;
  return {near_one ? std::log1p(((larger - 1) * (larger + 1)) + (smaller * smaller)) / 2 : std::log(magnitude),
          std::atan2(z.im, z.re)};
}

template <class T>
Complex<T> complex_sqrt(Complex<T> z) {
  if (std::isinf(z.im)) return {infinity<T>, z.im};
  if (z.re == 0 && z.im == 0) return {0, z.im};
  const T major = std::sqrt((std::abs(z.re) / 2) + std::hypot(z.re / 2, z.im / 2));
  const T minor = std::abs(z.im) / (2 * major);
  return z.re >= 0 ? Complex<T>{major, std::copysign(minor, z.im)} : Complex<T>{minor, std::copysign(major, z.im)};
}

template <class T>
Complex<T> complex_sinh(Complex<T> z) {
  return {std::sinh(z.re) * std::cos(z.im), times(std::cosh(z.re), std::sin(z.im))};
}

template <class T>
Complex<T> complex_cosh(Complex<T> z) {
  return {std::cosh(z.re) * std::cos(z.im), times(std::sinh(z.re), std::sin(z.im))};
}

template <class T>
Complex<T> complex_tanh(Complex<T> z) {
  const T sine = std::sin(z.im);
  const T cosine = std::cos(z.im);
  if (std::abs(z.re) > 20) return {std::copysign(T(1), z.re), 4 * sine * cosine * std::exp(-2 * std::abs(z.re))};
  const T hyperbolic = std::sinh(z.re);
  const T bottom = (hyperbolic * hyperbolic) + (cosine * cosine);
  return {hyperbolic * std::cosh(z.re) / bottom, sine * cosine / bottom};
}

// The inverse functions are built from square roots, which keeps the sign of zero right along their branch cuts.
template <class T>
Complex<T> complex_asin(Complex<T> z) {
  const Complex<T> below = complex_sqrt<T>({1 - z.re, -z.im});
  const Complex<T> above = complex_sqrt<T>({1 + z.re, z.im});
  return {std::atan2(z.re, plain_product(below, above).re), std::asinh(plain_product(conjugate(below), above).im)};
}

template <class T>
Complex<T> complex_acos(Complex<T> z) {
  const Complex<T> below = complex_sqrt<T>({1 - z.re, -z.im});
  const Complex<T> above = complex_sqrt<T>({1 + z.re, z.im});
  return {2 * std::atan2(below.re, above.re), std::asinh(plain_product(conjugate(above), below).im)};
}

template <class T>
Complex<T> complex_acosh(Complex<T> z) {
  const Complex<T> angle = complex_acos(z);
  return {std::abs(angle.im), std::copysign(angle.re, z.im)};
}

template <class T>
Complex<T> complex_atanh(Complex<T> z) {
  const T x = std::abs(z.re);
  return {std::copysign(std::log1p(4 * x / (((1 - x) * (1 - x)) + (z.im * z.im))) / 4, z.re),
          std::atan2(2 * z.im, ((1 - x) * (1 + x)) - (z.im * z.im)) / 2};
}

template <class T>
T remainder_and_quotient(T x, T y, int* quotient) {
  const T rest = std::remainder(x, y);
  const T low_bits = (std::fmod(std::abs(x), 8 * std::abs(y)) - (x < 0 ? -rest : rest)) / std::abs(y);
  const int magnitude = std::isnan(low_bits) ? 0 : static_cast<int>(std::rint(low_bits));
  *quotient = (x < 0) == (y < 0) ? magnitude : -magnitude;
  return rest;
}

}  // namespace

// On x86-64 a pair of floats or doubles is passed exactly as C's complex type is.
// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-reserved-identifier, readability-identifier-naming)
#define GYRE_REAL_AND_COMPLEX(T, f, mode)                                                        \
  Complex<T> gyre_device___mul##mode(T a, T b, T c, T d) { return multiply<T>({a, b}, {c, d}); } \
  Complex<T> gyre_device___div##mode(T a, T b, T c, T d) { return divide<T>({a, b}, {c, d}); }   \
  T gyre_device_cabs##f(Complex<T> z) { return std::hypot(z.re, z.im); }                         \
  T gyre_device_carg##f(Complex<T> z) { return std::atan2(z.im, z.re); }                         \
  Complex<T> gyre_device_cexp##f(Complex<T> z) { return complex_exp(z); }                        \
  Complex<T> gyre_device_clog##f(Complex<T> z) { return complex_log(z); }                        \
  Complex<T> gyre_device_csqrt##f(Complex<T> z) { return complex_sqrt(z); }                      \
  Complex<T> gyre_device_cpow##f(Complex<T> z, Complex<T> w) {                                   \
    const Complex<T> exponent = multiply(w, complex_log(z));                                     \
    return exponent.re == -infinity<T> ? Complex<T>{0, 0} : complex_exp(exponent);               \
  }                                                                                              \
  Complex<T> gyre_device_csinh##f(Complex<T> z) { return complex_sinh(z); }                      \
  Complex<T> gyre_device_ccosh##f(Complex<T> z) { return complex_cosh(z); }                      \
  Complex<T> gyre_device_ctanh##f(Complex<T> z) { return complex_tanh(z); }                      \
  Complex<T> gyre_device_csin##f(Complex<T> z) { return over_i(complex_sinh(times_i(z))); }      \
  Complex<T> gyre_device_ccos##f(Complex<T> z) { return complex_cosh(times_i(z)); }              \
  Complex<T> gyre_device_ctan##f(Complex<T> z) { return over_i(complex_tanh(times_i(z))); }      \
  Complex<T> gyre_device_casin##f(Complex<T> z) { return complex_asin(z); }                      \
  Complex<T> gyre_device_cacos##f(Complex<T> z) { return complex_acos(z); }                      \
  Complex<T> gyre_device_catan##f(Complex<T> z) { return over_i(complex_atanh(times_i(z))); }    \
  Complex<T> gyre_device_casinh##f(Complex<T> z) { return over_i(complex_asin(times_i(z))); }    \
  Complex<T> gyre_device_cacosh##f(Complex<T> z) { return complex_acosh(z); }                    \
  Complex<T> gyre_device_catanh##f(Complex<T> z) { return complex_atanh(z); }                    \
  Complex<T> gyre_device_cproj##f(Complex<T> z) {                                                \
    return is_infinite(z) ? Complex<T>{infinity<T>, std::copysign(T(0), z.im)} : z;              \
  }                                                                                              \
  void gyre_device_sincos##f(T x, T* sine, T* cosine) {                                          \
    *sine = std::sin(x);                                                                         \
    *cosine = std::cos(x);                                                                       \
  }                                                                                              \
  T gyre_device_nan##f(const char* /*payload*/) { return std::numeric_limits<T>::quiet_NaN(); }  \
  T gyre_device_scalbln##f(T x, long exponent) {                                                 \
    return std::scalbn(x, static_cast<int>(std::clamp(exponent, -4096L, 4096L)));                \
  }                                                                                              \
  T gyre_device_modf##f(T x, T* whole) { return __builtin_modf##f(x, whole); }                   \
  T gyre_device_frexp##f(T x, int* exponent) { return __builtin_frexp##f(x, exponent); }         \
  T gyre_device_remquo##f(T x, T y, int* quotient) { return remainder_and_quotient(x, y, quotient); }

extern "C" {

GYRE_REAL_AND_COMPLEX(float, f, sc3)
GYRE_REAL_AND_COMPLEX(double, , dc3)

int gyre_device_memcmp(const unsigned char* left, const unsigned char* right, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) {
    if (left[i] != right[i]) return left[i] - right[i];
  }
  return 0;
}

const unsigned char* gyre_device_memchr(const unsigned char* bytes, int wanted, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) {
    if (bytes[i] == static_cast<unsigned char>(wanted)) return bytes + i;
  }
  return nullptr;
}

std::size_t gyre_device_strlen(const char* text) {
  std::size_t length = 0;
  while (text[length] != 0) ++length;
  return length;
}

// _FORTIFY_SOURCE and -fno-builtin leave these as calls.
void* gyre_device_memmove(void* to, const void* from, std::size_t size) { return __builtin_memmove(to, from, size); }
void* gyre_device_memcpy(void* to, const void* from, std::size_t size) { return __builtin_memcpy(to, from, size); }
void* gyre_device_memset(void* to, int byte, std::size_t size) { return __builtin_memset(to, byte, size); }
void* gyre_device___memmove_chk(void* to, const void* from, std::size_t size, std::size_t /*room*/) {
  return __builtin_memmove(to, from, size);
}
void* gyre_device___memcpy_chk(void* to, const void* from, std::size_t size, std::size_t /*room*/) {
  return __builtin_memcpy(to, from, size);
}
void* gyre_device___memset_chk(void* to, int byte, std::size_t size, std::size_t /*room*/) {
  return __builtin_memset(to, byte, size);
}
std::div_t gyre_device_div(int x, int y) { return {.quot = x / y, .rem = x % y}; }
std::ldiv_t gyre_device_ldiv(long x, long y) { return {.quot = x / y, .rem = x % y}; }
std::lldiv_t gyre_device_lldiv(long long x, long long y) { return {.quot = x / y, .rem = x % y}; }
int gyre_device_abs(int x) { return __builtin_abs(x); }
long gyre_device_labs(long x) { return __builtin_labs(x); }
long long gyre_device_llabs(long long x) { return __builtin_llabs(x); }

}  // extern "C"
// NOLINTEND(bugprone-macro-parentheses, bugprone-reserved-identifier, readability-identifier-naming)
