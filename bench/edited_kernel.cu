// A tiled matrix product with an activation, which compare.py edits as its author might.
constexpr int kTile = 16;
constexpr int kRows = 2;

__device__ float activated(float x) { return x > 0 ? x : 0.01f * x; }

__global__ void __launch_bounds__(1024)
    layer(const float* a, const float* b, const float* bias, float* c, int n) {
  __shared__ float from_a[kRows][kTile][kTile];
  __shared__ float from_b[kTile][kTile];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int column = blockIdx.x * kTile + x;
  const int first_row = blockIdx.y * kTile * kRows + y;
  float sums[kRows] = {};
  for (int start = 0; start < n; start += kTile) {
    for (int part = 0; part < kRows; ++part) {
      const int row = first_row + part * kTile;
      from_a[part][y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
    }
    from_b[y][x] = column < n && start + y < n ? b[(start + y) * n + column] : 0;
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < kTile; ++k) {
      for (int part = 0; part < kRows; ++part) sums[part] += from_a[part][y][k] * from_b[k][x];
    }
    __syncthreads();
  }
  for (int part = 0; part < kRows; ++part) {
    const int row = first_row + part * kTile;
    if (row >= n || column >= n) return;
    const int at = row * n + column;
    const float value = sums[part] + bias[column];
    c[at] = activated(value);
  }
}
