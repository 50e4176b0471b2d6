# Which clang can load Gyre's plugin, and how it is asked to. Shared by Gyre's own build and its installed package.

# LLVM's C++ interface, and so a plugin, is stable only within one such version.
set(GYRE_LLVM_VERSION 22.1 CACHE INTERNAL "")
string(REGEX MATCH "^[0-9]+" GYRE_LLVM_MAJOR ${GYRE_LLVM_VERSION})
set(GYRE_LLVM_MAJOR ${GYRE_LLVM_MAJOR} CACHE INTERNAL "")

# The first flag runs the plugin. The others make ccache and the build tool notice when it changes.
set(GYRE_PLUGIN_FLAGS -fpass-plugin= -fplugin= -Xclang=-fdepfile-entry=)
list(TRANSFORM GYRE_PLUGIN_FLAGS APPEND $<TARGET_FILE:gyre::capture>)
set(GYRE_PLUGIN_FLAGS "${GYRE_PLUGIN_FLAGS}" CACHE INTERNAL "")

function(gyre_validate_clang is_valid program)
  execute_process(COMMAND ${program} -dumpversion OUTPUT_VARIABLE version ERROR_QUIET)
  if(NOT version MATCHES "^${GYRE_LLVM_VERSION}\\.")
    set(${is_valid} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Sets GYRE_CLANG, unless the user has. The arguments are more folders to try.
function(gyre_find_clang)
  find_program(GYRE_CLANG NAMES clang++-${GYRE_LLVM_MAJOR} clang++ NAMES_PER_DIR HINTS ${ARGN}
               VALIDATOR gyre_validate_clang DOC "A clang++ that can load Gyre's plugin")
endfunction()

function(gyre_require_clang)
  set(is_valid TRUE)
  gyre_validate_clang(is_valid ${GYRE_CLANG})
  if(NOT is_valid)
    message(FATAL_ERROR "Gyre needs clang ${GYRE_LLVM_VERSION} to build kernels, and GYRE_CLANG is ${GYRE_CLANG}.\n"
                        "  Install clang-${GYRE_LLVM_MAJOR}, or configure with -DGYRE_CLANG=/path/to/clang++.\n")
  endif()
endfunction()

# Another clang would fail at every file, with a message about symbols.
function(gyre_check_compiler)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND NOT CMAKE_CXX_COMPILER_VERSION MATCHES "^${GYRE_LLVM_VERSION}\\.")
    set(clang clang++-${GYRE_LLVM_MAJOR})
    if(GYRE_CLANG)
      set(clang ${GYRE_CLANG})
    endif()
    message(FATAL_ERROR
      "Gyre's plugin needs clang ${GYRE_LLVM_VERSION}, and this project uses clang ${CMAKE_CXX_COMPILER_VERSION}.\n"
      "  Configure a new build folder with -DCMAKE_CXX_COMPILER=${clang},\n"
      "  or build with GCC and hand the kernel files to gyre_add_kernels().\n")
  endif()
endfunction()
