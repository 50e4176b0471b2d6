#pragma once

#include <llvm/Support/FormatVariadic.h>

#include <string>
#include <utility>

namespace gyre {

template <class... Value>
std::string text(const char* format, Value&&... values) {
  return llvm::formatv(format, std::forward<Value>(values)...).str();
}

}  // namespace gyre
