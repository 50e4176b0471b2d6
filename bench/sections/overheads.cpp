// What a plan's own machinery costs, where no peer does the same.

#include <cstdio>
#include <gyre/gyre.hpp>
#include <span>
#include <string>
#include <vector>

#include "sections/sections.hpp"
#include "timing.hpp"

namespace bench {
namespace {

using Floats = gyre::DeviceArray<float>;

constexpr int size = 4096;
constexpr int steps_in_36_us = 14'000;

void scale(std::span<const float> x, std::span<float> y, float factor) {
  for (auto i : gyre::parallel(y.size())) y[i] = factor * x[i];
}

float work(float value) {
  for (int k = 0; k < steps_in_36_us; ++k) value = (0.5F * value) + 0.25F;
  return value;
}

void produce(gyre::KernelContext ctx, std::span<float> x) {
  ctx.launch_dependents();
  x[ctx.global_id()] = work(x[ctx.global_id()]);
}

void consume(gyre::KernelContext ctx, std::span<const float> weights, std::span<const float> x, std::span<float> y) {
  // A store keeps the compiler from putting the work off until after the wait.
  y[ctx.global_id()] = work(weights[ctx.global_id()]);
  ctx.wait_for_predecessors();
  y[ctx.global_id()] += x[ctx.global_id()];
}

double typical_seconds(const Context& context, const Run& run, int calls = 200) {
  std::vector<double> samples(context.settings.quick ? 1 : calls);
  run();
  for (double& sample : samples) sample = seconds_of(run);
  return median(samples);
}

void print(const Context& context, const char* title, const Run& run, double parts = 1) {
  std::fprintf(context.report.table(), "  %-58s %10.2f\n", title, typical_seconds(context, run) / parts * 1e6);
}

void time_replays(const Context& context) {
  const Floats x(context.device, size);
  const Floats y(context.device, size);
  const gyre::Param<float> factor;
  gyre::Plan plan(gyre::TaskGraph("one").task("scale", scale, x, y, factor), {.device = context.device});
  print(context, "execute() of one task", [&] { plan.execute(); });
  print(context, "  with a new Param", [&] {
    factor.set(1 - factor.get());
    plan.execute();
  });
  print(context, "  after a swap", [&] {
    plan.swap(x, y);
    plan.execute();
  });
  print(context, "  execute_async() and wait()", [&] { plan.execute_async().wait(); });
  const auto queue_many = [&] {
    std::vector<gyre::Execution> queued(100);
    for (gyre::Execution& execution : queued) execution = plan.execute_async();
  };
  print(context, "  each of 100 that are queued", queue_many, 100);
  print(context, "Building and running such a plan, its code cached", [&] {
    gyre::Plan(gyre::TaskGraph("one").task("scale", scale, x, y, factor), {.device = context.device}).execute();
  });

  for (const bool graphs : {true, false}) {
    gyre::TaskGraph graph("loop");
    const gyre::DeviceArray<int> never(context.device, 1);
    graph.repeat_until(never, [&] { graph.task("a", scale, x, y, 1.0F).task("b", scale, y, x, 1.0F); }, 100);
    gyre::Plan loop(graph, {.device = context.device, .fuse = false, .cuda_graphs = graphs});
    print(
        context, graphs ? "A round of repeat_until, with two tasks" : "  without CUDA graphs", [&] { loop.execute(); },
        100);
  }
}

void time_prefetching(const Context& context) {
  constexpr gyre::Grid grid = gyre::Grid::covering(size, 128);
  const Floats x(context.device, size);
  gyre::TaskGraph alone("alone");
  alone.task("produce", grid, produce, x);
  gyre::TaskGraph pair = alone;
  pair.task("consume", grid, consume, Floats(context.device, size), x, Floats(context.device, size));
  // Executions that are queued hide the host's wait.
  const auto time = [&](const char* title, const gyre::TaskGraph& graph, bool launches_early) {
    gyre::Plan plan(graph, {.device = context.device, .dependent_launch = launches_early});
    const auto queue_many = [&] {
      std::vector<gyre::Execution> queued(20);
      for (gyre::Execution& execution : queued) execution = plan.execute_async();
    };
    print(context, title, queue_many, 20);
  };
  time("One long kernel", alone, true);
  time("  and a second that works before its wait", pair, true);
  time("  without dependent launch", pair, false);
}

double seconds_to_build(const Context& context, int tasks) {
  gyre::TaskGraph graph("many");
  const Floats all(context.device, size);
  gyre::Temp<float> last = graph.temp<float>(size);
  graph.task("first", scale, all, last, 2.0F);
  for (int task = 1; task < tasks; ++task) {
    const gyre::Temp<float> next = graph.temp<float>(size);
    graph.task(std::to_string(task), scale, std::exchange(last, next), next, 2.0F);
  }
  const double seconds = typical_seconds(context, [&] { const gyre::Plan plan(graph, {.device = context.device}); }, 5);
  std::fprintf(context.report.table(), "  Building a plan of %-39s %10.0f\n",
               (std::to_string(tasks) + " tasks").c_str(), seconds * 1e6);
  return seconds;
}

void run_overheads(const Context& context) {
  std::fprintf(context.report.table(), "\n%-60s %10s\n", "Overheads", "us");
  time_replays(context);
  if (context.device.is_gpu()) time_prefetching(context);
  const double few = seconds_to_build(context, 1000);
  context.gpu_row("plan.build_scaling", seconds_to_build(context, 10'000) / few);
}

const Section section("overheads", run_overheads, Section::Needs::nothing);

}  // namespace
}  // namespace bench
