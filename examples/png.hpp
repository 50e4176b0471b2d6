#pragma once

#include <cstdint>
#include <gyre/view.hpp>

struct Pixel {
  std::uint8_t r, g, b, a;
};

/// False if the file could not be written.
bool write_png(const char* path, gyre::Matrix<const Pixel> image);
