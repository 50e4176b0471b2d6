cmake_minimum_required(VERSION 3.25)
project(clang_project CXX)

# Whoever uses an installed Gyre need not have what it was built from.
foreach(package LLVM TBB cereal)
  set(CMAKE_DISABLE_FIND_PACKAGE_${package} TRUE)
endforeach()

find_package(gyre 0.1 REQUIRED)
add_executable(saxpy ${EXAMPLES}/saxpy.cpp)
target_link_libraries(saxpy PRIVATE gyre::gyre)
