// Mixes two channels of 16-bit samples, one with its phase inverted, and meters the result.
__device__ int clamp (int x, int low, int high) { return min (max (x, low), high); }

__device__ int
filter (const short *samples, int at, int count)
{
  const int taps[7] = { -3, 11, 45, 150, 45, 11, -3 };
  int sum = 0;
  for (int k = 0; k < 7; k++)
    sum += taps[k] * samples[clamp (at + k - 3, 0, count - 1)];
  return sum >> 8;
}

extern "C" __global__ void
mix (const short *left, const short *right, int *out, unsigned *histogram, int count)
{
  __shared__ int peaks[64];
  int peak = 0;
  for (int i = threadIdx.x; i < count; i += blockDim.x)
    {
      short inverted = -right[i];
      int mixed = filter (left, i, count) + inverted;
      out[i] = mixed;
      peak = max (peak, abs (mixed));
      atomicAdd (&histogram[(unsigned) mixed >> 12 & 15], 1);
    }
  peaks[threadIdx.x] = peak;
  for (int step = blockDim.x / 2; step; step /= 2)
    {
      __syncthreads ();
      if (threadIdx.x < step)
	peaks[threadIdx.x] = max (peaks[threadIdx.x], peaks[threadIdx.x + step]);
    }
  if (threadIdx.x == 0)
    out[count] = peaks[0];
}
