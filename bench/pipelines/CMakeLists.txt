if(NOT TARGET gyre_provider_cublas OR NOT TARGET gyre_provider_cudnn OR NOT TARGET gyre_provider_cufft)
  message(STATUS "No cuBLAS, cuDNN or cuFFT: leaving out gyre-bench-pipelines")
  return()
endif()

add_library(gyre_bench_pipeline_peer STATIC cuda_peer.cu libraries.cpp)
target_include_directories(gyre_bench_pipeline_peer PRIVATE .. ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(gyre_bench_pipeline_peer PRIVATE gyre_cudnn CUDA::cublas CUDA::cublasLt CUDA::cufft)
set_source_files_properties(cuda_peer.cu PROPERTIES COMPILE_OPTIONS "-O3;--expt-relaxed-constexpr;--extended-lambda")
# Optimising cudnn-frontend takes long, and a replayed CUDA graph runs none of it.
set_source_files_properties(libraries.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(gyre-bench-pipelines added.cpp baselines.cpp main.cpp ../report.cpp ../timing.cpp)
target_include_directories(gyre-bench-pipelines PRIVATE ..)
target_link_libraries(gyre-bench-pipelines PRIVATE gyre::gyre gyre_bench_pipeline_peer)
set_target_properties(gyre_bench_pipeline_peer gyre-bench-pipelines PROPERTIES CUDA_RUNTIME_LIBRARY None)
# Gyre compiles the steps itself.
set_source_files_properties(added.cpp baselines.cpp PROPERTIES COMPILE_OPTIONS -O1)
