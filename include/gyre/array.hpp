#pragma once

#include <cstddef>
#include <gyre/detail/storage.hpp>
#include <memory>
#include <span>

namespace gyre {

/// A shared handle to zeroed, aligned host memory. It is pinned when the default device is a GPU, which makes copies
/// several times faster than from a `std::vector`. A graph keeps the memory alive.
template <detail::Element T>
class Array {
 public:
  using value_type = T;

  Array() = default;
  explicit Array(std::size_t size) : memory_(detail::allocate_host(size, sizeof(T))), size_(size) {}

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return memory_ ? size_ : 0; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] T* begin() const { return data(); }
  [[nodiscard]] T* end() const { return data() + size(); }
  T& operator[](std::size_t index) const { return data()[index]; }

  [[nodiscard]] detail::Storage storage() const { return {.elements = {data(), size()}, .owner = memory_}; }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_ = 0;
};

}  // namespace gyre
