// One file, since nvcc takes longer to read CUB than to compile most of its kernels.
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "common/algo_call.hpp"
#include "common/cudart.hpp"
#include "cub/ranked_keys.hpp"

namespace gyre::providers {
namespace {

constexpr int threads = 256;

unsigned blocks_for(std::int64_t length) { return (length + threads - 1) / threads; }
__device__ std::int64_t own_element() { return (std::int64_t{blockIdx.x} * threads) + threadIdx.x; }

// The sort is stable, so keys that come last in its order stay behind those that count.
template <class Bits>
__global__ void pad_keys(const Bits* in, Bits* out, std::int64_t length, Integers count, Bits last) {
  if (const std::int64_t i = own_element(); i < length) out[i] = i < count.count_within(length) ? in[i] : last;
}

template <class Bits>
__global__ void mark_kept(const Bits* in, Integers flags, std::uint8_t* marks, std::int64_t length, Integers count) {
  if (const std::int64_t i = own_element(); i < length)
    marks[i] = i < count.count_within(length) && is_kept(in, flags, i);
}

template <class Bits, class Map>
struct ToRank {
  __host__ __device__ Bits operator()(Bits bits) const { return order.rank(bits); }
  Map order;
};

template <class Bits, class Map>
struct FromRank {
  __host__ __device__ Bits operator()(Bits rank) const { return order.bits(rank); }
  Map order;
};

/// An output iterator to a count of either size.
struct CountWriter {
  using iterator_category = std::output_iterator_tag;
  using value_type = std::int64_t;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = const CountWriter&;

  __device__ reference operator*() const { return *this; }
  __device__ void operator=(std::int64_t value) const { count.set(value); }

  Integers count;
};

/// Each algorithm is queued by the same code that sizes its workspace, as CUB's are: with no workspace, it only counts.
class Queue {
 public:
  Queue(const AlgoCall& call, void* workspace, std::size_t bytes, cudaStream_t stream)
      : call_(call),
        length_(static_cast<int>(call.length)),
        workspace_(static_cast<std::byte*>(workspace)),
        bytes_(bytes),
        stream_(stream) {}

  /// Gives the bytes of workspace that it needs.
  std::size_t run() {
    if (call_.algorithm <= Algorithm::exclusive_scan) {
      call_.with_combiner(cuda::std::plus<>(), [&](auto start, auto combine) { scan(start, combine); });
    } else {
      call_.with_bits([&]<class Bits>(Bits) {
        if (call_.algorithm != Algorithm::sort) return compact<Bits>();
        with_cheapest(Order<Bits>(call_.type, call_.descending), [&](auto order) {
          if (call_.value_bytes == 0) return sort<Bits, cub::NullType>(order);
          return call_.value_bytes == 4 ? sort<Bits, std::uint32_t>(order) : sort<Bits, std::uint64_t>(order);
        });
      });
    }
    return used_;
  }

 private:
  [[nodiscard]] bool is_sizing() const { return workspace_ == nullptr; }

  template <class Bits>
  void with_cheapest(Order<Bits> order, const auto& queue) const {
    if constexpr (sizeof(Bits) == 8) {
      if (call_.type < Type::f32) return queue(IntegerOrder<Bits>(order));
    }
    queue(order);
  }

  template <class T>
  T* take_array() {
    const std::size_t first = std::exchange(used_, used_ + aligned(length_ * sizeof(T)));
    return is_sizing() ? nullptr : reinterpret_cast<T*>(workspace_ + first);
  }

  void with_the_rest(const char* name, const auto& queue) {
    std::size_t bytes = is_sizing() ? 0 : bytes_ - used_;
    check(queue(is_sizing() ? nullptr : workspace_ + used_, bytes), name);
    used_ += bytes;
  }

  template <class... Parameter>
  void for_each_element(void (*kernel)(Parameter...), std::type_identity_t<Parameter>... arguments) const {
    if (is_sizing() || length_ == 0) return;
    kernel<<<blocks_for(length_), threads, 0, stream_>>>(arguments...);
    check(cudaGetLastError(), "a launch");
  }

  void copy_unless_there(void* to, const void* from, std::size_t element_bytes) const {
    if (to != from) queue_copy(to, from, length_ * element_bytes, stream_);
  }

  template <class T>
  void scan(T start, cuda::std::plus<> plus) {
    scan(static_cast<T*>(call_.in), static_cast<T*>(call_.out), start, plus);
  }

  // As the least of ranks, since CUB is tuned for its own operators.
  template <class Bits>
  void scan(Bits start, Order<Bits> order) {
    with_cheapest(order, [&]<class Map>(Map map) {
      scan(thrust::make_transform_iterator(static_cast<Bits*>(call_.in), ToRank<Bits, Map>{map}),
           thrust::make_transform_output_iterator(static_cast<Bits*>(call_.out), FromRank<Bits, Map>{map}),
           order.rank(start), cuda::minimum<>());
    });
  }

  void scan(auto in, auto out, auto start, auto combine) {
    with_the_rest("cub::DeviceScan", [&](void* room, std::size_t& bytes) {
      return call_.algorithm == Algorithm::inclusive_scan
                 ? cub::DeviceScan::InclusiveScanInit(room, bytes, in, out, combine, start, length_, stream_)
                 : cub::DeviceScan::ExclusiveScan(room, bytes, in, out, combine, start, length_, stream_);
    });
  }

  template <class Bits, class Value, class Map>
  void sort(Map order) {
    using Key = RankedKey<Bits, Map>;
    constexpr bool has_values = !std::is_same_v<Value, cub::NullType>;
    const Ranking<Bits, Map> ranking{order};
    auto* out = static_cast<Key*>(call_.out);
    auto* values_out = static_cast<Value*>(call_.values_out);
    if (!call_.is_in_place && !call_.has_count()) {
      return with_the_rest("cub::DeviceRadixSort", [&](void* room, std::size_t& bytes) {
        return cub::DeviceRadixSort::SortPairs(room, bytes, static_cast<const Key*>(call_.in), out,
                                               static_cast<const Value*>(call_.values), values_out, length_, ranking,
                                               stream_);
      });
    }
    // These start in the outputs, and go to the workspace and back.
    if (call_.has_count()) {
      for_each_element(pad_keys<Bits>, static_cast<const Bits*>(call_.in), static_cast<Bits*>(call_.out), length_,
                       call_.count, ranking.order.last_key());
    } else {
      copy_unless_there(out, call_.in, sizeof(Key));
    }
    copy_unless_there(values_out, call_.values, sizeof(Value));
    cub::DoubleBuffer<Key> keys(out, take_array<Key>());
    cub::DoubleBuffer<Value> values(values_out, has_values ? take_array<Value>() : nullptr);
    with_the_rest("cub::DeviceRadixSort", [&](void* room, std::size_t& bytes) {
      return cub::DeviceRadixSort::SortPairs(room, bytes, keys, values, length_, ranking, stream_);
    });
    copy_unless_there(out, keys.Current(), sizeof(Key));
    copy_unless_there(values_out, values.Current(), sizeof(Value));
  }

  template <class Bits>
  void compact() {
    const auto* in = static_cast<const Bits*>(call_.in);
    auto* out = static_cast<Bits*>(call_.out);
    const CountWriter kept{call_.kept};
    if (call_.algorithm == Algorithm::unique && !call_.has_count()) {
      return with_the_rest("cub::DeviceSelect", [&](void* room, std::size_t& bytes) {
        return cub::DeviceSelect::Unique(room, bytes, in, out, kept, length_, stream_);
      });
    }
    auto* marks = static_cast<std::uint8_t*>(call_.flags.data);
    if (call_.has_count() || size_of(call_.flags.type) != 1) {
      marks = take_array<std::uint8_t>();
      for_each_element(mark_kept<Bits>, in, call_.flags, marks, length_, call_.count);
    }
    with_the_rest("cub::DeviceSelect", [&](void* room, std::size_t& bytes) {
      return cub::DeviceSelect::Flagged(room, bytes, in, marks, out, kept, length_, stream_);
    });
  }

  const AlgoCall& call_;
  int length_;
  std::byte* workspace_;
  std::size_t bytes_;
  cudaStream_t stream_;
  std::size_t used_ = 0;
};

class Prepared final : public PreparedCall {
 public:
  explicit Prepared(const Call& call) : call_(call) {
    if (call_.length > INT32_MAX) throw Declined("it takes fewer than 2^31 elements");
    workspace_bytes = std::max<std::size_t>(Queue(call_, nullptr, 0, nullptr).run(), 1);
  }

  void run(const RunArguments& arguments) override {
    call_.bind(arguments);
    Queue(call_, arguments.workspace, workspace_bytes, stream_of(arguments)).run();
  }

 private:
  AlgoCall call_;
};

class Cub final : public Provider {
 public:
  [[nodiscard]] std::string name() const override { return "nvidia/cub"; }

  [[nodiscard]] std::string version() const override {
    return std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION) + "." +
           std::to_string(CUB_SUBMINOR_VERSION);
  }

  std::unique_ptr<PreparedCall> prepare(const Call& call, ProviderContext& /*context*/) override {
    return std::make_unique<Prepared>(call);
  }
};

}  // namespace
}  // namespace gyre::providers

extern "C" const gyre::ProviderModule gyre_provider = gyre::ProviderModule::of<gyre::providers::Cub>();
