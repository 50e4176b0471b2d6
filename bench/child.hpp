// Running this program again, for what can only be measured in a new process.
#pragma once

#include <string>
#include <vector>

namespace bench {

/// Returns the child's standard output, and throws if it fails. Each of `variables` is a "NAME=value" that replaces or
/// adds to this process's environment.
std::string run_child(std::vector<std::string> arguments, std::vector<std::string> variables);

}  // namespace bench
