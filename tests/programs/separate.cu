// Built with -rdc, its kernel spends nearly all its time in a separately compiled function.

__noinline__ __device__ float iterate(float value) {
  for (int step = 0; step < 100'000; ++step) value = value * 0.5F + 1;
  return value;
}

__global__ void calls_out(float* values) {
  if (threadIdx.x % 8 == 0) values[threadIdx.x] = iterate(values[threadIdx.x]);
}

int main() {
  float* values = nullptr;
  cudaMalloc(&values, 256 * sizeof(float));
  calls_out<<<1024, 256>>>(values);
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
