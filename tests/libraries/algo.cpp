// Scans, sorts and compaction against the standard library. Elements are handled as bits, so that NaN and -0.0 compare.
#include <bit>
#include <cstring>
#include <gyre/algo.hpp>

#include "support/library_fixture.hpp"

namespace gyre::test {
namespace {

using algo::Combine;
using Bits = std::vector<std::uint64_t>;

/// An array of any type, one element into its buffer and so badly aligned.
class Column {
 public:
  template <class T>
  explicit Column(const Array<T>& array)
      : operand(strided(array, {static_cast<Index>(array.size()) - 1}, {1}, 1)),
        value([](std::uint64_t bits) -> long double { return std::bit_cast<T>(static_cast<Unsigned<T>>(bits)); }),
        bits_of([](long double number) -> std::uint64_t { return std::bit_cast<Unsigned<T>>(static_cast<T>(number)); }),
        highest(std::is_integral_v<T> ? std::numeric_limits<T>::max() : std::numeric_limits<T>::infinity()),
        lowest(std::is_integral_v<T> ? std::numeric_limits<T>::min() : -highest),
        bytes_(reinterpret_cast<std::byte*>(array.data() + 1)),
        width_(sizeof(T)) {}

  [[nodiscard]] Bits read(Index count) const {
    Bits all(count);
    for (Index i = 0; i < count; ++i) std::memcpy(&all[i], bytes_ + (i * width_), width_);
    return all;
  }
  void write(const Bits& all) const {
    for (std::size_t i = 0; i < all.size(); ++i) std::memcpy(bytes_ + (i * width_), &all[i], width_);
  }

  [[nodiscard]] bool precedes(std::uint64_t a, std::uint64_t b, bool descending) const {
    const auto key = [&](std::uint64_t bits) {
      const long double number = descending ? -value(bits) : value(bits);
      return std::isnan(number) ? std::tuple(true, 0.0L, false) : std::tuple(false, number, !std::signbit(number));
    };
    return key(a) < key(b);
  }

  Operand operand;
  long double (*value)(std::uint64_t);
  std::uint64_t (*bits_of)(long double);
  long double highest;
  long double lowest;

 private:
  template <class T>
  using Unsigned = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

  std::byte* bytes_;
  std::size_t width_;
};

template <class T>
Column column_of(Index length) {
  return Column(Array<T>(length + 1));
}

constexpr std::array every_type{column_of<std::int32_t>,  column_of<std::uint32_t>, column_of<std::int64_t>,
                                column_of<std::uint64_t>, column_of<float>,         column_of<double>};
// One tile of a GPU, and several of those and of the CPU's pieces.
constexpr std::array<Index, 4> lengths{0, 1, 997, 70'001};

class Algo : public LibraryTest {
 protected:
  void SetUp() override {
    LibraryTest::SetUp();
    if (!IsSkipped() && !missing("algo").empty()) GTEST_SKIP() << missing("algo");
  }

  /// Fills it from a few hundred numbers over the type's range, so that many are equal. Floats get NaN of one sign.
  Bits fill(const Column& column, bool is_nan_negative = false) {
    const bool is_real = std::isinf(column.highest);
    Bits pool;
    for (const long double number : {column.highest, column.lowest, 0.0L, -0.0L})
      pool.push_back(column.bits_of(number));
    if (is_real) pool.push_back(column.bits_of(is_nan_negative ? -NAN : NAN));
    for (const double part : random<double>(300, 0, 1))
      pool.push_back(column.bits_of(is_real ? std::sinh(160 * (part - 0.5))
                                            : column.lowest + (part * (column.highest - column.lowest))));
    Bits all;
    for (const int place : random<int>(column.operand.extent(0), 0, static_cast<double>(pool.size() - 1)))
      all.push_back(pool[place]);
    column.write(all);
    return all;
  }

  void expect(const LibraryCall& call, const std::function<void()>& check, const std::function<void()>& reset = [] {}) {
    SCOPED_TRACE(call.call().operation + " of " + describe(call.call()["in"]));
    replay(TaskGraph("t").library_task("algo", call), check, reset);
  }

  void expect_scans(const Column& in, const Column& out, const Bits& given, const Bits& totals, Combine combine) {
    const Index length = std::ssize(given);
    expect(
        algo::inclusive_scan(in.operand, out.operand, {.combine = combine}),
        [&] { EXPECT_EQ(out.read(length), Bits(totals.begin() + 1, totals.end())); }, [&] { in.write(given); });
    expect(
        algo::exclusive_scan(in.operand, in.operand, {.combine = combine}),
        [&] { EXPECT_EQ(in.read(length), Bits(totals.begin(), totals.end() - 1)); }, [&] { in.write(given); });
  }

  /// With no `values`, of keys alone.
  void expect_sort(const Column& in, const Column& out, const Column* values, const Column* values_out,
                   const algo::SortOptions& options, Index count, bool is_nan_negative) {
    const Bits given = fill(in, is_nan_negative);
    Bits places(given.size());
    std::iota(places.begin(), places.end(), 0);
    Bits order(places.begin(), places.begin() + count);
    std::ranges::sort(order, [&](auto a, auto b) {
      return given[a] == given[b] ? a < b : in.precedes(given[a], given[b], options.descending);
    });
    Bits sorted;
    for (const std::uint64_t place : order) sorted.push_back(given[place]);
    expect(
        values != nullptr ? algo::sort(in.operand, values->operand, out.operand, values_out->operand, options)
                          : algo::sort(in.operand, out.operand, options),
        [&] {
          EXPECT_EQ(out.read(count), sorted);
          EXPECT_TRUE(values == nullptr || values_out->read(count) == order);
          EXPECT_TRUE(&in == &out || in.read(std::ssize(given)) == given);
        },
        [&] {
          in.write(given);
          if (values != nullptr) values->write(places);
        });
  }
};
GYRE_ON_EVERY_DEVICE(Algo);

TEST_P(Algo, SumsOfEveryTypeAndIntegersWrapAround) {
  for (const auto make : every_type) {
    for (const Index length : lengths) {
      const Column in = make(length);
      const Column out = make(length);
      const bool is_real = std::isinf(in.highest);
      Bits given = fill(in);
      Bits totals{0};
      // Small whole numbers add up exactly in any order.
      const std::vector<int> small = random<int>(length, -50, 50);
      for (Index i = 0; i < length; ++i) {
        if (is_real) given[i] = in.bits_of(small[i]);
        const std::uint64_t mask = UINT64_MAX >> (64 - (8 * size_of(in.operand.type())));
        totals.push_back(is_real ? in.bits_of(in.value(totals.back()) + small[i]) : (totals.back() + given[i]) & mask);
      }
      expect_scans(in, out, given, totals, Combine::sum);
    }
  }
}

TEST_P(Algo, MinimaAndMaximaSkipNan) {
  for (const auto make : every_type) {
    for (const bool is_max : {false, true}) {
      const Column in = make(lengths.back());
      Bits given = fill(in, is_max);
      // Sorted runs keep the extreme moving.
      for (std::size_t i = 0; i < given.size(); ++i) {
        if (std::abs(in.value(given[i])) > i) given[i] = in.bits_of(is_max ? i / 2 : given.size() - i);
      }
      Bits totals{in.bits_of(is_max ? in.lowest : in.highest)};
      for (const std::uint64_t bits : given)
        totals.push_back(in.precedes(bits, totals.back(), is_max) ? bits : totals.back());
      expect_scans(in, make(lengths.back()), given, totals, is_max ? Combine::max : Combine::min);
    }
  }
}

TEST_P(Algo, SortsAreStableInBothDirections) {
  unsigned round = 0;
  for (const auto make : every_type) {
    for (const Index length : {0, 1, 997, 998, 999, 33'001, 33'002, 33'003}) {
      const auto make_values = every_type[length % 3 == 1 ? 4 : 2];
      const Column values = make_values(length);
      const Column values_out = make_values(length);
      ++round;
      expect_sort(make(length), make(length), length % 3 != 0 ? &values : nullptr, &values_out,
                  {.descending = round % 2 == 0}, length, round % 4 < 2);
    }
  }
}

TEST_P(Algo, SortsInPlaceAndUpToACountOnTheDevice) {
  const Scalar<int> count;
  for (const Index length : {997, 33'001}) {
    const Column floats = column_of<float>(length);
    const Column wide = column_of<std::int64_t>(length);
    const Column other = column_of<std::int64_t>(length);
    expect_sort(floats, floats, nullptr, nullptr, {}, length, true);
    expect_sort(floats, floats, &wide, &other, {.descending = true}, length, false);
    expect_sort(wide, other, &floats, &floats, {}, length, false);
    for (const int given : {-3, 500, 40'000}) {
      count.set(given);
      const Index used = std::clamp<Index>(given, 0, length);
      expect_sort(wide, other, &floats, &floats, {.count = count}, used, false);
      expect_sort(floats, floats, nullptr, nullptr, {.descending = true, .count = count}, used, true);
    }
  }
}

TEST_P(Algo, SelectAndUniqueKeepTheOrderAndTheRestOfTheOutput) {
  const Scalar<std::int64_t> count;
  const Scalar<std::int64_t> kept;
  for (unsigned variant = 0; variant < 12 * lengths.size(); ++variant) {
    const Index length = lengths[variant / 12];
    const auto make = every_type[4 + (variant % 2)];
    const Column in = make(length);
    const Column out = make(length);
    const bool has_count = variant / 2 % 2 != 0;
    const unsigned kind = variant / 4 % 3;  // Unique, or flags of either size.
    count.set(has_count ? length * 2 / 3 : length);
    const std::vector<std::uint8_t> flags = random<std::uint8_t>(length, 0, 2);
    std::vector<std::int64_t> wide_flags(length);
    Bits given = fill(in);
    const Bits before = fill(out);
    Bits expected = before;
    Index total = 0;
    for (Index i = 0; i < count.get(); ++i) {
      wide_flags[i] = std::int64_t{flags[i]} << 40;
      if (i > 0 && flags[i] == 1) given[i] = given[i - 1];
      if (kind == 0 ? i == 0 || given[i] != given[i - 1] : flags[i] != 0) expected[total++] = given[i];
    }
    in.write(given);
    const algo::SelectOptions options{.count = has_count ? std::optional<Operand>(count) : std::nullopt};
    expect(
        kind == 0
            ? algo::unique(in.operand, out.operand, kept, options)
            : algo::select(in.operand, kind == 1 ? Operand(flags) : Operand(wide_flags), out.operand, kept, options),
        [&] {
          EXPECT_EQ(kept.get(), total);
          EXPECT_EQ(out.read(length), expected);
        },
        [&] {
          kept.set(-1);
          out.write(before);
        });
  }
}

void mark_odd(In<int> values, Out<bool> flags) {
  for (auto i : parallel(values.size())) flags[i] = values[i] % 2 != 0;
}

void copy_first(In<int> from, int count, Out<int> to) {
  for (auto i : parallel(count)) to[i] = from[i];
}

TEST_P(Algo, CountsGoFromTaskToTaskInTwoChainsAtOnce) {
  constexpr Index length = 5000;
  std::array<std::vector<int>, 2> values{std::vector<int>(length), std::vector<int>(length)};
  std::array results = values;
  TaskGraph graph("t");
  for (const int chain : {0, 1}) {
    const auto flags = graph.temp<bool>(length);
    const auto odd = graph.temp<int>(length);
    const auto distinct = graph.temp<int>(length);
    const auto odd_count = graph.temp<int>(1);
    const auto distinct_count = graph.temp<int>(1);
    const std::string name = std::to_string(chain);
    graph.task("mark" + name, mark_odd, values[chain], flags)
        .library_task("select" + name, algo::select(values[chain], flags, odd, odd_count))
        .library_task("sort" + name, algo::sort(odd, odd, {.count = odd_count}))
        .library_task("unique" + name, algo::unique(odd, distinct, distinct_count, {.count = odd_count}))
        .task("copy" + name, copy_first, distinct, distinct_count, results[chain]);
  }
  int limit = 0;
  replay(
      graph,
      [&] {
        std::vector<int> expected(length);
        for (int i = 0; i < limit / 2; ++i) expected[i] = (2 * i) + 1;
        EXPECT_EQ(results, (std::array{expected, expected}));
      },
      [&] {
        limit += 40;
        for (auto& chain : values) std::ranges::copy(random<int>(length, 0, limit), chain.begin());
      });
}

TEST(AlgoCalls, AreCheckedWhenTheyAreMade) {
  std::vector<float> four(4);
  std::vector<int> ints(4);
  std::vector<std::uint8_t> bytes(4);
  std::vector<int> one(1);
  const Operand two = strided(four, {2}, {2});
  EXPECT_TRUE(fails_with({"algo.sort: in and out must have one type", "int32[4]"}, [&] { algo::sort(four, ints); }));
  EXPECT_TRUE(fails_with({"32 or 64 bits", "uint8[4]"}, [&] { algo::inclusive_scan(bytes, bytes); }));
  EXPECT_TRUE(fails_with({"no gaps", "strides (2)"}, [&] { algo::exclusive_scan(two, two); }));
  EXPECT_TRUE(fails_with({"one length", "values is int32[1]"}, [&] { algo::sort(four, one, four, one); }));
  EXPECT_TRUE(fails_with({"count must be one integer"}, [&] { algo::sort(four, four, {.count = ints}); }));
  EXPECT_TRUE(fails_with({"flags must be"}, [&] { algo::select(ints, four, ints, one); }));
  EXPECT_TRUE(fails_with({"out overlaps in"}, [&] {
    Plan(TaskGraph("t").library_task("unique", algo::unique(four, four, one)), {.device = gyre::device("cpu")})
        .execute();
  }));
}

}  // namespace
}  // namespace gyre::test
