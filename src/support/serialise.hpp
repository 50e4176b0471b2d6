// Values as bytes, for cache keys and entries. A type takes part through a `serialize` member that lists its fields,
// so padding is never written.
#pragma once

#include <array>
#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <cstdint>
#include <sstream>
#include <string>

#include "support/digest.hpp"

namespace gyre {

template <class... Value>
std::string to_bytes(const Value&... values) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive archive(stream);
  archive(values...);
  return std::move(stream).str();
}

template <class Value>
Value from_bytes(const std::string& bytes) {
  std::istringstream stream(bytes);
  cereal::BinaryInputArchive archive(stream);
  Value value;
  archive(value);
  return value;
}

template <class... Value>
Digest digest_of(const Value&... values) {
  return digest_bytes(to_bytes(values...));
}

}  // namespace gyre
