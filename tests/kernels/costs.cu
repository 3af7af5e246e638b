// Costs that `assay lint` should find, each beside code that only looks like it.
#include <cstdio>

extern "C" {

__global__ void indexed_array(int* data) {
  int counts[64] = {};
  for (int i = 0; i < data[0]; ++i) ++counts[data[i] % 64];
  data[threadIdx.x] = counts[data[threadIdx.x]];
}

__global__ void uses_sine(float* data) { data[threadIdx.x] = sinf(data[threadIdx.x]); }

__global__ void uses_double_sine(double* data) { data[threadIdx.x] = sin(data[threadIdx.x]); }

__global__ void passes_to_printf(int value) { printf("%d %d\n", value, value + 1); }

__global__ void divides_in_loop(float* data, int count) {
  for (int i = 1; i < count; ++i) data[0] /= data[i];
}

__global__ void divides_once(float* data) { data[0] /= data[1]; }

__global__ void double_divisor(float* data) { data[threadIdx.x] = 1.1 / data[threadIdx.x]; }

__global__ void sums_in_double(double* sum, const float* data) { *sum += 0.5 * data[threadIdx.x]; }
}
