#include "compiler/unit_registry.hpp"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>

#include <gyre/detail/api.hpp>
#include <mutex>
#include <span>
#include <vector>

#include "support/refusal.hpp"
#include "support/serialise.hpp"
#include "support/worklist.hpp"

namespace gyre {
namespace {

constexpr llvm::StringLiteral device_library_prefix = "gyre_device_";

std::span<const CapturedSymbol> symbols_of(const CapturedUnit& unit) { return {unit.symbols, unit.symbol_count}; }

class Registry {
 public:
  // Never destroyed: libraries unregister while the process exits.
  static Registry& instance() {
    static auto* const registry = new Registry();
    return *registry;
  }

  void add(const CapturedUnit* unit) {
    const std::scoped_lock lock(mutex_);
    units_.push_back(unit);
    is_indexed_ = false;
  }

  void remove(const CapturedUnit* unit) {
    const std::scoped_lock lock(mutex_);
    std::erase(units_, unit);
    is_indexed_ = false;
  }

  std::optional<CodeSymbol> function(const void* address) {
    const std::scoped_lock lock(mutex_);
    index();
    const auto found = by_address_.find(address);
    if (found == by_address_.end()) {
      if (!has_other_version_) return std::nullopt;
      throw Refusal("some files were built with the plugin of another version of Gyre", "", "Rebuild them.");
    }
    const auto [unit, symbol] = found->second;
    if (symbol->role != SymbolRole::imported) return CodeSymbol{.unit = unit, .name = symbol->name};
    return resolve(symbol->name, *unit).value_or(CodeSymbol{.name = symbol->name});
  }

  std::optional<CodeSymbol> definition(llvm::StringRef name, const CapturedUnit& user) {
    const std::scoped_lock lock(mutex_);
    index();
    return resolve(name, user);
  }

  Digest linked_digest(const CapturedUnit& root) {
    const std::scoped_lock lock(mutex_);
    index();
    const auto [entry, is_new] = linked_digests_.try_emplace(&root);
    if (is_new) entry->second = compute_linked_digest(root);
    return entry->second;
  }

 private:
  struct Entry {
    const CapturedUnit* unit;
    const CapturedSymbol* symbol;
  };

  // A lower rank wins.
  static int rank(const Entry& entry) {
    return entry.symbol->role == SymbolRole::imported ? 2 : int{entry.symbol->role == SymbolRole::overridable};
  }

  void index() {
    if (std::exchange(is_indexed_, true)) return;
    by_address_.clear();
    by_name_.clear();
    linked_digests_.clear();
    has_other_version_ = false;
    for (const CapturedUnit* unit : units_) {
      if (unit->version != capture_version) {
        has_other_version_ = true;
        continue;
      }
      for (const CapturedSymbol& symbol : symbols_of(*unit)) index_symbol({.unit = unit, .symbol = &symbol});
    }
  }

  void index_symbol(const Entry& entry) {
    const SymbolRole role = entry.symbol->role;
    if (role == SymbolRole::exported || role == SymbolRole::overridable) by_name_[entry.symbol->name].push_back(entry);
    if (entry.symbol->address == nullptr) return;
    Entry& best = by_address_.try_emplace(entry.symbol->address, entry).first->second;
    if (rank(entry) < rank(best)) best = entry;
  }

  [[nodiscard]] std::optional<CodeSymbol> resolve(llvm::StringRef name, const CapturedUnit& user) const {
    auto found = by_name_.find(name);
    if (found == by_name_.end()) found = by_name_.find((device_library_prefix + name).str());
    if (found == by_name_.end()) return std::nullopt;
    const Entry& best = *std::ranges::min_element(found->second, {}, [&](const Entry& entry) {
      return std::pair(entry.unit->library != user.library, rank(entry));
    });
    return CodeSymbol{.unit = best.unit, .name = best.symbol->name};
  }

  [[nodiscard]] Digest compute_linked_digest(const CapturedUnit& root) const {
    llvm::SetVector<const CapturedUnit*> linked;
    linked.insert(&root);
    std::vector<Digest> hashes;
    for_each_growing(linked, [&](const CapturedUnit* unit) {
      hashes.push_back({unit->hash_low, unit->hash_high});
      for (const CapturedSymbol& symbol : symbols_of(*unit)) {
        if (symbol.role != SymbolRole::imported && symbol.role != SymbolRole::overridable) continue;
        if (const auto found = resolve(symbol.name, *unit)) linked.insert(found->unit);
      }
    });
    return digest_of(hashes);
  }

  std::mutex mutex_;
  std::vector<const CapturedUnit*> units_;
  bool is_indexed_ = false;
  bool has_other_version_ = false;
  llvm::DenseMap<const void*, Entry> by_address_;
  llvm::DenseMap<llvm::StringRef, llvm::SmallVector<Entry, 1>> by_name_;
  llvm::DenseMap<const CapturedUnit*, Digest> linked_digests_;
};

}  // namespace

std::optional<CodeSymbol> find_function(const void* address) { return Registry::instance().function(address); }

std::optional<CodeSymbol> find_definition(llvm::StringRef name, const CapturedUnit& user) {
  return Registry::instance().definition(name, user);
}

Digest digest_code(llvm::ArrayRef<CodeSymbol> functions) {
  std::vector<std::string> names;
  std::vector<Digest> units;
  for (const CodeSymbol& function : functions) {
    names.push_back(function.name.str());
    units.push_back(function.unit != nullptr ? Registry::instance().linked_digest(*function.unit) : Digest{});
  }
  return digest_of(names, units);
}

// The plugin's constructors and destructors call these.
extern "C" GYRE_API void gyre_register_unit(const CapturedUnit* unit) { Registry::instance().add(unit); }
extern "C" GYRE_API void gyre_unregister_unit(const CapturedUnit* unit) { Registry::instance().remove(unit); }

}  // namespace gyre
