// Calls the parts of a recipe from one nest of parallel loops, as a user would who fused them by hand:
//
//     for (y : parallel(rows)) for (x : parallel(cols)) { first(x, y); second(x, y); }
//     for (y : parallel(rows)) { for (x : parallel(cols)) first(x, y); second(y); }        by rows
#pragma once

#include "compiler/fusion/link_parts.hpp"

namespace gyre {

void write_shared_loops(llvm::Function& task, llvm::ArrayRef<LinkedPart> parts, const TaskSignature& signature);

}  // namespace gyre
