// cuFFT's kernels with callbacks are slow for a transform that takes several. So a long one can be two short ones, as
// over the columns and then the rows of a matrix, with callbacks for the turns and the transposition between them.
#pragma once

#include "cufft/callbacks.hpp"

namespace gyre::providers {

bool suits_two_passes(const Call& call);

std::unique_ptr<PreparedCall> in_two_passes(const Call& call, ProviderContext& context);

}  // namespace gyre::providers
