#pragma once

#include <deque>
#include <gyre/dnn_graph.hpp>

#include "libraries/dnn_reference.hpp"
#include "support/library_fixture.hpp"

namespace gyre::test {

using reference::At;
using reference::Numbers;

/// `gapped` leaves an element unused after each row. `heads_inside` stores the second and third dimensions swapped.
enum class Order : std::uint8_t { packed, channels_last, gapped, heads_inside };

struct Format {
  Type type = Type::f32;
  Order order = Order::packed;
};

/// A tensor's memory, and the numbers that it was given.
class Sample : public Numbers {
 public:
  Sample(const Numbers& numbers, Format format) : Numbers(numbers), order_(format.order) {
    Shape stored = shape;
    if (order_ == Order::gapped) ++stored.back();
    const std::size_t size = Tensor{.shape = stored}.count();
    if (format.type == Type::f32) memory_ = std::vector<float>(size);
    if (format.type == Type::f16) memory_ = std::vector<half>(size);
    if (format.type == Type::bf16) memory_ = std::vector<bfloat16>(size);
    restore();
    values = read().values;
  }

  operator Operand() {
    const Operand all = std::visit([](auto& memory) { return Operand(memory); }, memory_);
    if (order_ == Order::channels_last) return dnn::channels_last(all, shape);
    Shape stored = shape;
    if (order_ == Order::gapped) ++stored.back();
    if (order_ != Order::heads_inside) return strided(all, shape, packed_strides(stored));
    return permuted(tensor(all, {shape[0], shape[2], shape[1], shape[3]}), {0, 2, 1, 3});
  }

  void restore() {
    pair_up([&](At at, auto& element) { element = static_cast<float>((*this)[at]); });
  }
  Numbers read() {
    Numbers found(shape);
    pair_up([&](At at, float element) { found[at] = element; });
    return found;
  }
  /// As a share of the largest right value. TF32 would miss that of float tenfold.
  [[nodiscard]] double tolerance() const { return std::array{3e-5, 4e-3, 3e-2}[memory_.index()]; }

 private:
  void pair_up(const auto& visit) {
    const Shape strides = Operand(*this).layout().strides;
    const auto offset = [&](At at) {
      return std::inner_product(at.begin(), at.end(), strides.begin(), std::int64_t{0});
    };
    std::visit([&](auto& memory) { reference::each(shape, [&](At at) { visit(at, memory[offset(at)]); }); }, memory_);
  }

  Order order_;
  std::variant<std::vector<float>, std::vector<half>, std::vector<bfloat16>> memory_;
};

class DnnTest : public LibraryTest {
 protected:
  void SetUp() override {
    LibraryTest::SetUp();
    if (IsSkipped()) return;
    if (const std::string why = missing("dnn"); !why.empty()) GTEST_SKIP() << why;
  }

  Sample& input(const Shape& shape, Format format = {}, double low = -1, double high = 1) {
    Numbers numbers(shape);
    numbers.values = random<double>(std::ssize(numbers.values), low, high);
    return samples_.emplace_back(numbers, format);
  }
  /// It holds NaN before each execution.
  Sample& output(const Shape& shape, Format format = {}) {
    return samples_.emplace_back(reference::tabulate(shape, [](At) { return std::nan(""); }), format);
  }

  /// NaN in `right` stands for an element that is not compared.
  void expect(Sample& result, const Numbers& right, double tolerance = 0) {
    expected_.push_back({&result, right, std::max(tolerance, result.tolerance())});
  }

  /// By central differences of the loss `dy . forward()`, in up to 40 elements of `x`.
  void expect_gradient(Sample& dx, Numbers& x, const Numbers& dy, const std::function<Numbers()>& forward) {
    constexpr double step = 1e-6;
    Numbers slopes = dx;
    const std::size_t count = x.values.size();
    for (std::size_t turn = 0; turn < std::min<std::size_t>(count, 40); ++turn) {
      const std::size_t i = (count - 1 + (turn * 7919)) % count;
      const double original = x.values[i];
      const auto loss = [&](double change) {
        x.values[i] = original + change;
        const Numbers y = forward();
        x.values[i] = original;
        return std::inner_product(y.values.begin(), y.values.end(), dy.values.begin(), 0.0);
      };
      slopes.values[i] = (loss(step) - loss(-step)) / (2 * step);
    }
    expect(dx, slopes);
  }

  /// Runs the calls as one graph, in which those that share no result may run at once, and starts afresh. Timing could
  /// pick any of cuDNN's candidates, so each call is then run with each of its own.
  void verify(const std::vector<LibraryCall>& calls) {
    EXPECT_NO_THROW(replay(graph_of(calls), [&] { compare(); }, [&] { restore(); }));
    for (std::size_t i = 0; i < calls.size() && device().is_gpu(); ++i) verify_candidates(calls, i);
    expected_.clear();
    samples_.clear();
  }

  static std::string title(const Shape& shape, Format format) {
    return describe({.type = format.type, .shape = shape, .strides = packed_strides(shape)}) + " in order " +
           std::to_string(static_cast<int>(format.order));
  }

 private:
  static TaskGraph graph_of(const std::vector<LibraryCall>& calls) {
    TaskGraph graph("dnn");
    for (std::size_t i = 0; i < calls.size(); ++i) graph.library_task("call" + std::to_string(i), calls[i]);
    return graph;
  }

  void restore() { std::ranges::for_each(samples_, &Sample::restore); }

  void verify_candidates(std::vector<LibraryCall> calls, std::size_t place) {
    const std::string operation = calls[place].call().operation;
    // As many as are timed by default.
    int left = operation.starts_with("dnn.convolution") ? 20 : (operation == "dnn.graph" ? 7 : 4);
    for (int number = 0; left > 0; ++number) {
      SCOPED_TRACE(operation + ", algorithm " + std::to_string(number));
      calls[place] = calls[place].on("nvidia/cudnn", {{"algorithm", number}});
      std::optional<Plan> planned;
      try {
        planned = plan(graph_of(calls));
      } catch (const Error& error) {
        if (!says(error.what(), {"no provider"})) {
          EXPECT_TRUE(says(error.what(), {"algorithms for this call"}));
          return;
        }
        continue;
      }
      restore();
      planned->execute();
      compare();
      --left;
    }
  }

  void compare() const {
    int number = 0;
    for (const auto& [sample, right, tolerance] : expected_) {
      const std::vector<double> found = sample->read().values;
      double largest = 0;
      double worst = 0;
      for (std::size_t i = 0; i < found.size(); ++i) {
        largest = std::fmax(largest, std::abs(right.values[i]));
        worst = std::fmax(worst, std::isnan(found[i]) ? HUGE_VAL : std::abs(found[i] - right.values[i]));
      }
      ++number;
      EXPECT_LE(worst, (tolerance * largest) + 1e-7) << "in result " << number;
    }
  }

  struct Expected {
    Sample* sample;
    Numbers right;
    double tolerance;
  };

  std::deque<Sample> samples_;
  std::vector<Expected> expected_;
};

}  // namespace gyre::test
