# The runtime under ThreadSanitizer, linked with the library's other objects as they are.
file(GLOB runtime CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/runtime/*.cpp)
add_library(gyre-test-runtime OBJECT ${runtime} plain_workers.cpp)
target_include_directories(gyre-test-runtime PRIVATE ${PROJECT_BINARY_DIR}/src)
target_link_libraries(gyre-test-runtime PRIVATE gyre_internal)
target_compile_options(gyre-test-runtime PRIVATE -fsanitize=thread -gline-tables-only -DNDEBUG)
add_dependencies(gyre-test-runtime gyre_source_digest)
target_precompile_headers(gyre-test-runtime PRIVATE ${PROJECT_SOURCE_DIR}/src/precompiled.hpp)

add_executable(gyre-test-threads threads.cpp $<TARGET_OBJECTS:gyre_shared_passes> ${PROJECT_BINARY_DIR}/src/device_library.o
                                 "$<FILTER:$<TARGET_OBJECTS:gyre>,EXCLUDE,/runtime/[^/]*$|/workers\\.cpp|device_library|cmake_pch>")
set_source_files_properties(${PROJECT_BINARY_DIR}/src/device_library.o PROPERTIES GENERATED ON)
add_dependencies(gyre-test-threads gyre)
target_include_directories(gyre-test-threads PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(gyre-test-threads PRIVATE -fsanitize=thread -gline-tables-only
                                                 $<TARGET_PROPERTY:gyre,INTERFACE_COMPILE_OPTIONS>)
target_link_options(gyre-test-threads PRIVATE -fsanitize=thread)
target_link_libraries(gyre-test-threads PRIVATE gyre-test-runtime ${gyre_llvm_libraries} GTest::gtest_main ${CMAKE_DL_LIBS})
# It has all of LLVM in it, so it stays out of bin/.
set_target_properties(gyre-test-threads PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME threads COMMAND gyre-test-threads --gtest_brief=1)
set_tests_properties(threads PROPERTIES ENVIRONMENT "GYRE_DEVICE=cpu;GYRE_CACHE_MIB=0")
