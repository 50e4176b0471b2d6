#include <helper.hpp>

static_assert(__cplusplus > 202002L, "The target's standard was not passed on.");

float square_and_offset(float x) { return x * x + OFFSET; }
