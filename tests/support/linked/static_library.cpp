#include "support/linked/helpers.hpp"

namespace gyre::test {
namespace {

int scramble(int value) { return value * 3; }

}  // namespace

int from_static_library(int value) { return scramble(from_shared_library(value)); }

void static_library_kernel(Out<int> y) {
  for (auto i : parallel(y.size())) y[i] = scramble(y[i]);
}

}  // namespace gyre::test
