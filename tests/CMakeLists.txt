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

file(GLOB test_files CONFIGURE_DEPENDS correctness/*.cpp errors/*.cpp)
add_executable(gyre-tests support/compare.cpp support/fixture.cpp support/main.cpp support/linked/other_file.cpp
                          ${test_files})
target_link_libraries(gyre-tests PRIVATE gyre-test-static gyre-test-uncaptured gyre-test-support GTest::gtest)
target_precompile_headers(gyre-tests PRIVATE support/fixture.hpp)

foreach(target cpu cuda ptxas)
  add_test(NAME ${target} COMMAND gyre-tests --gtest_brief=1 --gtest_filter=*/${target})
endforeach()
set_tests_properties(cuda ptxas PROPERTIES SKIP_REGULAR_EXPRESSION "PASSED  \\] 0 tests\\.\n\\[  SKIPPED")
add_test(NAME host COMMAND gyre-tests --gtest_brief=1 --gtest_filter=-*/*)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/packaging/CMakeLists.txt)
  add_subdirectory(packaging)
endif()
