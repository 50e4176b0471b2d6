// What users pass to a provider that they pin.
#pragma once

#include <gyre/provider.hpp>

namespace gyre::providers {

/// Fails the plan for any other name, which is likely misspelt.
inline void check_tuning(const Call& call, const std::vector<std::string>& names) {
  for (const auto& [given, value] : call.tuning) {
    if (std::ranges::count(names, given) != 0) continue;
    std::string message = "its tuning is ";
    for (const std::string& name : names) message.append("\"").append(name).append("\", ");
    throw std::invalid_argument(message.append("not \"").append(given).append("\""));
  }
}

/// The candidate that the tuning "algorithm" names, or else the fastest.
inline std::unique_ptr<PreparedCall> choose(const Call& call, ProviderContext& context, int count,
                                            const std::function<std::unique_ptr<PreparedCall>(int)>& make) {
  if (!call.tuning.contains("algorithm")) return context.fastest(count, make);
  const auto chosen = call.tuning.get<std::int64_t>("algorithm");
  if (chosen < 0 || chosen >= count)
    throw std::invalid_argument("it has " + std::to_string(count) + " algorithms for this call, from 0");
  return make(static_cast<int>(chosen));
}

}  // namespace gyre::providers
