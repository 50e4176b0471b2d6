#pragma once

#include <memory>
#include <type_traits>

namespace gyre {

/// A shared handle to a value that may change between executions. Setting it never recompiles a plan.
///
///     gyre::Param<float> rate(0.1f);
///     graph.task("step", step, weights, rate);
///     rate.set(0.01f);
template <class T>
  requires std::is_trivially_copyable_v<T>
class Param {
 public:
  using value_type = T;

  explicit Param(const T& value = T()) : cell_(std::make_shared<T>(value)) {}
  // Moving copies, so that a handle always has a value.
  Param(const Param&) = default;
  Param& operator=(const Param&) = default;
  ~Param() = default;

  void set(const T& value) const { *cell_ = value; }
  [[nodiscard]] const T& get() const { return *cell_; }

  [[nodiscard]] std::shared_ptr<const T> cell() const { return cell_; }

 private:
  std::shared_ptr<T> cell_;
};

}  // namespace gyre
