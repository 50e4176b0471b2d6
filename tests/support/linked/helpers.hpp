// Code that tasks reach in other files and libraries. Each has a private `scramble` of its own.
#pragma once

#include <array>

#include "support/kernels.hpp"

namespace gyre::test {

int from_other_file(int value);
extern const std::array<int, 4> table_in_other_file;

int from_static_library(int value);
void static_library_kernel(Out<int> y);

int from_shared_library(int value);
void shared_library_kernel(Out<int> y);

// These are built without the plugin.
int uncaptured_helper(int value);
extern const std::array<int, 4> uncaptured_table;
void uncaptured_kernel(Out<int> y);
void add_task_without_plugin(TaskGraph& graph, Out<int> y);

}  // namespace gyre::test
