// `steps CASE` repeats a step in which one thing keeps the GPU waiting. Only the case `ranges` uses
// NVTX. Every case first tunes a kernel and warms up, which a verdict must set aside.
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "spin.hpp"

constexpr int kSteps = 12;
constexpr size_t kBytes = 16 << 20;

__device__ void stay(long long nanoseconds) {
  const auto now = [] {
    long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  for (const long long end = now() + nanoseconds; now() < end;) {
  }
}

template <int kVariant>
__global__ void candidate(long long nanoseconds) {
  stay(nanoseconds);
}
__global__ void begin_step(long long nanoseconds) { stay(nanoseconds); }
__global__ void layer(long long nanoseconds) { stay(nanoseconds); }
__global__ void tiny() {}

KEPT void prepare_input() { spin(0.002); }
KEPT void write_log() { spin(0.001); }

void compute() {
  begin_step<<<132, 32>>>(200'000);
  for (int at = 0; at < 8; ++at) layer<<<132, 32>>>(100'000);
}

template <int kVariant>
void tune() {
  for (int at = 0; at < 30; ++at) candidate<kVariant><<<132, 32>>>(100'000);
  cudaDeviceSynchronize();
  spin(0.005);
}

int main(int argc, char** argv) {
  void* device = nullptr;
  cudaMalloc(&device, kBytes);
  std::vector<char> pageable(kBytes);
  const std::map<std::string, std::function<void()>> steps = {
      {"busy", [] { compute(); }},
      {"host",
       [] {
         prepare_input();
         compute();
         cudaDeviceSynchronize();
       }},
      {"ranges",
       [] {
         nvtxRangePushA("step");
         nvtxRangePushA("load");
         prepare_input();
         nvtxRangePop();
         compute();
         cudaDeviceSynchronize();
         nvtxRangePushA("log");
         write_log();
         nvtxRangePop();
         nvtxRangePop();
       }},
      {"launches",
       [] {
         begin_step<<<1, 32>>>(0);
         for (int at = 0; at < 100; ++at) {
           for (const double end = seconds_on(CLOCK_MONOTONIC) + 1e-5;
                seconds_on(CLOCK_MONOTONIC) < end;) {
           }
           tiny<<<1, 32>>>();
         }
       }},
      {"waits",
       [] {
         begin_step<<<1, 32>>>(0);
         for (int at = 0; at < 50; ++at) {
           layer<<<1, 32>>>(8'000);
           cudaStreamSynchronize(nullptr);
         }
       }},
      {"pageable",
       [&] {
         cudaMemcpy(device, pageable.data(), kBytes, cudaMemcpyHostToDevice);
         compute();
       }},
      {"allocations",
       [] {
         void* scratch = nullptr;
         cudaMalloc(&scratch, 16 * kBytes);
         compute();
         cudaFree(scratch);
       }},
  };
  const std::function<void()>& step = steps.at(argc > 1 ? argv[1] : "");
  tune<1>();
  tune<2>();
  compute();
  tiny<<<1, 32>>>();
  cudaDeviceSynchronize();
  const double start = seconds_on(CLOCK_MONOTONIC);
  for (int at = 0; at < kSteps; ++at) step();
  cudaDeviceSynchronize();
  std::printf("%.3f ms per step\n", (seconds_on(CLOCK_MONOTONIC) - start) / kSteps * 1e3);
  return cudaGetLastError();
}
