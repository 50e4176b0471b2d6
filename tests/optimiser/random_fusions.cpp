// Seeded graphs of integer maps, stencils, gathers, scatters and reductions, on views that may overlap.
#include <cstdlib>

#include "optimiser/twin_graph.hpp"

namespace gyre::test {
namespace {

using namespace steps;
using Kernel = TwinGraph::Kernel;

// These may write what they read.
constexpr std::array<Kernel, 9> maps{fill, map, zip, accumulate, branch, pairs, inner_map, map_2d, inner_map_2d};
constexpr std::array<Kernel, 5> stencils{smooth, clamped, cross, clamped_2d, wrapping};
constexpr std::array<Kernel, 7> movers{transpose, reverse, gather, scatter, two_loops, guarded, swapping};
constexpr std::array<Kernel, 6> reductions{total, two_totals, row_sums, row_sums, serial_row_sums, column_sums};

class RandomGraph {
 public:
  explicit RandomGraph(unsigned seed) : twins(seed), random_(seed) {
    cols_ = std::array{37, 64, 67, 128, 300}[pick(5)];
    size_ = cols_ * std::array{9, 40, 70, 260}[pick(4)];
    for (int count = 0; count < 3; ++count) arrays_.push_back(twins.buffer(size_ + spare));
    small_ = twins.buffer(std::max<std::size_t>(size_ / cols_, cols_));
    last_ = arrays_[0].part(0, size_);
    for (std::size_t count = 2 + pick(6); count > 0; --count) add_something(0);
    add(zip, last_, any(), twins.buffer(size_));
  }

  TwinGraph twins;

 private:
  static constexpr std::size_t spare = 4;

  std::size_t pick(std::size_t count) { return random_() % count; }
  Kernel one_of(std::span<const Kernel> kernels) { return kernels[pick(kernels.size())]; }

  void add(Kernel kernel, Ref a, Ref b, Ref y) {
    twins.add(std::to_string(tasks_++), kernel, a, b, y, static_cast<Index>(cols_), 1 + pick(13));
  }

  Ref any() {
    const Ref array = arrays_[pick(arrays_.size())];
    return array.part(array.count > size_ && pick(6) == 0 ? pick(spare) : 0, size_);
  }
  Ref input() { return pick(4) != 0 ? last_ : any(); }

  // A temp has no values until something gives it all of them.
  Ref output(Kernel kernel, Ref a, Ref b, int depth) {
    constexpr std::array<Kernel, 10> fillers{fill,       map,       zip,     map_2d, clamped,
                                             clamped_2d, transpose, reverse, gather, by_row};
    if (depth == 0 && pick(3) != 0) {
      const Ref temp = arrays_.emplace_back(twins.temp(size_));
      if (std::ranges::find(fillers, kernel) == fillers.end()) add(fill, a, a, temp);
      return temp;
    }
    if (std::ranges::find(maps, kernel) != maps.end() && b.buffer != a.buffer && pick(3) == 0) return a;
    for (;;) {
      if (const Ref y = any(); y.buffer != a.buffer && y.buffer != b.buffer) return y;
    }
  }

  void add_step(Kernel kernel, Ref b, int depth) {
    const Ref a = input();
    last_ = output(kernel, a, b, depth);
    add(kernel, a, b, last_);
  }

  void add_reduction(int depth) {
    const Kernel kernel = one_of(reductions);
    const bool is_by_row = kernel == row_sums || kernel == serial_row_sums;
    Ref result = small_;
    if (depth == 0 && (is_by_row || kernel == total) && pick(3) != 0)
      result = twins.temp(is_by_row ? size_ / cols_ : 1);
    add(kernel, input(), any(), result);
    if (!is_by_row && pick(2) == 0) {
      const Ref next = depth == 0 && pick(2) == 0 ? twins.temp(1) : small_.part(2, 1);
      add(scalar, std::exchange(result, next), small_.part(3, 1), next);
    }
    add_step(is_by_row ? by_row : by_scalar, result, depth);
  }

  void add_sweeps() {
    const Ref a = input();
    const Ref b = output(cross, a, a, 1);
    const Kernel there = one_of(stencils);
    const Kernel back = pick(3) != 0 ? there : (pick(2) == 0 ? one_of(maps) : one_of(stencils));
    twins.repeat(static_cast<int>(pick(8)), [&] {
      add(there, a, a, b);
      add(back, b, b, a);
    });
    last_ = a;
  }

  void add_something(int depth) {
    const std::size_t kind = pick(13);
    if (kind < 4) add_step(one_of(maps), any(), depth);
    if (kind >= 4 && kind < 7) add_step(one_of(stencils), any(), depth);
    if (kind == 7) add_step(one_of(movers), any(), depth);
    if (kind == 8 || kind == 9) add_reduction(depth);
    if (kind == 10 || kind == 11) add_sweeps();
    if (kind != 12 || depth > 1) return;
    twins.repeat(static_cast<int>(pick(4)), [&] {
      for (std::size_t count = 1 + pick(3); count > 0; --count) add_something(depth + 1);
    });
  }

  std::mt19937 random_;
  std::size_t cols_;
  std::size_t size_;
  std::vector<Ref> arrays_;
  Ref small_;
  Ref last_;
  int tasks_ = 0;
};

class RandomFusions : public TargetTest {
 protected:
  // GYRE_FUSION_SEEDS gives each of the tests more.
  void check_seeds(unsigned first) {
    const char* wanted = std::getenv("GYRE_FUSION_SEEDS");  // NOLINT(concurrency-mt-unsafe)
    const int count = wanted != nullptr ? std::stoi(wanted) : (GetParam() == "ptxas" ? 2 : 8);
    options().advice = false;
    std::string notes;
    for (unsigned seed = first; seed < first + count; ++seed) {
      RandomGraph random(seed);
      if (seed % 4 == 0) options().batch_bytes = 8192;
      options().tile_sweeps = seed % 2 * (3 + (seed % 5));
      Plan fused = plan(random.twins.graph);
      options().batch_bytes = 0;
      ASSERT_TRUE(random.twins.agrees_with(fused)) << "with seed " << seed;
      EXPECT_TRUE(has_no_hazard(list_steps(random.twins.graph, 90)));
      notes += fused.explain();
    }
    EXPECT_NE(notes.find("\nfused"), std::string::npos);
    EXPECT_EQ(notes.find("after all"), std::string::npos) << notes.substr(notes.find("after all"), 400);
  }
};
GYRE_ON_EVERY_TARGET(RandomFusions);

TEST_P(RandomFusions, First) { check_seeds(1000); }
TEST_P(RandomFusions, Second) { check_seeds(2000); }
TEST_P(RandomFusions, Third) { check_seeds(3000); }
TEST_P(RandomFusions, Fourth) { check_seeds(4000); }

}  // namespace
}  // namespace gyre::test
