// `workload STEPS [PERCENT]` takes GPU time in proportion to STEPS, and PERCENT more.
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdlib>

__global__ void iterate(float* out, int steps) {
  float x = threadIdx.x;
  for (int s = 0; s < steps; ++s) x = x * x + 1;
  out[blockIdx.x * blockDim.x + threadIdx.x] = x;
}

int main(int argc, char** argv) {
  const int steps = std::atoi(argv[1]);
  const int percent = argc > 2 ? std::atoi(argv[2]) : 0;
  float* out = nullptr;
  cudaMalloc(&out, 4096 * 256 * sizeof(float));
  for (int i = 0; i < 10; ++i) {
    nvtxRangePushA("step");
    iterate<<<4096, 256>>>(out, steps + steps * percent / 100);
    nvtxRangePop();
  }
  return cudaDeviceSynchronize();
}
