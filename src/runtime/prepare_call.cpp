#include "runtime/prepare_call.hpp"

#include <llvm/ADT/STLExtras.h>

#include <cereal/types/map.hpp>
#include <cereal/types/variant.hpp>

#include "runtime/disk_cache.hpp"
#include "runtime/providers.hpp"
#include "runtime/time_calls.hpp"
#include "source_digest.hpp"
#include "support/refusal.hpp"
#include "support/serialise.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

using Make = std::function<std::unique_ptr<PreparedCall>(int)>;

const std::map<std::string, Attribute>& plain(const Attributes& attributes) { return attributes; }

class Context final : public ProviderContext {
 public:
  Context(Backend& backend, const Call& call, const Provider& provider)
      : backend_(backend), call_(call), provider_(provider) {
    const DeviceInfo& info = backend.info();
    device_id = info.id;
    processors = info.processors;
    if (info.is_gpu) compute_capability = std::stoi(info.architecture.substr(std::string_view("sm_").size()));
  }

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    std::shared_ptr<void> memory = backend_.allocate(std::max<std::size_t>(bytes, 1));
    allocated_.emplace_back(memory, bytes);
    return memory;
  }

  [[nodiscard]] std::uint64_t held_bytes() const {
    std::uint64_t total = 0;
    for (const auto& [memory, bytes] : allocated_) total += memory.expired() ? 0 : bytes;
    return total;
  }

  std::unique_ptr<PreparedCall> fastest(int count, const Make& make) override {
    static auto* const winners = new std::map<Digest, std::string>();
    const Digest key = digest_of(std::string(GYRE_SOURCE_DIGEST), provider_.name(), provider_.version(),
                                 backend_.info().name, digest_of_call(call_), count);
    std::string& winner = (*winners)[key];
    if (winner.empty()) winner = DiskCache::instance().read(key).value_or("");
    if (auto known = winner.empty() ? nullptr : try_making(make, std::stoi(winner))) return known;

    std::vector<std::unique_ptr<PreparedCall>> candidates;
    std::vector<int> numbers;
    for (int number = 0; number < count; ++number) {
      if (!candidates.emplace_back(try_making(make, number))) candidates.pop_back();
      if (numbers.size() != candidates.size()) numbers.push_back(number);
    }
    if (candidates.empty()) throw Declined(reason_);
    const std::optional<std::size_t> best = candidates.size() > 1 ? find_fastest(backend_, call_, candidates) : 0;
    if (best) {
      winner = std::to_string(numbers[*best]);
      DiskCache::instance().write(key, winner);
    }
    return std::move(candidates[best.value_or(0)]);
  }

 private:
  std::unique_ptr<PreparedCall> try_making(const Make& make, int number) {
    try {
      return make(number);
    } catch (const Declined& declined) {
      reason_ = declined.what();
      return nullptr;
    }
  }

  Backend& backend_;
  const Call& call_;
  const Provider& provider_;
  std::vector<std::pair<std::weak_ptr<void>, std::size_t>> allocated_;
  std::string reason_ = "it has no algorithm for these types and shapes";
};

}  // namespace

ServedCall ask(Provider& provider, Backend& backend, const Call& call) {
  std::unique_ptr<PreparedCall> prepared;
  Context context(backend, call, provider);
  backend.make_current([&] { prepared = provider.prepare(call, context); });
  if (!prepared) throw Declined("it gave no reason");
  const auto destroy = [&backend](PreparedCall* done) { backend.make_current([&] { delete done; }); };
  return {.provider = provider.name(), .prepared = {prepared.release(), destroy}, .held_bytes = context.held_bytes()};
}

Digest digest_of_call(const Call& call) {
  std::string bytes = to_bytes(call.operation, plain(call.attributes), plain(call.tuning));
  for (const Tensor& one : call.tensors)
    bytes += to_bytes(one.name, one.type, one.shape, one.strides, one.use, one.alignment, one.same_as);
  for (const CallNode& node : call.nodes)
    bytes += to_bytes(node.operation, node.inputs, node.outputs, plain(node.attributes));
  return digest_bytes(bytes);
}

ServedCall prepare_call(Backend& backend, const Call& call, const std::string& pinned) {
  const std::string kind = llvm::StringRef(backend.info().id).split(':').first.str();
  const std::string family = llvm::StringRef(call.operation).split('.').first.str();
  const std::scoped_lock lock(provider_mutex());
  std::vector<std::string> reasons;
  bool was_asked = false;
  for (const auto& [provider, problem, path] : find_providers(kind, family)) {
    if (!provider || (!pinned.empty() && provider->name() != pinned)) {
      reasons.push_back(provider ? provider->name() + " is there, but not pinned" : text("{0}: {1}", path, problem));
      continue;
    }
    try {
      was_asked = true;
      return ask(*provider, backend, call);
    } catch (const Declined& declined) {
      reasons.push_back(text("{0}: {1}", provider->name(), declined.what()));
    } catch (const std::exception& error) {
      throw Refusal(text("{0} failed to prepare {1}: {2}", provider->name(), call.operation, error.what()), "", "");
    }
  }
  throw Refusal(
      text("no provider {0}serves {1}", pinned.empty() ? "" : text("called \"{0}\" ", pinned), call.operation),
      llvm::join(reasons, "\n  "), was_asked ? "" : advice_on_providers(kind, family));
}

}  // namespace gyre
