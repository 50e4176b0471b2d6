find_package(TBB REQUIRED)
find_package(cereal REQUIRED)

add_library(gyre_internal INTERFACE)
target_include_directories(gyre_internal INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(gyre_internal SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_compile_definitions(gyre_internal INTERFACE GYRE_VERSION="${PROJECT_VERSION}")
target_compile_options(gyre_internal INTERFACE -fvisibility=hidden -fvisibility-inlines-hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# What the plugin and the compiler both do to IR.
add_library(gyre_shared_passes OBJECT capture/names.cpp capture/rewrite_failures.cpp)
target_link_libraries(gyre_shared_passes PRIVATE gyre_internal)

# The plugin takes LLVM from the clang that loads it.
add_library(gyre_capture MODULE capture/embed_unit.cpp capture/make_portable.cpp capture/plugin.cpp
                                capture/stub_host_code.cpp)
target_link_libraries(gyre_capture PRIVATE gyre_internal gyre_shared_passes)
add_library(gyre::capture ALIAS gyre_capture)
set_target_properties(gyre_capture PROPERTIES EXPORT_NAME capture)

# This is also what makes every target that links Gyre wait for the plugin.
set(device_library ${CMAKE_CURRENT_BINARY_DIR}/device_library.o)
add_custom_command(
  OUTPUT ${device_library}
  COMMAND ${GYRE_CLANG} -std=c++20 -O2 -fPIC -fno-math-errno -fpass-plugin=$<TARGET_FILE:gyre_capture>
          -c ${CMAKE_CURRENT_SOURCE_DIR}/compiler/device_library.cpp -o ${device_library}
  DEPENDS compiler/device_library.cpp gyre_capture
  VERBATIM)

file(GLOB_RECURSE all_files CONFIGURE_DEPENDS *.cpp *.hpp)
add_custom_command(
  OUTPUT source_digest.hpp
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR} -DOUTPUT=source_digest.hpp
          -P ${PROJECT_SOURCE_DIR}/cmake/source_digest.cmake
  DEPENDS ${all_files}
  VERBATIM)
add_custom_target(gyre_source_digest DEPENDS source_digest.hpp)

set(sources ${all_files})
list(FILTER sources INCLUDE REGEX "\\.cpp$")
list(FILTER sources EXCLUDE REGEX "/capture/[^/]*$|/device_library\\.cpp$")
add_library(gyre SHARED ${sources} ${device_library})
add_dependencies(gyre gyre_source_digest)
target_precompile_headers(gyre PRIVATE precompiled.hpp)
add_library(gyre::gyre ALIAS gyre)
set_target_properties(gyre PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
llvm_map_components_to_libnames(llvm_libraries NVPTX X86CodeGen OrcJIT Passes Linker BitReader BitWriter)
set(gyre_llvm_libraries ${llvm_libraries} PARENT_SCOPE)
target_link_libraries(gyre PRIVATE gyre_internal gyre_shared_passes ${llvm_libraries} TBB::tbb cereal::cereal
                                   ${CMAKE_DL_LIBS})
target_link_options(gyre PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--gc-sections
                                 LINKER:--as-needed LINKER:--no-undefined)
target_include_directories(gyre PRIVATE ${CMAKE_CURRENT_BINARY_DIR}
                                PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
find_path(GYRE_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ENV CUDA_HOME ENV CUDA_PATH PATH_SUFFIXES include
          PATHS /usr/local/cuda ${PROJECT_SOURCE_DIR}/.toolchain/nvtx/nvidia/nvtx)
if(GYRE_NVTX_INCLUDE_DIR)
  set_source_files_properties(runtime/nvtx.cpp PROPERTIES COMPILE_DEFINITIONS GYRE_HAS_NVTX
                                                          COMPILE_OPTIONS -isystem${GYRE_NVTX_INCLUDE_DIR})
endif()
target_compile_features(gyre PUBLIC cxx_std_20)
target_compile_options(gyre INTERFACE "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:${GYRE_PLUGIN_FLAGS}>")
