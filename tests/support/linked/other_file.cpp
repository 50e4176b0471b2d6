#include "support/linked/helpers.hpp"

namespace gyre::test {
namespace {

int scramble(int value) { return value + 1000; }

}  // namespace

const std::array<int, 4> table_in_other_file{2, 3, 5, 7};

int from_other_file(int value) { return scramble(from_static_library(value)); }

}  // namespace gyre::test
