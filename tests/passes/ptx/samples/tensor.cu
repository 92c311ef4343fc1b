// The source of tensor.ptx (nvcc -ptx -arch=sm_90).
#include <mma.h>
using namespace nvcuda::wmma;

extern "C" __global__ void k(const half *a, float *c, int n, cudaTextureObject_t texture) {
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, col_major> right;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, tex1Dfetch<float>(texture, n) + __half2float(__hadd(a[0], a[1])));
#pragma unroll 1
  for (int i = 0; i < n; i++) {
    load_matrix_sync(left, a + 256 * i, 16);
    load_matrix_sync(right, a, 16);
    mma_sync(sum, left, right, sum);
  }
  store_matrix_sync(c, sum, 16, mem_row_major);
}
