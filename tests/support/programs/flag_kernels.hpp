// Kernels whose file is built once for each set of compiler flags.
#pragma once

#include <complex>

#include "support/kernels.hpp"

namespace gyre::test {

struct FlagData {
  Out<int> image;
  Out<int> blurred;
  Out<int> bins;
  Out<float> reals;
  Out<std::complex<float>> waves;
};

inline constexpr int flag_image_cols = 40;

/// Adds tasks that use each member of `data` to the graph or, if there is none, calls them.
void add_or_call_tasks(TaskGraph* graph, const FlagData& data);

/// Given 1 and infinity, leaves 0 and 1 unless floating point is relaxed.
void strict_arithmetic(Out<float> y);
void fails_on_negative(Out<int> y);
void carries_a_dependence(Out<int> y);
void allocates(Out<int> y);

}  // namespace gyre::test
