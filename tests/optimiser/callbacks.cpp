// Maps as a library's callbacks: on cuFFT, and on a provider that copies, and compiles their CUDA C for the host.

#include <dlfcn.h>

#include <bit>
#include <gyre/fft.hpp>
#include <gyre/prebuilt.hpp>
#include <gyre/provider.hpp>
#include <thread>

#include "optimiser/fold_fixture.hpp"

namespace gyre::test {
namespace {

using Complex = std::complex<float>;
using Word = std::uint32_t;

constexpr const char* cuda_on_the_host = R"(#include <math.h>
#define __device__
#define __ldg(place) (*(place))
#define __uint_as_float(x) __builtin_bit_cast(float, x)
#define __float_as_uint(x) __builtin_bit_cast(unsigned, x)
#define __longlong_as_double(x) __builtin_bit_cast(double, x)
#define __double_as_longlong(x) __builtin_bit_cast(long long, x)
#define __popcll __builtin_popcountll
#define __clzll(x) ((x) != 0 ? __builtin_clzll(x) : 64)
)";

std::string copy_in_c(const Call& call, const std::string& qualifier) {
  const auto load = call.attributes.get<std::string>("load");
  const auto store = call.attributes.get<std::string>("store");
  const std::string arguments = "(i, element.bytes, (char*)tensors, values)";
  return load + store + "struct Element { char bytes[" + std::to_string(size_of(call["in"].type)) + "]; };\n" +
         qualifier + " void copy(Element** tensors, char* values) {\n  for (int i = 0; i < " +
         std::to_string(call["in"].count()) + "; ++i) {\n    alignas(16) Element element = tensors[0][i];\n" +
         (load.empty() ? "" : "gyre_load" + arguments + ";\n") +
         (store.empty() ? "" : "if (gyre_store" + arguments + ")") + " tensors[1][i] = element;\n  }\n}\n";
}

class Copy final : public PreparedCall {
 public:
  explicit Copy(const Call& call) : bytes_(call["in"].count() * size_of(call["in"].type)) {
    const std::size_t callbacks = call.attributes.count("load") + call.attributes.count("store");
    if (call.attributes.flag("likes_pairs")) delay_ = std::chrono::milliseconds(std::array{30, 90, 0}.at(callbacks));
    if (callbacks == 0) return;
    const std::string source = folder_.path() / "copy.cpp";
    const std::string library = folder_.path() / "copy.so";
    write_file(source, cuda_on_the_host + copy_in_c(call, "extern \"C\""));
    const Outcome outcome =
        Process({"c++", "-O1", "-fno-strict-aliasing", "-shared", "-fPIC", source, "-o", library}).wait();
    if (outcome.status != 0) throw Declined(outcome.output);
    copy_ = reinterpret_cast<decltype(copy_)>(dlsym(dlopen(library.c_str(), RTLD_NOW), "copy"));
  }

  void run(const RunArguments& arguments) override {
    std::this_thread::sleep_for(delay_);
    if (copy_ == nullptr) std::copy_n(arguments.at<char>(0), bytes_, arguments.at<char>(1));
    if (copy_ != nullptr) copy_(arguments.tensors.data(), arguments.values.data());
  }

 private:
  std::size_t bytes_;
  std::chrono::milliseconds delay_{};
  TemporaryFolder folder_;
  void (*copy_)(void* const* tensors, const std::uint64_t* values) = nullptr;
};

struct Copier final : Provider {
  [[nodiscard]] std::string name() const override { return "copier"; }
  [[nodiscard]] std::string version() const override { return "1"; }
  [[nodiscard]] bool takes(Fold fold) const override { return fold == Fold::callbacks; }
  std::unique_ptr<PreparedCall> prepare(const Call& call, ProviderContext& /*context*/) override {
    if (call.attributes.flag("folded")) kernels.push_back(copy_in_c(call, "__global__"));
    return std::make_unique<Copy>(call);
  }

  std::vector<std::string> kernels;
};

LibraryCall copy(const Operand& in, const Operand& out) {
  LibraryCall call("echo.copy");
  call.add("in", Use::read, in);
  call.add("out", Use::write, out);
  return call;
}

void apply_mask(Matrix<Complex> spectrum, In<float> mask) {
  for (auto row : parallel(spectrum.rows()))
    for (auto col : parallel(spectrum.cols())) spectrum(row, col) *= mask[col];
}

template <class T>
void scale(In<T> x, Out<T> y, float factor) {
  for (auto i : parallel(y.size())) y[i] = x[i] * static_cast<decltype(std::abs(T()))>(factor);
}

void add_power(In<Complex> x, Out<float> y) {
  for (auto i : parallel(y.size())) y[i] += std::norm(x[i]);
}

class EmittedC : public FoldTest {
 protected:
  static constexpr Index size = 600;

  void SetUp() override {
    if (Process({"sh", "-c", "command -v c++"}).wait().status != 0) GTEST_SKIP() << "there is no c++";
    static const auto one = [] {
      auto made = std::make_shared<Copier>();
      register_provider("cpu", "echo", made);
      return made;
    }();
    copier_ = one;
    copier_->kernels.clear();
  }

  void TearDown() override {
    const auto is_nvrtc = [](const Diagnosis& one) {
      return one.subject == "NVRTC" && one.status == Diagnosis::Status::ok;
    };
    if (!copier_ || std::ranges::none_of(diagnose(), is_nvrtc)) return;
    for (const std::string& source : copier_->kernels) {
      TaskGraph one("emitted");
      one.prebuilt_task("copy", Grid::covering({1}, {1}), Prebuilt::cuda_source(source, "copy"), writes(words),
                        reads(words));
      EXPECT_NO_THROW((void)generate_ptx(one, 90)) << source;
    }
  }

  template <class T>
  Temp<T> copied(std::vector<T>& x) {
    const Temp<T> between = graph.temp<T>(size);
    graph.library_task("copy", copy(x, between));
    return between;
  }

  template <class From, class To = From, class Function>
  void expect_as_called(std::vector<From> x, Function function) {
    std::vector<To> y(size);
    graph.task("map", map_of<From, To>(function), copied(x), y);
    expect_folded(y, R"(folded "g.map" into "g.copy": a store callback, on copier)");
    for (Index i = 0; i < size && !HasFailure(); ++i) {
      if constexpr (sizeof(To) == 2) {
        EXPECT_EQ(y[i].bits(), To(function(x[i])).bits()) << i;
      } else {
        EXPECT_TRUE(is_close<To>(y[i], function(x[i]), {})) << i;
      }
    }
  }

  std::vector<Word> words = random<Word>(size, 0, 4294967295.0);
  std::vector<float> reals = random<float>(size, -4, 4);

 private:
  std::shared_ptr<Copier> copier_;
};
INSTANTIATE_TEST_SUITE_P(, EmittedC, testing::Values("cpu"), target_name);

TEST_P(EmittedC, ComputesWithIntegersOfEveryWidth) {
  words[0] = 0;
  words[1] = 0x80000000;
  expect_as_called<Word, std::uint64_t>(words, [](Word x) {
    const auto byte = static_cast<std::int8_t>(x);
    const auto signed_x = static_cast<std::int32_t>(x);
    std::uint64_t mix = 0;
    const auto stir = [&](auto value) { mix = (mix * 1000003) + static_cast<std::uint64_t>(value); };
    stir(byte / 3);
    stir(static_cast<std::int16_t>(x >> 3U) >> (x & 7U));
    stir(signed_x % ((byte & 15) + 2));
    stir(std::min<std::int8_t>(byte, 5));
    stir(std::abs(signed_x / 2));
    stir(std::rotl(x, byte) ^ std::rotr(mix, byte));
    stir(std::popcount(x) + (64 * std::countl_zero(x)) + (4096 * std::countr_zero(x)));
    stir(__builtin_bswap32(x));
    stir(x > 1000000000U ? x - 1000000000U : 0U);
    stir(std::clamp(byte + static_cast<std::int8_t>(x >> 8U), -128, 127));
    stir(static_cast<float>(signed_x) < static_cast<float>(x) / 2);
    return mix;
  });
}

TEST_P(EmittedC, BranchesAndReadsTables) {
  expect_as_called(words, [](Word x) -> Word {
    static constexpr std::array<std::int16_t, 5> table{3, -1, 4, -1000, 5};
    std::array<Word, 4> local{x, x / 3, x / 5, x / 7};
    local[x % 4] = table[x % 5];
    switch (x % 7) {
      case 0: return local[(x >> 4U) % 4];
      case 3: return 1000 / ((x % 9) + 1);
      case 4: return x % 2 == 0 ? local[1] / (x % 11 + 1) : local[2];
      default: return local[0] + local[3];
    }
  });
}

TEST_P(EmittedC, ComputesWithRealNumbers) {
  std::ranges::copy(std::array{NAN, INFINITY, -INFINITY, -0.0F, 1e-40F}, reals.begin());
  expect_as_called(reals, [](float x) {
    if (!std::isfinite(x)) return std::isnan(x) ? 1.0F : std::copysign(2.0F, x);
    if (!std::isnormal(x)) return std::signbit(x) ? 3.0F : 4.0F;
    const float whole = std::floor(x) + static_cast<float>(std::lround(x) + static_cast<int>(-x)) + std::ldexp(x, -2);
    return std::fabs(whole) + std::fmax(std::sin(x), 0.0F) + static_cast<float>(std::erf(double{x}) + 1) +
           std::fmod(x * x, 3.0F);
  });
  expect_as_called<float, half>(reals, [](float x) { return max(half(x) * half(3), half(0.5F)); });
  expect_as_called<float, bfloat16>(reals, [](float x) { return bfloat16(x) / bfloat16(3); });
  std::vector<Complex> pairs(size);
  for (Index i = 0; i < size; ++i) pairs[i] = {reals[i / 2 + 5], reals[i / 3 + 9]};
  expect_as_called(pairs, [](Complex x) { return std::conj(x) * (x + Complex(1, 2)); });
}

TEST_P(EmittedC, TakesAMapOnEachSideWithBuffersAndParams) {
  const auto smooth = [](In<float> x, Out<float> y) {
    for (auto i : parallel(y.size())) y[i] = x[i] + (i > 0 ? x[i - 1] : 0);
  };
  const auto shift = [](In<float> x, In<float> weights, Out<float> y, float factor) {
    const Index count = std::ssize(y);
    for (auto i : parallel(count)) y[count - 1 - i] += x[i] * weights[(i % 7) + 3] * factor;
  };
  std::vector<float> y(size, 1);
  const Param factor(2.0F);
  const Param first(1.0F);
  const Temp<float> a = graph.temp<float>(size);
  const Temp<float> b = graph.temp<float>(size);
  const Temp<float> c = graph.temp<float>(size);
  graph.task("scale", scale<float>, reals, a, first)
      .task("smooth", smooth, a, b)
      .library_task("copy", copy(b, c))
      .task("shift", shift, c, reals, y, factor);
  Plan folded = plan(graph);
  expect_folded(y, R"(folded "g.scale", "g.smooth" into "g.copy": a load callback)");
  std::ranges::fill(y, 0);
  factor.set(3);
  first.set(-1);
  folded.execute();
  EXPECT_FLOAT_EQ(y.back(), -3 * reals[0] * reals[3]);
}

TEST_P(EmittedC, IsTakenOnlyWhereItIsFaster) {
  std::vector<float> x = random<float>(1 << 19);
  std::vector<float> y(x.size());
  const auto add_tasks = [&](bool has_pair) {
    set_folding("");
    const Temp<float> a = graph.temp<float>(x.size());
    const Temp<float> b = graph.temp<float>(x.size());
    LibraryCall call = has_pair ? copy(a, b) : copy(x, b);
    call.set("likes_pairs", std::int64_t{1});
    if (has_pair) graph.task("before", scale<float>, x, a, 2.0F);
    graph.library_task("copy", call)
        .task("after", scale<float>, b, b, Param(3.0F))
        .task("last", scale<float>, b, y, 0.5F);
  };
  add_tasks(false);
  expect_apart(y, "it is slower, at");
  add_tasks(true);
  EXPECT_TRUE(says(check(y), {"a load callback", "a store callback"}));
}

TEST_P(EmittedC, LeavesWhatIsNoMap) {
  std::vector<float> y(size);
  std::vector<int> keys = random<int>(size, 0, size - 1);
  const auto gather = [](In<float> x, In<float> table, In<int> places, Out<float> result) {
    for (auto i : parallel(result.size())) result[i] = x[i] + table[places[i]];
  };
  graph.task("map", gather, copied(reals), reals, keys, y);
  expect_apart(y, "an index that depends on data");
  const auto reverse = [](In<float> x, Out<float> result) {
    for (auto i : parallel(result.size())) result[i] = x[result.size() - 1 - i];
  };
  graph.task("map", reverse, copied(reals), y);
  expect_apart(y, "in the order of memory");
  const auto count = [](In<int> x, Out<int> bins) {
    for (auto i : parallel(x.size())) bins[x[i] & 7] += 1;
  };
  std::vector<int> bins(8);
  graph.task("map", count, copied(keys), bins);
  expect_apart(bins, "atomic updates");
  std::vector<float> seen(size);
  graph.task("map", scale<float>, reals, seen, 2.0F).library_task("copy", copy(seen, y));
  expect_apart(seen, "needed elsewhere too");
  set_folding("");
  graph.task("map", scale<float>, copied(reals), y, 2.0F);
  expect_apart(y, "not worth compiling");
}

class FftCallbacks : public FoldTest {
 protected:
  static constexpr Index rows = 6;
  static constexpr Tolerance tolerance{.epsilons = 256, .floor = 100};

  void SetUp() override {
    FoldTest::SetUp();
    if (IsSkipped()) return;
    if (const std::string why = missing("fft", "nvidia/cufft"); !why.empty()) GTEST_SKIP() << why;
  }

  std::vector<Complex> signal(Index count) {
    const std::vector<float> parts = random<float>(2 * count, -1, 1);
    std::vector<Complex> values(count);
    for (Index i = 0; i < count; ++i) values[i] = {parts[2 * i], parts[(2 * i) + 1]};
    return values;
  }
};
INSTANTIATE_TEST_SUITE_P(, FftCallbacks, testing::Values("cuda"), target_name);

TEST_P(FftCallbacks, FilterInTwoCallsAndFollowParamsAndBuffers) {
  constexpr Index cols = 65536;
  std::vector<Complex> x = signal(rows * cols);
  std::vector<Complex> y(x.size());
  std::vector<float> mask = random<float>(cols, 0, 1);
  const Param factor(1.0F / cols);
  const auto spectrum = matrix(graph.temp<Complex>(x.size()), rows, cols);
  const auto unscaled = graph.temp<Complex>(x.size());
  graph.library_task("forward", fft::forward(matrix(x, rows, cols), spectrum))
      .task("mask", apply_mask, spectrum, mask)
      .library_task("inverse", fft::inverse(spectrum, matrix(unscaled, rows, cols)))
      .task("scale", scale<Complex>, unscaled, y, factor);
  Plan folded = plan(graph);
  const std::string explanation = check(y);
  EXPECT_EQ(kernels, 2U) << explanation;
  for (int execution = 0; execution < 2; ++execution) folded.execute();
  const DeviceArray<float> all(device(), cols);
  all.copy_from(std::vector<float>(cols, 0.5F));
  factor.set(2.0F / cols);
  std::ranges::fill(mask, 0.5F);
  folded.execute();
  EXPECT_TRUE(same(y, x, {.epsilons = 64}));
  std::ranges::fill(mask, 0);
  folded.rebind(mask, all);
  folded.execute();
  EXPECT_TRUE(same(y, x, {.epsilons = 64}));
}

TEST_P(FftCallbacks, WindowARealSignalAndAddItsPower) {
  constexpr Index cols = 1000;
  constexpr Index bins = (cols / 2) + 1;
  const auto window = [](Matrix<const float> x, In<float> weights, Matrix<float> y) {
    for (auto row : parallel(y.rows()))
      for (auto col : parallel(y.cols())) y(row, col) = x(row, col) * weights[col];
  };
  std::vector<float> x = random<float>(rows * cols, -1, 1);
  std::vector<float> weights = random<float>(cols, 0, 1);
  std::vector<float> power(rows * bins, 1);
  const auto windowed = matrix(graph.temp<float>(x.size()), rows, cols);
  const auto spectrum = graph.temp<Complex>(power.size());
  graph.task("window", window, matrix(x, rows, cols), weights, windowed)
      .library_task("fft", fft::forward(windowed, matrix(spectrum, rows, bins)))
      .task("power", add_power, spectrum, power);
  expect_folded(power, "a load callback, on nvidia/cufft", tolerance);
}

TEST_P(FftCallbacks, SurroundATransformToRealInTwoDimensions) {
  using Wide = std::complex<double>;
  constexpr Index cols = 48;
  constexpr Index bins = (cols / 2) + 1;
  std::vector<double> image = random<double>(rows * cols, -1, 1);
  std::vector<Wide> x(rows * bins);
  run(TaskGraph("make").library_task(
      "fft", fft::forward(matrix(image, rows, cols), matrix(x, rows, bins), {.dimensions = 2})));
  const auto spectrum = graph.temp<Wide>(x.size());
  graph.task("before", scale<Wide>, x, spectrum, 3.0F)
      .library_task("fft", fft::inverse(matrix(spectrum, rows, bins), matrix(image, rows, cols), {.dimensions = 2}))
      .task("after", scale<double>, image, image, 0.25F);
  expect_folded(image, "a store callback", tolerance);
}

TEST_P(FftCallbacks, SurroundATransformInPlaceUnlessItsLengthIsAwkward) {
  for (const Index cols : {1200, 1 << 17, 10007}) {
    std::vector<Complex> x = signal(rows * cols);
    const auto between = graph.temp<Complex>(x.size());
    graph.task("before", scale<Complex>, x, between, 3.0F)
        .library_task("fft", fft::forward(matrix(between, rows, cols), matrix(between, rows, cols)))
        .task("after", scale<Complex>, between, x, 0.25F);
    cols != 10007 ? expect_folded(x, "a load callback", tolerance) : expect_apart(x, "prime factors", tolerance);
  }
}

}  // namespace
}  // namespace gyre::test
