// Attributes, resources, names and the wide operands of special hardware.
#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

extern "C" {

__global__ void __launch_bounds__(128, 4) bounded(int* out, char flag, double scale) {
  out[threadIdx.x] = static_cast<int>(flag * scale);
}

__global__ void uses_48k_shared(float* data) {
  __shared__ float tile[12288];
  tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[threadIdx.x * 7];
}

__global__ void local_array(int* data) {
  int values[40];
  for (int i = 0; i < 40; ++i) values[i] = data[i] * i;
  data[threadIdx.x] = values[data[threadIdx.x]];
}

__global__ void tensor_tile(float* c, const __half* a, const __half* b) {
  namespace wmma = nvcuda::wmma;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::col_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::fill_fragment(sum, 0.F);
  wmma::load_matrix_sync(left, a, 16);
  wmma::load_matrix_sync(right, b, 16);
  wmma::mma_sync(sum, left, right, sum);
  wmma::store_matrix_sync(c, sum, 16, wmma::mem_row_major);
}

__global__ void async_copy(float4* out, const float4* in) {
  __shared__ float4 tile[32];
  __pipeline_memcpy_async(tile + threadIdx.x, in + threadIdx.x, sizeof(float4));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  out[threadIdx.x] = tile[31 - threadIdx.x];
}

__global__ void atomics(unsigned long long* wide, int* narrow, double* real) {
  __shared__ unsigned long long counter;
  wide[1] = atomicCAS(wide, wide[2], wide[3]) + atomicCAS(&counter, wide[4], wide[5]);
  narrow[1] = atomicAdd(narrow + threadIdx.x, 3);
  atomicAdd(real + threadIdx.x, 2.0);
}

__global__ void conversions(long long* whole, double* real, float* single) {
  whole[0] = static_cast<long long>(real[1]) + static_cast<long long>(single[1]) + clock64();
  real[0] = static_cast<double>(whole[1]) + single[2] + static_cast<int>(whole[2]) + floor(real[3]);
  single[0] = static_cast<float>(real[2]) + static_cast<float>(whole[3]);
}

__global__ void samples_texture(float4* out, cudaTextureObject_t texture) {
  out[threadIdx.x] = tex2D<float4>(texture, out[0].x, out[0].y);
}

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
__global__ void __cluster_dims__(2, 1, 1) clustered(int* out) {
  cooperative_groups::this_cluster().sync();
  out[threadIdx.x] = static_cast<int>(cooperative_groups::this_cluster().block_rank());
}
#endif
}

namespace library {

template <class T, int Factor>
__global__ void scale(T* data) {
  data[threadIdx.x] *= Factor;
}

template __global__ void scale<float, 3>(float*);
template __global__ void scale<double, 5>(double*);

// Nests to a mangled name of over 1,024 characters, where common demanglers give up.
template <int Depth, class... Rest>
struct ADeliberatelyLongNameForOneLevelOfNesting {};

template <int Depth>
struct Nest {
  using Type = ADeliberatelyLongNameForOneLevelOfNesting<Depth, typename Nest<Depth - 1>::Type>;
};

template <>
struct Nest<0> {
  using Type = int;
};

template <class T>
__global__ void long_name(int* out) {
  *out = sizeof(T);
}

template __global__ void long_name<Nest<100>::Type>(int*);

}  // namespace library
