// Seeded graphs under every combination of options, against the direct calls.
#include <deque>
#include <random>
#include <variant>

#include "support/plan_fixture.hpp"

namespace gyre::test {
namespace {

using U = unsigned;
using Argument = std::variant<Out<U>, DeviceArray<U>, Temp<U>>;

void number(Out<U> y, U seed) {
  for (auto i : parallel(y.size())) y[i] = (static_cast<U>(i) * 2654435761U) + seed;
}
void mix(In<U> x, Out<U> y, U k) {
  for (auto i : parallel(y.size())) y[i] = (y[i] * 31) + x[i] + k;
}
void overwrite(In<U> x, Out<U> y, U k) {
  for (auto i : parallel(y.size())) y[i] = (x[i] ^ k) + static_cast<U>(i);
}
void smooth(In<U> x, Out<U> y, U k) {
  for (auto i : parallel(1, y.size() - 1)) y[i] = x[i - 1] + (x[i + 1] * 3) + k;
}
void total(In<U> x, Out<U> y, U k) {
  U sum = k;
  for (auto i : parallel(x.size())) sum += x[i];
  y[5] = sum;
}
void gather(In<U> x, Out<U> y, U k) {
  for (auto i : parallel(y.size())) y[i] += x[(y[i] + k) % x.size()];
}
void scatter(In<U> x, Out<U> y, U k) {
  for (auto i : parallel(x.size())) y[x[i] % y.size()] += k;
}
void some(In<U> x, Out<U> y, U k) {
  for (auto i : parallel(k % y.size())) y[i] ^= x[i];
}
void sweeps(In<U> x, Out<U> y, U k) {
  for (U round = 0; round < k % 3; ++round) mix(x, y, round);
}
void until_odd(In<U> x, Out<U> y, U k) {
  for (int round = 0; round < 4 && y[0] % 2 == 0; ++round) mix(x, y, k);
}
void guarded(In<U> x, Out<U> y, U k) {
  for (auto i : parallel(y.size())) {
    if (x[i] == 0xdeadbeef && y[i] == k) throw std::logic_error("unlikely");
    y[i] -= x[i];
  }
}

// The first four can be cut into batches.
constexpr std::array kernels{mix, overwrite, smooth, guarded, total, gather, scatter, some, sweeps, until_odd};
constexpr std::size_t cuttable_kernels = 4;

struct Buffer {
  enum class Kind : std::uint8_t { vector, array, first_execution, on_demand, device_array, temp };

  Kind kind;
  std::vector<U> expected;
  std::vector<U> vector{};
  Array<U> array{};
  Argument whole{};
  bool has_values = true;
};

/// A graph, and the same calls to make directly.
class Twins {
 public:
  Twins(Device device, unsigned seed, std::size_t size, bool streams) : random_(seed), size_(size), streams_(streams) {
    for (int count = 0; count < 7; ++count) add_buffer(device);
    calls_ = add_tasks(4 + pick(12), 0);
  }

  /// Changes the inputs, and makes the direct calls.
  void prepare(Plan& plan, bool changes_host) {
    if (pick(3) == 0) param_.set(random_());
    for (Buffer& buffer : buffers_) {
      if (!changes_host || buffer.kind >= Buffer::Kind::on_demand || pick(3) != 0) continue;
      const Out<U> element = std::get<Out<U>>(buffer.whole).subspan(pick(size_), 1);
      element[0] = buffer.expected[element.data() - std::get<Out<U>>(buffer.whole).data()] = random_();
      if (buffer.kind == Buffer::Kind::first_execution) plan.upload(element);
    }
    calls_();
  }

  testing::AssertionResult agree(Plan& plan) {
    for (Buffer& buffer : buffers_) {
      if (buffer.kind == Buffer::Kind::temp || (buffer.kind == Buffer::Kind::on_demand && pick(2) == 0)) continue;
      const auto* host = std::get_if<Out<U>>(&buffer.whole);
      if (buffer.kind == Buffer::Kind::on_demand) plan.download(*host);
      const auto actual =
          host != nullptr ? std::vector(host->begin(), host->end()) : contents(std::get<1>(buffer.whole));
      if (auto result = same(actual, buffer.expected); !result)
        return result << " in a buffer of kind " << static_cast<int>(buffer.kind) << "\n" << plan.explain();
    }
    return testing::AssertionSuccess();
  }

  TaskGraph graph{"random"};

 private:
  using Calls = std::function<void()>;

  std::size_t pick(std::size_t count) { return random_() % count; }
  std::string name() { return std::to_string(names_++); }

  void add_buffer(Device device) {
    using enum Buffer::Kind;
    const auto kind = streams_ ? std::array{vector, array, device_array}[pick(3)] : static_cast<Buffer::Kind>(pick(6));
    Buffer& buffer = buffers_.emplace_back(Buffer{.kind = kind, .expected = std::vector<U>(size_)});
    std::ranges::generate(buffer.expected, std::ref(random_));
    if (kind == temp) {
      buffer.whole = graph.temp<U>(size_);
      buffer.has_values = false;
    } else if (kind == device_array) {
      buffer.whole.emplace<DeviceArray<U>>(device, size_).copy_from(buffer.expected);
    } else {
      const bool is_array = kind == array || (kind != vector && pick(2) == 0);
      const Out<U> host = is_array ? Out<U>(buffer.array = Array<U>(size_)) : Out<U>(buffer.vector = buffer.expected);
      std::ranges::copy(buffer.expected, host.begin());
      buffer.whole = host;
      if (kind == first_execution || (kind == on_demand && pick(2) == 0))
        graph.to_device(Transfer::first_execution, host);
      if (kind == on_demand) graph.to_host(Transfer::on_demand, host);
    }
  }

  static Argument slice(const Buffer& buffer, std::size_t first, std::size_t count) {
    if (const auto* host = std::get_if<Out<U>>(&buffer.whole)) return host->subspan(first, count);
    if (const auto* temp = std::get_if<Temp<U>>(&buffer.whole)) return temp->slice(first, count);
    return std::get<DeviceArray<U>>(buffer.whole).slice(first, count);
  }

  Calls give_values(Buffer& buffer) {
    if (std::exchange(buffer.has_values, true)) return [] {};
    graph.task(name(), number, std::get<Temp<U>>(buffer.whole), 7U);
    return [&buffer] { number(buffer.expected, 7); };
  }

  Calls add_task(int depth) {
    const std::size_t from = pick(buffers_.size());
    Buffer& input = buffers_[from];
    Buffer& output = buffers_[(from + 1 + pick(buffers_.size() - 1)) % buffers_.size()];
    const Calls first = give_values(input);
    const Calls second = give_values(output);
    const std::size_t count = pick(2) == 0 ? size_ : size_ / 2;
    const auto offset = [&] { return (size_ - count) * pick(3) / 2; };
    const std::size_t input_at = offset();
    const std::size_t output_at = offset();
    const auto kernel = kernels.at(pick(streams_ ? cuttable_kernels : kernels.size()));
    const bool follows_param = !streams_ && pick(3) == 0;
    const Argument x = slice(input, input_at, count);
    const Argument y = slice(output, output_at, count);
    const auto add = [&](const auto& value) {
      if (depth == 0 && !streams_ && x.index() == 0 && y.index() == 0 && pick(4) == 0) {
        const std::string task = name();
        graph.host_task(task, kernel, std::get<0>(x), std::get<0>(y), value);
        graph.set_options(task, {.uses_only_arguments = pick(2) == 0});
      } else {
        std::visit([&](const auto& a, const auto& b) { graph.task(name(), kernel, a, b, value); }, x, y);
      }
    };
    follows_param ? add(param_) : add(5U);
    return [=, this, &input, &output] {
      first();
      second();
      kernel(In<U>(input.expected).subspan(input_at, count), Out<U>(output.expected).subspan(output_at, count),
             follows_param ? param_.get() : 5);
    };
  }

  Calls add_repeat(int depth) {
    const auto rounds = static_cast<int>(1 + pick(3));
    Calls body;
    const auto add_body = [&] { body = add_tasks(1 + pick(3), depth + 1); };
    if (pick(2) == 0) {
      graph.repeat(rounds, add_body);
    } else {
      const auto left = graph.temp<int>(1);
      const auto stop = graph.temp<bool>(1);
      graph.task(name(), fill, left, rounds).repeat_until(stop, [&] {
        add_body();
        graph.task(name(), [](Out<int> count, Out<bool> done) { done[0] = --count[0] == 0; }, left, stop);
      });
    }
    return [=] {
      for (int round = 0; round < rounds; ++round) body();
    };
  }

  Calls add_tasks(std::size_t count, int depth) {
    std::vector<Calls> calls(count);
    for (Calls& call : calls) call = !streams_ && depth < 2 && pick(10) == 0 ? add_repeat(depth) : add_task(depth);
    return [calls] {
      for (const Calls& call : calls) call();
    };
  }

  std::mt19937 random_;
  std::size_t size_;
  bool streams_;
  int names_ = 0;
  std::deque<Buffer> buffers_;
  Param<U> param_{9};
  Calls calls_;
};

class RandomGraphs : public PlanTest {
 protected:
  static constexpr unsigned combinations = 64;

  void choose_options(unsigned bits) {
    Options& chosen = options();
    for (bool* flag : {&chosen.fuse, &chosen.overlap, &chosen.cuda_graphs, &chosen.dependent_launch,
                       &chosen.share_temps, &chosen.batches}) {
      *flag = bits % 2 == 0;
      bits /= 2;
    }
  }

  // Every third time, two executions are in flight together.
  static testing::AssertionResult replays_agree(Twins& twins, Plan& planned, int replays) {
    for (int replay = 0; replay < replays; ++replay) {
      twins.prepare(planned, true);
      if (replay % 3 == 2) {
        const Execution first = planned.execute_async();
        twins.prepare(planned, false);
        planned.execute_async().wait();
      } else {
        planned.execute();
      }
      if (auto result = twins.agree(planned); !result) return result << "in replay " << replay;
    }
    return testing::AssertionSuccess();
  }
};
GYRE_WITH_AND_WITHOUT_COPIES(RandomGraphs);

TEST_P(RandomGraphs, UnderEveryCombinationOfOptions) {
  options().batch_bytes = 2048;
  for (unsigned seed = 0; seed < combinations; ++seed) {
    choose_options(seed);
    Twins twins(device(), seed, 2048, false);
    Plan planned = plan(twins.graph);
    ASSERT_TRUE(replays_agree(twins, planned, device().is_gpu() ? 30 : 4)) << " with seed " << seed;
  }
}

TEST_P(RandomGraphs, WithEverythingOn) {
  for (unsigned seed = 100; seed < 120; ++seed) {
    Twins twins(device(), seed, device().is_gpu() && seed % 4 == 0 ? 1 << 19 : 2048, false);
    Plan planned = plan(twins.graph);
    ASSERT_TRUE(replays_agree(twins, planned, device().is_gpu() && seed % 4 != 0 ? 300 : 4)) << " with seed " << seed;
  }
}

TEST_P(RandomGraphs, WithinAMemoryLimit) {
  options().memory_limit = 12'000;
  for (unsigned seed = 0; seed < combinations; ++seed) {
    choose_options(seed);
    Twins twins(device(), seed, 4096, true);
    Plan planned = plan(twins.graph);
    EXPECT_LE(planned.stats().device_bytes, 12'000);
    ASSERT_TRUE(replays_agree(twins, planned, 3)) << " with seed " << seed;
  }
}

TEST(RandomPrograms, OrderEveryConflict) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    const bool streams = seed % 3 == 0;
    const Twins twins(gyre::device("cpu"), seed, 2048, streams);
    const Options options{.overlap = seed % 7 != 0,
                          .batch_bytes = seed % 2 == 0 ? 4096U : 0U,
                          .memory_limit = streams ? std::optional(12'000) : std::nullopt};
    ASSERT_TRUE(has_no_hazard(list_steps(twins.graph, 90, options))) << " with seed " << seed;
  }
}

}  // namespace
}  // namespace gyre::test
