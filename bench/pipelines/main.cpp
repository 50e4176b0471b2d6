// `gyre-bench-pipelines [--torch FILE.tsv] [--explain] [--steps] [NAME...]`, where the file is torch_peer.py's output.
// Every time is the median of launching once and waiting.

#include <cmath>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <map>
#include <optional>
#include <sstream>

#include "pipelines/pipeline.hpp"
#include "report.hpp"

namespace bench::pipelines {

void Result::spoil() const {
  check(cudaMemset(bytes_.address(), std::to_integer<int>(poison), bytes_.size()));
  check(cudaDeviceSynchronize());
}

std::vector<float> Result::read() const {
  const auto download = [&]<class T>(T) {
    std::vector<T> values(bytes_.size() / sizeof(T));
    bytes_.copy_to(std::as_writable_bytes(std::span(values)));
    return values;
  };
  if (!is_half_) return download(0.0F);
  const std::vector<gyre::half> halves = download(gyre::half());
  return {halves.begin(), halves.end()};
}

namespace {

constexpr int rounds = 7;
constexpr std::size_t samples_of_a_result = 64;

using Values = std::vector<std::vector<float>>;  // For each result.

struct Torch {
  double eager = 0;
  double compiled = 0;
  std::vector<float> samples;
};

struct Request {
  std::vector<std::string> names;
  std::optional<std::map<std::string, Torch>> torch;
  bool explains = false;
  bool profiles = false;
};

// In microseconds.
struct Row {
  std::string name;
  bool is_baseline;
  double gyre = 0;
  double unfused = 0;
  double cuda = 0;
  const Torch* torch = nullptr;

  [[nodiscard]] double vs_cuda() const { return cuda / gyre; }
  [[nodiscard]] double vs_torch() const { return std::min(torch->eager, torch->compiled) / gyre; }
};

std::map<std::string, Torch> read_torch(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::map<std::string, Torch> rows;
  for (std::string line; std::getline(file, line);) {
    std::istringstream fields(line);
    std::string name;
    Torch torch;
    if (!(fields >> name >> torch.eager >> torch.compiled)) throw std::runtime_error(path + " is not torch_peer.py's");
    torch.samples.assign(std::istream_iterator<float>(fields), {});
    rows[name] = torch;
  }
  return rows;
}

Request parse(std::span<char*> words, const std::vector<Recipe>& recipes) {
  Request request;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string word = words[i];
    if (word == "--explain") {
      request.explains = true;
    } else if (word == "--steps") {
      request.profiles = true;
    } else if (word == "--torch" && i + 1 < words.size()) {
      request.torch = read_torch(words[++i]);
    } else if (std::ranges::count(recipes, word, &Recipe::name) != 0) {
      request.names.push_back(word);
    } else {
      std::string usage = "takes --torch FILE.tsv, --explain, --steps and any of";
      for (const Recipe& recipe : recipes) usage.append(" ").append(recipe.name);
      throw std::runtime_error(usage.append("; not ").append(word));
    }
  }
  return request;
}

Values results_of(const Pipeline& pipeline, const Run& run) {
  for (const Result& result : pipeline.results) result.spoil();
  run();
  Values values(pipeline.results.size());
  std::ranges::transform(pipeline.results, values.begin(), &Result::read);
  return values;
}

void check_torch(const Values& values, std::span<const float> samples, const Tolerance& tolerance) {
  if (samples.size() != values.size() * samples_of_a_result) throw std::runtime_error("its results are missing");
  for (std::size_t result = 0; result < values.size(); ++result) {
    std::array<float, samples_of_a_result> own{};
    for (std::size_t i = 0; i < own.size(); ++i) own[i] = values[result][i * 2654435761U % values[result].size()];
    compare<float>(own, samples.subspan(result * own.size(), own.size()), tolerance);
  }
}

void print_steps(const gyre::TaskGraph& graph, gyre::Device device) {
  gyre::Plan plan(graph, {.device = device, .profile = true});
  for (int execution = 0; execution < 10; ++execution) plan.execute();
  std::printf("%s\n", plan.profile().table().c_str());
}

// A mismatch with the CUDA peer throws. One with PyTorch only leaves its figures out.
void measure(const Pipeline& pipeline, gyre::Device device, const Request& request, Report& report, Row& row) {
  gyre::Plan fused(pipeline.graph, {.device = device});
  gyre::Plan unfused(pipeline.graph, {.device = device, .fuse = false});
  if (request.explains) std::printf("%s\n", fused.explain().c_str());
  if (request.profiles) print_steps(pipeline.graph, device);
  CudaPeer cuda;
  const Run peer = pipeline.peer(cuda);
  const Values expected = results_of(pipeline, peer);
  const auto checked = [&](gyre::Plan& plan) {
    Run run = [&plan] { plan.execute(); };
    run();  // The next is a replay, as those that are timed are.
    const Values actual = results_of(pipeline, run);
    for (std::size_t i = 0; i < actual.size(); ++i) compare<float>(actual[i], expected[i], pipeline.tolerance);
    return run;
  };
  row.unfused = race(checked(unfused), peer, [] {}, rounds).gyre * 1e6;
  const Times times = race(checked(fused), peer, [] {}, rounds);
  row.gyre = times.gyre * 1e6;
  row.cuda = times.peer * 1e6;
  if (!request.torch) return;
  report.attempt(row.name + " beside PyTorch", [&] {
    const auto found = request.torch->find(row.name);
    if (found == request.torch->end()) throw std::runtime_error("the file has no row for it");
    check_torch(expected, found->second.samples, pipeline.tolerance);
    row.torch = &found->second;
  });
}

void print_table(const std::vector<Row>& rows) {
  std::printf("%-14s %9s %9s %9s %9s %9s %8s %8s\n", "pipeline, us", "Gyre", "unfused", "CUDA", "eager", "compiled",
              "vs CUDA", "vs torch");
  for (const Row& row : rows) {
    std::printf("%-14s %9.1f %9.1f %9.1f", row.name.c_str(), row.gyre, row.unfused, row.cuda);
    if (row.torch != nullptr) {
      std::printf(" %9.1f %9.1f %8.2f %8.2f\n", row.torch->eager, row.torch->compiled, row.vs_cuda(), row.vs_torch());
    } else {
      std::printf(" %9s %9s %8.2f %8s\n", "-", "-", row.vs_cuda(), "-");
    }
  }
}

double geometric_mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / values.size());
}

// A figure for all pipelines is left out unless every one of the `count` was measured.
void print_figures(const std::vector<Row>& rows, std::size_t count, Report& report) {
  std::vector<double> vs_cuda;
  std::vector<double> vs_torch;
  std::vector<double> baselines_vs_torch;
  for (const Row& row : rows) {
    vs_cuda.push_back(row.vs_cuda());
    if (row.torch == nullptr) continue;
    vs_torch.push_back(row.vs_torch());
    if (row.is_baseline) baselines_vs_torch.push_back(row.vs_torch());
    if (row.name == "jacobi" || row.name == "cg") report.row(row.name + ".vs_torch", row.vs_torch());
  }
  if (vs_cuda.size() == count) report.row("pipelines.vs_cuda", geometric_mean(vs_cuda));
  if (vs_torch.size() != count) return;
  report.row("pipelines.vs_torch", geometric_mean(baselines_vs_torch));
  report.row("pipelines.worst_vs_torch", std::ranges::min(vs_torch));
}

int run(std::span<char*> words) {
  std::vector<Recipe> recipes = baseline_pipelines();
  const std::size_t baselines = recipes.size();
  std::ranges::copy(added_pipelines(), std::back_inserter(recipes));
  const Request request = parse(words, recipes);
  const gyre::Device device = gyre::device("cuda:0");
  Report report(true);
  std::vector<Row> rows;
  for (std::size_t i = 0; i < recipes.size(); ++i) {
    Row row{.name = std::string(recipes[i].name), .is_baseline = i < baselines};
    if (!request.names.empty() && std::ranges::count(request.names, row.name) == 0) continue;
    if (report.attempt(row.name, [&] { measure(recipes[i].make(device), device, request, report, row); }))
      rows.push_back(row);
  }
  print_table(rows);
  print_figures(rows, recipes.size(), report);
  return report.failures() == 0 ? 0 : 1;
}

}  // namespace
}  // namespace bench::pipelines

int main(int argc, char** argv) {
  try {
    return bench::pipelines::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gyre-bench-pipelines: %s\n", error.what());
    return 1;
  }
}
