if(NOT TARGET CUDA::cublasLt)
  message(STATUS "No cuBLAS: it will not be a provider")
  return()
endif()
# The provider for cuDNN uses these too.
add_library(gyre_classic_cublas STATIC classic.cpp handles.cpp)
target_include_directories(gyre_classic_cublas PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/providers)
target_link_libraries(gyre_classic_cublas PUBLIC CUDA::cublas CUDA::cublasLt CUDA::cudart)
set_target_properties(gyre_classic_cublas PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

gyre_add_provider(cublas cuda blas cublas.cpp light.cpp)
target_link_libraries(gyre_provider_cublas PRIVATE gyre_classic_cublas)
