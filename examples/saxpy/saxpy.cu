// Two ways to compute y = a * x + y. Only the first moves 128 bits at a time.

__global__ void saxpy_vector(float4* y, const float4* __restrict__ x, float a) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 u = x[i];
  const float4 v = y[i];
  y[i] = {a * u.x + v.x, a * u.y + v.y, a * u.z + v.z, a * u.w + v.w};
}

// The compiler cannot know that a float* is aligned to 16 bytes, so it loads one float at a time.
__global__ void saxpy_unrolled(float* y, const float* __restrict__ x, float a) {
  const unsigned i = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  for (unsigned k = 0; k < 4; ++k) {
    y[i + k] = a * x[i + k] + y[i + k];
  }
}
