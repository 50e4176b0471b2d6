// Arguments that own their data, so that a plan and a direct call can each be given a copy.
#pragma once

#include <cstddef>
#include <gyre/gyre.hpp>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace gyre::test {

template <class T>
std::vector<T> zeros(std::int64_t size) {
  return std::vector<T>(size);
}

/// `first`, `first + 1` and so on.
template <class T>
std::vector<T> counting(std::int64_t size, T first = 0) {
  std::vector<T> values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Elements that a kernel sees through `view`.
template <class T, class MakeView>
struct Viewed {
  std::vector<T> elements;
  MakeView view;
};

template <class T, class MakeView>
Viewed<T, MakeView> viewed(std::vector<T> elements, MakeView view) {
  return {.elements = std::move(elements), .view = view};
}

/// A matrix with as many rows as the elements fill.
template <class T>
auto as_matrix(std::vector<T> elements, std::int64_t cols) {
  return viewed(std::move(elements), [=](std::span<T> all) { return matrix(all, std::ssize(all) / cols, cols); });
}

template <class T>
auto as_volume(std::vector<T> elements, std::int64_t rows, std::int64_t cols) {
  return viewed(std::move(elements),
                [=](std::span<T> all) { return volume(all, std::ssize(all) / (rows * cols), rows, cols); });
}

/// The elements as a span that starts `offset` elements into its allocation, which also goes on after it.
template <class T>
auto misaligned(std::vector<T> elements, std::size_t offset) {
  const std::size_t size = elements.size();
  elements.insert(elements.begin(), offset, T{1});
  elements.resize(elements.size() + 64, T{1});
  return viewed(std::move(elements), [=](std::span<T> all) { return all.subspan(offset, size); });
}

template <class T>
T& for_task(T& value) {
  return value;
}
template <class T, class MakeView>
auto for_task(Viewed<T, MakeView>& argument) {
  return argument.view(argument.elements);
}

template <class T>
decltype(auto) for_call(T& value) {
  return for_task(value);
}
template <class T>
std::span<T> for_call(std::vector<T>& elements) {
  return elements;
}
template <class T>
T for_call(Param<T>& param) {
  return param.get();
}

}  // namespace gyre::test
