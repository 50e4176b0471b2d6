// The interface between Gyre and providers, through one that the test registers.
#include <dlfcn.h>

#include <gyre/blas.hpp>
#include <gyre/dnn.hpp>
#include <gyre/fft.hpp>
#include <gyre/provider.hpp>
#include <gyre/random_fill.hpp>
#include <gyre/sparse.hpp>
#include <mutex>
#include <thread>

#include "support/library_fixture.hpp"

namespace gyre::test {
namespace {

// Writes how often it has been run, or captured.
class Counter final : public PreparedCall {
 public:
  Counter(const Call& call, int start)
      : count_(call.tensors[0].count()), runs_(start), fails_(call.attributes.flag("fails")) {
    workspace_bytes = call.attributes.get<std::int64_t>("workspace");
    can_capture = !call.attributes.flag("stays_out");
  }

  void run(const RunArguments& arguments) override {
    if (fails_) throw std::runtime_error("out of luck");
    if (workspace_bytes != 0 && arguments.workspace == nullptr) throw std::logic_error("no workspace");
    ++runs_;
    if (arguments.stream == nullptr) {
      std::fill_n(arguments.at<int>(0), count_, runs_);
      return;
    }
    using Fill = int(void*, int, std::size_t, void*);
    static auto* const fill = reinterpret_cast<Fill*>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemsetD32Async"));
    if (fill(arguments.tensors[0], runs_, count_, arguments.stream) != 0) throw std::runtime_error("the fill failed");
  }

 private:
  std::int64_t count_;
  int runs_;
  bool fails_;
};

class Counting final : public Provider {
 public:
  Counting(std::string name, int start) : name_(std::move(name)), start_(start) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] std::string version() const override { return "1.2"; }

  std::unique_ptr<PreparedCall> prepare(const Call& call, ProviderContext& /*context*/) override {
    if (call.tensors[0].count() > start_) throw Declined("too long");
    if (call.tuning.flag("broken")) throw std::runtime_error("no handle");
    return std::make_unique<Counter>(call, start_);
  }

 private:
  std::string name_;
  int start_;
};

LibraryCall count(const Operand& y, const Attributes& attributes = {}) {
  LibraryCall call("counting.count");
  call.add("y", Use::write, y);
  for (const auto& [name, value] : attributes) call.set(name, value);
  return call;
}

class Providers : public LibraryTest {
 protected:
  Providers() {
    static std::once_flag once;
    std::call_once(once, [] {
      for (const char* kind : {"cpu", "cuda"}) {
        register_provider(kind, "counting", std::make_shared<Counting>("large", 100));
        register_provider(kind, "counting", std::make_shared<Counting>("small", 10));
      }
    });
  }

  void run_call(const LibraryCall& call) { run(TaskGraph("t").library_task("call", call)); }

  std::vector<int> y = zeros<int>(10);
};
GYRE_WITH_AND_WITHOUT_COPIES(Providers);

TEST_P(Providers, AreAskedInTurnOrPinned) {
  run_call(count(y));
  EXPECT_EQ(y[9], 11);
  run_call(count(y).on("large"));
  EXPECT_EQ(y[9], 101);
  y.resize(50);
  EXPECT_TRUE(says(plan(TaskGraph("t").library_task("call", count(y))).explain(), {"counting.count of large"}));
}

TEST_P(Providers, WhyNoneServesIsSaid) {
  y.resize(101);
  EXPECT_TRUE(
      fails_with({"t.call", device().id(), "no provider serves counting.count", "small: too long", "large: too long"},
                 [&] { run_call(count(y)); }));
  EXPECT_TRUE(fails_with({"called \"tiny\"", "small is there"}, [&] { run_call(count(y).on("tiny")); }));
  LibraryCall unknown("nothing.here");
  unknown.add("y", Use::write, y);
  EXPECT_TRUE(fails_with({"nothing.here", "GYRE_PROVIDER_PATH"}, [&] { run_call(unknown); }));
}

TEST_P(Providers, ALibrarysErrorNamesTheTaskAndTheCall) {
  EXPECT_TRUE(fails_with({"t.call", "small failed to prepare counting.count: no handle"},
                         [&] { run_call(count(y).on("small", {{"broken", 1}})); }));
  Plan planned = plan(TaskGraph("t").library_task("call", count(y, {{"fails", 1}})));
  EXPECT_TRUE(fails_with({"t.call", "counting.count of small: out of luck"}, [&] { planned.execute(); }));
  if (device().is_gpu()) EXPECT_TRUE(fails_with({"t.call", "out of luck"}, [&] { planned.warm_up(); }));
}

TEST_P(Providers, ACallThatCannotBeCapturedRunsBetweenGraphs) {
  auto other = zeros<int>(10);
  TaskGraph graph("t");
  graph.repeat(5, [&] { graph.task("before", increment, other); }).task("copy", twice, other, y);
  graph.library_task("call", count(y, {{"stays_out", 1}})).repeat(5, [&] { graph.task("after", increment, y); });
  Plan planned = plan(graph);
  for (int execution = 1; execution <= 4; ++execution) {
    planned.execute();
    EXPECT_EQ(y[0], 15 + execution);
  }
  EXPECT_EQ(planned.stats().cuda_graphs, on_gpu(2));
  other.resize(20);
  planned.execute();
  EXPECT_EQ(y[0], 20) << "the call keeps its state when the plan is made again";
}

TEST_P(Providers, CallsInARowShareAWorkspaceAndOthersDoNot) {
  auto other = zeros<int>(10);
  const Attributes needy{{"workspace", 1 << 20}};
  TaskGraph graph("t");
  graph.library_task("a", count(y, needy)).library_task("b", count(y, needy)).library_task("c", count(y, needy));
  EXPECT_EQ(plan(graph).stats().temp_bytes, 1 << 20);
  Plan planned = plan(graph.library_task("beside", count(other, needy)));
  EXPECT_EQ(planned.stats().temp_bytes, 2 << 20);
  planned.execute();
  EXPECT_EQ(planned.stats().bytes_to_device, 0);
}

TEST_P(Providers, AShapeIsFixed) {
  Plan planned = plan(TaskGraph("t").library_task("call", count(y)));
  y.resize(5);
  EXPECT_TRUE(fails_with({"t.call", "has 5 elements", "calls for 10"}, [&] { planned.execute(); }));
}

class BuiltInProviders : public LibraryTest {
 protected:
  // Each call but the fill gives `size` ones. The threads' sizes differ, so that all of them time algorithms.
  void build_run_and_destroy(std::int64_t size) {
    std::vector<float> ones(size * 2, 1);
    std::vector<int> steps(size + 1);
    std::iota(steps.begin(), steps.end(), 0);
    std::vector<std::complex<float>> pulse((size / 2) + 1);
    pulse[0] = 1;
    const auto part = [&](const Shape& shape) { return strided(ones, shape, packed_strides(shape)); };
    const sparse::CsrMatrix identity(size, size, steps, strided(steps, {size}, {1}), part({size}));
    std::vector results(5, std::vector<float>(size));
    std::vector<float> noise(size);
    TaskGraph graph("t");
    graph.library_task("gemm", blas::gemm(part({size, 2}), part({2, 1}), tensor(results[0], {size, 1}), {.alpha = 0.5}))
        .library_task("fft", fft::inverse(pulse, results[1]))
        .library_task("spmv", sparse::spmv(identity, part({size}), results[2]))
        .library_task("solve", sparse::solve_triangular(identity, part({size}), results[3]))
        .library_task("convolve",
                      dnn::convolution(part({1, 1, 1, size}), part({1, 1, 1, 1}), tensor(results[4], {1, 1, 1, size})))
        .library_task("fill", random::uniform(noise));
    const auto check = [&] {
      for (std::vector<float>& result : results)
        EXPECT_TRUE(same(std::exchange(result, zeros<float>(size)), std::vector<float>(size, 1)));
    };
    for (int round = 0; round < 10; ++round) EXPECT_NO_THROW(replay(graph, check));
  }
};
GYRE_ON_EVERY_DEVICE(BuiltInProviders);

TEST_P(BuiltInProviders, ServePlansThatComeAndGoOnManyThreads) {
  for (const char* family : {"blas", "dnn", "fft", "random", "sparse"}) {
    if (const std::string why = missing(family); !why.empty()) GTEST_SKIP() << why;
  }
  std::vector<std::jthread> threads;
  for (const int size : {8, 16, 32, 64}) threads.emplace_back([this, size] { build_run_and_destroy(size); });
}

class Sleeper final : public PreparedCall {
 public:
  explicit Sleeper(int number) : number_(number) {}

  void run(const RunArguments& arguments) override {
    if (number_ == 1) throw std::runtime_error("unsupported");
    // The fastest is interrupted once.
    std::this_thread::sleep_for(std::chrono::milliseconds(number_ != 3 ? 100 : (++runs_ == 3 ? 300 : 0)));
    arguments.at<int>(0)[0] = number_;
  }

 private:
  int number_;
  int runs_ = 0;
};

class Choosing final : public Provider {
 public:
  [[nodiscard]] std::string name() const override { return "choosing"; }
  [[nodiscard]] std::string version() const override { return "1"; }

  std::unique_ptr<PreparedCall> prepare(const Call& /*call*/, ProviderContext& context) override {
    return context.fastest(4, [&](int number) {
      ++made;
      return number != 2 ? std::make_unique<Sleeper>(number) : nullptr;
    });
  }

  int made = 0;
};

TEST(Algorithms, AreTimedOnScratchDataAndRemembered) {
  const auto provider = std::make_shared<Choosing>();
  register_provider("cpu", "choosing", provider);
  std::vector y{-1};
  LibraryCall call("choosing.one");
  call.add("y", Use::update, y);
  const auto build = [&] { return Plan(TaskGraph("t").library_task("call", call), {.device = device("cpu")}); };
  Plan planned = build();
  EXPECT_EQ(y[0], -1);
  planned.execute();
  EXPECT_EQ(y[0], 3);
  provider->made = 0;
  planned = build();
  EXPECT_EQ(provider->made, 1);
}

TEST(Modules, ThatCannotBeUsedAreListedAndDisableNothingElse) {
  const TemporaryFolder folder;
  const std::filesystem::path family = folder.path() / "cpu/odd";
  create_directories(family);
  write_file(family / "text.so", "no library");
  copy_file(sibling_program("../lib/libgyre-test-shared.so"), family / "plain.so");
  copy_file(sibling_program("../lib/libgyre-test-future.so"), family / "future.so");
  const Outcome outcome = Process({sibling_program("gyre-test-probe"), "diagnose", "1"},
                                  {{"GYRE_PROVIDER_PATH", "/missing::" + folder.path().string()}})
                              .wait();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(says(outcome.output,
                   {"odd on cpu", "text.so: ", "plain.so: it does not export gyre_provider",
                    "future.so: it was built for version " + std::to_string(provider_version + 1), "blas on cpu"}));
  EXPECT_TRUE(fails_with({"version 0"}, [] { register_provider("cpu", "odd", std::make_shared<Choosing>(), 0); }));
}

TEST(Operands, AreCheckedAgainstTheirBuffers) {
  std::vector<float> six(6);
  EXPECT_EQ(permuted(tensor(six, {1, 2, 3}), {2, 0, 1}).describe(), "float[3 x 1 x 2] with strides (1, 6, 3)");
  EXPECT_EQ(column_major(six, 2, 3).layout().strides, (Shape{1, 2}));
  EXPECT_TRUE(fails_with({"tensor: [2 x 2]", "float[6]"}, [&] { tensor(six, {2, 2}); }));
  EXPECT_TRUE(fails_with({"tensor"}, [&] { tensor(six, {-2, -3}); }));
  EXPECT_TRUE(fails_with({"strided", "from element 1"}, [&] { strided(six, {2, 3}, {3, 1}, 1); }));
  EXPECT_TRUE(fails_with({"strided"}, [&] { strided(six, {3}, {INT64_MAX}); }));
  EXPECT_TRUE(fails_with({"permuted"}, [&] { permuted(matrix(six, 2, 3), {0, 0}); }));
  EXPECT_TRUE(fails_with({"family"}, [] { LibraryCall("../up.there"); }));
}

}  // namespace
}  // namespace gyre::test
