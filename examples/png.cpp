#include "png.hpp"

#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb_image_write.h>

bool write_png(const char* path, gyre::Matrix<const Pixel> image) {
  const auto width = static_cast<int>(image.cols());
  return stbi_write_png(path, width, static_cast<int>(image.rows()), sizeof(Pixel), image.data(), 0) != 0;
}
