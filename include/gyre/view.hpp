#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>

namespace gyre {

/// A row-major view of `Rank` dimensions over contiguous elements that it does not own. As a kernel's parameter it is
/// a buffer, like `std::span`. Made by `matrix` and `volume`.
template <class T, std::size_t Rank>
class View {
 public:
  using Extents = std::array<std::int64_t, Rank>;

  View() = default;
  constexpr View(T* data, const Extents& extents) : data_(data), extents_(extents) {}

  template <class Mutable>
    requires std::same_as<const Mutable, T>
  constexpr View(const View<Mutable, Rank>& other) : data_(other.data()), extents_(other.extents()) {}

  constexpr T& operator()(std::int64_t row, std::int64_t col) const
    requires(Rank == 2)
  {
    return data_[(row * cols()) + col];
  }

  constexpr T& operator()(std::int64_t layer, std::int64_t row, std::int64_t col) const
    requires(Rank == 3)
  {
    return data_[(((layer * rows()) + row) * cols()) + col];
  }

  [[nodiscard]] constexpr std::span<T> row(std::int64_t index) const
    requires(Rank == 2)
  {
    return {data_ + (index * cols()), static_cast<std::size_t>(cols())};
  }

  [[nodiscard]] constexpr std::int64_t layers() const
    requires(Rank == 3)
  {
    return extents_[0];
  }
  [[nodiscard]] constexpr std::int64_t rows() const { return extents_[Rank - 2]; }
  [[nodiscard]] constexpr std::int64_t cols() const { return extents_[Rank - 1]; }
  [[nodiscard]] constexpr const Extents& extents() const { return extents_; }
  [[nodiscard]] constexpr T* data() const { return data_; }

  [[nodiscard]] constexpr std::size_t size() const {
    std::int64_t count = rows() * cols();
    if constexpr (Rank == 3) count *= layers();
    return static_cast<std::size_t>(count);
  }

  /// Every element, in storage order.
  [[nodiscard]] constexpr std::span<T> flat() const { return {data_, size()}; }

 private:
  T* data_ = nullptr;
  Extents extents_{};
};

template <class T>
using Matrix = View<T, 2>;

template <class T>
using Volume = View<T, 3>;

}  // namespace gyre
