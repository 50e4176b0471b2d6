// The loop kernels, against the same bodies compiled ahead of time.

#include <algorithm>
#include <vector>

#include "contest.hpp"
#include "sections/sections.hpp"
#include "suite.hpp"
#include "tables.hpp"

namespace bench {
namespace {

void run_kernels(const Context& context) {
  if (!is_any_chosen(context.settings, loop_suite())) return;
  context.heading("Parallel loops");
  const std::vector<double> speedups = run_tables(context, loop_suite(), *context.peer);
  if (speedups.empty()) return;
  context.gpu_row("kernels.geomean", geometric_mean(speedups));
  context.gpu_row("kernels.worst", std::ranges::min(speedups));
  context.cpu_row("cpu.worst", std::ranges::min(speedups));
  // The same runs, under the names of the optimiser's targets.
  context.gpu_row("tuned.kernels.geomean", geometric_mean(speedups));
  context.cpu_row("tuned.cpu.geomean", geometric_mean(speedups));
  if (!context.device.is_gpu()) return;
  const Benchmark& product = *std::ranges::find(loop_suite(), "sgemm", &Benchmark::name);
  const int n = context.full_size(product);
  const Times times = Contest(product, n, context.device, *context.peer).time(context.rounds(3));
  context.gpu_row("matmul.plain_tflops", 2.0 * n * n * n / times.gyre / 1e12);
}

const Section section("kernels", run_kernels);

}  // namespace
}  // namespace bench
