// Integer arithmetic, conversions, special functions, cache hints and synchronisation.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cuda/atomic>

#define UNARY(name, to, from, expression)                 \
  extern "C" __global__ void name(to* out, from* in) {    \
    const from a = in[threadIdx.x];                       \
    [[maybe_unused]] const from b = in[threadIdx.x + 64]; \
    out[threadIdx.x] = expression;                        \
  }

using Long = long long;

UNARY(add_i32, int, int, a + b)
UNARY(mul_i32, int, int, (a * b))
UNARY(add_i64, Long, Long, a + b)
UNARY(add_i128, __int128, __int128, a + b)
UNARY(xor_i128, __int128, __int128, a ^ b)
UNARY(shift_add, int, int, (a << 5) + b)

UNARY(f32_to_f16, __half, float, __float2half(a))
UNARY(f16_to_f32, float, __half, __half2float(a))
UNARY(f32_to_f64, double, float, a)
UNARY(f64_to_f32, float, double, static_cast<float>(a))
UNARY(f32_to_s32, int, float, static_cast<int>(a))
UNARY(f32_to_u32, unsigned, float, static_cast<unsigned>(a))
UNARY(f64_to_s64, Long, double, static_cast<Long>(a))
UNARY(s32_to_f32, float, int, static_cast<float>(a))
UNARY(u32_to_f32, float, unsigned, static_cast<float>(a))
UNARY(s32_to_f64, double, int, a)
UNARY(s64_to_f64, double, Long, static_cast<double>(a))

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
UNARY(f32_to_bf16, __nv_bfloat162, float, __floats2bfloat162_rn(a, b))
#endif
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 890
UNARY(f32_to_e4m3, __nv_fp8_e4m3, float, __nv_fp8_e4m3(a))
UNARY(f32_to_e5m2, __nv_fp8_e5m2, float, __nv_fp8_e5m2(a))
UNARY(e4m3_to_f16, __half, __nv_fp8_e4m3, static_cast<__half>(a))
#endif

UNARY(fast_sin, float, float, __sinf(a))
UNARY(fast_cos, float, float, __cosf(a))
UNARY(fast_exp, float, float, __expf(a))
UNARY(fast_log, float, float, __log2f(a))
UNARY(fast_rsqrt, float, float, rsqrtf(a))
UNARY(fast_divide, float, float, __fdividef(a, b))
UNARY(divide_f32, float, float, a / b)
UNARY(divide_f64, double, double, a / b)

UNARY(shuffle_index, int, int, __shfl_sync(~0U, a, b))
UNARY(shuffle_up, int, int, __shfl_up_sync(~0U, a, 1))
UNARY(shuffle_down, int, int, __shfl_down_sync(~0U, a, 1))
UNARY(shuffle_xor, int, int, __shfl_xor_sync(~0U, a, 1))
UNARY(ballot, unsigned, int, __ballot_sync(~0U, a > b))
UNARY(barrier_count, int, int, __syncthreads_count(a))
UNARY(barrier_sync, int, volatile int, (__syncthreads(), a))
UNARY(fence_block, int, volatile int, (__threadfence_block(), a))
UNARY(fence_device, int, volatile int, (__threadfence(), a))
UNARY(fence_system, int, volatile int, (__threadfence_system(), a))

#define HINTED(name, load, store)                      \
  extern "C" __global__ void name(int* out, int* in) { \
    store(out + threadIdx.x, load(in + threadIdx.x));  \
  }

HINTED(hint_streaming, __ldcs, __stcs)
HINTED(hint_last_use, __ldlu, __stwb)
HINTED(hint_bypass, __ldcg, __stcg)

extern "C" __global__ void hint_keep(int* out, int* in) {
  int value;
  asm("ld.global.L1::evict_last.L2::128B.s32 %0, [%1];" : "=r"(value) : "l"(in + threadIdx.x));
  asm volatile("st.global.L1::no_allocate.s32 [%0], %1;" ::"l"(out + threadIdx.x), "r"(value));
}

extern "C" __global__ void scoped_accesses(int* out, int* in) {
  const int value = cuda::atomic_ref<int, cuda::thread_scope_block>(in[threadIdx.x])
                        .load(cuda::memory_order_relaxed);
  cuda::atomic_ref<int, cuda::thread_scope_system>(out[threadIdx.x])
      .store(value, cuda::memory_order_relaxed);
}

// A literal without its F drags the sum into double precision.
UNARY(accidental_f64, float, float, a * 0.1 + b)
