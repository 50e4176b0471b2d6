#pragma once

#include <cstddef>
#include <gyre/detail/storage.hpp>
#include <memory>
#include <utility>

namespace gyre {

/// Scratch that only the tasks of one graph can see, undefined at the start of each execution. Made by
/// `TaskGraph::temp`.
template <detail::Element T>
class Temp {
 public:
  using value_type = T;

  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard]] detail::Storage storage() const {
    return {.residence = detail::Residence::temp, .elements = {nullptr, size_}, .owner = identity_};
  }

 private:
  friend class TaskGraph;
  Temp(std::shared_ptr<const void> identity, std::size_t size) : identity_(std::move(identity)), size_(size) {}

  std::shared_ptr<const void> identity_;
  std::size_t size_;
};

}  // namespace gyre
