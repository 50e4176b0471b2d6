// The direct calls launch the provider's own instantiations of CUTLASS, which take too long to compile twice.
#include <cstdio>
#include <gyre/blas.hpp>

#include "cutlass/kernels.hpp"
#include "libraries/race.hpp"

namespace bench {
namespace {

using namespace gyre::providers;

struct Sizes {
  int m;
  int n;
  int k;
};

void report_cublas(Race& race, const gyre::LibraryCall& call, const Sizes& sizes) {
  const auto plan_on = [&](const char* provider) {
    return gyre::Plan(gyre::TaskGraph("library").library_task("call", call.on(provider)), {.device = race.device});
  };
  gyre::Plan cutlass = plan_on("nvidia/cutlass");
  gyre::Plan cublas = plan_on("nvidia/cublas");
  const Times times = bench::race([&] { cutlass.execute(); }, [&] { cublas.execute(); }, [] {}, 5);
  std::printf("    at %5.1f TFLOP/s, beside a task on cuBLAS %23.1f %10.1f %9.3f\n",
              2e-12 * sizes.m * sizes.n * sizes.k / times.gyre, times.gyre * 1e6, times.peer * 1e6,
              times.peer / times.gyre);
}

/// Row-major, or a layer, which has a transposed b, a bias and GELU. Rows that a kernel cannot load are copied first.
template <class T>
void race_gemm(Race& race, const Sizes& sizes, bool is_layer, bool tf32 = false) {
  constexpr gyre::Type type = gyre::type_of<T>();
  const int m = sizes.m;
  const int n = sizes.n;
  const int k = sizes.k;
  const auto a = race.random<T>(std::size_t{1} * m * k);
  const auto b = race.random<T>(std::size_t{1} * k * n);
  const auto bias = race.random<T>(n);
  const gyre::DeviceArray<T> c(race.device, std::size_t{1} * m * n);
  const auto packed = [&](void* data, int rows, int cols) { return Strided{data, type, rows, cols, cols}; };
  const Strided left = packed(a.address(), m, k);
  const Strided right = is_layer ? packed(b.address(), n, k) : packed(b.address(), k, n);
  const Epilogue epilogue{.c = packed(c.address(), m, n),
                          .has_vectors = n % result_vector == 0,
                          .bias = is_layer ? bias.address() : nullptr,
                          .activation = is_layer ? Activation::gelu : Activation::none};
  const int processors = race.device.processors();
  const int architecture = std::stoi(race.device.architecture().substr(3));
  const auto padded = [](int length) { return pieces_of(length, 64) * 64; };
  const std::array copies{allocate(sizeof(T) * m * padded(k)), allocate(sizeof(T) * padded(k) * padded(n))};

  std::vector<std::function<void()>> direct;
  for (const auto& family : {hopper_kernels(), ampere_kernels(), simt_kernels()}) {
    for (const GemmKernel& kernel : family) {
      const Launch launch = is_layer ? kernel.by_columns : kernel.by_rows;
      if (kernel.factors != type || kernel.is_tf32 != tf32 || !kernel.runs_on(architecture)) continue;
      direct.emplace_back([&, kernel, launch] {
        gyre::providers::Gemm gemm{.a = left, .b = right, .epilogue = epilogue, .processors = processors};
        if (k % kernel.alignment != 0 || right.cols % kernel.alignment != 0) {
          gemm.a = packed(copies[0].get(), m, padded(k));
          gemm.b = packed(copies[1].get(), is_layer ? n : padded(k), padded(right.cols));
          repack(left, gemm.a, 1, race.stream.get());
          repack(right, gemm.b, 1, race.stream.get());
        }
        if (is_layer) gemm.b = gemm.b.transposed();
        launch(gemm, race.stream.get());
      });
    }
  }

  const gyre::LibraryCall call =
      is_layer ? gyre::blas::gemm(gyre::matrix(a, m, k), gyre::transposed(gyre::matrix(b, n, k)), gyre::matrix(c, m, n),
                                  {.bias = bias, .activation = gyre::blas::Activation::gelu, .tf32 = tf32})
               : gyre::blas::gemm(gyre::matrix(a, m, k), gyre::matrix(b, k, n), gyre::matrix(c, m, n));
  race.run(std::string(tf32 ? "TF32" : gyre::name_of(type)) + (is_layer ? " layer " : " GEMM ") + std::to_string(m) +
               " x " + std::to_string(n) + " x " + std::to_string(k),
           call.on("nvidia/cutlass"), direct);
  report_cublas(race, call, sizes);
}

void race_cutlass(Race& race) {
  for (const Sizes& sizes : {Sizes{64, 64, 64}, {1000, 1003, 517}, {4096, 4096, 4096}}) {
    race_gemm<float>(race, sizes, false);
    race_gemm<gyre::half>(race, sizes, false);
  }
  for (const Sizes& sizes : {Sizes{8, 4096, 4096}, {512, 4096, 1024}, {8192, 4096, 1024}, {8192, 8192, 8192}})
    race_gemm<gyre::bfloat16>(race, sizes, true);
  race_gemm<float>(race, {2048, 2048, 2048}, true);
  if (race.device.architecture() == "sm_90") race_gemm<float>(race, {2048, 2048, 2048}, true, true);
  race_gemm<double>(race, {2048, 2048, 2048}, false);
}

const Family family("cutlass", race_cutlass);

}  // namespace
}  // namespace bench
