#pragma once

#include <gyre/gyre.hpp>
#include <span>
#include <vector>

void transform(std::span<float> values);
gyre::TaskGraph make_graph(std::vector<float>& values);

struct Settings {
  bool is_clang = false;
  bool is_optimised = false;
};

/// How the file that uses it is being built.
constexpr Settings own_settings{
#ifdef __clang__
    .is_clang = true,
#endif
#ifdef __OPTIMIZE__
    .is_optimised = true,
#endif
};

Settings kernel_settings();
