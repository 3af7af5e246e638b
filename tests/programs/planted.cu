// Kernels with one planted bottleneck each, in an NVTX range named after its cause.
#include <cuda_runtime.h>
#include <mma.h>
#include <nvtx3/nvToolsExt.h>

#include <utility>

constexpr int kCount = 1 << 26;

__device__ int thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ unsigned scramble(unsigned x) { return (x ^ x >> 13) * 2654435761U ^ x >> 7; }

__global__ void triad(double* a, const double* b, const double* c) {
  const int i = thread_number();
  a[i] = b[i] + 3 * c[i];
}

__global__ void sum_all(float* out, const float4* in, int count) {
  float sum = 0;
  for (int i = thread_number(); i < count; i += gridDim.x * blockDim.x) {
    const float4 v = in[i];
    sum += v.x + v.y + v.z + v.w;
  }
  out[thread_number()] = sum;
}

__global__ void scalar_copy(float* out, const float* in) {
  out[thread_number()] = in[thread_number()];
}

__global__ void naive_transpose(float* out, const float* in) {
  const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  out[x * 4096 + y] = in[y * 4096 + x];
}

struct Particle {
  float x, y, z, mass;
};

__global__ void one_field(float* out, const Particle* in) {
  out[thread_number()] = in[thread_number()].mass;
}

__global__ void row_per_thread(float* out, const float* in) {
  float sum = 0;
  for (int k = 0; k < 128; ++k) sum += in[thread_number() * 128 + k];
  out[thread_number()] = sum;
}

__global__ void gather(float* out, const float* in) {
  out[thread_number()] = in[scramble(thread_number()) % kCount];
}

__global__ void indexed_array(float* out, int steps) {
  float table[128];
  for (int k = 0; k < 128; ++k) table[k] = k + steps;
  for (int s = 0; s < steps; ++s) table[scramble(s + blockIdx.x) % 128] += s;
  out[thread_number()] = table[steps % 128];
}

__global__ void private_histogram(float* out, int steps) {
  int bins[16] = {};
  for (int s = 0; s < steps; ++s) ++bins[scramble(s + thread_number()) % 16];
  out[thread_number()] = bins[steps % 16];
}

__global__ void strided_shared_stores(float* out, int steps) {
  __shared__ volatile float cells[256 * 8];
  for (int s = 0; s < steps; ++s) cells[threadIdx.x * 8 + s % 8] = s;
  out[thread_number()] = cells[threadIdx.x];
}

__global__ void tiled_transpose(float* out, const float* in) {
  __shared__ float tile[32][32];
  for (int k = threadIdx.y; k < 32; k += 8)
    tile[k][threadIdx.x] = in[(blockIdx.y * 32 + k) * 4096 + blockIdx.x * 32 + threadIdx.x];
  __syncthreads();
  for (int k = threadIdx.y; k < 32; k += 8)
    out[(blockIdx.x * 32 + k) * 4096 + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][k];
}

template <class T>
__device__ T polynomial(T x, int steps) {
  T a = x, b = x + 1;
  for (int s = 0; s < steps; ++s) a = a * x + T(0.5), b = b * x + T(0.25);
  return a + b;
}

__global__ void doubles(double* out, int steps) {
  out[thread_number()] = polynomial<double>(threadIdx.x, steps);
}

__global__ void sines(float* out, int steps) {
  float x = threadIdx.x;
  for (int s = 0; s < steps; ++s) x = __sinf(x);
  out[thread_number()] = x;
}

__global__ void shifts(unsigned* out, int steps) {
  unsigned x = thread_number(), y = 1;
  for (int s = 0; s < steps; ++s) x ^= x >> 7, y ^= x >> 3, x ^= y >> 5;
  out[thread_number()] = x;
}

__global__ void tensor_products(float* out, const half* in, int steps) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  load_matrix_sync(a, in, 16), load_matrix_sync(b, in, 16), fill_fragment(c, 0);
  for (int s = 0; s < steps; ++s) mma_sync(c, a, b, c);
  store_matrix_sync(out + thread_number() / 32 * 256, c, 16, mem_row_major);
}

__global__ void branch_by_lane(float* out, int steps) {
  float x = threadIdx.x;
  switch (threadIdx.x % 4) {
    case 0:
      for (int s = 0; s < steps; ++s) x = x * x + 1;
      break;
    case 1:
      for (int s = 0; s < steps; ++s) x = fmaxf(x * 0.5f, s);
      break;
    case 2:
      for (int s = 0; s < steps; ++s) x = x * 3 - s;
      break;
    default:
      for (int s = 0; s < steps; ++s) x = fabsf(x - 2) * 1.5f;
  }
  out[thread_number()] = x;
}

__global__ void uneven_loops(float* out, int steps) {
  out[thread_number()] = polynomial<float>(threadIdx.x, threadIdx.x % 32 == 0 ? steps : steps / 16);
}

__global__ void two_paths(float* out, int steps) {
  float x = threadIdx.x;
  if (threadIdx.x % 2 == 0) {
    x = polynomial(x, steps);
  } else {
    for (int s = 0; s < steps; ++s) x = x * x - 2, x = x * 0.25f + 1;
  }
  out[thread_number()] = x;
}

__global__ void dependent_rows(int* out, const int* in, int steps) {
  unsigned row = thread_number() / 32;
  for (int s = 0; s < steps; ++s)
    row = scramble(row + s + in[row % (kCount / 32) * 32 + threadIdx.x % 32]);
  out[thread_number()] = row;
}

__global__ void one_load_at_a_time(float* out, const float* in, int count) {
  float sum = 0;
#pragma unroll 1
  for (int i = thread_number(); i < count; i += gridDim.x * blockDim.x) sum += in[i];
  out[thread_number()] = sum;
}

__global__ void few_blocks(float* out, int steps) {
  out[thread_number()] = polynomial<float>(threadIdx.x, steps);
}

__global__ void few_blocks_copy(float* out, const float* in, int count) {
  for (int i = thread_number(); i < count; i += gridDim.x * blockDim.x) out[i] = in[i];
}

__global__ void hoards_shared(float* out, const float* in) {
  extern __shared__ float unused[];
  out[thread_number()] = in[thread_number()] + 1;
}

__global__ void lone_warps(float* out, int steps) {
  extern __shared__ float unused[];
  float x = threadIdx.x;
  for (int s = 0; s < steps; ++s) x = x * x + 1;
  out[thread_number()] = x;
}

__global__ void hoards_registers(float* out, const float* in, int steps) {
  float held[200];
  for (int k = 0; k < 200; ++k) held[k] = in[threadIdx.x + 256 * k];
  float x = 1;
  for (int s = 0; s < steps; ++s) {
#pragma unroll
    for (int k = 0; k < 200; ++k) x = __expf(x) * held[k];
  }
  out[thread_number()] = x;
}

__global__ void one_counter(float* total, const float* in) {
  atomicAdd(total, in[thread_number()]);
}

__global__ void few_bins(unsigned* bins) { atomicAdd(&bins[scramble(thread_number()) % 8], 1); }

__global__ void shared_bins(float* out, int steps) {
  __shared__ float bins[4];
  for (int s = 0; s < steps; ++s) atomicAdd(&bins[(threadIdx.x + s) % 4], 1.5f);
  out[thread_number()] = bins[0];
}

__global__ void shared_counters(int* out, int steps) {
  __shared__ int bins[2];
  int sum = 0;
  for (int s = 0; s < steps; ++s) sum += atomicAdd(&bins[scramble(threadIdx.x + s) % 2], s);
  out[thread_number()] = sum;
}

__global__ void one_warp_works(float* out, int steps) {
  float x = threadIdx.x;
  for (int s = 0; s < steps; ++s) {
    if (threadIdx.x < 32) x = polynomial(x, 64);
    __syncthreads();
  }
  out[thread_number()] = x;
}

__global__ void syncs_every_step(float* out, int steps) {
  float x = threadIdx.x;
  for (int s = 0; s < steps; ++s) {
    x = x * x + 1;
    __syncthreads();
  }
  out[thread_number()] = x;
}

template <int kLength, int kSeed>
__device__ __forceinline__ unsigned long_code(unsigned x, unsigned y) {
#pragma unroll
  for (int k = 0; k < kLength; ++k) x = x * (2 * k + kSeed) + y, y ^= x + k;
  return x + y;
}

template <int kSeed>
__device__ __noinline__ unsigned routine(unsigned x, unsigned y) {
  return long_code<80, kSeed>(x, y);
}

template <int... kSeeds>
__device__ unsigned call_one(int which, unsigned x, unsigned y,
                             std::integer_sequence<int, kSeeds...>) {
  static unsigned (*const table[])(unsigned, unsigned) = {routine<2 * kSeeds + 1>...};
  return table[which](x, y);
}

__global__ void many_routines(unsigned* out, int steps) {
  unsigned x = threadIdx.x;
  for (int s = 0; s < steps; ++s)
    x = call_one(scramble(thread_number() / 32 + s * 31) % 64, x, s,
                 std::make_integer_sequence<int, 64>());
  out[thread_number()] = x;
}

template <int kCase = 0>
__device__ __forceinline__ unsigned pick_code(int which, unsigned x, unsigned y) {
  if constexpr (kCase < 32) {
    return which == kCase ? long_code<150, 2 * kCase + 1>(x, y) : pick_code<kCase + 1>(which, x, y);
  }
  return x;
}

__global__ void code_per_warp(unsigned* out, int steps) {
  unsigned x = threadIdx.x;
  for (int s = 0; s < steps; ++s) x = pick_code(scramble(thread_number() / 32 + s * 77) % 32, x, s);
  out[thread_number()] = x;
}

// Each pair of lanes reads one whole sector, from anywhere.
__global__ void scattered_sectors(float4* out, const float4* in, int steps) {
  float4 sum = {};
  for (int s = 0; s < steps; ++s) {
    const float4 v =
        in[scramble(thread_number() / 2 * steps + s) % (kCount / 8) * 2 + threadIdx.x % 2];
    sum.x += v.x, sum.y += v.y, sum.z += v.z, sum.w += v.w;
  }
  out[thread_number()] = sum;
}

// Every block reads the same table, which fits in L2 but not in L1.
__global__ void rereads_table(float* out, const float4* in, int size) {
  float sum = 0;
  for (int i = threadIdx.x; i < size / 4; i += blockDim.x) {
    const float4 v = in[(i + blockIdx.x * 4096 * 13) % size];
    sum += v.x + v.y + v.z + v.w;
  }
  out[thread_number()] = sum;
}

template <class Launch>
void plant(const char* cause, Launch launches) {
  nvtxRangePushA(cause);
  launches();
  cudaDeviceSynchronize();
  nvtxRangePop();
}

template <class T>
T* as(void* memory) {
  return static_cast<T*>(memory);
}

int main() {
  float *in, *out;
  cudaMalloc(&in, kCount * 4UL), cudaMalloc(&out, kCount * 4UL);
  cudaMemset(in, 0, kCount * 4UL);
  cudaFuncSetAttribute(hoards_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 60 << 10);
  plant("bandwidth", [&] {
    triad<<<kCount / 4 / 256, 256>>>(as<double>(out), as<double>(in), as<double>(in) + kCount / 4);
    sum_all<<<2048, 256>>>(out, as<float4>(in), kCount / 4);
    scalar_copy<<<kCount / 256, 256>>>(out, in);
  });
  plant("uncoalesced", [&] {
    naive_transpose<<<dim3(128, 512), dim3(32, 8)>>>(out, in);
    one_field<<<kCount / 4 / 256, 256>>>(out, as<Particle>(in));
    row_per_thread<<<1024, 256>>>(out, in);
    gather<<<16384, 256>>>(out, in);
  });
  plant("local_memory", [&] {
    indexed_array<<<2048, 256>>>(out, 64);
    private_histogram<<<2048, 256>>>(out, 64);
  });
  plant("bank_conflicts", [&] {
    strided_shared_stores<<<2048, 256>>>(out, 256);
    tiled_transpose<<<dim3(128, 128), dim3(32, 8)>>>(out, in);
  });
  plant("compute", [&] {
    doubles<<<2048, 256>>>(as<double>(out), 1024);
    sines<<<2048, 256>>>(out, 512);
    shifts<<<2048, 256>>>(as<unsigned>(out), 512);
    tensor_products<<<2048, 256>>>(out, as<half>(in), 256);
  });
  plant("divergence", [&] {
    branch_by_lane<<<2048, 256>>>(out, 512);
    uneven_loops<<<2048, 256>>>(out, 2048);
    two_paths<<<2048, 256>>>(out, 1024);
  });
  plant("memory_latency", [&] {
    dependent_rows<<<512, 128>>>(as<int>(out), as<int>(in), 256);
    one_load_at_a_time<<<264, 256>>>(out, in, kCount / 4);
  });
  plant("small_grid", [&] {
    few_blocks<<<8, 1024>>>(out, 4096);
    few_blocks_copy<<<32, 256>>>(out, in, 1 << 22);
  });
  plant("low_occupancy", [&] {
    hoards_shared<<<32768, 128, 60 << 10>>>(out, in);
    lone_warps<<<4096, 32, 40 << 10>>>(out, 2048);
    hoards_registers<<<1024, 256>>>(out, in, 4);
  });
  plant("atomic_contention", [&] {
    one_counter<<<1024, 256>>>(out, in);
    few_bins<<<8192, 256>>>(as<unsigned>(out));
    shared_bins<<<1024, 256>>>(out, 2);
    shared_counters<<<2048, 256>>>(as<int>(out), 64);
  });
  plant("barrier", [&] {
    one_warp_works<<<1024, 1024>>>(out, 32);
    syncs_every_step<<<1024, 1024>>>(out, 512);
  });
  plant("instruction_fetch", [&] {
    many_routines<<<1056, 256>>>(as<unsigned>(out), 32);
    code_per_warp<<<1056, 256>>>(as<unsigned>(out), 32);
  });
  plant("cache_misses", [&] {
    scattered_sectors<<<2048, 256>>>(as<float4>(out), as<float4>(in), 16);
    rereads_table<<<1056, 256>>>(out, as<float4>(in), 1 << 18);
  });
  return cudaGetLastError() != cudaSuccess;
}
