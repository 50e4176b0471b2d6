find_path(CUTLASS_INCLUDE_DIR cutlass/gemm/collective/collective_builder.hpp
          HINTS ${PROJECT_SOURCE_DIR}/.toolchain/cutlass/cutlass_library/source/include)
if(NOT CMAKE_CUDA_COMPILER OR CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12 OR NOT CUTLASS_INCLUDE_DIR)
  message(STATUS "No nvcc 12 with the headers of CUTLASS 4: leaving out the provider nvidia/cutlass")
  return()
endif()

# The benchmark calls these too.
add_library(gyre_cutlass_kernels STATIC hopper.cu ampere.cu simt.cu)
gyre_use_nvcc(gyre_cutlass_kernels)
target_include_directories(gyre_cutlass_kernels PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/providers)
target_include_directories(gyre_cutlass_kernels SYSTEM PRIVATE ${CUTLASS_INCLUDE_DIR})
set_target_properties(gyre_cutlass_kernels PROPERTIES CUDA_ARCHITECTURES OFF)
gyre_compile_for(90a hopper.cu)
gyre_compile_for(80 ampere.cu)
gyre_compile_for(75 simt.cu)

gyre_add_provider(cutlass cuda blas provider.cpp)
target_link_libraries(gyre_provider_cutlass PRIVATE gyre_cutlass_kernels CUDA::cudart)
