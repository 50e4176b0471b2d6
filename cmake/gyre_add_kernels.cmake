# gyre_add_kernels(<target> <file>...)
#
# Adds the files that hold kernels, their helpers, or calls of TaskGraph::task to a target, and links it to Gyre. In a
# GCC project these files, and no others, are built with clang and Gyre's plugin.
function(gyre_add_kernels target)
  set(files "")
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    list(APPEND files ${file})
  endforeach()
  target_sources(${target} PRIVATE ${files})
  # Unlike target_link_libraries, this suits a target that uses either of that command's signatures.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES gyre::gyre)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    return()
  endif()
  gyre_require_clang()

  # They stay ordinary sources, so CMake supplies their flags and tracks their headers. A launcher swaps the compiler.
  get_property(has_kernels TARGET ${target} PROPERTY GYRE_HAS_KERNELS)
  if(NOT has_kernels)
    get_property(launcher TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER)
    list(PREPEND launcher ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/swap_compiler.sh ${CMAKE_CXX_COMPILER} ${GYRE_CLANG})
    set_target_properties(${target} PROPERTIES CXX_COMPILER_LAUNCHER "${launcher}" GYRE_HAS_KERNELS TRUE)
  endif()

  # Left alone, clang may pick another standard library than the one that the rest of the target is built with.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -dumpmachine OUTPUT_VARIABLE triple OUTPUT_STRIP_TRAILING_WHITESPACE)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-libgcc-file-name OUTPUT_VARIABLE libgcc)
  cmake_path(GET libgcc PARENT_PATH gcc_folder)
  set(flags ${GYRE_PLUGIN_FLAGS} -fPIC --target=${triple} --gcc-install-dir=${gcc_folder})
  list(TRANSFORM flags REPLACE ".+" "$<$<BOOL:$<TARGET_PROPERTY:GYRE_HAS_KERNELS>>:\\0>")
  set_property(SOURCE ${files} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS ${flags})
  set_source_files_properties(${files} TARGET_DIRECTORY ${target} PROPERTIES
                              SKIP_PRECOMPILE_HEADERS TRUE SKIP_UNITY_BUILD_INCLUSION TRUE CXX_SCAN_FOR_MODULES FALSE)
endfunction()
