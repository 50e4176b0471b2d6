// Built twice, with another ADDED each time, into modules that are loaded at run time and have the same names.
#include "support/kernels.hpp"

extern "C" void module_kernel(gyre::test::Out<int> y) {
  for (auto i : gyre::parallel(y.size())) y[i] += ADDED;
}
