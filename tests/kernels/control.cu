// Loops, jump tables and calls.
#include <cstdio>

__device__ __forceinline__ float innermost(float x) {
  return __expf(x);  // line: innermost
}

__device__ __forceinline__ float middle(float x) {
  return innermost(x) + 1.F;  // line: middle
}

__device__ __noinline__ float helper(float x, float y) { return x * y + 2.F; }

struct Shape {
  __device__ virtual float area(float side) const = 0;
};

struct Square : Shape {
  __device__ float area(float side) const override { return side * side; }
};

struct Circle : Shape {
  __device__ float area(float side) const override { return 3.14F * side * side; }
};

extern "C" {

__global__ void inlines(float* data) {
  data[threadIdx.x] = middle(data[threadIdx.x]);  // line: inlines
}

__global__ void one_loop(float* out, const float* in, int count) {
  float sum = 0;
#pragma unroll 1
  for (int i = 0; i < count; ++i) sum += in[i * 32 + threadIdx.x];
  out[threadIdx.x] = sum;
}

__global__ void nested_loops(double* out, const float* in, int rows, int columns) {
#pragma unroll 1
  for (int row = 0; row < rows; ++row) {
    float sum = 0;
#pragma unroll 1
    for (int column = 0; column < columns; ++column) sum += in[row * columns + column];
    out[row] = sum;
  }
}

__global__ void jump_table(float* data, const int* choice) {
  float x = data[threadIdx.x];
  switch (choice[threadIdx.x]) {
    case 0:
      x = __sinf(x);
      break;
    case 1:
      x = __cosf(x);
      break;
    case 2:
      x = __expf(x);
      break;
    case 3:
      x = __logf(x);
      break;
    case 4:
      x = rsqrtf(x);
      break;
    case 5:
      x = x * x + data[1];
      break;
    case 6:
      x = floorf(x) + data[2];
      break;
    case 7:
      x = ceilf(x) * data[3];
      break;
    case 8:
      x = fmaxf(x, data[4]);
      break;
    case 9:
      x = fminf(x, data[5]);
      break;
    default:
      break;
  }
  data[threadIdx.x] = x;
}

__global__ void calls_helper(float* out, const float* in) {
  out[threadIdx.x] = helper(in[threadIdx.x], in[threadIdx.x + 32]);
  out[threadIdx.x + 32] = helper(in[threadIdx.x + 64], 3.F);
}

__global__ void calls_in_loop(float* out, int count) {
  float x = out[threadIdx.x];
#pragma unroll 1
  for (int i = 0; i < count; ++i) x = helper(x, x);
  out[threadIdx.x] = x;
}

__global__ void divides(double* data) { data[threadIdx.x] /= data[threadIdx.x + 32]; }

__global__ void makes_shapes(Shape** shapes) {
  shapes[0] = new Square;
  shapes[1] = new Circle;
}

__global__ void calls_virtual(float* out, Shape** shapes) {
  out[threadIdx.x] = shapes[threadIdx.x]->area(out[threadIdx.x]);
}

__global__ void prints(int value) { printf("%d\n", value); }

__global__ void shuffles(int* data) {
  int x = data[threadIdx.x];
  if (x > 0) x += __shfl_xor_sync(__activemask(), x, 1);
  while (x < data[0]) x += __shfl_down_sync(static_cast<unsigned>(data[1]), x, 2);
  data[threadIdx.x] = x;
}
}
