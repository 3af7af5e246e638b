// Kernels with many ways to form an address. The tests compare what `assay advise` predicts for
// them with what Nsight Compute counted on a GPU.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#include <cstdio>

constexpr int kSide = 256;

__device__ int thread_in_grid() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class T, int Stride, int Shift>
__global__ void copy(T* out, const T* in) {
  const int i = thread_in_grid();
  out[i] = in[i * Stride + Shift];
}

__global__ void copy_by_stride(float* out, const float* in, int stride) {
  out[thread_in_grid()] = in[thread_in_grid() * stride];
}

__global__ void copy_from(float* out, const float* in, int first) {
  out[thread_in_grid()] = in[thread_in_grid() + first];
}

__global__ void copy_rows(float* out, const float* in, int width) {
  out[thread_in_grid()] = in[blockIdx.x * width + threadIdx.x];
}

__global__ void gather(float* out, const float* in, const int* index) {
  out[thread_in_grid()] = in[index[thread_in_grid()]];
}

__global__ void grid_stride(float* out, const float* in, size_t count) {
  for (size_t i = thread_in_grid(); i < count; i += blockDim.x * gridDim.x) out[i] += 2 * in[i];
}

struct Particle {
  float x, y, z, mass, charge;
};

__global__ void move_particles(Particle* particles, int count) {
  const int i = thread_in_grid();
  if (i < count) particles[i].x += particles[i].mass;
}

__global__ void divide(float* out, const float* in) {
  const int i = thread_in_grid();
  out[i] = in[i / 4] + in[i % 8 * 64] + in[i / 3 * 3] + in[(i ^ 5) + 4096] + in[i / 32 * 7];
}

__global__ void some_lanes(float* out, const float* in) {
  const int i = thread_in_grid();
  if (i % 2 == 0) out[i * 8] = in[i];
  if (threadIdx.x % 32 < 8) out[i + 65536] = 1;
  if (threadIdx.x == 0) out[blockIdx.x + 131072] = 2;
}

template <int Padding, bool Swizzled>
__global__ void transpose(float* out, const float* in) {
  __shared__ float tile[32][32 + Padding];
  const int x = threadIdx.x;
  for (int y = threadIdx.y; y < 32; y += 8)
    tile[y][Swizzled ? x ^ y : x] = in[(blockIdx.y * 32 + y) * kSide + blockIdx.x * 32 + x];
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += 8)
    out[(blockIdx.x * 32 + y) * kSide + blockIdx.y * 32 + x] = tile[x][Swizzled ? x ^ y : y];
}

__global__ void transpose_directly(float* out, const float* in, int side) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  out[x * side + y] = in[y * side + x];
}

__global__ void tiled_product(float* c, const float* a, const float* b) {
  __shared__ float left[16][16], right[16][16];
  const int row = blockIdx.y * 16 + threadIdx.y, column = blockIdx.x * 16 + threadIdx.x;
  float sum = 0;
#pragma unroll 1
  for (int start = 0; start < kSide; start += 16) {
    left[threadIdx.y][threadIdx.x] = a[row * kSide + start + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * kSide + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  c[row * kSide + column] = sum;
}

template <bool Interleaved>
__global__ void reduce(float* out, const float* in) {
  __shared__ float sums[256];
  const unsigned t = threadIdx.x;
  sums[t] = in[thread_in_grid()];
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    __syncthreads();
    const unsigned half = blockDim.x / 2 / step;
    if (Interleaved && 2 * step * t < blockDim.x) sums[2 * step * t] += sums[2 * step * t + step];
    if (!Interleaved && t < half) sums[t] += sums[t + half];
  }
  if (t == 0) out[blockIdx.x] = sums[0];
}

template <class T, int Stride>
__global__ void shared_stride(T* out, const T* in) {
  __shared__ T values[64 * Stride];
  values[threadIdx.x * Stride] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = values[(threadIdx.x ^ 1) * Stride];
  out[threadIdx.x + 64] = values[threadIdx.x / 2 * Stride];
}

template <bool Swizzled>
__global__ void load_matrices(uint4* out, const uint4* in) {
  __shared__ uint4 tile[64][8];
  const auto at = [&](int row, int chunk) {
    return &tile[row][Swizzled ? chunk ^ row % 8 : chunk];
  };
  for (int i = threadIdx.x; i < 512; i += 128)
    __pipeline_memcpy_async(at(i / 8, i % 8), in + i, 16);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const auto address =
      static_cast<unsigned>(__cvta_generic_to_shared(at(warp * 16 + lane % 16, lane / 16)));
  uint4 v;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
               : "r"(address));
  out[threadIdx.x] = v;
}

__global__ void histogram(unsigned* out, const int* in) {
  __shared__ unsigned bins[256];
  bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[in[thread_in_grid()] % 256U], 3);
  atomicMax(&bins[threadIdx.x * 2 % 256], blockIdx.x);
  __syncthreads();
  atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
}

__global__ void row_sums(float* out, const float* in, int columns) {
  float sum = 0;
  for (int k = 0; k < columns; ++k) sum += in[thread_in_grid() * kSide + k];
  out[thread_in_grid()] = sum;
}

__global__ void column_sums(float* out, const float* in, int rows) {
  float sum = 0;
  for (int k = 0; k < rows; ++k) sum += in[k * kSide + threadIdx.x];
  out[thread_in_grid()] = sum;
}

__global__ void sliding_window(float* out, const float* in, int taps) {
  float sum = 0;
#pragma unroll 1
  for (int k = 0; k < taps; ++k) sum += in[thread_in_grid() + k];
  out[thread_in_grid()] = sum;
}

__constant__ float weights[256];
__device__ float table[1024];

__global__ void weigh(float* out) {
  out[thread_in_grid()] = weights[threadIdx.x] * table[threadIdx.x];
}

__global__ void choose_stride(float* out, const float* in, int mode) {
  out[thread_in_grid()] = in[thread_in_grid() * (mode == 77 ? 8 : 1)];
}

template <class T, int Stride, int Shift>
void launch_copy(void* out, const void* in) {
  copy<T, Stride, Shift><<<8, 256>>>(static_cast<T*>(out), static_cast<const T*>(in));
}

template <class T, int Stride>
void launch_shared_stride(void* out, const void* in) {
  shared_stride<T, Stride><<<1, 64>>>(static_cast<T*>(out), static_cast<const T*>(in));
}

int main() {
  constexpr size_t kBytes = 1 << 24;
  float *out, *in;
  cudaMalloc(&out, kBytes);
  cudaMalloc(&in, kBytes);
  cudaMemset(in, 0, kBytes);
  launch_copy<char, 1, 0>(out, in);
  launch_copy<__half, 1, 0>(out, in);
  launch_copy<float, 1, 0>(out, in);
  launch_copy<float, 1, 1>(out, in);
  launch_copy<float, 2, 0>(out, in);
  launch_copy<float, 32, 0>(out, in);
  launch_copy<double, 3, 0>(out, in);
  launch_copy<float4, 1, 0>(out, in);
  launch_copy<float4, 1, 1>(out, in);
  copy_by_stride<<<8, 256>>>(out, in, 3);
  copy_from<<<8, 256>>>(out, in, 3);
  copy_rows<<<8, 256>>>(out, in, 1001);
  gather<<<8, 256>>>(out, in, reinterpret_cast<int*>(in));
  grid_stride<<<8, 256>>>(out, in, 2048 * 7);
  move_particles<<<8, 256>>>(reinterpret_cast<Particle*>(out), 2048);
  divide<<<8, 256>>>(out, in);
  some_lanes<<<8, 256>>>(out, in);
  transpose<0, false><<<dim3(8, 8), dim3(32, 8)>>>(out, in);
  transpose<1, false><<<dim3(8, 8), dim3(32, 8)>>>(out, in);
  transpose<0, true><<<dim3(8, 8), dim3(32, 8)>>>(out, in);
  transpose_directly<<<dim3(8, 32), dim3(32, 8)>>>(out, in, kSide);
  tiled_product<<<dim3(16, 16), dim3(16, 16)>>>(out, in, in);
  reduce<true><<<8, 256>>>(out, in);
  reduce<false><<<8, 256>>>(out, in);
  launch_shared_stride<char, 8>(out, in);
  launch_shared_stride<float, 2>(out, in);
  launch_shared_stride<float, 3>(out, in);
  launch_shared_stride<double, 1>(out, in);
  launch_shared_stride<double, 4>(out, in);
  launch_shared_stride<float4, 1>(out, in);
  launch_shared_stride<float4, 2>(out, in);
  load_matrices<false><<<1, 128>>>(reinterpret_cast<uint4*>(out), reinterpret_cast<uint4*>(in));
  load_matrices<true><<<1, 128>>>(reinterpret_cast<uint4*>(out), reinterpret_cast<uint4*>(in));
  histogram<<<8, 256>>>(reinterpret_cast<unsigned*>(out), reinterpret_cast<int*>(in));
  row_sums<<<8, 256>>>(out, in, 63);
  column_sums<<<8, 256>>>(out, in, 63);
  sliding_window<<<8, 256>>>(out, in, 9);
  weigh<<<8, 256>>>(out);
  choose_stride<<<8, 256>>>(out, in, 77);
  const cudaError_t status = cudaDeviceSynchronize();
  if (status != cudaSuccess) std::puts(cudaGetErrorString(status));
  return status == cudaSuccess ? 0 : 1;
}
