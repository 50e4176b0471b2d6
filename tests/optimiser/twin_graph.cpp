#include "optimiser/twin_graph.hpp"

namespace gyre::test {

TwinGraph& TwinGraph::add(const std::string& name, Kernel kernel, Ref a, Ref b, Ref y, Index cols, U k) {
  const auto on_device = [&](Ref ref) -> std::variant<Out<U>, Temp<U>> {
    Buffer& buffer = buffers_[ref.buffer];
    if (buffer.temp) return buffer.temp->slice(ref.first, ref.count);
    return Out<U>(buffer.actual).subspan(ref.first, ref.count);
  };
  std::visit([&](const auto&... buffers) { graph.task(name, kernel, buffers..., cols, k); }, on_device(a), on_device(b),
             on_device(y));
  const auto on_host = [&](Ref ref) { return Out<U>(buffers_[ref.buffer].expected).subspan(ref.first, ref.count); };
  calls_.emplace_back(std::bind_front(kernel, on_host(a), on_host(b), on_host(y), cols, k));
  return *this;
}

TwinGraph& TwinGraph::repeat(int rounds, const std::function<void()>& add_tasks) {
  auto outer = std::exchange(calls_, {});
  graph.repeat(rounds, add_tasks);
  outer.emplace_back([rounds, inner = calls_] {
    for (int round = 0; round < rounds; ++round) {
      for (const auto& call : inner) call();
    }
  });
  calls_ = std::move(outer);
  return *this;
}

testing::AssertionResult TwinGraph::agrees_with(Plan& plan) {
  for (int execution = 0; execution < 2; ++execution) {
    plan.execute();
    for (const auto& call : calls_) call();
    for (const Buffer& buffer : buffers_) {
      if (buffer.temp) continue;
      if (auto result = same(buffer.actual, buffer.expected); !result) return result << "\n" << plan.explain();
    }
  }
  return testing::AssertionSuccess();
}

namespace steps {

void fill(In<U>, In<U>, Out<U> y, Index, U k) {
  for (auto i : parallel(y.size())) y[i] = (static_cast<U>(i) * 2654435761U) + k;
}
void map(In<U> a, In<U>, Out<U> y, Index, U k) {
  for (auto i : parallel(y.size())) y[i] = (a[i] * 5) + k;
}
void zip(In<U> a, In<U> b, Out<U> y, Index, U k) {
  for (auto i : parallel(y.size())) y[i] = (a[i] ^ k) + (b[i] * 3) + static_cast<U>(i);
}
void accumulate(In<U> a, In<U>, Out<U> y, Index, U k) {
  for (auto i : parallel(y.size())) y[i] = (y[i] * 31) + a[i] + k;
}
void branch(In<U> a, In<U> b, Out<U> y, Index, U k) {
  for (auto i : parallel(y.size())) {
    if (a[i] % 3 == 0) y[i] = b[i] + k;
  }
}
void pairs(In<U> a, In<U>, Out<U> y, Index, U k) {
  for (auto i : parallel(y.size() / 2)) {
    const U first = a[2 * i];
    const U second = a[(2 * i) + 1];
    y[2 * i] = first + second;
    y[(2 * i) + 1] = first - second + k;
  }
}
void inner_map(In<U> a, In<U>, Out<U> y, Index, U k) {
  for (auto i : parallel(2, y.size() - 1)) y[i] = (a[i] * 7) + k;
}
void map_2d(In<U> a, In<U>, Out<U> y, Index cols, U k) {
  for (auto row : parallel(std::ssize(y) / cols))
    for (auto col : parallel(cols)) y[(row * cols) + col] = a[(row * cols) + col] + (static_cast<U>(row) * k) - col;
}
void inner_map_2d(In<U> a, In<U>, Out<U> y, Index cols, U k) {
  for (auto row : parallel(1, (std::ssize(y) / cols) - 1))
    for (auto col : parallel(1, cols - 1)) y[(row * cols) + col] = a[(row * cols) + col] + k;
}

void smooth(In<U> a, In<U>, Out<U> y, Index, U k) {
  for (auto i : parallel(1, y.size() - 1)) y[i] = a[i - 1] + (a[i + 1] * 3) + k;
}
void clamped(In<U> a, In<U>, Out<U> y, Index, U k) {
  for (auto i : parallel(y.size())) y[i] = a[std::max<Index>(i - 2, 0)] + (a[std::min(i + 1, std::ssize(a) - 1)] * k);
}
void cross(In<U> a, In<U>, Out<U> y, Index cols, U k) {
  for (auto row : parallel(1, (std::ssize(y) / cols) - 1)) {
    for (auto col : parallel(1, cols - 1)) {
      const Index i = (row * cols) + col;
      y[i] = a[i - cols] + (a[i - 1] * 3) + (a[i + 1] * 5) + (a[i + cols] * 7) + k;
    }
  }
}
void clamped_2d(In<U> a, In<U>, Out<U> y, Index cols, U k) {
  const Index rows = std::ssize(y) / cols;
  for (auto row : parallel(rows)) {
    for (auto col : parallel(cols)) {
      U sum = k;
      for (Index step = -1; step <= 1; ++step)
        sum = (sum * 3) +
              a[(std::clamp<Index>(row + step, 0, rows - 1) * cols) + std::clamp<Index>(col - step, 0, cols - 1)];
      y[(row * cols) + col] = sum;
    }
  }
}
// At the ends of a row it reads from the rows next to it.
void wrapping(In<U> a, In<U>, Out<U> y, Index cols, U k) {
  for (auto row : parallel(1, (std::ssize(y) / cols) - 1))
    for (auto col : parallel(cols)) y[(row * cols) + col] = a[(row * cols) + col - 1] + (a[(row * cols) + col + 2] * k);
}
void transpose(In<U> a, In<U>, Out<U> y, Index cols, U) {
  const Index rows = std::ssize(y) / cols;
  for (auto row : parallel(cols))
    for (auto col : parallel(rows)) y[(row * rows) + col] = a[(col * cols) + row];
}
void reverse(In<U> a, In<U>, Out<U> y, Index, U k) {
  for (auto i : parallel(y.size())) y[i] = a[a.size() - 1 - i] + k;
}
void gather(In<U> a, In<U> b, Out<U> y, Index, U k) {
  for (auto i : parallel(y.size())) y[i] = a[(b[i] + k) % a.size()];
}
void scatter(In<U> a, In<U> b, Out<U> y, Index, U) {
  for (auto i : parallel(a.size())) y[a[i] % y.size()] += b[i];
}

void total(In<U> a, In<U>, Out<U> y, Index, U k) {
  U sum = k;
  for (auto i : parallel(a.size())) sum += a[i];
  y[0] = sum;
}
void two_totals(In<U> a, In<U> b, Out<U> y, Index, U) {
  U sum = 0;
  U most = 0;
  for (auto i : parallel(a.size())) {
    sum += a[i] * b[i];
    most = std::max(most, a[i]);
  }
  y[0] = sum;
  y[1] += most;
}
void scalar(In<U> a, In<U> b, Out<U> y, Index, U k) { y[0] = (a[0] * 9) + b[0] + k; }
void by_scalar(In<U> a, In<U> b, Out<U> y, Index, U) {
  const U factor = b[0];
  for (auto i : parallel(y.size())) y[i] = (a[i] * factor) + 1;
}
void row_sums(In<U> a, In<U>, Out<U> y, Index cols, U k) {
  for (auto row : parallel(std::ssize(a) / cols)) {
    U sum = k;
    for (auto col : parallel(cols)) sum += a[(row * cols) + col];
    y[row] = sum;
  }
}
void serial_row_sums(In<U> a, In<U>, Out<U> y, Index cols, U k) {
  for (auto row : parallel(std::ssize(a) / cols)) {
    U sum = k;
    for (Index col = 0; col < cols; ++col) sum = (sum * 3) + a[(row * cols) + col];
    y[row] = sum;
  }
}
void by_row(In<U> a, In<U> b, Out<U> y, Index cols, U k) {
  for (auto row : parallel(std::ssize(y) / cols))
    for (auto col : parallel(cols)) y[(row * cols) + col] = (a[(row * cols) + col] ^ b[row]) + k;
}
void column_sums(In<U> a, In<U>, Out<U> y, Index cols, U k) {
  for (auto col : parallel(cols)) {
    U sum = k;
    for (auto row : parallel(std::ssize(a) / cols)) sum += a[(row * cols) + col];
    y[col] = sum;
  }
}

void two_loops(In<U> a, In<U> b, Out<U> y, Index cols, U k) {
  map(a, b, y, cols, k);
  accumulate(b, a, y, cols, k);
}
// Sweeps between the two halves of `y`.
void swapping(In<U>, In<U>, Out<U> y, Index cols, U k) {
  const std::size_t half = y.size() / cols / 2 * cols;
  Out<U> from = y.first(half);
  Out<U> to = y.subspan(half, half);
  for (U sweep = 0; sweep < k % 16; ++sweep) {
    cross({from.data(), half}, {}, {to.data(), half}, cols, k);
    std::swap(from, to);
  }
}
void guarded(In<U> a, In<U>, Out<U> y, Index, U k) {
  for (auto i : parallel(y.size())) {
    if (a[i] == 0xdeadbeef && k == 0) throw std::logic_error("unlikely");
    y[i] = a[i] + k;
  }
}

}  // namespace steps
}  // namespace gyre::test
