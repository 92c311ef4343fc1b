// The source of calls-debug.ptx (nvcc -ptx -arch=sm_90 -G) and calls-lineinfo.ptx (-lineinfo).
struct pair { int low; short high; };
__device__ unsigned table[4] = {3, 5, 7, 11};

__device__ __noinline__ unsigned mix(unsigned x, pair p) { return (short)-x + p.low * p.high; }
__device__ __noinline__ unsigned twice(unsigned x, unsigned unused) { return x > 7 ? x + x : table[x & 3]; }

extern "C" __global__ void __launch_bounds__(64) k(unsigned *data, unsigned n) {
  __shared__ unsigned tile[32];
  unsigned x = data[threadIdx.x];
  for (unsigned i = 0; i < n; i++) x += mix(x, {(int)i, 3});
  tile[threadIdx.x] = twice(x, n);
  __syncthreads();
  data[threadIdx.x] = tile[threadIdx.x ^ 1] + (unsigned)(x * 0.5f);
}
