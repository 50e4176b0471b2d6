set(GYRE_BENCH_MARCH native CACHE STRING "The -march of gyre-bench's OpenMP peer; name the CPU that will run it")

find_package(CLI11 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

file(GLOB sources CONFIGURE_DEPENDS *.cpp sections/*.cpp)
add_executable(gyre-bench ${sources})
target_include_directories(gyre-bench PRIVATE . ${PROJECT_SOURCE_DIR})
target_link_libraries(gyre-bench PRIVATE gyre::gyre CLI11::CLI11 ${CMAKE_DL_LIBS})

# A peer sees Gyre's headers, for gyre::Matrix, but not its plugin or its flags. It is optimised in every build type.
function(gyre_bench_add_peer name)
  add_library(${name} STATIC ${ARGN})
  target_include_directories(${name} PRIVATE . $<TARGET_PROPERTY:gyre::gyre,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(gyre-bench PRIVATE ${name})
endfunction()

gyre_bench_add_peer(gyre_bench_openmp peers/openmp.cpp peers/openmp_reductions.cpp)
target_compile_features(gyre_bench_openmp PRIVATE cxx_std_20)
target_compile_definitions(gyre_bench_openmp PRIVATE BENCH_PEER_MARCH="${GYRE_BENCH_MARCH}")
target_compile_options(gyre_bench_openmp PRIVATE
  -O3 -march=${GYRE_BENCH_MARCH} -fveclib=libmvec -fno-math-errno -ffp-contract=fast)
target_link_libraries(gyre_bench_openmp PRIVATE OpenMP::OpenMP_CXX mvec)

# Of OpenCL and cuBLAS only the headers are needed. They are opened when first used, so gyre-bench starts without them.
find_path(OPENCL_INCLUDE_DIR CL/cl.h)
if(OPENCL_INCLUDE_DIR)
  gyre_bench_add_peer(gyre_bench_pocl peers/pocl.cpp)
  target_include_directories(gyre_bench_pocl SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
  target_link_libraries(gyre_bench_pocl PRIVATE gyre_bench_openmp)
  target_compile_definitions(gyre-bench PRIVATE BENCH_HAS_POCL_PEER)
endif()

if(CMAKE_CUDA_COMPILER)
  gyre_bench_add_peer(gyre_bench_cuda peers/cuda.cu peers/plans.cu peers/softmax.cu)
  # This replaces the directory's options, which are clang's.
  set_property(TARGET gyre_bench_cuda PROPERTY COMPILE_OPTIONS -O3 --expt-relaxed-constexpr)
  target_link_libraries(gyre_bench_cuda PRIVATE CUDA::cudart_static)
  target_compile_definitions(gyre-bench PRIVATE BENCH_HAS_CUDA_PEER)
  add_subdirectory(libraries)
  add_subdirectory(pipelines)
  if(TARGET CUDA::cublasLt)
    target_sources(gyre_bench_cuda PRIVATE peers/cublas.cu)
    target_compile_definitions(gyre_bench_cuda PRIVATE BENCH_HAS_CUBLAS)
  endif()
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.9)  # For today's form of ArgMax.
    target_sources(gyre_bench_cuda PRIVATE peers/cub.cu)
    target_compile_definitions(gyre_bench_cuda PRIVATE BENCH_HAS_CUB)
  endif()
else()
  message(STATUS "No CUDA compiler: gyre-bench will skip its comparisons on GPUs")
endif()

if(GYRE_BUILD_TESTS)
  add_test(NAME bench.quick COMMAND gyre-bench --quick)
endif()
