// Compiled code kept between runs, one file for each key. Nothing here fails: a folder that is missing, read-only or
// full, or an entry that is damaged, only means that the code is compiled again.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "support/digest.hpp"

namespace gyre {

class DiskCache {
 public:
  /// As `GYRE_CACHE_DIR` and `GYRE_CACHE_MIB` say.
  static const DiskCache& instance();

  [[nodiscard]] std::optional<std::string> read(const Digest& key) const;
  /// False if it could not be kept.
  bool write(const Digest& key, const std::string& content) const;

  /// Empty if the cache is off.
  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] std::uint64_t max_bytes() const { return max_bytes_; }

 private:
  DiskCache();
  [[nodiscard]] std::string path_of(const Digest& key) const;

  std::string folder_;
  std::uint64_t max_bytes_ = std::uint64_t{1} << 30;
};

}  // namespace gyre
