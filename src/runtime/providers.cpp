#include "runtime/providers.hpp"

#include <dlfcn.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <filesystem>
#include <gyre/error.hpp>
#include <set>

#include "support/environment.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

namespace fs = std::filesystem;

using Key = std::pair<std::string, std::string>;

struct Registry {
  std::mutex mutex;
  std::multimap<Key, std::shared_ptr<Provider>> registered;
  std::map<fs::path, FoundProvider> modules;
};

Registry& registry() {
  static auto* const one = new Registry();  // Never destroyed: the libraries may be gone by then.
  return *one;
}

const std::map<Key, const char*>& built_in_libraries() {
  static const std::map<Key, const char*> libraries{{{"cuda", "blas"}, "cuBLAS"},
                                                    {{"cuda", "fft"}, "cuFFT"},
                                                    {{"cuda", "dnn"}, "cuDNN 9"},
                                                    {{"cuda", "sparse"}, "cuSPARSE"},
                                                    {{"cuda", "random"}, "cuRAND"},
                                                    {{"cpu", "blas"}, "OpenBLAS"},
                                                    {{"cpu", "dnn"}, "oneDNN"},
                                                    {{"cpu", "fft"}, "DUCC"},
                                                    {{"cpu", "sparse"}, "TBB"},
                                                    {{"cpu", "random"}, "TBB"},
                                                    {{"cuda", "algo"}, "CUB, from CUDA 12.9 or later"},
                                                    {{"cpu", "algo"}, "TBB"}};
  return libraries;
}

std::vector<fs::path> search_path() {
  const std::string list = environment("GYRE_PROVIDER_PATH").value_or("");
  llvm::SmallVector<llvm::StringRef> listed;
  llvm::SplitString(list, listed, ":");
  std::vector<fs::path> folders;
  for (const llvm::StringRef folder : listed) folders.emplace_back(folder.str());
  if (Dl_info self{}; dladdr(reinterpret_cast<const void*>(&search_path), &self) != 0)
    folders.push_back(fs::path(self.dli_fname).parent_path() / "gyre" / "providers");
  return folders;
}

std::set<fs::path> entries_of(const fs::path& folder) {
  std::error_code is_missing;
  return {fs::directory_iterator(folder, is_missing), fs::directory_iterator()};
}

FoundProvider load_module(const fs::path& path) {
  const auto failed = [&](const std::string& problem) { return FoundProvider{nullptr, problem, path}; };
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return failed(dlerror());
  const auto* module = static_cast<const ProviderModule*>(dlsym(library, "gyre_provider"));
  if (module == nullptr) return failed("it does not export gyre_provider");
  if (module->version != provider_version)
    return failed(
        text("it was built for version {0} of the interface, and this is {1}", module->version, provider_version));
  try {
    return {module->create(), "", path};
  } catch (const std::exception& error) {
    return failed(error.what());
  }
}

}  // namespace

std::mutex& provider_mutex() { return registry().mutex; }

void register_provider(const std::string& device_kind, const std::string& family, std::shared_ptr<Provider> provider,
                       int version) {
  if (version != provider_version)
    throw Error(text("register_provider: it was built for version {0} of the interface, and this is {1}", version,
                     provider_version));
  if (!provider || (device_kind != "cuda" && device_kind != "cpu"))
    throw Error(R"(register_provider: it takes the kind "cuda" or "cpu", and a provider that is not null)");
  const std::scoped_lock lock(provider_mutex());
  registry().registered.emplace(Key(device_kind, family), std::move(provider));
}

std::vector<FoundProvider> find_providers(const std::string& device_kind, const std::string& family) {
  std::vector<FoundProvider> found;
  for (const auto& [key, provider] :
       llvm::reverse(llvm::make_range(registry().registered.equal_range({device_kind, family}))))
    found.push_back({provider});
  for (const fs::path& folder : search_path()) {
    const auto first = std::ssize(found);
    for (const fs::path& path : entries_of(folder / device_kind / family)) {
      if (path.extension() != ".so") continue;
      auto module = registry().modules.find(path);
      found.push_back(
          (module != registry().modules.end() ? module : registry().modules.emplace(path, load_module(path)).first)
              ->second);
    }
    std::ranges::sort(found.begin() + first, found.end(), {}, [](const FoundProvider& one) {
      return std::pair(one.provider ? -one.provider->priority() : 0, one.path);
    });
  }
  return found;
}

std::string advice_on_providers(const std::string& device_kind, const std::string& family) {
  const auto library = built_in_libraries().find({device_kind, family});
  if (library == built_in_libraries().end())
    return text("Put a provider in {0}/{1}/ of a folder in GYRE_PROVIDER_PATH, or register one.", device_kind, family);
  return text("Gyre's provider needs {0}, installed both when Gyre is built and when it runs.", library->second);
}

std::vector<Diagnosis> diagnose_providers() {
  const std::scoped_lock lock(provider_mutex());
  std::set<Key> keys;
  for (const auto& [key, library] : built_in_libraries()) keys.insert(key);
  for (const fs::path& folder : search_path()) {
    for (const fs::path& kind : entries_of(folder)) {
      for (const fs::path& family : entries_of(kind)) keys.emplace(kind.filename(), family.filename());
    }
  }
  std::vector<Diagnosis> findings;
  for (const auto& [kind, family] : keys) {
    const std::string subject = text("{0} on {1}", family, kind);
    const std::vector<FoundProvider> found = find_providers(kind, family);
    if (found.empty()) findings.push_back({subject, Diagnosis::Status::absent, advice_on_providers(kind, family)});
    for (const auto& [provider, problem, path] : found) {
      findings.push_back(provider
                             ? Diagnosis{subject, Diagnosis::Status::ok, provider->name() + " " + provider->version()}
                             : Diagnosis{subject, Diagnosis::Status::absent, text("{0}: {1}", path, problem)});
    }
  }
  return findings;
}

}  // namespace gyre
