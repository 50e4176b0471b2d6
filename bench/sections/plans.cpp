// What a plan gains by its edges, graphs, dependent launches and staged copies, beside the same work wired by hand.

#include <cstdio>
#include <gyre/gyre.hpp>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "data.hpp"
#include "sections/sections.hpp"
#include "timing.hpp"

namespace bench {
namespace {

using Floats = gyre::DeviceArray<float>;

constexpr int rounds = 7;
constexpr int steps_in_20_us = 9000;

void step(std::span<const float> x, std::span<float> y, int steps) {
  for (auto i : gyre::parallel(y.size())) {
    float value = x[i];
    for (int k = 0; k < steps; ++k) value = (0.5F * value) + 0.25F;
    y[i] = value;
  }
}

void one_step(std::span<const float> x, std::span<float> y) { step(x, y, 1); }

std::vector<float> contents(const Floats& array) {
  std::vector<float> values(array.size());
  array.copy_to(values);
  return values;
}

void expect_equal(std::span<const float> actual, std::span<const float> expected) {
  if (!std::ranges::equal(actual, expected)) throw std::runtime_error("the result differs from the peer's");
}

double report(const Context& context, const std::string& title, const Run& gyre, const Run& peer) {
  const Times times = race(gyre, peer, context.peer->settle, context.rounds(rounds));
  std::fprintf(context.report.table(), "  %-58s %10.1f %10.1f %9.2f\n", title.c_str(), times.gyre * 1e6,
               times.peer * 1e6, times.peer / times.gyre);
  return times.peer / times.gyre;
}

double race_chains(const Context& context, const std::string& title, int count, Chains chains,
                   gyre::Options options = {}) {
  gyre::TaskGraph graph("chains");
  std::vector<Floats> own;
  std::vector<Floats> peers;
  for (int chain = 0; chain < count; ++chain) {
    for (std::vector<Floats>* side : {&own, &peers})
      side->insert(side->end(),
                   {random_array(context.device, chains.size, chain), Floats(context.device, chains.size)});
    chains.arrays.push_back({peers[2 * chain].address(), peers[(2 * chain) + 1].address()});
    for (int link = 0; link < chains.length; ++link) {
      const std::string name = std::to_string(chain) + "." + std::to_string(link);
      const Floats& x = own[(2 * chain) + (link % 2)];
      const Floats& y = own[(2 * chain) + 1 - (link % 2)];
      chains.steps == 1 ? graph.task(name, one_step, x, y) : graph.task(name, step, x, y, chains.steps);
    }
  }
  options.device = context.device;
  options.fuse = false;
  gyre::Plan plan(graph, options);
  const Run peer = context.peer->chains(chains);
  plan.warm_up();
  plan.execute();
  peer();
  expect_equal(contents(own.back()), contents(peers.back()));
  return report(context, title, [&] { plan.execute(); }, peer);
}

void race_graphs(const Context& context) {
  const Chains small{.arrays = {}, .length = 100, .size = 4096, .steps = 1};
  context.gpu_row("chain100.vs_graph", race_chains(context, "100 dependent tasks on 4096 floats", 1, small));
  race_chains(context, "  without dependent launch", 1, small, {.dependent_launch = false});
  race_chains(context, "  without CUDA graphs", 1, small, {.cuda_graphs = false});
  if (context.device.architecture() == "sm_90")
    race_chains(context, "  beside dependent launch by hand", 1, {{}, 100, 4096, 1, true});
  for (const int size : {100'003, 1'000'003, 20'000'003})
    race_chains(context, "  on " + std::to_string(size) + " floats", 1, {{}, 100, size, 1});
  const Chains slow{.arrays = {}, .length = 10, .size = 2048, .steps = steps_in_20_us};
  context.gpu_row("branches.vs_serial", race_chains(context, "8 chains of 10 tasks of 20 us", 8, slow));
  race_chains(context, "  without CUDA graphs", 8, slow, {.cuda_graphs = false});
  race_chains(context, "5 chains of 200 tasks on 30000 floats", 5, {{}, 200, 30'000, 1});
}

double race_round_trip(const Context& context, const std::string& title, std::span<float> in, std::span<float> out,
                       gyre::Options options = {}) {
  const Floats x = random_array(context.device, in.size(), 1);
  const Floats y(context.device, in.size());
  x.copy_to(in);
  const Run peer =
      context.peer->round_trip({in.data(), out.data(), x.address(), y.address(), static_cast<int>(in.size())});
  peer();
  std::ranges::fill(out, 0);
  options.device = context.device;
  options.advice = false;
  gyre::Plan plan(gyre::TaskGraph("trip").task("step", one_step, in, out), options);
  plan.warm_up();
  plan.execute();
  expect_equal(out, contents(y));
  return report(context, title, [&] { plan.execute(); }, peer);
}

double race_uploads(const Context& context, int size) {
  const Floats x = random_array(context.device, size, 2);
  const std::vector<float> host = contents(x);
  const Run peer = context.peer->round_trip({host.data(), nullptr, x.address(), nullptr, size});
  const Floats y(context.device, size);
  gyre::TaskGraph graph("upload");
  graph.task("copy", step, host, y, 0);
  gyre::Plan every_time(graph, {.device = context.device, .advice = false});
  gyre::Plan kept(graph.to_device(gyre::Transfer::first_execution, host), {.device = context.device});
  every_time.execute();
  expect_equal(contents(y), host);
  const std::string amount = std::to_string(size >> 18) + " MiB from a std::vector";
  return std::min({report(
                       context, amount + ", and one kernel", [&] { every_time.execute(); }, peer),
                   report(
                       context, "  Plan::upload", [&] { kept.upload(host); }, peer),
                   report(context, "  DeviceArray::copy_from", [&] { y.copy_from(host); }, peer)});
}

void race_copies(const Context& context) {
  const int size = context.settings.quick ? 1 << 20 : 1 << 26;
  const gyre::Array<float> in(size);
  const gyre::Array<float> out(size);
  context.gpu_row("roundtrip.vs_serial", race_round_trip(context, "256 MiB pinned: up, one kernel, down", in, out));
  race_round_trip(context, "  without CUDA graphs", in, out, {.cuda_graphs = false});
  race_round_trip(context, "  within a limit of 64 MiB", in, out, {.memory_limit = 64 << 20});
  race_round_trip(context, "  16 MiB", std::span(in).first(size / 16), std::span(out).first(size / 16));
  for (const int part : {size, size / 23, size / 256, size / 65'536}) {
    std::vector<float> from(part);
    std::vector<float> to(part);
    race_round_trip(context, "  " + std::to_string(part) + " floats in vectors", from, to);
  }
  context.gpu_row("upload.vs_pageable", race_uploads(context, size));
  race_uploads(context, size / 23);
}

void run_plans(const Context& context) {
  if (!context.peer->chains) return;
  std::fprintf(context.report.table(), "\n%-60s %10s %10s %9s\n", "Plans, beside one stream or linear graph",
               "Gyre, us", "peer, us", "speed-up");
  race_graphs(context);
  race_copies(context);
}

const Section section("plans", run_plans);

}  // namespace
}  // namespace bench
