// `gyre-bench-libraries [LIBRARY...]`
#include "libraries/race.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "timing.hpp"

namespace bench {

void Race::run(const std::string& title, const gyre::LibraryCall& call,
               const std::vector<std::function<void()>>& direct, const std::optional<gyre::TaskGraph>& loops) {
  constexpr int rounds = 7;
  std::vector<Run> runs(direct.size());
  std::ranges::transform(direct, runs.begin(), [&](const auto& enqueue) { return stream.launch_or_replay(enqueue); });
  const Run peer = runs.size() > 1 ? fastest(runs) : runs.at(0);
  gyre::Plan plan(gyre::TaskGraph("library").library_task("call", call), {.device = device});
  const Times times = race([&] { plan.execute(); }, peer, [] {}, rounds);
  worst = std::min(worst, times.peer / times.gyre);
  std::printf("  %-56s %10.1f %10.1f %9.3f", title.c_str(), times.gyre * 1e6, times.peer * 1e6,
              times.peer / times.gyre);
  if (loops) {
    gyre::Plan plain(*loops, {.device = device});
    plain.warm_up();
    const auto once = [&] { return seconds_of([&] { plain.execute(); }); };
    std::printf(" %12.1f", median({once(), once(), once()}) * 1e6);
  }
  std::printf("\n");
  std::fflush(stdout);
}

}  // namespace bench

int main(int argc, char** argv) {
  const std::vector<std::string> chosen(argv + 1, argv + argc);
  try {
    for (const std::string& name : chosen) {
      if (!bench::Family::all().contains(name)) throw std::runtime_error("there is no benchmark of " + name);
    }
    const gyre::Device device = gyre::device("cuda:0");
    bench::Race race{.device = device, .stream = {}};
    double worst = HUGE_VAL;
    for (const auto& [name, run] : bench::Family::all()) {
      if (!chosen.empty() && std::ranges::find(chosen, name) == chosen.end()) continue;
      std::printf("%-58s %10s %10s %9s %12s\n", name.c_str(), "task, us", "direct, us", "speed-up", "loops, us");
      race.worst = HUGE_VAL;
      run(race);
      std::printf("  %-78s %9.3f\n", "worst", race.worst);
      worst = std::min(worst, race.worst);
    }
    if (chosen.empty()) std::printf("library.worst\t%.4f\n", worst);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gyre-bench-libraries: %s\n", error.what());
    return 1;
  }
}
