#include "support/linked/helpers.hpp"

namespace gyre::test {
namespace {

int scramble(int value) { return value ^ 0x55; }

}  // namespace

int from_shared_library(int value) { return scramble(value); }

void shared_library_kernel(Out<int> y) {
  for (auto i : parallel(y.size())) y[i] = scramble(y[i]);
}

}  // namespace gyre::test
