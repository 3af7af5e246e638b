// Atomics of every type, scope and space; CAS loops; a lock.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cuda/atomic>

using Wide = unsigned long long;

// name_used keeps the old value and name_unused drops it.
#define BOTH(name, type, call)                                  \
  extern "C" __global__ void name##_used(type* all, type x) {   \
    type* p = all + threadIdx.x;                                \
    p[64] = call;                                               \
  }                                                             \
  extern "C" __global__ void name##_unused(type* all, type x) { \
    type* p = all + threadIdx.x;                                \
    call;                                                       \
  }

BOTH(add_s32, int, atomicAdd(p, x))
BOTH(add_u64, Wide, atomicAdd(p, x))
BOTH(add_f32, float, atomicAdd(p, x))
BOTH(add_f64, double, atomicAdd(p, x))
BOTH(add_f16x2, __half2, atomicAdd(p, x))
BOTH(min_s32, int, atomicMin(p, x))
BOTH(min_u32, unsigned, atomicMin(p, x))
BOTH(max_s64, long long, atomicMax(p, x))
BOTH(and_u32, unsigned, atomicAnd(p, x))
BOTH(or_u64, Wide, atomicOr(p, x))
BOTH(xor_u32, unsigned, atomicXor(p, x))
BOTH(inc_u32, unsigned, atomicInc(p, x))
BOTH(dec_u32, unsigned, atomicDec(p, x))
BOTH(block_scope, int, atomicAdd_block(p, x))
BOTH(system_scope, int, atomicAdd_system(p, x))

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
BOTH(add_bf16x2, __nv_bfloat162, atomicAdd(p, x))
BOTH(add_f32x4, float4, atomicAdd(p, x))
#endif

struct alignas(8) Pair {
  float re;
  float im;
};

struct alignas(32) Quad {
  double lanes[4];
};

template <class Bits, class Update>
__device__ void update_by_cas(Bits* p, Update update) {
  Bits seen = *p;
  Bits expected;
  do {
    expected = seen;
    seen = atomicCAS(p, expected, update(expected));
  } while (seen != expected);
}

extern "C" {

__global__ void exchange(int* p, int x) { p[64] = atomicExch(p + threadIdx.x, x); }

__global__ void one_cas(Wide* p, Wide x) { p[64] = atomicCAS(p + threadIdx.x, p[1], x); }

// In a loop, but no retry: nothing here depends on what the CAS saw.
__global__ void cas_each(int* p, int x, int count) {
#pragma unroll 1
  for (int i = 0; i < count; ++i) atomicCAS(p + i, 0, x);
}

__global__ void single_counter(int* p) { atomicAdd(p, 1); }

__global__ void through_atomic_ref(int* p, int x) {
  cuda::atomic_ref<int, cuda::thread_scope_device>(p[threadIdx.x])
      .fetch_add(x, cuda::memory_order_relaxed);
}

__global__ void shared_add(int* p, int x) {
  __shared__ int counters[32];
  p[threadIdx.x] = atomicAdd(counters + p[threadIdx.x], x);
}

__global__ void shared_add_f64(double* p, double x) {
  __shared__ double sums[32];
  p[threadIdx.x] = atomicAdd(sums + threadIdx.x, x);
}

__global__ void cas_loop_mul_f32(unsigned* p, float x) {
  update_by_cas(p + threadIdx.x,
                [=](unsigned old) { return __float_as_uint(__uint_as_float(old) * x); });
}

__global__ void cas_loop_add_pair(Wide* p, Pair x) {
  update_by_cas(p + threadIdx.x, [=](Wide old) {
    Pair sum;
    memcpy(&sum, &old, sizeof sum);
    sum = {sum.re + x.re, sum.im + x.im};
    memcpy(&old, &sum, sizeof sum);
    return old;
  });
}

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
__global__ void cas_loop_add_int128(__int128* p, __int128 x) {
  update_by_cas(p + threadIdx.x, [=](__int128 old) { return old + x; });
}
#endif

__global__ void locked_add(Quad* p, int* locks, double x) {
  int* lock = locks + threadIdx.x;
  while (atomicExch(lock, 1) != 0) {
  }
  __threadfence();
  Quad value = p[threadIdx.x];
  for (double& lane : value.lanes) lane += x;
  p[threadIdx.x] = value;
  __threadfence();
  atomicExch(lock, 0);
}

// Takes the lock, but leaves out the fences.
__global__ void unfenced_add(double* p, int* locks, double x) {
  int* lock = locks + threadIdx.x;
  while (atomicExch(lock, 1) != 0) {
  }
  p[threadIdx.x] += x;
  atomicExch(lock, 0);
}
}
