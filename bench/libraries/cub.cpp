#include "libraries/cub.hpp"

#include <gyre/algo.hpp>

#include "libraries/race.hpp"

namespace bench {
namespace {

namespace algo = gyre::algo;

// Half of the flags are set, and half of the keys repeat the one before.
void draw(std::span<float> floats, std::span<std::int64_t> keys, std::span<std::uint8_t> flags) {
  for (auto i : gyre::parallel(floats.size())) {
    const auto bits = [](std::int64_t seed) { return gyre::Random(1, seed).uniform<double>() - 0.5; };
    floats[i] = static_cast<float>(bits(i));
    keys[i] = static_cast<std::int64_t>(bits(i / 2) * 0x1p63) + i / 2;
    flags[i] = bits(i) > 0 ? 1 : 0;
  }
}

void race_length(Race& race, int length) {
  const gyre::DeviceArray<float> floats(race.device, length);
  const gyre::DeviceArray<float> floats_out(race.device, length);
  const gyre::DeviceArray<std::int64_t> keys(race.device, length);
  const gyre::DeviceArray<std::int64_t> keys_out(race.device, length);
  const gyre::DeviceArray<std::uint8_t> flags(race.device, length);
  const gyre::DeviceArray<int> kept(race.device, 1);
  gyre::Plan(gyre::TaskGraph("data").task("draw", draw, floats, keys, flags), {.device = race.device}).execute();

  const auto run = [&](const std::string& title, const gyre::LibraryCall& call, auto direct, const auto&... arrays) {
    CubCall cub{.room = nullptr, .bytes = 0, .length = length, .stream = race.stream.get()};
    const auto queue = [&] { check((cub.*direct)(arrays.address()...)); };
    queue();
    const auto room = allocate(cub.bytes);
    cub.room = room.get();
    race.run(title + ", " + std::to_string(length), call, {queue});
  };
  run("inclusive sum of floats", algo::inclusive_scan(floats, floats_out), &CubCall::inclusive_sum, floats, floats_out);
  run("exclusive max of int64", algo::exclusive_scan(keys, keys_out, {.combine = algo::Combine::max}),
      &CubCall::exclusive_max, keys, keys_out);
  run("sort of floats", algo::sort(floats, floats_out), &CubCall::sort, floats, floats_out);
  run("descending sort of int64 with floats", algo::sort(keys, floats, keys_out, floats_out, {.descending = true}),
      &CubCall::sort_descending, keys, floats, keys_out, floats_out);
  run("select of floats", algo::select(floats, flags, floats_out, kept), &CubCall::select, floats, flags, floats_out,
      kept);
  run("unique of int64", algo::unique(keys, keys_out, kept), &CubCall::unique, keys, keys_out, kept);
}

void race_cub(Race& race) {
  for (const int length : {2000, 1 << 18, 1 << 26}) race_length(race, length);
}

const Family family("cub", race_cub);

}  // namespace
}  // namespace bench
