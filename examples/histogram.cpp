// Counting the throws of two dice. Many iterations add to one bin, so Gyre makes that update atomic.
#include <gyre/gyre.hpp>
#include <iomanip>
#include <iostream>
#include <random>
#include <span>
#include <string>
#include <vector>

void count(std::span<const int> values, std::span<int> bins) {
  for (auto bin : gyre::parallel(bins.size())) bins[bin] = 0;
  for (auto i : gyre::parallel(values.size())) ++bins[values[i]];
}

int main() {
  std::mt19937 random(std::random_device{}());
  std::uniform_int_distribution die(1, 6);
  const gyre::Array<int> throws(1'000'000);
  for (int& sum : throws) sum = die(random) + die(random);

  std::vector<int> bins(13), expected(bins.size());
  gyre::TaskGraph graph("histogram");
  graph.task("count", count, throws, bins);
  gyre::Plan(graph).execute();

  for (int sum = 2; sum <= 12; ++sum) {
    std::cout << std::setw(2) << sum << ' ' << std::string(bins[sum] / 3000, '#') << ' ' << bins[sum] << '\n';
  }
  count(throws, expected);
  return bins == expected ? 0 : 1;
}
