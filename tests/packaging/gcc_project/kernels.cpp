#include <helper.hpp>

#include "app.hpp"

void transform(std::span<float> values) {
  for (auto i : gyre::parallel(values.size())) values[i] = square_and_offset(values[i]);
}

gyre::TaskGraph make_graph(std::vector<float>& values) {
  gyre::TaskGraph graph(GRAPH_NAME);
  graph.task("transform", transform, values);
  return graph;
}
