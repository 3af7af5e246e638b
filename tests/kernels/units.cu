// Tensor cores, asynchronous copies and mbarriers, each where the architecture has it.
#include <cuda_runtime.h>

#ifdef __CUDA_ARCH__
#define ARCH __CUDA_ARCH__
#else
#define ARCH 0
#endif

__device__ __forceinline__ unsigned shared_address(const void* p) {
  return static_cast<unsigned>(__cvta_generic_to_shared(p));
}

// The operands are registers 0 to 3 (the accumulator) and 4 to 9 (A and B).
#define MMA(name, type, constraint, instruction)                                          \
  extern "C" __global__ void name(type* out, const unsigned* in) {                        \
    type d[4] = {};                                                                       \
    in += threadIdx.x;                                                                    \
    asm(instruction                                                                       \
        : constraint(d[0]), constraint(d[1]), constraint(d[2]), constraint(d[3])          \
        : "r"(in[0]), "r"(in[32]), "r"(in[64]), "r"(in[96]), "r"(in[128]), "r"(in[160])); \
    out[threadIdx.x] = d[0] + d[1] + d[2] + d[3];                                         \
  }
#define FULL " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"

MMA(mma_f16, float, "+f",
    "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};")
MMA(mma_f16_into_f16, unsigned, "+r",
    "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0,%1}, {%4,%5}, {%6}, {%0,%1};")
MMA(mma_s8, int, "+r",
    "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%4}, {%5}, {%0,%1};")

#if ARCH >= 800
MMA(mma_bf16, float, "+f", "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32" FULL)
MMA(mma_tf32, float, "+f", "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32" FULL)
MMA(mma_sparse, float, "+f",
    "mma.sp::ordered_metadata.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, "
    "{%4,%5}, {%6,%7}, {%0,%1,%2,%3}, %8, 0;")

extern "C" __global__ void mma_f64(double2* out, const double* in) {
  double2 d = {};
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
      : "+d"(d.x), "+d"(d.y)
      : "d"(in[threadIdx.x]), "d"(in[threadIdx.x + 32]));
  out[threadIdx.x] = d;
}

#define ASYNC_COPY(name, instruction)                                                             \
  extern "C" __global__ void name(int4* data) {                                                   \
    __shared__ int4 tile[32];                                                                     \
    asm volatile(instruction ::"r"(shared_address(tile + threadIdx.x)), "l"(data + threadIdx.x)); \
    asm volatile("cp.async.wait_all;" ::: "memory");                                              \
    data[threadIdx.x] = tile[threadIdx.x ^ 1];                                                    \
  }
ASYNC_COPY(async_copy_32, "cp.async.ca.shared.global [%0], [%1], 4;")
ASYNC_COPY(async_copy_128, "cp.async.cg.shared.global [%0], [%1], 16;")

extern "C" __global__ void mbarrier_round(int* out) {
  __shared__ unsigned long long barrier;
  const unsigned at = shared_address(&barrier);
  unsigned long long state;
  asm volatile("mbarrier.init.shared.b64 [%0], 32;" ::"r"(at));
  asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(state) : "r"(at));
  asm volatile("{ .reg .pred p; mbarrier.test_wait.shared.b64 p, [%1], %2; selp.s32 %0, 1, 0, p; }"
               : "=r"(out[threadIdx.x])
               : "r"(at), "l"(state));
}
#endif

#if ARCH == 890 || ARCH == 1200
MMA(mma_e4m3, float, "+f", "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32" FULL)
#endif

#ifdef __CUDA_ARCH_FEAT_SM120_ALL
MMA(mma_e2m1, float, "+f",
    "mma.sync.aligned.m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0 "
    "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3}, %4, {0,0}, %5, {0,0};")
#endif

#if ARCH >= 900
#define BULK_COPY(name, instruction)                                   \
  extern "C" __global__ void name(const void* global, int x) {         \
    __shared__ alignas(128) int tile[256];                             \
    __shared__ unsigned long long barrier;                             \
    asm volatile("fence.proxy.async.shared::cta;");                    \
    asm volatile(instruction ::"r"(shared_address(tile)), "l"(global), \
                 "r"(shared_address(&barrier)), "r"(x));               \
  }
BULK_COPY(bulk_load,
          "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];")
BULK_COPY(bulk_store, "cp.async.bulk.global.shared::cta.bulk_group [%1], [%0], 256;")
BULK_COPY(tensor_load_2d,
          "cp.async.bulk.tensor.2d.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, "
          "%3}], [%2];")
BULK_COPY(tensor_store_3d,
          "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%1, {%3, %3, %3}], [%0];")

extern "C" __global__ void __cluster_dims__(2, 1, 1) cluster_barrier() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;");
}
#endif

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define WARPGROUP_MMA(name, type, constraint, shape, rest)                                 \
  extern "C" __global__ void name(type* out, unsigned long long a, unsigned long long b) { \
    type d[4] = {};                                                                        \
    asm volatile("wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned." shape           \
                 " {%0,%1,%2,%3}, %4, %5, 1" rest                                          \
                 "; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"     \
                 : constraint(d[0]), constraint(d[1]), constraint(d[2]), constraint(d[3])  \
                 : "l"(a), "l"(b));                                                        \
    out[threadIdx.x] = d[0] + d[1] + d[2] + d[3];                                          \
  }
WARPGROUP_MMA(warpgroup_bf16, float, "+f", "m64n8k16.f32.bf16.bf16", ", 1, 1, 0, 0")
WARPGROUP_MMA(warpgroup_e4m3, float, "+f", "m64n8k32.f32.e4m3.e4m3", ", 1, 1")
WARPGROUP_MMA(warpgroup_s8, int, "+r", "m64n8k32.s32.s8.s8", "")
#endif

#ifdef __CUDA_ARCH_FEAT_SM100_ALL
#define TENSOR_MEMORY_MMA(name, kind)                                                             \
  extern "C" __global__ void name(unsigned* out, unsigned d, unsigned long long a,                \
                                  unsigned shape) {                                               \
    asm volatile("tcgen05.mma.cta_group::1.kind::" kind " [%0], %1, %1, %2, 1;" ::"r"(d), "l"(a), \
                 "r"(shape));                                                                     \
    asm volatile("tcgen05.ld.sync.aligned.32x32b.x2.b32 {%0,%1}, [%2];"                           \
                 : "=r"(out[0]), "=r"(out[1])                                                     \
                 : "r"(d));                                                                       \
  }
TENSOR_MEMORY_MMA(tensor_memory_f16, "f16")
TENSOR_MEMORY_MMA(tensor_memory_f8, "f8f6f4")
TENSOR_MEMORY_MMA(tensor_memory_i8, "i8")
#endif

extern "C" __global__ void loads_matrix(unsigned* out) {
  __shared__ unsigned tile[256];
  unsigned low;
  unsigned high;
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];"
               : "=r"(low), "=r"(high)
               : "r"(shared_address(tile + 4 * threadIdx.x)));
  out[threadIdx.x] = low + high;
}
