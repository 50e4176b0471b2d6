#include <cuda_fp16.h>

#include "pipelines/cuda_peer.hpp"
#include "pipelines/launches.hpp"

namespace bench::pipelines {
namespace {

void dot(const Stream& stream, const float* x, const float* y, int size, PartialSums* partial, float* total) {
  sum_all(stream, size, partial, total, [=] __device__(int i) { return x[i] * y[i]; });
}

void add_bias(const Stream& stream, __half* x, const void* bias, int rows, int cols) {
  each(stream, rows, cols, [=] __device__(int, int col, int i) { x[i] += static_cast<const __half*>(bias)[col]; });
}

// A warp for each point. The centres are in shared memory, padded so that it reads them without conflicts.
__global__ void measure(const float* __restrict__ points, const float* __restrict__ centres,
                        float* __restrict__ distances, int size, int clusters, int width) {
  extern __shared__ float padded[];
  for (int i = (threadIdx.y * warp_threads) + threadIdx.x; i < clusters * width; i += block_threads)
    padded[i + (i / width)] = centres[i];
  __syncthreads();
  for (int point = (blockIdx.x * blockDim.y) + threadIdx.y; point < size; point += gridDim.x * blockDim.y) {
    for (int centre = threadIdx.x; centre < clusters; centre += warp_threads) {
      distances[(point * clusters) + centre] =
          squared_distance(&points[point * width], &padded[centre * (width + 1)], width);
    }
  }
}

// A warp for each point.
__global__ void nearest(const float* __restrict__ distances, int* __restrict__ labels, int points, int centres) {
  const int point = (blockIdx.x * blockDim.y) + threadIdx.y;
  if (point >= points) return;
  float least = INFINITY;
  int label = 0;
  const auto consider = [&](float distance, int centre) {
    if (distance < least || (distance == least && centre < label)) least = distance, label = centre;
  };
  for (int centre = threadIdx.x; centre < centres; centre += warp_threads)
    consider(distances[(point * centres) + centre], centre);
  for (int apart = warp_threads / 2; apart > 0; apart /= 2)
    consider(__shfl_down_sync(~0U, least, apart), __shfl_down_sync(~0U, label, apart));
  if (threadIdx.x == 0) labels[point] = label;
}

// Each block adds to a copy of the bins in shared memory first.
template <class T, class Add>
__global__ void histogram_kernel(int size, T* bins, int count, Add add) {
  extern __shared__ int memory[];
  T* const own = reinterpret_cast<T*>(memory);
  for (int bin = threadIdx.x; bin < count; bin += block_threads) own[bin] = 0;
  __syncthreads();
  for (int i = (blockIdx.x * block_threads) + threadIdx.x; i < size; i += gridDim.x * block_threads) add(i, own);
  __syncthreads();
  for (int bin = threadIdx.x; bin < count; bin += block_threads) atomicAdd(&bins[bin], own[bin]);
}

template <class T, class Add>
void histogram(const Stream& stream, int size, T* bins, int count, Add add) {
  const int blocks = std::min(tiles_for(size, 8 * block_threads), most_blocks);
  histogram_kernel<<<blocks, block_threads, count * sizeof(T), stream.get()>>>(size, bins, count, add);
}

}  // namespace

template <class T>
T* CudaPeer::scratch(std::size_t size) {
  void* const memory = scratch_.emplace_back(allocate(size * sizeof(T))).get();
  check(cudaMemsetAsync(memory, 0, size * sizeof(T), stream_.get()));
  return static_cast<T*>(memory);
}

Run CudaPeer::gelu_chain(const float* x, float* y, int size) {
  float* const a = scratch(size);
  float* const b = scratch(size);
  return stream_.record([=, this] {
    each(stream_, size, [=] __device__(int i) { a[i] = (2 * x[i]) + 0.5F; });
    each(stream_, size, [=] __device__(int i) { b[i] = gelu_of(a[i]); });
    each(stream_, size, [=] __device__(int i) { a[i] = (3 * b[i]) + 0.5F; });
    each(stream_, size, [=] __device__(int i) { y[i] = gelu_of(a[i]); });
  });
}

Run CudaPeer::jacobi(Input start, float* end, int sweeps) {
  const std::array fields{scratch(start.size()), scratch(start.size())};
  return stream_.record([=, this] {
    Input u = start;
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      float* const next = sweep == sweeps - 1 ? end : fields[sweep % 2];
      each(stream_, u.rows(), u.cols(), [=] __device__(int row, int col, int i) { next[i] = relaxed(u, row, col); });
      u = Input(next, u.extents());
    }
  });
}

Run CudaPeer::conjugate_gradient(Input b, float* x, int iterations) {
  const int size = b.size();
  float* const r = scratch(size);
  float* const p = scratch(size);
  float* const ap = scratch(size);
  float* const rr = scratch(1);
  float* const product = scratch(1);
  float* const factor = scratch(1);
  auto* const partial = scratch<PartialSums>(1);
  const Input direction(p, b.extents());
  return stream_.record([=, this] {
    each(stream_, size, [=] __device__(int i) { r[i] = p[i] = b.data()[i], x[i] = 0; });
    dot(stream_, r, r, size, partial, rr);
    for (int iteration = 0; iteration < iterations; ++iteration) {
      each(stream_, b.rows(), b.cols(),
           [=] __device__(int row, int col, int i) { ap[i] = laplacian_at(direction, row, col); });
      dot(stream_, p, ap, size, partial, product);
      each(stream_, 1, [=] __device__(int) { *factor = *rr / *product; });
      each(stream_, size, [=] __device__(int i) { x[i] += *factor * p[i]; });
      each(stream_, size, [=] __device__(int i) { r[i] -= *factor * ap[i]; });
      dot(stream_, r, r, size, partial, product);
      each(stream_, 1, [=] __device__(int) { *factor = *product / *rr, *rr = *product; });
      each(stream_, size, [=] __device__(int i) { p[i] = r[i] + (*factor * p[i]); });
    }
  });
}

Run CudaPeer::fft_filter(void* x, const float* mask, void* y, int rows, int cols) {
  auto* const spectrum = scratch<float2>(rows * cols);
  auto* const unscaled = scratch<float2>(rows * cols);
  const Enqueue forward = direct_fft(stream_, x, spectrum, rows, cols, false);
  const Enqueue inverse = direct_fft(stream_, spectrum, unscaled, rows, cols, true);
  const float factor = 1.0F / cols;
  return stream_.record([=, this] {
    forward();
    each(stream_, rows, cols, [=] __device__(int, int col, int i) {
      const float2 value = spectrum[i];
      spectrum[i] = {value.x * mask[col], value.y * mask[col]};
    });
    inverse();
    each(stream_, rows * cols, [=] __device__(int i) {
      const float2 value = unscaled[i];
      static_cast<float2*>(y)[i] = {value.x * factor, value.y * factor};
    });
  });
}

Run CudaPeer::convolution_layer(float* x, float* w, const float* bias, float* y, const Extents& shape, bool tf32) {
  const int channels = shape[1];
  const int planes = shape[0] * channels;
  const int height = shape[2];
  const int width = shape[3];
  float* const sums = scratch(planes * height * width);
  float* const active = scratch(planes * height * width);
  const Enqueue convolve = direct_convolution(stream_, x, w, sums, shape, tf32);
  return stream_.record([=, this] {
    convolve();
    each(stream_, planes, height * width, [=] __device__(int plane, int, int i) { sums[i] += bias[plane % channels]; });
    each(stream_, planes * height * width, [=] __device__(int i) { active[i] = fmaxf(sums[i], 0); });
    each(stream_, planes * height / 2, width / 2, [=] __device__(int row, int col, int i) {
      const float* const corner = active + (2 * row * width) + (2 * col);
      y[i] = fmaxf(fmaxf(corner[0], corner[1]), fmaxf(corner[width], corner[width + 1]));
    });
  });
}

Run CudaPeer::feed_forward(const void* x, const void* up, const void* up_bias, const void* down, const void* down_bias,
                           void* y, int tokens, int width, int hidden) {
  auto* const wide = scratch<__half>(tokens * hidden);
  auto* const active = scratch<__half>(tokens * hidden);
  auto* const narrow = scratch<__half>(tokens * width);
  const Enqueue first = direct_linear(stream_, x, up, wide, tokens, hidden, width);
  const Enqueue second = direct_linear(stream_, active, down, narrow, tokens, width, hidden);
  return stream_.record([=, this] {
    first();
    add_bias(stream_, wide, up_bias, tokens, hidden);
    each(stream_, tokens * hidden, [=] __device__(int i) { active[i] = fmaxf(wide[i], 0); });
    second();
    add_bias(stream_, narrow, down_bias, tokens, width);
    each(stream_, tokens * width, [=] __device__(int i) { static_cast<__half*>(y)[i] = gelu_of(narrow[i]); });
  });
}

Run CudaPeer::attention(void* q, void* k, void* v, void* o, const Extents& shape) {
  return stream_.record(direct_attention(stream_, q, k, v, o, shape));
}

Run CudaPeer::harris(const float* planes, Output response) {
  const int rows = response.rows();
  const int cols = response.cols();
  const int size = rows * cols;
  float* const grey = scratch(size);
  float* const dx = scratch(size);
  float* const dy = scratch(size);
  float* const product = scratch(size);
  float* const xx = scratch(size);
  float* const yy = scratch(size);
  float* const xy = scratch(size);
  const Input image(grey, response.extents());
  const Input products(product, response.extents());
  return stream_.record([=, this] {
    each(stream_, size,
         [=] __device__(int i) { grey[i] = luminance(planes[i], planes[size + i], planes[(2 * size) + i]); });
    each(stream_, rows, cols, [=] __device__(int row, int col, int i) { dx[i] = sobel_x_at(image, row, col); });
    each(stream_, rows, cols, [=] __device__(int row, int col, int i) { dy[i] = sobel_y_at(image, row, col); });
    for (const std::array<float*, 3>& term : {std::array{dx, dx, xx}, {dy, dy, yy}, {dx, dy, xy}}) {
      const float* const a = term[0];
      const float* const b = term[1];
      float* const sums = term[2];
      each(stream_, size, [=] __device__(int i) { product[i] = a[i] * b[i]; });
      each(stream_, rows, cols, [=] __device__(int row, int col, int i) { sums[i] = box_at(products, row, col); });
    }
    each(stream_, size, [=] __device__(int i) { response.data()[i] = cornerness(xx[i], yy[i], xy[i]); });
  });
}

Run CudaPeer::adam(const float* gradient, AdamState old, AdamState next, int size) {
  float* const squares = scratch(1);
  float* const factor = scratch(1);
  float* const clipped = scratch(size);
  auto* const partial = scratch<PartialSums>(1);
  return stream_.record([=, this] {
    sum_all(stream_, size, partial, squares, [=] __device__(int i) { return square(gradient[i]); });
    each(stream_, 1, [=] __device__(int) { *factor = Adam::clip(*squares); });
    each(stream_, size, [=] __device__(int i) { clipped[i] = *factor * gradient[i]; });
    each(stream_, size, [=] __device__(int i) { next.means[i] = Adam::mean(old.means[i], clipped[i]); });
    each(stream_, size, [=] __device__(int i) { next.variances[i] = Adam::variance(old.variances[i], clipped[i]); });
    each(stream_, size,
         [=] __device__(int i) { next.weights[i] = Adam::weight(old.weights[i], next.means[i], next.variances[i]); });
  });
}

Run CudaPeer::layer_norm(Input x, const float* residual, const float* gain, const float* bias, float* sum, float* y) {
  const int rows = x.rows();
  const int cols = x.cols();
  float* const means = scratch(rows);
  float* const scales = scratch(rows);
  float* const normal = scratch(x.size());
  return stream_.record([=, this] {
    each(stream_, rows * cols, [=] __device__(int i) { sum[i] = x.data()[i] + residual[i]; });
    reduce_rows<warp_threads, Plus>(
        stream_, rows, cols, [=] __device__(int, int i) { return sum[i]; },
        [=] __device__(int row, float total) { means[row] = total / cols; });
    reduce_rows<warp_threads, Plus>(
        stream_, rows, cols, [=] __device__(int row, int i) { return square(sum[i] - means[row]); },
        [=] __device__(int row, float total) { scales[row] = inverse_deviation(total / cols); });
    each(stream_, rows, cols, [=] __device__(int row, int, int i) { normal[i] = (sum[i] - means[row]) * scales[row]; });
    each(stream_, rows, cols, [=] __device__(int, int col, int i) { y[i] = (normal[i] * gain[col]) + bias[col]; });
  });
}

Run CudaPeer::k_means(Input points, Input centres, float* moved) {
  const int size = points.rows();
  const int width = points.cols();
  const int clusters = centres.rows();
  float* const distances = scratch(size * clusters);
  int* const labels = scratch<int>(size);
  float* const sums = scratch(centres.size());
  int* const counts = scratch<int>(clusters);
  return stream_.record([=, this] {
    constexpr int height = block_threads / warp_threads;
    measure<<<most_blocks, dim3(warp_threads, height), clusters*(width + 1) * sizeof(float), stream_.get()>>>(
        points.data(), centres.data(), distances, size, clusters, width);
    nearest<<<tiles_for(size, height), dim3(warp_threads, height), 0, stream_.get()>>>(distances, labels, size,
                                                                                       clusters);
    each(stream_, clusters * width, [=] __device__(int i) {
      sums[i] = 0;
      if (i < clusters) counts[i] = 0;
    });
    histogram(stream_, size * width, sums, clusters * width, [=] __device__(int i, float* bins) {
      atomicAdd(&bins[(labels[i / width] * width) + (i % width)], points.data()[i]);
    });
    histogram(stream_, size, counts, clusters, [=] __device__(int i, int* bins) { atomicAdd(&bins[labels[i]], 1); });
    each(stream_, clusters, width,
         [=] __device__(int cluster, int, int i) { moved[i] = sums[i] / max(counts[cluster], 1); });
  });
}

Run CudaPeer::cross_entropy(Input logits, const int* labels, float* loss, float* gradient) {
  const int rows = logits.rows();
  const int cols = logits.cols();
  const float share = 1.0F / rows;
  float* const peaks = scratch(rows);
  float* const powers = scratch(logits.size());
  float* const sums = scratch(rows);
  float* const chances = scratch(logits.size());
  auto* const partial = scratch<PartialSums>(1);
  return stream_.record([=, this] {
    reduce_rows<block_threads, Larger>(
        stream_, rows, cols, [=] __device__(int, int i) { return logits.data()[i]; },
        [=] __device__(int row, float peak) { peaks[row] = peak; });
    each(stream_, rows, cols, [=] __device__(int row, int, int i) { powers[i] = expf(logits.data()[i] - peaks[row]); });
    reduce_rows<block_threads, Plus>(
        stream_, rows, cols, [=] __device__(int, int i) { return powers[i]; },
        [=] __device__(int row, float sum) { sums[row] = sum; });
    each(stream_, rows, cols, [=] __device__(int row, int, int i) { chances[i] = powers[i] / sums[row]; });
    sum_all(stream_, rows, partial, loss,
            [=] __device__(int row) { return -logf(chances[(row * cols) + labels[row]]) * share; });
    each(stream_, rows, cols, [=] __device__(int row, int col, int i) {
      gradient[i] = (chances[i] - (col == labels[row] ? 1 : 0)) * share;
    });
  });
}

}  // namespace bench::pipelines
