#include "support/linked/helpers.hpp"

namespace gyre::test {
namespace {

int scramble(int value) { return -value; }

}  // namespace

const std::array<int, 4> uncaptured_table{2, 3, 5, 7};

int uncaptured_helper(int value) { return scramble(value); }

void uncaptured_kernel(Out<int> y) {
  for (auto i : parallel(y.size())) y[i] = scramble(y[i]);
}

void add_task_without_plugin(TaskGraph& graph, Out<int> y) {
  graph.task("kernel", [](Out<int> v) { v[0] = 1; }, y);
}

}  // namespace gyre::test
