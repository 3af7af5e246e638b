// The worst case for a tracer: N empty launches (default 200000), an NVTX range around every
// hundred.
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

__global__ void nothing() {}

int main(int argc, char** argv) {
  const int launches = argc > 1 ? std::atoi(argv[1]) : 200000;
  nothing<<<1, 1>>>();
  cudaDeviceSynchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int batch = 0; batch < launches / 100; ++batch) {
    nvtxRangePushA("batch");
    for (int i = 0; i < 100; ++i) nothing<<<1, 1>>>();
    nvtxRangePop();
  }
  cudaDeviceSynchronize();
  const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
  std::printf("%.2f us per launch\n", took.count() / launches);
  return cudaGetLastError() != cudaSuccess;
}
