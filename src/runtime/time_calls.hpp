#pragma once

#include <gyre/provider.hpp>

#include "backends/backend.hpp"

namespace gyre {

/// Runs each as a plan would, on scratch data, and gives the place of the fastest. One that throws is passed over. It
/// is empty if all do, or there is no memory for the data.
std::optional<std::size_t> find_fastest(Backend& backend, const Call& call,
                                        std::span<const std::unique_ptr<PreparedCall>> candidates);

/// Calls and launches that run one after another.
using Candidate = std::vector<std::variant<BoundCall, BoundLaunch>>;

/// The seconds that each takes on the memory that it names; infinity for one that throws.
std::vector<double> time_candidates(Backend& backend, std::span<const Candidate> candidates);

void fill_with_noise(Backend& backend, const Tensor& tensor, void* memory);

}  // namespace gyre
