// Loads and stores in every space and width. Each kernel's name says what its code must hold.
#include <cuda_fp16.h>

extern "C" {

__global__ void saxpy4(float4* y, const float4* __restrict__ x, float a) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 u = x[i];
  const float4 v = y[i];
  y[i] = {a * u.x + v.x, a * u.y + v.y, a * u.z + v.z, a * u.w + v.w};
}

__global__ void copy8(unsigned char* out, unsigned char* in) { out[threadIdx.x] = in[threadIdx.x]; }

__global__ void copy16(short* out, short* in) { out[threadIdx.x] = in[threadIdx.x]; }

__global__ void copy32(int* out, int* in) { out[threadIdx.x] = in[threadIdx.x]; }

__global__ void copy64(double* out, double* in) { out[threadIdx.x] = in[threadIdx.x]; }

__global__ void copy128(int4* out, int4* in) { out[threadIdx.x] = in[threadIdx.x]; }

struct alignas(32) Wide {
  double lanes[4];
};

__global__ void copy256(Wide* out, Wide* in) { out[threadIdx.x] = in[threadIdx.x]; }

__global__ void widen_signed(int* out, signed char* in) { out[threadIdx.x] = in[threadIdx.x]; }

__global__ void widen_readonly(int* out, const short* __restrict__ in) {
  out[threadIdx.x] = in[threadIdx.x];
}

__global__ void copy_readonly(int* out, const int* in) {
  out[threadIdx.x] = __ldg(in + threadIdx.x);
}

__global__ void copy_streaming(int* out, int* in) {
  __stcs(out + threadIdx.x, __ldcs(in + threadIdx.x));
}

__global__ void copy_volatile(volatile int* out, volatile int* in) {
  out[threadIdx.x] = in[threadIdx.x];
}

__global__ void store_zero(int* out) { out[threadIdx.x] = 0; }

__global__ void guarded_load(float4* out, float4* in, unsigned count) {
  float4 value = {};
  asm("{ .reg .pred p; setp.lt.u32 p, %4, %5; @p ld.global.v4.f32 {%0, %1, %2, %3}, [%6]; }"
      : "+f"(value.x), "+f"(value.y), "+f"(value.z), "+f"(value.w)
      : "r"(threadIdx.x), "r"(count), "l"(in + threadIdx.x));
  out[threadIdx.x] = value;
}

// The loaded value goes to `seen`; the 64-bit store has nothing to do with it.
__global__ void unrelated_store(int* seen, int* in, double* out, double value) {
  seen[threadIdx.x] = in[threadIdx.x];
  out[threadIdx.x] = value;
}

__global__ void through_shared(float4* out, float4* in) {
  __shared__ float4 tile[32];
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[31 - threadIdx.x];
}

__global__ void through_generic(int* out, int* in, int use_shared) {
  __shared__ int tile[64];
  int* volatile where = use_shared != 0 ? tile : in;
  where[threadIdx.x] = use_shared;
  __syncthreads();
  out[threadIdx.x] = where[threadIdx.x ^ 1];
}

__constant__ int table[64] = {2, 3, 5, 7};

__global__ void from_constant(int* out) { out[threadIdx.x] = table[threadIdx.x]; }

__global__ void __launch_bounds__(1024, 2) spilling(float* out, const float* in, int steps) {
  float held[64];
  for (int k = 0; k < 64; ++k) held[k] = in[threadIdx.x + 1024 * k];
  for (int s = 0; s < steps; ++s) {
    for (int k = 0; k < 64; ++k) held[k] = held[k] * held[(k + 7) % 64] + 1.F;
  }
  float sum = 0;
  for (int k = 0; k < 64; ++k) sum += held[k];
  out[threadIdx.x] = sum;
}
}
