// Checks one build of flag_kernels.cpp on a target: `gyre-test-flags-VARIANT cpu|cuda|ptxas PLACE`, where PLACE
// is how a refusal should name the function `allocates`.
#include <algorithm>
#include <iostream>
#include <limits>
#include <stdexcept>
#include <string>

#include "support/arguments.hpp"
#include "support/programs/flag_kernels.hpp"
#include "support/target.hpp"

namespace gyre::test {
namespace {

void require(bool condition, const std::string& problem) {
  if (!condition) throw std::runtime_error(problem);
}

struct Buffers {
  static constexpr Index size = 25 * flag_image_cols;

  std::vector<int> image = counting<int>(size);
  std::vector<int> blurred = zeros<int>(size);
  std::vector<int> bins = zeros<int>(7);
  std::vector<float> reals = zeros<float>(size);
  std::vector<std::complex<float>> waves = zeros<std::complex<float>>(size);

  FlagData data() { return {image, blurred, bins, reals, waves}; }
};

void check_results(const Target& target) {
  Buffers actual;
  Buffers expected;
  TaskGraph graph("flags");
  add_or_call_tasks(&graph, actual.data());
  target.plan(graph).execute();
  add_or_call_tasks(nullptr, expected.data());
  const auto is_close = [](auto a, auto b) { return std::abs(a - b) < 1e-4F; };
  require(actual.image == expected.image && actual.blurred == expected.blurred, "the images differ");
  require(actual.bins == expected.bins, "the histograms differ");
  require(std::ranges::equal(actual.reals, expected.reals, is_close), "the real numbers differ");
  require(std::ranges::equal(actual.waves, expected.waves, is_close), "the complex numbers differ");
}

void check_strictness(const Target& target) {
  std::vector<float> y{1, std::numeric_limits<float>::infinity()};
  target.plan(TaskGraph("flags").task("strict", strict_arithmetic, y)).execute();
  require(y[0] == 0 && y[1] == 1, "floating point is not IEEE");
}

void check_error(const Target& target, void (*kernel)(Out<int>), const std::string& phrase) {
  std::vector y{1, -1, 1};
  std::string message = "no error";
  try {
    target.plan(TaskGraph("flags").task("error", kernel, y)).execute();
  } catch (const Error& error) {
    message = error.what();
  }
  require(message.find(phrase) != std::string::npos, "\"" + phrase + "\" is not in: " + message);
}

}  // namespace
}  // namespace gyre::test

int main(int argc, char** argv) {
  using namespace gyre::test;
  if (argc != 3) return 2;
  try {
    const Target target(argv[1]);
    check_results(target);
    check_strictness(target);
    check_error(target, fails_on_negative, "std::domain_error: negative");
    check_error(target, carries_a_dependence, "depend on each other");
    check_error(target, allocates, "it allocates memory");
    check_error(target, allocates, argv[2]);
    std::cout << "every check passed\n";
  } catch (const std::exception& error) {
    std::cout << error.what() << '\n';
    return 1;
  }
}
