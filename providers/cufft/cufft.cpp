#include <cufftXt.h>

#include <optional>

#include "cufft/two_passes.hpp"

namespace gyre::providers {

namespace {

using Count = long long;

cudaDataType data_type(Type type) {
  if (type == Type::f32 || type == Type::f64) return type == Type::f32 ? CUDA_R_32F : CUDA_R_64F;
  return type == Type::c32 ? CUDA_C_32F : CUDA_C_64F;
}

// cuFFT's "advanced layout": each transform is a corner of a row-major box of `embed` cells, `stride` elements each.
struct Layout {
  std::vector<Count> embed;
  Count stride = 1;
  Count distance = 0;
};

Layout layout_of(const Tensor& tensor, int dimensions) {
  const auto require = [&](bool condition, const char* what) {
    if (!condition) throw Declined(what + (" of " + tensor.name));
  };
  Layout layout{.embed = {tensor.shape.end() - dimensions, tensor.shape.end()}};
  if (tensor.extent(-1) > 1) layout.stride = tensor.stride(-1);
  require(layout.stride != 0, "it cannot repeat an element");
  Count step = layout.stride;
  for (int inner = -1; inner > -dimensions; --inner) {
    Count& cells = layout.embed[dimensions + inner];
    if (tensor.extent(inner - 1) > 1) {
      require(tensor.stride(inner - 1) % step == 0 && tensor.stride(inner - 1) >= cells * step,
              "it needs row-major order, each stride a multiple of the next, in the transformed dimensions");
      cells = tensor.stride(inner - 1) / step;
    }
    step *= cells;
  }

  layout.distance = step * layout.embed[0];
  Count batch = 1;
  for (int outer = static_cast<int>(tensor.rank()) - dimensions - 1; outer >= 0; batch *= tensor.extent(outer--)) {
    if (tensor.extent(outer) == 1) continue;
    if (batch == 1) layout.distance = tensor.stride(outer);
    require(layout.distance != 0 && tensor.stride(outer) == layout.distance * batch,
            "it needs one distance, other than 0, between the transforms");
  }
  return layout;
}

// cuFFT pads other lengths, and has callbacks for only some of them.
void check_lengths(const std::vector<Count>& lengths) {
  constexpr Count least_awkward_prime = 127;
  for (Count length : lengths) {
    if (length == 1) throw Declined("a transform of length 1 has no kernel for a callback");
    for (Count factor = 2; factor < least_awkward_prime; ++factor) {
      while (length % factor == 0) length /= factor;
    }
    if (length != 1) throw Declined("callbacks need lengths whose prime factors are below 127");
  }
}

class Transform final : public PreparedCall {
 public:
  Transform(const Call& call, ProviderContext& context)
      : direction_(call.operation == "fft.forward" ? CUFFT_FORWARD : CUFFT_INVERSE) {
    const Tensor& in = call["in"];
    const Tensor& out = call["out"];
    const Tensor& signal = direction_ == CUFFT_FORWARD ? in : out;
    const Type complex = (direction_ == CUFFT_FORWARD ? out : in).type;
    const auto dimensions = static_cast<int>(call.attributes.get<std::int64_t>("dimensions"));
    std::vector<Count> lengths(signal.shape.end() - dimensions, signal.shape.end());
    const Count batch = std::reduce(signal.shape.begin(), signal.shape.end() - dimensions, Count{1}, std::multiplies());
    Layout from = layout_of(in, dimensions);
    Layout to = layout_of(out, dimensions);
    const bool is_packed = in.is_packed() && out.is_packed();

    if (call.attributes.flag("folded")) {
      check_lengths(lengths);
      callbacks_.emplace(call, context);
      for (const Side side : {Side::load, Side::store})
        callbacks_->attach(plan_, side, Callbacks::own_work(call, side));
    }
    check(cufftSetAutoAllocation(plan_, 0), "cufftSetAutoAllocation");
    check(cufftXtMakePlanMany(plan_, dimensions, lengths.data(), is_packed ? nullptr : from.embed.data(), from.stride,
                              from.distance, data_type(in.type), is_packed ? nullptr : to.embed.data(), to.stride,
                              to.distance, data_type(out.type), batch, &workspace_bytes, data_type(complex)),
          "cufftXtMakePlanMany");

    // If it needs none it must get none: a transform to real fails if its input is at the address of the work area.
    has_work_area_ = workspace_bytes != 0;

    // Real data too must be aligned as complex numbers are, and a transform to real overwrites its input.
    if (in.alignment < size_of(complex) || out.type != complex) input_ = stage(in);
    if (out.alignment < size_of(complex)) {
      if (out.count() != out.span()) throw Declined("out has gaps, so it must be aligned as a complex number is");
      output_ = stage(out);
    }
  }

  void run(const RunArguments& arguments) override {
    auto* workspace = static_cast<std::byte*>(arguments.workspace);
    void* in = input_ ? workspace + input_->offset : arguments.tensors[0];
    void* out = output_ ? workspace + output_->offset : arguments.tensors[1];
    if (input_) queue_copy(in, arguments.tensors[0], input_->bytes, stream_of(arguments));
    if (callbacks_) callbacks_->pass(arguments);
    check(cufftSetStream(plan_, stream_of(arguments)), "cufftSetStream");
    if (has_work_area_) check(cufftSetWorkArea(plan_, workspace), "cufftSetWorkArea");
    check(cufftXtExec(plan_, in, out, direction_), "cufftXtExec");
    if (output_) queue_copy(arguments.tensors[1], out, output_->bytes, stream_of(arguments));
  }

 private:
  // A tensor's copy in the workspace, after cuFFT's own work area.
  struct Staged {
    std::size_t offset;
    std::size_t bytes;
  };

  Staged stage(const Tensor& tensor) {
    const Staged staged{.offset = aligned(workspace_bytes), .bytes = tensor.span() * size_of(tensor.type)};
    workspace_bytes = staged.offset + staged.bytes;
    return staged;
  }

  std::optional<Callbacks> callbacks_;  // The plan uses their code.
  Handle plan_;
  int direction_;
  bool has_work_area_ = false;
  std::optional<Staged> input_;
  std::optional<Staged> output_;
};

class Cufft final : public Provider {
 public:
  [[nodiscard]] std::string name() const override { return "nvidia/cufft"; }
  [[nodiscard]] bool takes(Fold fold) const override { return fold == Fold::callbacks; }
  [[nodiscard]] std::string version() const override { return version_from(cufftGetProperty); }

  std::unique_ptr<PreparedCall> prepare(const Call& call, ProviderContext& context) override {
    if (call.operation != "fft.forward" && call.operation != "fft.inverse") throw Declined("it has no such operation");
    const auto make = [&](int number) -> std::unique_ptr<PreparedCall> {
      return number == 0 ? std::make_unique<Transform>(call, context) : in_two_passes(call, context);
    };
    return call.attributes.flag("folded") && suits_two_passes(call) ? context.fastest(2, make) : make(0);
  }
};

}  // namespace
}  // namespace gyre::providers

extern "C" const gyre::ProviderModule gyre_provider = gyre::ProviderModule::of<gyre::providers::Cufft>();
