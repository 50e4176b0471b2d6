// Giving a buffer two or three dimensions.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <gyre/detail/sources.hpp>
#include <gyre/view.hpp>
#include <span>

namespace gyre {
namespace detail {

[[noreturn]] GYRE_API void throw_wrong_shape(std::span<const std::int64_t> extents, std::size_t count);

template <std::size_t Rank>
void check_shape(const std::array<std::int64_t, Rank>& extents, std::size_t count) {
  // Written without a loop, so that inside a kernel it is arithmetic that a plan can do ahead.
  std::int64_t product = 0;
  bool invalid = __builtin_mul_overflow(extents[0], extents[1], &product) || extents[0] < 0 || extents[1] < 0;
  if constexpr (Rank == 3) invalid = invalid || __builtin_mul_overflow(product, extents[2], &product) || extents[2] < 0;
  if (invalid || static_cast<std::size_t>(product) != count) throw_wrong_shape(extents, count);
}

// Memory that the host cannot reach has a shape, but no view.
template <std::size_t Rank>
class ExtentsOnly {
 public:
  explicit ExtentsOnly(const std::array<std::int64_t, Rank>& extents) : extents_(extents) {}
  [[nodiscard]] const std::array<std::int64_t, Rank>& extents() const { return extents_; }

 private:
  std::array<std::int64_t, Rank> extents_;
};

template <class Source, std::size_t Rank>
using ShapedBase = std::conditional_t<HostRange<Source>, View<element_t<Source>, Rank>, ExtentsOnly<Rank>>;

}  // namespace detail

/// A container or a handle with a shape. As a task's argument it stands for that container or handle; over host memory
/// it is also a `View` for direct calls. `Source` is a reference unless the argument was a temporary.
template <class Source, std::size_t Rank>
class Shaped : public detail::ShapedBase<Source, Rank> {
  using Base = detail::ShapedBase<Source, Rank>;
  using Object = std::remove_reference_t<Source>;

 public:
  Shaped(Object& source, const std::array<std::int64_t, Rank>& extents)
      : Base(make_base(source, extents)), source_(source) {}

  [[nodiscard]] auto& source() const { return source_; }

 private:
  static Base make_base(Object& source, const std::array<std::int64_t, Rank>& extents) {
    if constexpr (detail::HostRange<Source>) {
      return Base(std::ranges::data(source), extents);
    } else {
      return Base(extents);
    }
  }

  std::conditional_t<detail::Handle<Source>, Object, Object&> source_;
};

namespace detail {

template <class Source, std::integral... Extent>
auto shape(std::remove_reference_t<Source>& source, Extent... extent) {
  constexpr std::size_t rank = sizeof...(Extent);
  const std::array<std::int64_t, rank> extents{static_cast<std::int64_t>(extent)...};
  check_shape(extents, std::size(source));
  if constexpr (HostView<Source>) {
    return View<element_t<Source>, rank>(std::ranges::data(source), extents);
  } else {
    return Shaped<Source, rank>(source, extents);
  }
}

}  // namespace detail

/// `source` as a row-major matrix, for a kernel's `Matrix` parameter. Throws unless it has `rows * cols` elements.
template <detail::BufferSource Source>
auto matrix(Source&& source, std::integral auto rows, std::integral auto cols) {
  return detail::shape<Source>(source, rows, cols);
}

/// The same in three dimensions, for a `Volume` parameter.
template <detail::BufferSource Source>
auto volume(Source&& source, std::integral auto layers, std::integral auto rows, std::integral auto cols) {
  return detail::shape<Source>(source, layers, rows, cols);
}

}  // namespace gyre
