#include <cstdio>

#include "app.hpp"

int main() {
  const Settings kernels = kernel_settings();
  if (own_settings.is_clang || !kernels.is_clang || own_settings.is_optimised != kernels.is_optimised) {
    std::puts("A file was built with the wrong compiler or flags.");
    return 1;
  }
  std::vector<float> values{1, 2, 3};
  std::vector<float> expected = values;
  transform(expected);
  gyre::Plan(make_graph(values)).execute();
  return values == expected ? 0 : 1;
}
