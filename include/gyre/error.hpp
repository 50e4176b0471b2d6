#pragma once

#include <gyre/detail/api.hpp>
#include <stdexcept>
#include <string>

namespace gyre {

/// What Gyre throws when it cannot do what was asked. The message names the cause and, where there is one, a way out.
class GYRE_API Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message);
};

}  // namespace gyre
