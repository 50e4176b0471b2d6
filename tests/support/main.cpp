#include <gtest/gtest.h>

#include <cstdlib>

#include "support/process.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  // Tests count compilations, and must neither read nor fill the user's cache.
  const gyre::test::TemporaryFolder cache;
  // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread so far.
  setenv("GYRE_CACHE_DIR", cache.path().c_str(), 1);
  unsetenv("GYRE_CACHE_MIB");
  // NOLINTEND(concurrency-mt-unsafe)
  return RUN_ALL_TESTS();
}
