#pragma once

#include "backends/backend.hpp"

namespace gyre {

Backend& cpu_backend();

}  // namespace gyre
