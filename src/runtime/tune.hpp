// `Options::tune`: times a plan under other choices, on copies of the data that it is about to run on.
#pragma once

#include "runtime/executable.hpp"

namespace gyre {

/// The choices for each graph, with those of the entry's graphs tuned. `read` gives what a region holds now.
std::vector<Choices> tune(const Executable& executable, std::size_t entry,
                          llvm::function_ref<std::vector<std::byte>(std::uint32_t region)> read);

}  // namespace gyre
