find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
find_path(CUDNN_FRONTEND_INCLUDE_DIR cudnn_frontend.h HINTS ${PROJECT_SOURCE_DIR}/.toolchain/cudnn_frontend/include)
if(NOT TARGET CUDA::cublasLt OR NOT CUDNN_INCLUDE_DIR OR NOT CUDNN_LIBRARY OR NOT CUDNN_FRONTEND_INCLUDE_DIR)
  message(STATUS "No cuDNN 9 with cuBLAS and the headers of nvidia-cudnn-frontend: leaving out the provider nvidia/cudnn")
  return()
endif()

add_library(gyre_cudnn INTERFACE)
target_include_directories(gyre_cudnn SYSTEM INTERFACE ${CUDNN_INCLUDE_DIR} ${CUDNN_FRONTEND_INCLUDE_DIR})
target_compile_definitions(gyre_cudnn INTERFACE CUDNN_FRONTEND_SKIP_JSON_LIB)
target_link_libraries(gyre_cudnn INTERFACE ${CUDNN_LIBRARY} CUDA::cudart)

gyre_add_provider(cudnn cuda dnn engines.cpp fixed_functions.cpp provider.cpp unfused.cpp witness.cpp)
target_link_libraries(gyre_provider_cudnn PRIVATE gyre_cudnn gyre_classic_cublas)
# Optimising cudnn-frontend takes long, and a replayed CUDA graph runs none of it.
set_source_files_properties(engines.cpp PROPERTIES COMPILE_OPTIONS -O0)
