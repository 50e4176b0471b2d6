#include "runtime/code_cache.hpp"

#include <llvm/Config/llvm-config.h>

#include <gyre/detail/prebuilt_record.hpp>

#include "runtime/disk_cache.hpp"
#include "source_digest.hpp"
#include "support/environment.hpp"
#include "support/serialise.hpp"

namespace gyre {
namespace {

std::string from_disk_or(const Digest& key, llvm::function_ref<std::string()> make) {
  const DiskCache& disk = DiskCache::instance();
  // Listings are printed while compiling.
  const bool must_compile = prints(Listing::ir) || prints(Listing::ptx) || prints(Listing::passes);
  if (std::optional<std::string> stored = must_compile ? std::nullopt : disk.read(key)) return *std::move(stored);
  std::string made = make();
  disk.write(key, made);
  return made;
}

}  // namespace

std::shared_ptr<TaskCode> TaskCode::get(const TaskSignature& signature) {
  static auto* const tasks = new OnceMap<Digest, TaskCode>();
  const Digest key = digest_of(std::string(GYRE_SOURCE_DIGEST " " LLVM_VERSION_STRING), signature);
  return tasks->get(key, [&] {
    const std::string bytes = from_disk_or(key, [&] { return to_bytes(analyse_task(signature)); });
    return std::make_shared<TaskCode>(signature, key, from_bytes<AnalysedTask>(bytes));
  });
}

TaskCode::TaskCode(TaskSignature signature, Digest key, AnalysedTask analysed)
    : signature_(std::move(signature)), analysed_(std::move(analysed)) {
  analysed_.key = key;
  signature_.functions.clear();  // Their library may be unloaded, and the bitcode holds all that is needed.
}

void TaskCode::limit_folding(const Backend& backend, std::uint32_t kernel, KernelFacts& facts) {
  const std::scoped_lock lock(mutex_);
  facts.fields = histories_[{&backend, kernel}].choose(facts.fields);
}

std::shared_ptr<const LoadedKernel> TaskCode::load(Backend& backend, std::uint32_t kernel, const KernelFacts& facts,
                                                   std::atomic<std::size_t>& compiled) {
  const Digest key = digest_of(analysed_.key, kernel, facts, backend.target().identity());
  return kernels_.get({&backend, key}, [&] {
    return backend.load(from_disk_or(key, [&] {
      ++compiled;
      return compile(backend.target(), kernel, facts);
    }));
  });
}

std::string TaskCode::compile(const Target& target, std::uint32_t kernel, const KernelFacts& facts) const {
  return target.compile({.signature = signature_, .task = analysed_, .number = kernel, .facts = facts});
}

std::shared_ptr<const LoadedKernel> PrebuiltTaskCode::load(Backend& backend, std::uint32_t /*kernel*/,
                                                           const KernelFacts& /*facts*/,
                                                           std::atomic<std::size_t>& compiled) {
  static auto* const images = new OnceMap<Digest, std::string>();
  const auto cached = [&](const std::optional<Digest>& content, llvm::function_ref<std::string()> compile) {
    const auto counted = [&] {
      ++compiled;
      return compile();
    };
    if (!content) return counted();
    const Digest key = digest_of(std::string(GYRE_SOURCE_DIGEST), *content);
    return *images->get(key, [&] { return std::make_shared<std::string>(from_disk_or(key, counted)); });
  };
  const detail::PrebuiltImage& image = *task_.prebuilt->image;
  return loaded_.get(&image, [&] { return backend.load_prebuilt(image, cached); })->for_task(task_);
}

}  // namespace gyre
