find_package(GTest REQUIRED)

# Helper programs are found beside gyre-tests and libraries in ../lib, so bin/ and lib/ can be carried elsewhere.
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
# Tests need assert, and more optimisation would only lengthen their build.
add_compile_options(-O1 -UNDEBUG)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})

add_library(gyre-test-support STATIC support/process.cpp support/target.cpp)
target_link_libraries(gyre-test-support PUBLIC gyre::gyre)

add_library(gyre-test-shared SHARED support/linked/shared_library.cpp)
target_link_libraries(gyre-test-shared PUBLIC gyre::gyre)
add_library(gyre-test-static STATIC support/linked/static_library.cpp)
target_link_libraries(gyre-test-static PUBLIC gyre-test-shared)
# Gyre's headers without its plugin.
add_library(gyre-test-uncaptured STATIC support/linked/uncaptured.cpp)
target_include_directories(gyre-test-uncaptured PRIVATE ${PROJECT_SOURCE_DIR}/include)

file(GLOB test_files CONFIGURE_DEPENDS correctness/*.cpp errors/*.cpp plans/*.cpp libraries/*.cpp optimiser/*.cpp)
add_executable(gyre-tests support/compare.cpp support/fixture.cpp support/main.cpp support/plan_fixture.cpp
                          support/linked/other_file.cpp ${test_files})
target_link_libraries(gyre-tests PRIVATE gyre-test-static gyre-test-uncaptured gyre-test-support GTest::gtest)
target_precompile_headers(gyre-tests PRIVATE support/fixture.hpp)

foreach(added 1 2)
  add_library(gyre-test-module-${added} MODULE support/linked/module.cpp)
  target_compile_definitions(gyre-test-module-${added} PRIVATE ADDED=${added})
  target_link_libraries(gyre-test-module-${added} PRIVATE gyre::gyre)
  add_dependencies(gyre-tests gyre-test-module-${added})
endforeach()

add_library(gyre-test-future MODULE support/linked/future_provider.cpp)
target_include_directories(gyre-test-future PRIVATE ${PROJECT_SOURCE_DIR}/include)
add_dependencies(gyre-tests gyre-test-future)

add_executable(gyre-test-probe support/programs/probe.cpp)
target_link_libraries(gyre-test-probe PRIVATE gyre::gyre)
add_dependencies(gyre-tests gyre-test-probe)

add_library(gyre-test-flags-main OBJECT support/programs/flags_main.cpp)
target_link_libraries(gyre-test-flags-main PUBLIC gyre-test-support gyre-test-shared)
function(add_flag_variant name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINK)
  set(program gyre-test-flags-${name})
  add_executable(${program} support/programs/flag_kernels.cpp)
  target_compile_options(${program} PRIVATE ${arg_UNPARSED_ARGUMENTS})
  target_link_options(${program} PRIVATE ${arg_LINK})
  target_link_libraries(${program} PRIVATE gyre-test-flags-main)
  add_dependencies(gyre-tests ${program})
endfunction()
add_flag_variant(o0 -O0)
add_flag_variant(o1 -O1)
add_flag_variant(o3 -O3 -DNDEBUG)
add_flag_variant(debug -O2 -g)
add_flag_variant(lto -O2 -flto=thin LINK -flto=thin -fuse-ld=lld)
add_flag_variant(fast-math -O2 -ffast-math)
add_flag_variant(hardened -O2 -D_GLIBCXX_ASSERTIONS -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -fstack-protector-all)
add_flag_variant(sanitizers -g -fsanitize=address,undefined -fno-sanitize-recover=all LINK -fsanitize=address,undefined)

set(GYRE_FUZZ_SEED 1 CACHE STRING "The seed of the first random kernel in gyre-tests")
set(GYRE_FUZZ_COUNT 30 CACHE STRING "How many random kernels gyre-tests has")
add_executable(gyre-test-generator fuzz/generator.cpp)
# It only runs during the build, so it stays out of bin/.
set_target_properties(gyre-test-generator PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(
  OUTPUT random_kernels.cpp
  COMMAND gyre-test-generator ${GYRE_FUZZ_SEED} ${GYRE_FUZZ_COUNT} random_kernels.cpp
  DEPENDS gyre-test-generator
  VERBATIM)
target_sources(gyre-tests PRIVATE fuzz/fuzz.cpp random_kernels.cpp)
# Random code has unused variables and comparisons that always hold.
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/random_kernels.cpp PROPERTIES COMPILE_OPTIONS -w)

foreach(target cpu copying cuda ptxas)
  add_test(NAME ${target} COMMAND gyre-tests --gtest_brief=1 --gtest_filter=*/${target})
endforeach()
set_tests_properties(cuda ptxas PROPERTIES SKIP_REGULAR_EXPRESSION "PASSED  \\] 0 tests\\.\n\\[  SKIPPED")
add_test(NAME host COMMAND gyre-tests --gtest_brief=1 --gtest_filter=-*/*)

if(GYRE_NVTX_INCLUDE_DIR)
  add_library(gyre-test-nvtx MODULE support/programs/nvtx_tool.cpp)
  target_include_directories(gyre-test-nvtx SYSTEM PRIVATE ${GYRE_NVTX_INCLUDE_DIR})
  add_dependencies(gyre-tests gyre-test-nvtx)
endif()

add_subdirectory(packaging)
add_subdirectory(threads)
