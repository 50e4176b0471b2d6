// Replaces loads of what an earlier part would have stored by that part's own code:
//
//     t[i] = f(x[i]);  y[i] = t[i - 1] + t[i + 1];          y[i] = f(x[i - 1]) + f(x[i + 1]);
#pragma once

#include "compiler/fusion/link_parts.hpp"

namespace gyre {

void recompute_loads(llvm::ArrayRef<LinkedPart> parts, const TaskSignature& signature);

/// Turns each `Marker::locate` into arithmetic. Once sizes are constants, that is mostly the reverse of what the
/// address was made by. False if there was none.
bool lower_locations(llvm::Function& body);

}  // namespace gyre
