// A program for people to read.
#pragma once

#include <gyre/inspect.hpp>
#include <span>
#include <string>

#include "planner/program.hpp"

namespace gyre {

std::vector<StepInfo> describe_steps(const Program& program, std::span<const BoundTask> tasks);
std::string to_text(const Program& program, std::span<const BoundTask> tasks);
std::string to_dot(const Program& program, std::span<const BoundTask> tasks);

/// "upload", "download", or "stage" for one within the host.
const char* kind_of(const Copy& copy, const Program& program);

}  // namespace gyre
