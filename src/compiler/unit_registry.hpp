// The IR that the plugin embedded in this process, found by address or by name.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <optional>

#include "capture/unit.hpp"
#include "support/digest.hpp"

namespace gyre {

struct CodeSymbol {
  const CapturedUnit* unit = nullptr;  // Null for a function known only by name, such as `sinf`.
  llvm::StringRef name{};
};

/// Throws a `Refusal` if its file was built for another version of Gyre.
std::optional<CodeSymbol> find_function(const void* address);

/// The definition that `user` gets for a name: its own library's before another's, and last Gyre's device version of
/// a C library function, whose name differs.
std::optional<CodeSymbol> find_definition(llvm::StringRef name, const CapturedUnit& user);

/// A digest of these functions and of all the IR that they could be linked with.
Digest digest_code(llvm::ArrayRef<CodeSymbol> functions);

}  // namespace gyre
