// Functions and source lines as error messages show them.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>

namespace llvm {
class DILocation;
class Value;
}  // namespace llvm

namespace gyre {

/// A symbol's qualified name, without its parameters.
std::string readable_name(llvm::StringRef symbol);

/// The function, and its place where known: "blur (filters.cpp:18)".
std::string describe_frame(llvm::StringRef symbol, const llvm::DILocation* location);

/// Whether the symbol is the C++ library's or Gyre's, and so of little interest to the user.
bool is_library_symbol(llvm::StringRef symbol);

/// The text of a string literal, or nothing if `value` is not one.
std::string literal_text(const llvm::Value* value);

}  // namespace gyre
