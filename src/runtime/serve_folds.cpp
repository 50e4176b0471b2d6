#include "runtime/serve_folds.hpp"

#include <llvm/ADT/StringExtras.h>

#include "planner/plan_call.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/providers.hpp"
#include "runtime/try_fold.hpp"
#include "source_digest.hpp"
#include "support/environment.hpp"
#include "support/serialise.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

// A library takes a second or so to link a callback, and below this it could save a microsecond or two.
constexpr std::size_t least_callback_bytes = 2 << 20;
constexpr const char* accepted = "accepted";

[[noreturn]] void refuse(const std::string& reason) { throw Refusal(reason, "", ""); }

class Server final : public FoldServer {
 public:
  Server(const GraphSnapshot& graph, std::span<const Region> regions)
      : graph_(graph), backend_(*graph.backend), regions_(regions), setting_(environment("GYRE_FOLD").value_or("")) {
    if (!setting_.empty() && setting_ != "always" && setting_ != "never")
      throw Error(text(R"(GYRE_FOLD is "{0}", and can be "always" or "never")", setting_));
  }

  void check(const TaskPlan& plan, Fold fold) override {
    const LibraryCall& library = *plan.task.record->library;
    const Call& call = library.call();
    if (setting_ == "never") refuse("GYRE_FOLD is never");
    if (!call.tuning.empty()) refuse("the call has tuning of its own");
    const std::scoped_lock lock(provider_mutex());
    if (llvm::none_of(takers(library, fold), [&](const auto& one) { return one->name() == plan.call.provider; }))
      refuse(text("{0} takes no {1}", plan.call.provider, fold == Fold::epilogue ? "epilogue" : "callbacks"));
    if (fold == Fold::callbacks && !is_forced() &&
        call["out"].count() * size_of(call["out"].type) < least_callback_bytes)
      refuse("for so little data a callback is not worth compiling");
  }

  TaskPlan serve(Offer offer) override {
    TaskPlan plan{.code = nullptr, .task = offer.call.task, .steps = {}};
    plan.record = std::make_shared<const detail::TaskRecord>(std::move(offer.folded.record));
    BoundTask& task = plan.task;
    task.record = plan.record.get();
    task.fields.assign(task.record->fields.size(), std::nullopt);
    task.buffers = std::move(offer.folded.buffers);
    task.buffers.push_back(offer.call.task.buffers.back());
    const Call call = placed(task);
    std::string replaced;
    for (const TaskPlan* one : offer.tasks())
      replaced += to_bytes(one->call.provider, one->code ? one->task.analysed->key : digest_of_call(placed(one->task)));

    const std::scoped_lock lock(provider_mutex());
    std::vector<std::string> reasons;
    for (const std::shared_ptr<Provider>& provider : takers(*task.record->library, offer.fold)) {
      try {
        const Digest key =
            digest_of(std::string(GYRE_SOURCE_DIGEST), backend_.info().name, backend_.info().processors,
                      provider->name(), provider->version(), digest_of_call(call), replaced, is_forced());
        adopt(plan, *provider, call, offer, key);
        return plan;
      } catch (const InternalError&) {
        throw;
      } catch (const std::exception& error) {
        reasons.push_back(text("{0}: {1}", provider->name(), llvm::StringRef(error.what()).split('\n').first));
      }
    }
    refuse(llvm::join(reasons, "; "));
  }

 private:
  [[nodiscard]] bool is_forced() const { return setting_ == "always"; }

  [[nodiscard]] std::vector<std::shared_ptr<Provider>> takers(const LibraryCall& library, Fold fold) const {
    std::vector<std::shared_ptr<Provider>> found;
    for (const FoundProvider& one : find_providers(llvm::StringRef(graph_.device_id).split(':').first.str(),
                                                   llvm::StringRef(library.call().operation).split('.').first.str())) {
      if (one.provider && one.provider->takes(fold) &&
          (library.provider().empty() || library.provider() == one.provider->name()))
        found.push_back(one.provider);
    }
    return found;
  }

  [[nodiscard]] Call placed(const BoundTask& task) const {
    return place_call(*task.record->library, task.buffers, [&](std::uint32_t region) {
      return regions_[region].is_users_host() && graph_.traits.shares_host_memory ? 1 : vector_bytes;
    });
  }

  // A verdict against it spares even the preparing. What an algorithm makes of NaN is looked at in every process, since
  // the provider's own choice may have left the cache.
  void adopt(TaskPlan& plan, Provider& provider, const Call& call, const Offer& offer, const Digest& key) const {
    static auto* const verdicts = new std::map<Digest, std::string>();
    std::string& verdict = (*verdicts)[key];
    const std::string known = !verdict.empty() ? verdict : DiskCache::instance().read(key).value_or("");
    if (!known.empty() && known != accepted) throw Declined(known);

    auto& [kept_key, kept] = graph_.folded_calls[plan.record->name];
    plan.call = kept_key == key ? kept : ask(provider, backend_, call);
    plan.task.buffers.back().bytes = plan.call.prepared->workspace_bytes;
    plan.steps = plan_call(plan.task, plan.call.provider);
    if (verdict.empty()) verdict = judge(plan, offer, !known.empty() || is_forced());
    if (verdict != known) DiskCache::instance().write(key, verdict);
    if (verdict != accepted) throw Declined(verdict);
    kept_key = key;
    kept = plan.call;
  }

  [[nodiscard]] std::string judge(const TaskPlan& plan, const Offer& offer, bool is_fast_enough) const {
    const std::optional<bool> keeps_nan = offer.folded.keeps_nan;
    if (keeps_nan && !treats_nan_alike(backend_, plan, *keeps_nan))
      return text("its activation does not give {0} for NaN", *keeps_nan ? "NaN" : "0");
    if (is_fast_enough) return accepted;
    const auto [apart, folded] = time_fold(backend_, plan, offer);
    return folded < apart ? accepted : text("it is slower, at {0:F1} us against {1:F1}", folded * 1e6, apart * 1e6);
  }

  const GraphSnapshot& graph_;
  Backend& backend_;
  std::span<const Region> regions_;
  std::string setting_;
};

}  // namespace

std::unique_ptr<FoldServer> make_fold_server(const GraphSnapshot& graph, std::span<const Region> regions) {
  return graph.backend != nullptr ? std::make_unique<Server>(graph, regions) : nullptr;
}

}  // namespace gyre
