cmake_minimum_required(VERSION 3.25)
project(gcc_project CXX)

if(GYRE_URL)
  include(FetchContent)
  FetchContent_Declare(gyre GIT_REPOSITORY ${GYRE_URL} GIT_TAG main)
  FetchContent_MakeAvailable(gyre)
  if(TARGET gyre-cli OR DEFINED BUILD_TESTING OR CMAKE_BUILD_TYPE OR CMAKE_CXX_STANDARD)
    message(FATAL_ERROR "Gyre changed the project that fetched it")
  endif()
else()
  find_package(gyre REQUIRED)
endif()

# Clang knows none of these, and must not be given them.
add_compile_options(-Werror -Wlogical-op -fconcepts-diagnostics-depth=2 --param=max-inline-insns-auto=40)

add_library(kernels SHARED)
gyre_add_kernels(kernels kernels.cpp helper.cpp)
target_include_directories(kernels PRIVATE include)
target_compile_definitions(kernels PRIVATE [[GRAPH_NAME="it's a graph"]] $<$<COMPILE_LANGUAGE:CXX>:OFFSET=1>)
target_compile_features(kernels PRIVATE cxx_std_23)

# One target with files for both compilers.
add_executable(app main.cpp)
gyre_add_kernels(app settings.cpp)
target_link_libraries(app PRIVATE kernels gyre::gyre)
