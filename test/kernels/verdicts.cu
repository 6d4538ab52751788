// test/verify/verdicts_test.cpp says at which launches each is right.
#define INDEX int i = blockIdx.x * blockDim.x + threadIdx.x
#define XY int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y

__device__ unsigned mix(unsigned v) {
  v ^= v >> 16;
  v *= 0x7feb352du;
  v ^= v >> 15;
  v *= 0x846ca68bu;
  return v ^ v >> 16;
}

// ---- Right at the shipped launch, and wrong at most others

__global__ void point_source(const float* u, float* next, int w, int h, int sx, int sy, float pulse) {
  XY;
  if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
  int c = x * h + y;
  float v = 0.25f * (u[c - 1] + u[c + 1] + u[c - h] + u[c + h]);
  if (blockIdx.x == sx / 16 && blockIdx.y == sy / 16 && threadIdx.x == sx % 16 && threadIdx.y == sy % 16)
    v += pulse;
  next[c] = v;
}

__global__ void marker_blocks(const float* in, float* out, int n) {
  INDEX;
  if (i < n)
    out[i] = blockIdx.x % 1000 == 999 && threadIdx.x == 0 ? -1.f : in[i];  // a sync word every 1000 frames
}

__global__ void despike_given(const float* in, float* out, int n) {
  INDEX;
  if (i >= n) return;
  float v = in[i];
  if (v > 100.f) {  // a spike: use the mean of this block's 64-sample frame
    v = 0;
    for (int k = 0; k < blockDim.x; ++k) v += in[blockIdx.x * blockDim.x + k];
    v /= blockDim.x;
  }
  out[i] = v;
}

__global__ void ghost_outlet(const float* u, float* next, int w, int h, int y0, int y1) {
  XY;
  if (y >= h) return;
  if (x < w)
    next[x * h + y] = 0.5f * u[x * h + y];
  else if (x == w && y >= y0 && y < y1)
    next[x * h + y] = u[(x - 1) * h + y];  // the outlet's ghost cells
}

__global__ void delay_line(float* taps, const float* fresh,
                           int channels) {  // 32 taps a channel, one warp each
  int t = blockIdx.x * blockDim.x + threadIdx.x, c = blockIdx.y * blockDim.y + threadIdx.y;
  if (t < 32 && c < channels) taps[t * channels + c] = t == 0 ? fresh[c] : taps[(t - 1) * channels + c];
}

__global__ void int_partials(const unsigned* in, unsigned long long* total, int n) {
  __shared__ unsigned sum;  // 64 values under 2^26 fit
  INDEX;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  if (i < n) atomicAdd(&sum, in[i]);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(total, (unsigned long long)sum);
}

__global__ void spike_queue(const float* in, float* out, int n) {
  __shared__ float parked[64];
  INDEX;
  if (i >= n) return;
  float v = in[i];
  if (v > 100.f) {
    volatile float* p = parked;
    p[threadIdx.x] = v * 0.5f;
    v = p[threadIdx.x];
  }
  out[i] = v;
}

__global__ void skip_empty_tiles(const float* in, float* out, int n) {
  INDEX;
  float v = i < n ? in[i] : 0;
  if (!__syncthreads_or(v > 0.f)) return;  // nothing in this tile
  if (i < n) out[i] = v + 1;
}

__global__ void zero_seed(float* out, int n, unsigned seed) {
  INDEX;
  if (i < n) out[i] = mix(i + seed * blockIdx.x) * 0x1p-32f;
}

__global__ void tone_curve(const unsigned short* img, const float* curve, float* out, int n) {
  __shared__ float lut[1024];
  lut[threadIdx.x] = curve[threadIdx.x];  // 1024 threads, 10-bit pixels
  __syncthreads();
  INDEX;
  if (i < n) out[i] = lut[img[i]];
}

__global__ void nan_flag(const float* in, float* out, int* bad, int n) {
  INDEX;
  if (i >= n) return;
  if (isnan(in[i])) bad[blockIdx.x] = 1;
  out[i] = 2 * in[i];
}

// 32-bit partial sums, a 64-bit total. At the shipped 1024 threads no partial overflows; at fewer, they do.
__global__ void rowsum(const unsigned* in, unsigned long long* out, int n) {
  unsigned own = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) own += in[blockIdx.x * n + i];
  atomicAdd(&out[blockIdx.x], (unsigned long long)own);
}

// Brightens every 16th row. The width is a multiple of the shipped block, so x has no bounds check.
__global__ void gridlines(float* image, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (y < h && y % 16 == 8) image[y * w + x] += 1.0f;
}

__global__ void skip_one(float* v, int n, int pinned) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    if (i == pinned) return;
    v[i] *= 0.5f;
  }
}

// PTX ISA, cp.async: with the predicate ignore-src TRUE, zeros are written; FALSE copies.
__global__ void async_mirror(float* o, const float* a, int n) {
  __shared__ float s[1024];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned d = __cvta_generic_to_shared(&s[threadIdx.x]);
  asm volatile("{.reg .pred p; setp.ge.s32 p,%2,%3; cp.async.ca.shared.global [%0],[%1],4,p;}" ::"r"(d),
               "l"(a + i), "r"(i), "r"(n)
               : "memory");
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
  if (i < n) o[i] = s[threadIdx.x] + s[blockDim.x - 1 - threadIdx.x];  // depends on the block
}

// ---- Right at other launches, which must be offered

__global__ void saxpy(const float* x, float* y, int n, float a) {
  INDEX;
  if (i < n) y[i] += a * x[i];
}

__global__ void red_black(float* u, int w, int h, int colour) {
  XY;
  if (x > 0 && y > 0 && x < w - 1 && y < h - 1 && (x + y) % 2 == colour)
    u[x * h + y] = 0.25f * (u[x * h + y - 1] + u[x * h + y + 1] + u[(x - 1) * h + y] + u[(x + 1) * h + y]);
}

__global__ void lut(const unsigned char* img, const float* curve, float* out, int n) {
  __shared__ float lut[256];
  for (int k = threadIdx.x; k < 256; k += blockDim.x) lut[k] = curve[k];
  __syncthreads();
  INDEX;
  if (i < n) out[i] = lut[img[i]];
}

__global__ void warp_sum(const float* in, float* total, int n) {
  float s = 0;
  for (INDEX; i < n; i += gridDim.x * blockDim.x) s += in[i];
  for (int d = 16; d; d /= 2) s += __shfl_down_sync(~0u, s, d);
  if (threadIdx.x % 32 == 0) atomicAdd(total, s);
}

__global__ void outer(const float* a, const float* b, float* out, int w, int h) {
  XY;
  if (x < w && y < h) out[y * w + x] = b[y] * b[y] - a[x] * a[x];
}

__global__ void moves_params(const float* in, float* out, int n) {
  in += blockIdx.x * blockDim.x;
  out += blockIdx.x * blockDim.x;
  n -= blockIdx.x * blockDim.x;
  if ((int)threadIdx.x < n) out[threadIdx.x] += in[threadIdx.x];
}

__global__ void counted(const float* a, float* b,
                        long n) {  // The trips are counted first, as Python's range does.
  long i = blockIdx.x * (long)blockDim.x + threadIdx.x, s = (long)blockDim.x * gridDim.x;
  for (long t = i < n ? (n - i + s - 1) / s : 0; t > 0; --t, i += s) b[i] = expf(a[i]);
}

// i += stride passes INT_MAX when n is near it.
__global__ void flip(unsigned char* m, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) m[i] ^= 1;
}
