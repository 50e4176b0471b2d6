#include "cublas/cublas.hpp"

#include "common/tuning.hpp"

namespace gyre::providers {
namespace {

constexpr int light_algorithms = 8;

class Cublas final : public Provider {
 public:
  [[nodiscard]] std::string name() const override { return "nvidia/cublas"; }
  [[nodiscard]] bool takes(Fold fold) const override { return fold == Fold::epilogue; }
  [[nodiscard]] int priority() const override { return 1; }
  [[nodiscard]] std::string version() const override { return version_from(cublasLtGetProperty); }

  Candidate prepare(const Call& call, ProviderContext& context) override {
    const Product product(call);
    check_tuning(call, {"workspace", "algorithm"});
    if (call.attributes.flag("folded") && product.activation == "gelu" && product.c.type >= Type::f32 && !product.tf32)
      throw Declined("its gelu is only known to be as exact as 16 bits are");
    const auto workspace =
        static_cast<std::size_t>(std::max<std::int64_t>(call.tuning.get("workspace", usual_workspace), 0));
    Handles& handles = handles_[context.device_id];
    std::vector<Candidate> candidates = light_candidates(handles, product, workspace, light_algorithms);
    candidates.push_back(classic_gemm(handles, product, workspace));
    candidates.push_back(classic_gemv(handles, product, workspace));
    std::erase(candidates, nullptr);
    if (candidates.empty()) {
      throw Declined(product.a.type < Type::f16 ? "FP8 needs sm_89, a row-major a, a column-major b, one factor "
                                                  "in E4M3, and sizes and addresses in multiples of 16"
                                                : "it has no algorithm for these types and shapes");
    }
    return choose(call, context, static_cast<int>(candidates.size()),
                  [&](int number) { return std::move(candidates[number]); });
  }

 private:
  std::map<std::string, Handles> handles_;
};

}  // namespace
}  // namespace gyre::providers

extern "C" const gyre::ProviderModule gyre_provider = gyre::ProviderModule::of<gyre::providers::Cublas>();
