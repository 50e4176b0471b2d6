// Has a provider prepare a library task's call.
#pragma once

#include <gyre/provider.hpp>

#include "backends/backend.hpp"
#include "planner/task_plan.hpp"

namespace gyre {

/// Asks each provider in turn, or the one that is `pinned`. Throws a `Refusal` with their reasons if none serves it.
ServedCall prepare_call(Backend& backend, const Call& call, const std::string& pinned);

/// Asks one, and throws what it does. The caller holds `provider_mutex`.
ServedCall ask(Provider& provider, Backend& backend, const Call& call);

/// Of all that a provider's choices can depend on.
Digest digest_of_call(const Call& call);

}  // namespace gyre
