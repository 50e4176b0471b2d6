// What `Array` and `DeviceArray` are made of.
#include "runtime/memory.hpp"

#include <gyre/detail/storage.hpp>
#include <gyre/error.hpp>

#include "backends/backend.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

// Expressions tell buffers apart by their nominal addresses, which are only so far apart.
constexpr std::size_t max_buffer_bytes = std::size_t{1} << (address_shift - 2);

void copy(Device device, detail::Elements to, detail::Elements from, std::size_t element_size,
          void (Queue::*direction)(void*, const void*, std::size_t)) {
  if (to.count != from.count) {
    throw Error(
        text("a DeviceArray's copy needs equal sizes, and got {0} elements for room for {1}", from.count, to.count));
  }
  if (to.count == 0) return;
  const std::unique_ptr<Queue> queue = device.backend().create_queue();
  (*queue.*direction)(to.data, from.data, to.count* element_size);
  queue->wait();
}

}  // namespace

std::size_t byte_size(std::size_t count, std::size_t element_size) {
  if (count > max_buffer_bytes / element_size) {
    throw Error(text("out of memory: {0} elements of {1} bytes are more than any device has", count, element_size));
  }
  return count * element_size;
}

namespace detail {

std::shared_ptr<void> allocate_host(std::size_t count, std::size_t element_size) {
  return count != 0 ? default_device().backend().allocate_host(byte_size(count, element_size)) : nullptr;
}

std::shared_ptr<void> allocate_device(Device device, std::size_t count, std::size_t element_size) {
  return count != 0 ? device.backend().allocate(byte_size(count, element_size)) : nullptr;
}

void copy_to_device(Device device, Elements to, Elements from, std::size_t element_size) {
  copy(device, to, from, element_size, &Queue::upload);
}

void copy_to_host(Device device, Elements to, Elements from, std::size_t element_size) {
  copy(device, to, from, element_size, &Queue::download);
}

}  // namespace detail
}  // namespace gyre
