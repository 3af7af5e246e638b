// One planted bottleneck per kernel, each in an NVTX range of its name. `bottlenecks fixed` mends
// the strided copy.
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

constexpr int kCount = 1 << 26;

__global__ void stream_copy(float4* out, const float4* in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i];
}

__global__ void strided_copy(float* out, const float* in, int stride) {
  const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i * stride];
}

__device__ __forceinline__ float horner(float x, float c) { return fmaf(x, c, 0.5f); }

__global__ void fma_bound(float* out, int steps) {
  float a = threadIdx.x, b = a + 1, c = a + 2, d = a + 3;
#pragma unroll 16
  for (int s = 0; s < steps; ++s) {
    a = horner(a, 0.999f), b = horner(b, 0.998f), c = horner(c, 0.997f), d = horner(d, 0.996f);
  }
  out[blockIdx.x * blockDim.x + threadIdx.x] = a + b + c + d;
}

__global__ void pointer_chase(int* out, const int* next, int steps) {
  int at = (blockIdx.x * 7919) % kCount;
  for (int s = 0; s < steps; ++s) at = next[at];
  out[blockIdx.x] = at;
}

__global__ void __launch_bounds__(1024, 2) spilling(float* out, const float* in, int steps) {
  float held[64];
  for (int k = 0; k < 64; ++k) held[k] = in[threadIdx.x + 1024 * k];
  for (int s = 0; s < steps; ++s)
    for (int k = 0; k < 64; ++k) held[k] = held[k] * held[(k + 7) % 64] + 1.f;
  float sum = 0;
  for (int k = 0; k < 64; ++k) sum += held[k];
  out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

__global__ void bank_conflicts(float* out, int steps) {
  __shared__ volatile float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = threadIdx.x;
  __syncthreads();
  float sum = 0;
  for (int s = 0; s < steps; ++s) sum += tile[threadIdx.x][(threadIdx.y + s) % 32];
  out[(blockIdx.x * 32 + threadIdx.y) * 32 + threadIdx.x] = sum;
}

__global__ void link_cells(int* next) {
  const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  next[i] = (i * 1664525 + 1013904223) % kCount;
}

template <class Launch>
void in_range(const char* name, Launch launch) {
  nvtxRangePushA(name);
  launch();
  cudaDeviceSynchronize();
  nvtxRangePop();
}

int main(int argc, char**) {
  const int stride = argc > 1 ? 1 : 16;
  float *in, *out;
  int* next;
  cudaMalloc(&in, kCount * 4ul), cudaMalloc(&out, kCount * 4ul), cudaMalloc(&next, kCount * 4ul);
  cudaMemset(in, 1, kCount * 4ul);
  link_cells<<<kCount / 256, 256>>>(next);
  nvtxRangePushA("cases");
  in_range("stream_copy", [&] { stream_copy<<<kCount / 1024, 256>>>((float4*)out, (float4*)in); });
  in_range("strided_copy", [&] { strided_copy<<<kCount / 16 / 256, 256>>>(out, in, stride); });
  in_range("fma_bound", [&] { fma_bound<<<4096, 256>>>(out, 4096); });
  in_range("pointer_chase", [&] { pointer_chase<<<1024, 32>>>((int*)out, next, 1024); });
  in_range("spilling", [&] { spilling<<<1024, 1024>>>(out, in, 16); });
  in_range("bank_conflicts", [&] { bank_conflicts<<<1024, dim3(32, 32)>>>(out, 128); });
  nvtxRangePop();
  return cudaGetLastError() != cudaSuccess;
}
