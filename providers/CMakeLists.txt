# Each folder is one library's provider, and returns early if that library is missing.
find_package(CUDAToolkit QUIET)

add_custom_target(gyre_providers)
add_dependencies(gyre gyre_providers)

# gyre_add_provider(NAME DEVICE_KIND FAMILY SOURCE...) makes the target gyre_provider_NAME.
function(gyre_add_provider name kind family)
  add_library(gyre_provider_${name} MODULE ${ARGN})
  target_include_directories(gyre_provider_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/providers)
  set_target_properties(gyre_provider_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${gyre_library_folder}/gyre/providers/${kind}/${family})
  add_dependencies(gyre_providers gyre_provider_${name})
endfunction()

# For the library CUDA::NAME of the CUDA toolkit, if it is there.
function(gyre_add_toolkit_provider name family)
  if(NOT TARGET CUDA::${name})
    message(STATUS "No lib${name}: leaving out the provider nvidia/${name}")
    return()
  endif()
  gyre_add_provider(${name} cuda ${family} ${ARGN})
  target_link_libraries(gyre_provider_${name} PRIVATE CUDA::${name} CUDA::cudart)
endfunction()

set(gyre_library_folder ${PROJECT_BINARY_DIR}/src)
if(CMAKE_LIBRARY_OUTPUT_DIRECTORY)
  set(gyre_library_folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
endif()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
