#include <ducc0/fft/fft.h>

#include <gyre/provider.hpp>

namespace gyre::providers {
namespace {

// With fewer, waking a thread costs more than it saves.
constexpr std::int64_t elements_for_a_thread = 1 << 15;

ducc0::fmav_info layout_of(const Tensor& tensor) {
  return {{tensor.shape.begin(), tensor.shape.end()}, {tensor.strides.begin(), tensor.strides.end()}};
}

template <class Real>
class Transform final : public PreparedCall {
 public:
  Transform(const Call& call, int processors)
      : is_forward_(call.operation == "fft.forward"),
        is_complex_(call["in"].type == call["out"].type),
        from_(layout_of(call["in"])),
        to_(layout_of(call["out"])),
        axes_(call.attributes.get<std::int64_t>("dimensions")) {
    const Tensor& signal = call[is_forward_ ? "in" : "out"];
    std::iota(axes_.begin(), axes_.end(), signal.rank() - axes_.size());
    threads_ = std::clamp<std::int64_t>(signal.count() / elements_for_a_thread, 1, processors);
  }

  void run(const RunArguments& arguments) override {
    using Complex = std::complex<Real>;
    if (is_complex_) {
      ducc0::c2c<Real>(in<Complex>(arguments), out<Complex>(arguments), axes_, is_forward_, 1, threads_);
    } else if (is_forward_) {
      ducc0::r2c<Real>(in<Real>(arguments), out<Complex>(arguments), axes_, true, 1, threads_);
    } else {
      ducc0::c2r<Real>(in<Complex>(arguments), out<Real>(arguments), axes_, false, 1, threads_);
    }
  }

 private:
  template <class T>
  [[nodiscard]] ducc0::cfmav<T> in(const RunArguments& arguments) const {
    return {arguments.at<T>(0), from_};
  }
  template <class T>
  [[nodiscard]] ducc0::vfmav<T> out(const RunArguments& arguments) const {
    return {arguments.at<T>(1), to_};
  }

  bool is_forward_;
  bool is_complex_;
  ducc0::fmav_info from_;
  ducc0::fmav_info to_;
  std::vector<std::size_t> axes_;
  std::size_t threads_ = 1;
};

class Ducc final : public Provider {
 public:
  [[nodiscard]] std::string name() const override { return "ducc"; }
  [[nodiscard]] std::string version() const override { return GYRE_DUCC_DIGEST; }

  std::unique_ptr<PreparedCall> prepare(const Call& call, ProviderContext& context) override {
    if (call.operation != "fft.forward" && call.operation != "fft.inverse") throw Declined("it has no such operation");
    if (const Type type = call["in"].type; type == Type::f32 || type == Type::c32)
      return std::make_unique<Transform<float>>(call, context.processors);
    return std::make_unique<Transform<double>>(call, context.processors);
  }
};

}  // namespace
}  // namespace gyre::providers

extern "C" const gyre::ProviderModule gyre_provider = gyre::ProviderModule::of<gyre::providers::Ducc>();
