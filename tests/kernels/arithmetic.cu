// One floating-point operation per kernel, in every type.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define KERNEL(name, type, expression)                                                      \
  extern "C" __global__ void name(type* out, const type* x, const type* y, const type* z) { \
    [[maybe_unused]] const type a = x[threadIdx.x];                                         \
    [[maybe_unused]] const type b = y[threadIdx.x];                                         \
    [[maybe_unused]] const type c = z[threadIdx.x];                                         \
    out[threadIdx.x] = expression;                                                          \
  }

KERNEL(add_f32, float, a + b)
KERNEL(mul_f32, float, (a * b))
KERNEL(fma_f32, float, fmaf(a, b, c))
KERNEL(min_f32, float, fminf(a, b))
KERNEL(max_f32, float, fmaxf(a, b))

KERNEL(add_f64, double, a + b)
KERNEL(mul_f64, double, (a * b))
KERNEL(fma_f64, double, fma(a, b, c))
KERNEL(min_f64, double, fmin(a, b))
KERNEL(max_f64, double, fmax(a, b))

KERNEL(add_f16, __half, __hadd(a, b))
KERNEL(mul_f16, __half, __hmul(a, b))
KERNEL(fma_f16, __half, __hfma(a, b, c))
KERNEL(min_f16, __half, __hmin(a, b))
KERNEL(max_f16, __half, __hmax(a, b))

KERNEL(add_f16x2, __half2, __hadd2(a, b))
KERNEL(mul_f16x2, __half2, __hmul2(a, b))
KERNEL(fma_f16x2, __half2, __hfma2(a, b, c))
KERNEL(min_f16x2, __half2, __hmin2(a, b))
KERNEL(max_f16x2, __half2, __hmax2(a, b))

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
KERNEL(add_bf16, __nv_bfloat16, __hadd(a, b))
KERNEL(mul_bf16, __nv_bfloat16, __hmul(a, b))
KERNEL(fma_bf16, __nv_bfloat16, __hfma(a, b, c))
KERNEL(min_bf16, __nv_bfloat16, __hmin(a, b))
KERNEL(max_bf16, __nv_bfloat16, __hmax(a, b))

KERNEL(add_bf16x2, __nv_bfloat162, __hadd2(a, b))
KERNEL(mul_bf16x2, __nv_bfloat162, __hmul2(a, b))
KERNEL(fma_bf16x2, __nv_bfloat162, __hfma2(a, b, c))
KERNEL(min_bf16x2, __nv_bfloat162, __hmin2(a, b))
KERNEL(max_bf16x2, __nv_bfloat162, __hmax2(a, b))
#endif

// These use half-precision opcodes without doing half-precision arithmetic.
KERNEL(widened_max, __half, __float2half(fmaxf(__half2float(a), __half2float(b))))
KERNEL(loads_constants, float, fmaf(fmaf(a, 0.37F, 1.25F), fmaf(b, 0.73F, 2.5F), 3.F))
