# Unlike gyre-bench, this links to the libraries that it calls.
add_executable(gyre-bench-libraries race.cpp ../timing.cpp)
target_include_directories(gyre-bench-libraries PRIVATE ..)
target_link_libraries(gyre-bench-libraries PRIVATE gyre::gyre CUDA::cudart)

# A file is built if the provider of its name is, and with that provider's libraries.
file(GLOB families CONFIGURE_DEPENDS *.cpp)
foreach(file IN LISTS families)
  cmake_path(GET file STEM name)
  if(TARGET gyre_provider_${name})
    target_sources(gyre-bench-libraries PRIVATE ${file})
    target_link_libraries(gyre-bench-libraries PRIVATE $<TARGET_PROPERTY:gyre_provider_${name},LINK_LIBRARIES>)
  endif()
endforeach()

# CUB is headers, which only nvcc reads.
if(TARGET gyre_provider_cub)
  add_library(gyre_bench_cub STATIC cub.cu)
  gyre_use_nvcc(gyre_bench_cub)
  target_link_libraries(gyre-bench-libraries PRIVATE gyre_bench_cub)
endif()
