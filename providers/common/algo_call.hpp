// What the providers of the family "algo" share, so that their results are the same. Kernels call what is constexpr.
#pragma once

#include <gyre/provider.hpp>
#include <limits>

namespace gyre::providers {

/// Maps the bits of numbers, one to one, to unsigned ranks in the order of a sort. One instantiation then serves every
/// type of a size in both directions.
template <class Bits>
class Order {
 public:
  constexpr Order() = default;
  constexpr Order(Type type, bool descending) {
    const bool is_real = type >= Type::f32;
    negative_ = is_real ? ~sign : 0;
    flip_ = (type == Type::u32 || type == Type::u64 ? 0 : sign) ^ (descending ? last : 0);
    nans_ = is_real ? (Bits{1} << (sizeof(Bits) == 4 ? 23 : 52)) - 1 : 0;
  }

  /// The NaNs of one sign would come first, and the subtraction takes them round to the end.
  [[nodiscard]] constexpr Bits rank(Bits bits) const { return (mirror(bits) ^ flip_) - nans_; }
  [[nodiscard]] constexpr Bits bits(Bits rank) const { return mirror((rank + nans_) ^ flip_); }
  [[nodiscard]] constexpr Bits last_key() const { return bits(last); }
  [[nodiscard]] constexpr Bits last_number() const { return bits(last - (2 * nans_)); }
  /// The earlier of the two.
  constexpr Bits operator()(Bits a, Bits b) const { return rank(b) < rank(a) ? b : a; }

 private:
  static constexpr Bits last = std::numeric_limits<Bits>::max();
  static constexpr Bits sign = last - (last / 2);

  // Negative floats count away from zero.
  [[nodiscard]] constexpr Bits mirror(Bits bits) const {
    return bits ^
           (static_cast<Bits>(static_cast<std::make_signed_t<Bits>>(bits) >> (8 * sizeof(Bits) - 1)) & negative_);
  }

  Bits negative_ = 0;
  Bits flip_ = 0;
  Bits nans_ = 0;
};

/// Integers of a type that is known when the call runs.
struct Integers {
  [[nodiscard]] constexpr std::int64_t operator[](std::int64_t i) const {
    if (type <= Type::u8) return static_cast<const std::uint8_t*>(data)[i];
    if (type == Type::i32) return static_cast<const std::int32_t*>(data)[i];
    if (type == Type::u32) return static_cast<const std::uint32_t*>(data)[i];
    return static_cast<const std::int64_t*>(data)[i];
  }

  /// As a count, which may be absent, of at most `length`.
  [[nodiscard]] constexpr std::int64_t count_within(std::int64_t length) const {
    if (data == nullptr) return length;
    const std::int64_t count = (*this)[0];
    if (count < 0) return type == Type::u64 ? length : 0;
    return count < length ? count : length;
  }

  constexpr void set(std::int64_t value) const {
    if (type <= Type::u32) {
      *static_cast<std::int32_t*>(data) = static_cast<std::int32_t>(value);
    } else {
      *static_cast<std::int64_t*>(data) = value;
    }
  }

  void* data = nullptr;
  Type type = Type::i64;
};

enum class Algorithm : std::uint8_t { inclusive_scan, exclusive_scan, sort, select, unique };

struct AlgoCall {
  explicit AlgoCall(const Call& call)
      : algorithm(algorithm_of(call)),
        type(call["in"].type),
        length(call["in"].count()),
        is_sum(call.attributes.get<std::string>("combine") == "sum"),
        descending(call.attributes.flag("descending") || call.attributes.get<std::string>("combine") == "max"),
        value_bytes(call.find("values") >= 0 ? size_of(call["values"].type) : 0),
        is_in_place(std::ranges::any_of(call.tensors, [](const Tensor& one) { return one.same_as >= 0; })),
        places_{call.find("values"), call.find("values_out"), call.find("flags"), call.find("count"),
                call.find("kept")} {
    for (const auto& [name, integers] : {std::pair("flags", &flags), {"count", &count}, {"kept", &kept}}) {
      if (call.find(name) >= 0) integers->type = call[name].type;
    }
  }

  /// Sets the addresses, which are null for the tensors that it lacks.
  void bind(const RunArguments& arguments) {
    in = arguments.tensors[0];
    out = arguments.tensors[1];
    const std::array addresses{&values, &values_out, &flags.data, &count.data, &kept.data};
    for (std::size_t i = 0; i < addresses.size(); ++i) *addresses[i] = arguments.at<void>(places_[i]);
  }

  /// Calls `use` with a value of the unsigned type that has the size of an element.
  void with_bits(const auto& use) const {
    if (size_of(type) == 4) return use(std::uint32_t{0});
    use(std::uint64_t{0});
  }

  /// Calls `scan(start, combine)`, where `start` has the type that the elements are to be read as.
  void with_combiner(const auto& plus, const auto& scan) const {
    with_bits([&]<class Bits>(Bits zero) {
      const Order<Bits> order(type, descending);
      if (!is_sum) return scan(order.last_number(), order);
      if (type < Type::f32) return scan(zero, plus);
      return scan(std::conditional_t<sizeof(Bits) == 4, float, double>(), plus);
    });
  }

  [[nodiscard]] bool has_count() const { return places_[3] >= 0; }

  Algorithm algorithm;
  Type type;
  std::int64_t length;
  bool is_sum;
  bool descending;
  std::size_t value_bytes;
  bool is_in_place;

  void* in = nullptr;
  void* out = nullptr;
  void* values = nullptr;
  void* values_out = nullptr;
  Integers flags;
  Integers count;
  Integers kept;

 private:
  static Algorithm algorithm_of(const Call& call) {
    constexpr std::array names{"algo.inclusive_scan", "algo.exclusive_scan", "algo.sort", "algo.select", "algo.unique"};
    const auto number = std::ranges::find(names, call.operation) - names.begin();
    if (number == std::ssize(names)) throw Declined("it has no such operation");
    if (!call.tuning.empty()) throw std::invalid_argument("it takes no tuning");
    return static_cast<Algorithm>(number);
  }

  std::array<int, 5> places_;
};

/// Whether compaction keeps an element. With no flags, it keeps the first of each run.
template <class Bits>
constexpr bool is_kept(const Bits* in, const Integers& flags, std::int64_t i) {
  return flags.data != nullptr ? flags[i] != 0 : i == 0 || in[i] != in[i - 1];
}

}  // namespace gyre::providers
