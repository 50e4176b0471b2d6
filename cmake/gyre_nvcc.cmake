# Enables CUDA if there is nvcc, for the providers and benchmarks that have kernels of their own.
# nvcc's host compiler is g++ unless CMAKE_CUDA_HOST_COMPILER says otherwise.
include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_ARCHITECTURES 90-real 75-virtual)
  enable_language(CUDA)
  # CMake before 3.25.2 does not know nvcc's C++20 flag.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA_STANDARD 20)
  # nvcc's library folders hold the system's libstdc++, which conda-forge's clang must not find before its own.
  set(CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES "")
  set(CMAKE_CUDA_IMPLICIT_LINK_LIBRARIES "")
  set(CMAKE_CUDA_RUNTIME_LIBRARY None)
  find_package(CUDAToolkit REQUIRED)
endif()

# gyre_use_nvcc(TARGET) is for a target whose sources are all CUDA. Its kernels are optimised in every build type.
function(gyre_use_nvcc target)
  target_link_libraries(${target} PRIVATE CUDA::cudart)
  target_compile_definitions(${target} PRIVATE NDEBUG)
  set(CMAKE_CUDA_FLAGS_RELEASE "" PARENT_SCOPE)
  # These replace the directory's options, which may be clang's. The host's code only launches, and is long.
  set_target_properties(${target} PROPERTIES
    COMPILE_OPTIONS "-Xcompiler=-O1;--expt-relaxed-constexpr" LINKER_LANGUAGE CXX
    POSITION_INDEPENDENT_CODE ON CUDA_VISIBILITY_PRESET hidden)
endfunction()

# gyre_compile_for(ARCHITECTURE SOURCE...) makes PTX for that architecture and all later ones, and assembles the same
# PTX for sm_90, which saves compiling twice. The target's CUDA_ARCHITECTURES must be OFF.
function(gyre_compile_for architecture)
  set(code sm_90 compute_${architecture})
  if(architecture STREQUAL 90a)  # No other GPU runs it.
    set(code sm_90a)
  endif()
  list(TRANSFORM code PREPEND -gencode=arch=compute_${architecture},code=)
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS "${code}")
endfunction()
