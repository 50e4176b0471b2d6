find_package(CLI11 REQUIRED)

add_executable(gyre-cli devices.cpp doctor.cpp main.cpp toolchain.cpp)
gyre_add_kernels(gyre-cli trial.cpp)
set_target_properties(gyre-cli PROPERTIES OUTPUT_NAME gyre)
target_link_libraries(gyre-cli PRIVATE CLI11::CLI11 ${CMAKE_DL_LIBS})
target_compile_definitions(gyre-cli PRIVATE GYRE_CLANG="${GYRE_CLANG}" GYRE_LLVM_VERSION="${GYRE_LLVM_VERSION}"
                           GYRE_LLVM_MAJOR="${GYRE_LLVM_MAJOR}" GYRE_PLUGIN="$<TARGET_FILE_NAME:gyre::capture>")

if(GYRE_BUILD_TESTS)
  add_test(NAME cli.devices COMMAND gyre-cli devices)
  set_tests_properties(cli.devices PROPERTIES ENVIRONMENT GYRE_DEVICE=cpu PASS_REGULAR_EXPRESSION "\\* cpu ")
  add_test(NAME cli.doctor COMMAND gyre-cli doctor)
  add_test(NAME cli.doctor_fails_for_a_wrong_device COMMAND gyre-cli doctor)
  set_tests_properties(cli.doctor_fails_for_a_wrong_device PROPERTIES ENVIRONMENT GYRE_DEVICE=abacus WILL_FAIL TRUE)
endif()
