// example-demo [FILE.png [WIDTH]]
// A picture in four tasks: a supersampled Julia set, a blur across and a blur down for its glow, and tone mapping. The
// same functions are then called directly, to check the picture and to compare the times.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <gyre/gyre.hpp>
#include <limits>
#include <span>
#include <vector>

#include "png.hpp"

struct Colour {
  float r = 0, g = 0, b = 0;
};

Colour operator+(Colour x, Colour y) { return {x.r + y.r, x.g + y.g, x.b + y.b}; }
Colour operator*(float scale, Colour x) { return {scale * x.r, scale * x.g, scale * x.b}; }

// The light at one point: brighter and warmer the longer its orbit takes to escape.
Colour shade(std::complex<float> z) {
  constexpr std::complex<float> seed(-0.8f, 0.156f);
  constexpr int limit = 300;
  int steps = 0;
  for (; steps < limit && std::norm(z) < 256; ++steps) z = z * z + seed;
  // Counting how far the last step overshot removes the bands between whole steps.
  const float overshoot = std::log2(std::log2(std::max(std::norm(z), 256.0f)) / 8);
  const float t = (static_cast<float>(steps) - overshoot) / 170;
  return t * Colour{-0.02f, 0.1f, 0.4f} + t * t * t * Colour{0.75f, 0.2f, -0.03f};
}

void render(gyre::Matrix<Colour> scene, int samples) {
  const auto centre = 0.5f * std::complex<float>(scene.cols() * samples, scene.rows() * samples);
  const float spacing = 3.1f / static_cast<float>(scene.cols() * samples);
  for (auto row : gyre::parallel(scene.rows())) {
    for (auto col : gyre::parallel(scene.cols())) {
      const auto corner = std::complex<float>(col * samples, row * samples) - centre;
      Colour sum;
      for (int y = 0; y < samples; ++y) {
        for (int x = 0; x < samples; ++x) sum = sum + shade(spacing * (corner + std::complex<float>(x, y)));
      }
      scene(row, col) = 1.0f / static_cast<float>(samples * samples) * sum;
    }
  }
}

enum class Direction : std::uint8_t { across, down };

void blur(gyre::Matrix<const Colour> in, gyre::Matrix<Colour> out, int radius, Direction direction) {
  const float sigma = static_cast<float>(radius) / 2.5f;
  for (auto row : gyre::parallel(out.rows())) {
    for (auto col : gyre::parallel(out.cols())) {
      Colour sum;
      float total = 0;
      for (int offset = -radius; offset <= radius; ++offset) {
        const float weight = std::exp(static_cast<float>(-offset * offset) / (2 * sigma * sigma));
        const auto y = std::clamp<std::int64_t>(direction == Direction::down ? row + offset : row, 0, in.rows() - 1);
        const auto x = std::clamp<std::int64_t>(direction == Direction::down ? col : col + offset, 0, in.cols() - 1);
        sum = sum + weight * in(y, x);
        total += weight;
      }
      out(row, col) = 1 / total * sum;
    }
  }
}

std::uint8_t expose(float light) {
  return static_cast<std::uint8_t>(255 * std::pow(1 - std::exp(-std::max(light, 0.0f)), 1 / 2.2f));
}

void tone_map(std::span<const Colour> scene, std::span<const Colour> glow, std::span<Pixel> picture) {
  for (auto i : gyre::parallel(picture.size())) {
    const Colour light = scene[i] + 0.15f * glow[i];
    picture[i] = {expose(light.r), expose(light.g), expose(light.b), 255};
  }
}

double milliseconds(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

// In levels of 255. Orbits near the set are chaotic, so rounding changes a few pixels visibly and only a mean will do.
double mean_difference(std::span<const Pixel> a, std::span<const Pixel> b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    sum += std::abs(a[i].r - b[i].r) + std::abs(a[i].g - b[i].g) + std::abs(a[i].b - b[i].b);
  }
  return sum / static_cast<double>(3 * a.size());
}

bool draw(const char* path, long cols) {
  const long rows = cols * 9 / 16;
  const int samples = 3;
  const int radius = static_cast<int>(cols / 80) + 1;
  const auto image = [=](auto& buffer) { return gyre::matrix(buffer, rows, cols); };
  const gyre::Array<Pixel> picture(rows * cols);

  // Only the finished picture leaves the device.
  gyre::TaskGraph graph("demo");
  const auto scene = graph.temp<Colour>(picture.size());
  const auto streaks = graph.temp<Colour>(picture.size());
  const auto glow = graph.temp<Colour>(picture.size());
  graph.task("render", render, image(scene), samples)
      .task("blur across", blur, image(scene), image(streaks), radius, Direction::across)
      .task("blur down", blur, image(streaks), image(glow), radius, Direction::down)
      .task("tone map", tone_map, scene, glow, picture);
  gyre::Plan plan(graph);

  double planned = std::numeric_limits<double>::infinity();
  for (int run = 0; run < 2; ++run) planned = std::min(planned, milliseconds([&] { plan.execute(); }));

  std::vector<Colour> host_scene(picture.size()), host_streaks(picture.size()), host_glow(picture.size());
  std::vector<Pixel> expected(picture.size());
  const double direct = milliseconds([&] {
    render(image(host_scene), samples);
    blur(image(host_scene), image(host_streaks), radius, Direction::across);
    blur(image(host_streaks), image(host_glow), radius, Direction::down);
    tone_map(host_scene, host_glow, expected);
  });

  const double difference = mean_difference(picture, expected);
  std::printf("A %ld x %ld Julia set, %d samples a pixel, with glow and tone mapping\n", cols, rows, samples * samples);
  std::printf("  direct call %9.2f ms  on one thread\n", direct);
  std::printf("  Gyre        %9.2f ms  on %s (%s), %.1f times as fast\n", planned, plan.device().id().c_str(),
              plan.device().name().c_str(), direct / planned);
  std::printf("The two pictures differ by %.2f of 255 levels on average.\n", difference);
  if (!write_png(path, image(picture))) {
    std::perror(path);
    return false;
  }
  std::printf("Wrote %s\n", path);
  return difference < 1.5;
}

int main(int argc, char** argv) {
  const long width = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 1920;
  if (argc > 3 || (argc > 1 && argv[1][0] == '-') || width < 64 || width > 16384) {
    std::fputs("usage: example-demo [FILE.png [WIDTH, from 64 to 16384]]\n", stderr);
    return 2;
  }
  try {
    return draw(argc > 1 ? argv[1] : "demo.png", width) ? 0 : 1;
  } catch (const gyre::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
