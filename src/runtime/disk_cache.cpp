#include "runtime/disk_cache.hpp"

#include <llvm/Support/CachePruning.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <gyre/error.hpp>

#include "support/environment.hpp"
#include "support/serialise.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

// An entry starts with this, which also ties it to its name.
std::string checksum(const Digest& key, llvm::StringRef content) {
  return to_bytes(digest_of(key, digest_bytes(content)));
}

// Listing a large folder takes longer than compiling, so it is done once in a while, and whenever this process alone
// has written a good part of the limit.
void prune(const std::string& folder, std::uint64_t max_bytes, std::uint64_t added) {
  static std::atomic<std::uint64_t> unpruned;
  llvm::CachePruningPolicy policy;
  policy.Interval = std::chrono::minutes(1);
  policy.Expiration = std::chrono::seconds(0);
  policy.MaxSizePercentageOfAvailableSpace = 0;
  policy.MaxSizeBytes = max_bytes;
  unpruned += added;
  if (unpruned > max_bytes / 16) {
    unpruned = 0;
    policy.Interval = std::chrono::seconds(0);
  }
  llvm::pruneCache(folder, policy);
}

}  // namespace

DiskCache::DiskCache() {
  if (const auto limit = environment("GYRE_CACHE_MIB")) {
    std::uint32_t mebibytes = 0;
    if (llvm::StringRef(*limit).trim().getAsInteger(10, mebibytes)) {
      throw Error(
          text("GYRE_CACHE_MIB is \"{0}\", and must be a whole number of mebibytes, or 0 for no cache", *limit));
    }
    max_bytes_ = std::uint64_t{mebibytes} << 20;
  }
  if (max_bytes_ == 0) return;
  llvm::SmallString<128> folder(environment("GYRE_CACHE_DIR").value_or(""));
  if (folder.empty() && llvm::sys::path::cache_directory(folder)) llvm::sys::path::append(folder, "gyre");
  if (!folder.empty() && !llvm::sys::fs::make_absolute(folder)) folder_ = folder.str();
}

const DiskCache& DiskCache::instance() {
  static const auto* const cache = new DiskCache();
  return *cache;
}

// LLVM's pruner removes only files with this prefix, so it is safe in a folder that holds others.
std::string DiskCache::path_of(const Digest& key) const {
  return text("{0}/llvmcache-gyre-{1:x-16}{2:x-16}", folder_, key[0], key[1]);
}

std::optional<std::string> DiskCache::read(const Digest& key) const {
  if (folder_.empty()) return std::nullopt;
  // Volatile, so that it is read and not mapped: a mapped file that is cut short raises a signal.
  const auto file = llvm::MemoryBuffer::getFile(path_of(key), false, false, true);
  if (!file) return std::nullopt;
  const llvm::StringRef content = (*file)->getBuffer().substr(sizeof(Digest));
  if (!(*file)->getBuffer().starts_with(checksum(key, content))) return std::nullopt;
  return content.str();
}

bool DiskCache::write(const Digest& key, const std::string& content) const {
  // Entries are code that this user's programs will run, so a new folder is theirs alone.
  if (folder_.empty() || llvm::sys::fs::create_directories(folder_, true, llvm::sys::fs::owner_all)) return false;
  // Renaming is atomic, so a reader sees a whole entry or none. The pruner collects what a killed writer leaves.
  const std::string path = path_of(key);
  const std::string draft = text("{0}.{1}.{2}", path, getpid(), gettid());
  std::ofstream file(draft, std::ios::binary);
  file << checksum(key, content) << content;
  file.close();
  if (!file || llvm::sys::fs::rename(draft, path)) {
    unlink(draft.c_str());
    return false;
  }
  prune(folder_, max_bytes_, content.size());
  return true;
}

}  // namespace gyre
