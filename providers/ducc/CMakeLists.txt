find_path(DUCC_SOURCE_DIR ducc0/fft/fftnd_impl.h HINTS ${PROJECT_SOURCE_DIR}/.toolchain/ducc)
if(NOT DUCC_SOURCE_DIR)
  message(STATUS "No sources of ducc0: leaving out the provider ducc")
  return()
endif()
# They have no version number.
file(SHA256 ${DUCC_SOURCE_DIR}/ducc0/fft/fftnd_impl.h digest)
string(SUBSTRING ${digest} 0 8 digest)

# DUCC leaves it to its users to compile these.
file(CONFIGURE OUTPUT templates.cpp CONTENT [[
#include <ducc0/fft/fftnd_impl.h>
#include <ducc0/infra/mav.cc>
#include <ducc0/infra/string_utils.cc>
#include <ducc0/infra/threading.cc>
namespace ducc0::detail_fft {
#define INSTANTIATE(T) \
  template void c2c(const cfmav<complex<T>>&, const vfmav<complex<T>>&, const shape_t&, bool, T, size_t); \
  template void r2c(const cfmav<T>&, const vfmav<complex<T>>&, const shape_t&, bool, T, size_t); \
  template void c2r(const cfmav<complex<T>>&, const vfmav<T>&, const shape_t&, bool, T, size_t);
INSTANTIATE(float)
INSTANTIATE(double)
}
]])

option(GYRE_DUCC_SIMD "Vectorise batches of transforms on the CPU, which takes longer to compile" OFF)
find_package(Threads REQUIRED)
gyre_add_provider(ducc cpu fft ducc.cpp ${CMAKE_CURRENT_BINARY_DIR}/templates.cpp)
target_include_directories(gyre_provider_ducc SYSTEM PRIVATE ${DUCC_SOURCE_DIR})
target_compile_definitions(gyre_provider_ducc PRIVATE GYRE_DUCC_DIGEST="${digest}")
target_link_libraries(gyre_provider_ducc PRIVATE Threads::Threads)
if(NOT GYRE_DUCC_SIMD)
  target_compile_definitions(gyre_provider_ducc PRIVATE DUCC0_NO_SIMD)
endif()
