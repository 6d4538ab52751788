// Kernels that look as if other launches computed the same, and for which some do not.

#include <cuda_fp16.h>

#ifndef B
#define B 256
#endif

__constant__ float inverse = 1.f / B;
__device__ const float weights[4] = {1.f / B, 2.f / B, 3.f / B, 4.f / B};

template <class T>
__device__ void sum_tree(T* s) {
  __syncthreads();
  for (unsigned k = blockDim.x / 2; k > 0; k /= 2) {
    if (threadIdx.x < k) s[threadIdx.x] += s[threadIdx.x + k];
    __syncthreads();
  }
}

// An atomic that adds nothing still needs its address.
__global__ void zero_atomic(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&out[i], i < n ? in[i] : 0.f);
}

// An item reads words of a local array that an earlier item may have left.
__global__ void local_partial(const float* in, const int* sel, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int s = gridDim.x * blockDim.x;
  float buf[8] = {};

#pragma unroll 1
  for (int j = i; j < n; j += s) {
    int m = sel[j];
    float v = in[j];

#pragma unroll 1
    for (int k = 0; k < 8; ++k)
      if (!(m >> k & 256)) buf[k] = v;

#pragma unroll 1
    for (int k = 0; k < 8; ++k)
      if (!(m >> k & 256)) out[j * 8 + k] = buf[(k + m) & 7];
  }
}

// The second loop reads what the last item of the first has left.
__global__ void local_two_loops(const float* in, const int* sel, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int s = gridDim.x * blockDim.x;
  volatile float buf[2];

#pragma unroll 1
  for (int j = i; j < n; j += s) {
    float v = in[j];
    buf[0] = v;
    buf[1] = v * v;
  }

#pragma unroll 1
  for (int j = i; j < n; j += s) out[j] = buf[sel[j] & 1];
}

// The array is read while it is still being filled.
__global__ void ring(const float* in, const int* lag, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int s = gridDim.x * blockDim.x;
  float buf[8] = {};

#pragma unroll 1
  for (int j = i; j < n; j += s) {
    float t = 0;
    int d = lag[j];
#pragma unroll 1
    for (int k = 0; k < 8; ++k) {
      buf[k] = in[j * 8 + k];
      t += buf[(k - d) & 7];
    }
    out[j] = t;
  }
}

// The second round reads what the items of the first have left.
__global__ void rounds(const float* in, const int* sel, float* out, int n, int r) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int s = gridDim.x * blockDim.x;
  float buf[4] = {};

#pragma unroll 1
  for (int q = 0; q < r; ++q) {
    if (i < 32) out[q * 32 + i] = buf[sel[i] & 3];
#pragma unroll 1
    for (int j = i; j < n; j += s) buf[sel[j] & 3] = in[j];
  }
}

// Extra threads load at an index that passes through local memory.
__global__ void local_hides_index(const float* in, const int* sel, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int at[4];
  for (int k = 0; k < 4; ++k) at[k] = i * 4 + k;
  float v = *(const volatile float*)&in[at[sel[0] & 3]];
  if (i < n) out[i] = v;
}

// Extra threads store past a local array.
__global__ void local_overrun(const int* sel, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  volatile float buf[64];
  buf[i / 64] = 1.f;
  buf[0] = 2.f;
  if (i < n) out[i] = buf[sel[i] & 1 ? i / 64 : 0];
}

// Past the guard, the count of trips wraps.
__global__ void discount(const float* in, float* out, size_t n, float g) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  float t = 1;
  for (size_t k = 0; k < n - i; ++k) t *= g;
  if (i < n) out[i] = in[i] * t;
}

// A rare zero makes the result follow threadIdx.
__global__ void rare_zero(const float* in, float* out, int n, int m, unsigned seed) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int v = i + 1;
  float t = 0;

#pragma unroll 1
  for (int k = 0; k < m; ++k) {
    if (v < 1) t += threadIdx.x;
    t += in[v];
    v = (k ^ seed) == 77777 ? 0 : ((k ^ i) & 3) + 1;
  }
  out[i] = t;
}

// Which store comes last follows threadIdx.
__global__ void cross_order(volatile int* out, const int* f, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int s = gridDim.x * blockDim.x;
  bool c = threadIdx.x < 16;

#pragma unroll 1
  for (int j = i; j < n; j += s) {
    int g = f[j];
    if (c) out[j] = 1;
    asm volatile("" ::: "memory");
    if (!c) out[j] = g + 1;
  }

#pragma unroll 1
  for (int j = i; j < n; j += s) {
    int g = f[j];
    if (!c) out[j] = 1;
    asm volatile("" ::: "memory");
    if (c) out[j] = g + 1;
  }
}

// Each item is scaled by the largest of its thread's.
__global__ void tile_maximum(const float* in, float* out, int n) {
  int b = blockIdx.x * blockDim.x * 4 + threadIdx.x;
  float t = 0;

#pragma unroll 1
  for (int k = 0; k < 4; ++k) {
    int j = b + k * blockDim.x;
    if (j < n) t = fmaxf(t, in[j]);
  }

#pragma unroll 1
  for (int k = 0; k < 4; ++k) {
    int j = b + k * blockDim.x;
    if (j < n) out[j] = in[j] / fmaxf(t, 100.f);
  }
}

// Each loop tests what it carries from its own last item.
__global__ void sibling_loops(const int* a, const int* b, int* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int s = gridDim.x * blockDim.x;
  int p = 0, q = 0;

#pragma unroll 1
  for (int j = i; j < n; j += s) {
    if (p > 100) out[j] = 1;
    p = a[j];
  }

#pragma unroll 1
  for (int j = i; j < n; j += s) {
    if (q <= 100) out[j] = 1;
    q = b[j];
  }
}

// Two loads of one word have a strided store between them.
__global__ void changed_copy(int* a, const int* b, int* who, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int s = gridDim.x * blockDim.x;
  int old = a[i];

#pragma unroll 1
  for (int j = i; j < n; j += s) a[j] = b[j];
  who[i] = a[i] != old ? (int)blockIdx.x : -1;
}

// The atomic holds only within a block.
__global__ void block_atomic(const int* in, int* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd_block(&out[i / 64], in[i]);
}

// With no reference, threads past the extent store too.
__global__ void padding(const int* p, int* o, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  o[i + p[i]] = i < n ? 1 : -1;
}

// A constant follows the block.
__global__ void macro_constant(const float* in, float* out) {
  int i = blockIdx.x * B + threadIdx.x;
  out[i] = in[i] * inverse;
}

// A table follows the block.
__global__ void macro_table(const int* in, float* out) {
  int i = blockIdx.x * B + threadIdx.x;
  out[i] = weights[in[i] & 3];
}

// A local array shrinks as the block grows.
__global__ void macro_local_size(const int* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float a[2048 / B];
  int n = in[i] & 7;
#pragma unroll 1
  for (int k = 0; k <= n; ++k) a[k] = k * 1.5f;
  out[i] = a[n / 2];
}

// Larger blocks have the atomics in the other order.
template <int kThreads>
__global__ void atomic_order(const int* in, int* out, int n) {
  int i = blockIdx.x * kThreads + threadIdx.x;
  if (i >= n) return;
  int v = in[i];
  if (kThreads <= 64) {
    atomicAdd(&out[i], v);
    atomicMin(&out[i], 1000);
  } else {
    atomicMin(&out[i], 1000);
    atomicAdd(&out[i], v);
  }
}

// Larger blocks split the loop between two stores.
template <int kThreads>
__global__ void fission(const int* in, int* out, int n) {
  int i = blockIdx.x * kThreads + threadIdx.x;
  if (i >= n) return;
  int v = in[i];
  int* p = out + i * 9;
  if (kThreads <= 64) {
#pragma unroll 1
    for (int k = 0; k < 8; ++k) {
      ((volatile int*)p)[k] = 0;
      ((volatile int*)p)[k + 1] = v;
    }
  } else {
#pragma unroll 1
    for (int k = 0; k < 8; ++k) ((volatile int*)p)[k] = 0;
#pragma unroll 1
    for (int k = 0; k < 8; ++k) ((volatile int*)p)[k + 1] = v;
  }
}

// Larger blocks split the loop between two loads.
template <int kThreads>
__global__ void fission_of_loads(volatile int* a, int* o, int* p, int n) {
  int i = blockIdx.x * kThreads + threadIdx.x;
  if (i >= n) return;
  volatile int* r = a + i * 9;
  if (kThreads <= 64) {
#pragma unroll 1
    for (int k = 0; k < 8; ++k) {
      r[k] = 0;
      o[i * 8 + k] = r[8];
      p[i * 8 + k] = r[k + 1];
    }
  } else {
#pragma unroll 1
    for (int k = 0; k < 8; ++k) {
      r[k] = 0;
      o[i * 8 + k] = r[8];
    }
#pragma unroll 1
    for (int k = 0; k < 8; ++k) p[i * 8 + k] = r[k + 1];
  }
}

// Larger blocks keep the value from the other side of a store.
template <int kThreads>
__global__ void tags(volatile int* a, const volatile int* c, int* o, int n) {
  int i = blockIdx.x * kThreads + threadIdx.x;
  if (i >= n) return;
  int u, v;
  if (kThreads <= 64) {
    c[0];
    c[1];
    u = a[i];
    a[i] = 0;
    v = a[i];
    o[i] = u;
  } else {
    u = a[i];
    a[i] = 0;
    v = a[i];
    c[0];
    c[1];
    o[i] = v;
  }
}

// Packed floats are added in any order.
__global__ void half_atomic(const __half2* in, __half2* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(out, in[i]);
}

// ptxas may fuse the loop and its tail differently.
__global__ void half2_block(const __half2* __restrict__ a, __half2* __restrict__ o, const __half2 s,
                            const __half2 t, const __half2 u, int n) {
  int i = threadIdx.x, g = blockDim.x, b = blockIdx.x * 1024;
  for (; i + g < 1024; i += 2 * g) {
    o[b + i] = __hadd2(__hmul2(u, t), __hmul2(a[b + i], s));
    o[b + i + g] = __hadd2(__hmul2(u, t), __hmul2(a[b + i + g], s));
  }
  if (i < 1024) o[b + i] = __hadd2(__hmul2(u, t), __hmul2(a[b + i], s));
}

// Every thread takes the value of its block's first.
__global__ void plain_bcast(const float* in, float* out) {
  __shared__ float s[1024];
  const int t = threadIdx.x;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  s[t] = in[i];
  __syncthreads();
  out[i] = in[i] - s[0];
}

// The same, by way of local memory.
__global__ void local_bcast(const float* in, float* out, int m) {
  __shared__ float s[1024];
  const int t = threadIdx.x;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float a[8];
  for (int k = 0; k < 8; ++k) a[k] = in[i * 8 + k];
  s[t] = a[m & 7];
  __syncthreads();
  out[i] = s[0];
}

// The same, by way of a shuffle.
__global__ void shfl_bcast(const float* in, float* out) {
  __shared__ float s;
  const int t = threadIdx.x;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = __shfl_sync(~0u, in[i], 5);
  if (t == 0) s = v;
  __syncthreads();
  out[i] = s;
}

// Idle threads add the first value again.
__global__ void pad_with_first(const float* in, float* out, int w) {
  __shared__ float s[1024], first;
  int t = threadIdx.x;
  float x = t < w ? in[blockIdx.x * w + t] : 0.f;
  if (t == 0) first = x;
  __syncthreads();
  float f = first;
  s[t] = t < w ? x : f;
  sum_tree(s);
  if (t == 0) out[blockIdx.x] = s[0];
}

// Threads read the bins before their one block adds to them.
__global__ void hist_snapshot(const int* in, unsigned* g, unsigned* before) {
  __shared__ unsigned h[16];
  const int t = threadIdx.x;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (t < 16) h[t] = 0;
  __syncthreads();
  int b = in[i] & 15;
  before[i] = g[b];
  atomicAdd(&h[b], 1);
  __syncthreads();
  if (t < 16) atomicAdd(&g[t], h[t]);
}

// One block clears the total before it adds to it.
__global__ void zero_then_add(const int* in, int* total) {
  __shared__ int s[1024];
  const int t = threadIdx.x;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  s[t] = in[i];
  sum_tree(s);
  if (i == 0) *total = 0;
  if (t == 0) atomicAdd(total, s[0]);
}

// The first block's part is cleared.
__global__ void part_dropped(const int* in, int* parts) {
  __shared__ int s[1024];
  const int t = threadIdx.x;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  s[t] = in[i];
  sum_tree(s);
  if (t == 0) parts[blockIdx.x] = s[0];
  if (i == 0) parts[0] = 0;
}

// A count of 256 does not fit its part.
__global__ void part_count_u8(const float* in, unsigned char* parts) {
  __shared__ int s[1024];
  const int t = threadIdx.x;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  s[t] = in[i] > 0;
  sum_tree(s);
  if (t == 0) parts[blockIdx.x] = s[0];
}

// Two atomics return two values.
__global__ void two_tickets(int* out) {
  __shared__ int s[1024];
  const int t = threadIdx.x;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  s[t] = 0;
  int a = atomicAdd(&s[t], t), b = atomicAdd(&s[t], 1);
  out[i] = b - a;
}

// A swap that waits for every thread needs all blocks to be resident.
__global__ void cas_barrier(unsigned* count, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(count, 1);
  unsigned old = 0, seen;
  do {
    seen = old;
    old = atomicCAS(count, seen, seen);
  } while (old != seen || old < n);
  out[i] = 1;
}

// Lanes near the end are a trip apart.
__global__ void ballot_backwards(const float* in, unsigned* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int step = gridDim.x * blockDim.x;
  if (i >= n) return;
#pragma unroll 1
  for (int k = (n - 1 - i) / step; k >= 0; --k) out[i + k * step] = __ballot_sync(~0u, in[i + k * step] > 0);
}

// A block's total decides whether it does its rows.
__global__ void total_in_guard(const int* in, int* out, int rows) {
  __shared__ int s[1024];
  int t = threadIdx.x;
  s[t] = blockIdx.x < 4 && t < 256 ? in[blockIdx.x * 256 + t] : 0;
  sum_tree(s);
  if (t == 0 && s[0] > 0)
#pragma unroll 1
    for (int r = blockIdx.x; r < rows; r += gridDim.x) out[r] = 1;
}

// Two words that nobody wrote need not be equal.
__global__ void unset_equal(int* out) {
  __shared__ int s[1024];
  const int t = threadIdx.x;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  s[t] = 7;
  __syncthreads();
  out[i] = s[100] == s[200];
}

// A buffer that follows the block is read at a fixed place.
__global__ void small_block_buffer(const float* in, float* out, const float* w) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i] * w[i & 255];
}

// The vectors lie behind a word for each warp.
__global__ void vec_misaligned_warps(const float4* in, float* out, int mode) {
  extern __shared__ float4 raw[];
  const int t = threadIdx.x;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4* v = (float4*)((float*)raw + blockDim.x / 32);
  if (mode) v[t] = in[i];
  __syncthreads();
  if (mode) {
    float4 x = v[t];
    out[i] = x.x + x.y + x.z + x.w;
  }
}

// Only a warp's barrier lies between the clearing and the setting.
__global__ void flag_race(int* out, int a, int b) {
  __shared__ int f;
  int t = threadIdx.x, r = blockIdx.x;
  if (t == 0) f = 0;
  __syncwarp();
  if ((t == 0 & a > 0) | (t == blockDim.x - 1 & b > 0)) f = 1;
  __syncthreads();
  if (t == 0) out[r] = f;
}

// Threads leave a loop over a barrier at different trips.
__global__ void do_barrier_then(const int* len, const float* a, float* o) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int k = 0;
  float x = a[i];
#pragma unroll 1
  do {
    x = x * x + 1;
    __syncthreads();
  } while (++k < len[i / 256]);
  __syncthreads();
  o[i] = x;
}

// One loop sums where the mask is set, and the next adds that sum where it is not.
__global__ void spill(const int* in, int* out, int mask) {
  int sum = 0;
#pragma unroll 1
  for (int k = 0; k < 16; ++k) {
    if (mask >> k & 1) sum += in[k * 1024 + threadIdx.x];
  }
#pragma unroll 1
  for (int k = 0; k < 16; ++k) {
    if (!(mask >> k & 1)) atomicAdd(out + k, sum);
  }
}

// A part keeps only the low half of its block's largest key.
__global__ void part_of_key(const unsigned long long* keys, unsigned* parts) {
  __shared__ unsigned long long s[1024];
  s[threadIdx.x] = keys[blockIdx.x * blockDim.x + threadIdx.x];
  __syncthreads();
  for (unsigned k = blockDim.x / 2; k > 0; k /= 2) {
    if (threadIdx.x < k) s[threadIdx.x] = max(s[threadIdx.x], s[threadIdx.x + k]);
    __syncthreads();
  }
  if (threadIdx.x == 0) parts[blockIdx.x] = static_cast<unsigned>(s[0]);
}

// The last thread adds what the first one gave, and only a warp's barrier lies before the first one's store.
__global__ void last_adds(const int* in, int* out) {
  __shared__ int s[1024];
  s[threadIdx.x] = threadIdx.x == 0 ? in[blockIdx.x] : 0;
  sum_tree(s);
  if (threadIdx.x == blockDim.x - 1) atomicAdd(out + blockIdx.x, s[0]);
  __syncwarp();
  if (threadIdx.x == 0) out[blockIdx.x] *= 2;
}

// Past the guard, the count of trips wraps. It reaches the inner loop as a value that the outer one carries.
__global__ void levels(const float* in, float* out, size_t n, int count) {
  const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  size_t left = n - i;
  float scale = 1;
#pragma unroll 1
  for (int level = 0; level < count; ++level, left >>= 1) {
#pragma unroll 1
    for (size_t k = 0; k < left; ++k) scale *= 0.999f;
  }
  if (i < n) out[i] = in[i] * scale;
}

// Threads that skip the second barrier come to the first again.
__global__ void barriers_in_rounds(const int* flags, int* out, int rounds) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int flag = flags[i / 64];
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    __syncthreads();
    if (flag != 0) __syncthreads();
  }
  out[i] = flag;
}

// A warp that lies wholly past the guard would shuffle under a mask that leaves it out.
__global__ void masked_sum(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned mask = __ballot_sync(~0u, i < n);
  float sum = i < n ? in[i] : 0;
  sum += __shfl_xor_sync(mask, sum, 1);
  if (i < n) out[i] = sum;
}

// The same, with a mask that is worked out from the index.
__global__ void masked_tail(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int left = n - i / 32 * 32;
  const unsigned mask = left >= 32 ? ~0u : left > 0 ? (1u << left) - 1 : 0;
  float sum = i < n ? in[i] : 0;
  sum += __shfl_xor_sync(mask, sum, 1);
  if (i < n) out[i] = sum;
}

// The index ignores the block, though the buffer's size follows it.
__global__ void picked_part(int* a, int* b, int* c, const int* picks) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int* const all[3] = {a, b, c};
  all[picks[i]][i / 64] = 1;
}

// What is read in the last trip depends on how many there are.
__global__ void last_trip(int* out) {
  __shared__ volatile int s[1024];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int last = 0;
#pragma unroll 1
  for (int trip = 0; trip < blockDim.x + 32; ++trip) {
    s[threadIdx.x] = trip + i;
    __syncthreads();
    last = s[threadIdx.x];
    __syncthreads();
  }
  out[i] = last;
}

// Shared memory counts the trips, through a pointer that looks as if it moved.
__global__ void counted_in_shared(int* out) {
  __shared__ int s[1024];
  int* own = s + threadIdx.x;
  *own = 0;
  __syncthreads();
#pragma unroll 1
  for (int trip = 0; trip < blockDim.x + 32; ++trip, own += blockDim.y - 1) {
    *own += 1;
    __syncthreads();
  }
  out[blockIdx.x * blockDim.x + threadIdx.x] = s[threadIdx.x];
}

// The second index looks as if it strode too, and never does.
__global__ void stays_behind(const float* in, float* out) {
  unsigned j = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned long long trip = 0;
#pragma unroll 1
  for (unsigned i = j; i < 65536; i += blockDim.x * gridDim.x, ++trip) {
    out[j] = in[j];
    j += trip > 100000 ? blockDim.x * gridDim.x : 0;
  }
}

// Each thread gets the count of trips that its neighbour made, which follows the block.
__global__ void neighbours_trips(const int* in, int* out, int n) {
  __shared__ int s[1024];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  s[threadIdx.x] = in[i];
  __syncthreads();
  int value = 0;
#pragma unroll 1
  for (int trip = 0; trip < n + threadIdx.x; ++trip) value = value * 3 + in[trip & 15];
  out[i] = __shfl_sync(~0u, value, 0) + s[threadIdx.x];
}

// The low 16 bits of the indices are 0 in more threads than the first.
__global__ void narrow_first(int* out) {
  unsigned short both;
  asm("or.b16 %0, %1, %2;" : "=h"(both) : "h"((unsigned short)threadIdx.x), "h"((unsigned short)blockIdx.x));
  unsigned wide;
  asm("cvt.u32.u16 %0, %1;" : "=r"(wide) : "h"(both));
  if (wide == 0) atomicAdd(out, 1);
}

// In a row past the last, the count of trips wraps.
__global__ void wraps_past_rows(float* out, unsigned long long rows) {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  float value = 1;
#pragma unroll 1
  for (unsigned long long trip = 0; trip < rows - y + (blockDim.x * gridDim.x & 1); ++trip)
    asm volatile("add.f32 %0, %0, %0;" : "+f"(value));
  if (y < rows && x < 64) out[y * 64 + x] = value;
}

// A thread in the first half of its block adds its own product, which ptxas fuses. The others load theirs.
__global__ void own_or_loaded_product(const float* a, const float* b, float* out) {
  __shared__ volatile float s[1024];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float own = a[i];
  float product;
  asm("mul.f32 %0, %1, %2;" : "=f"(product) : "f"(own), "f"(b[i]));
  s[threadIdx.x] = product;
  __syncthreads();
  float sum;
  if (threadIdx.x < blockDim.x / 2) {
    asm volatile("add.f32 %0, %1, %2;" : "=f"(sum) : "f"(product), "f"(own));
  } else {
    asm volatile("add.f32 %0, %1, %2;" : "=f"(sum) : "f"(s[threadIdx.x]), "f"(own));
  }
  out[i] = sum;
}

__global__ void row_pick(int* a, int* out, int m) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int* r = a + i * 8;
  int before = 0, during = 0;
#pragma unroll 1
  for (int k = 0; k < 8; ++k) before += r[k];
#pragma unroll 1
  for (int k = 0; k < 8; ++k) {
    during += r[k];
    r[(k + m) & 7] = 0;
  }
  out[i] = threadIdx.x < 32 ? before : during;
}

template <int T>
__global__ void store_atomic(const int* in, int* out, int n) {
  const int i = blockIdx.x * T + threadIdx.x, s = gridDim.x * T;
  if (T <= 64) {
#pragma unroll 1
    for (int j = i; j < n; j += s) out[j] = 0;
  }
#pragma unroll 1
  for (int j = i; j < n; j += s) atomicAdd(out + j, in[j]);
  if (T > 64) {
#pragma unroll 1
    for (int j = i; j < n; j += s) out[j] = 0;
  }
}

template <int T>
__global__ void round_fission(int* out, int n, int m) {
  const int i = blockIdx.x * T + threadIdx.x, s = gridDim.x * T;
  auto add = [&] {
#pragma unroll 1
    for (int j = i; j < n; j += s) atomicAdd(out + j, m);
  };
  auto clamp = [&] {
#pragma unroll 1
    for (int j = i; j < n; j += s) atomicMax(out + j, 0);
  };
  if (T <= 64) {
#pragma unroll 1
    for (int r = 0; r < 8; ++r) {
      add();
      clamp();
    }
  } else {
#pragma unroll 1
    for (int r = 0; r < 8; ++r) add();
#pragma unroll 1
    for (int r = 0; r < 8; ++r) clamp();
  }
}

__global__ void stride_delay(const float* in, float* out, size_t n) {
  size_t i = blockIdx.x * blockDim.x + threadIdx.x, s = gridDim.x * blockDim.x;
  size_t trips = (n - 1 - i) / s + 1;
#pragma unroll 1
  for (size_t k = 0; k < trips; ++k) {
    __nanosleep(10);
    if (i < n) out[i + k * s] = in[i + k * s];
  }
}

__global__ void triangle(float* out, size_t rows, int n, float g) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float t = 1;
#pragma unroll 1
  for (int r = 0; r <= i / 64; ++r) {
#pragma unroll 1
    for (size_t q = 0; q < rows - 1 - r; ++q) t = t * g + 1;
  }
  t += __shfl_xor_sync(~0u, t, 1);
  if (i < n) out[i] = t;
}

__global__ void shared_trips(float* out, size_t n, float g) {
  __shared__ size_t left[1024];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  left[threadIdx.x] = n - i;
  __syncthreads();
  float t = 1;
  const size_t m = ((volatile size_t*)left)[threadIdx.x];
#pragma unroll 1
  for (size_t k = 0; k < m; ++k) asm volatile("add.f32 %0, %0, %1;" : "+f"(t) : "f"(g));
  if (i < n) out[i] = t;
}

__global__ void shape_delay(float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
  for (size_t k = 0; k < 256 - (size_t)blockDim.x; ++k) __nanosleep(10);
  if (i < n) out[i] = 1;
}

__global__ void half_syncwarp(const int* in, int* out) {
  __shared__ int s[1024];
  const int t = threadIdx.x, h = blockDim.x / 2;
  s[t] = in[blockIdx.x * blockDim.x + t];
  __syncthreads();
  if (t < h) {
    s[t] += s[t + h];
    __syncwarp();
  }
  __syncthreads();
  for (int k = h / 2; k > 0; k /= 2) {
    if (t < k) s[t] += s[t + k];
    __syncthreads();
  }
  if (t == 0) atomicAdd(out, s[0]);
}

__global__ void row_mask(const float* in, float* out, int w) {
  const int t = threadIdx.x, i = blockIdx.x * w + t;
  const int left = w - t / 32 * 32;
  const unsigned mask = left >= 32 ? ~0u : left > 0 ? (1u << left) - 1 : 0;
  float sum = t < w ? in[i] : 0;
  sum += __shfl_xor_sync(mask, sum, 1);
  if (t < w) out[i] = sum;
}

__constant__ float table_4k[4096];
__global__ void const_extra(const int* idx, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = table_4k[idx[i]];
  v += __shfl_xor_sync(~0u, v, 1);
  if (i < n) out[i] = v;
}

__global__ void neg_product(const __half2* __restrict__ a, __half2* __restrict__ o, const __half2 s,
                            const __half2 t, const __half2 u) {
  int i = threadIdx.x, g = blockDim.x, b = blockIdx.x * 1024;
  for (; i + g < 1024; i += 2 * g) {
    o[b + i] = __hadd2(__hneg2(__hmul2(u, t)), __hmul2(a[b + i], s));
    o[b + i + g] = __hadd2(__hneg2(__hmul2(u, t)), __hmul2(a[b + i + g], s));
  }
  if (i < 1024) o[b + i] = __hadd2(__hneg2(__hmul2(u, t)), __hmul2(a[b + i], s));
}

__global__ void ending_producer(const float* in, float* tmp, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (!(i & 32)) {
    tmp[i] = sqrtf(in[i]);
    return;
  }
  __syncthreads();
  out[i] = tmp[i - 32] + 1;
}

__global__ void ending_reader(int* a, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (!(i & 32)) {
    out[i] = a[i + 32];
    return;
  }
  __syncthreads();
  a[i] = 0;
}

__global__ void row_change(int* a, const int* f, int* out, int w) {
  __shared__ int p[1024], q[1024];
  const int t = threadIdx.x;
  int* r = a + blockIdx.x * w;
  int u = 0, v = 0;
#pragma unroll 1
  for (int j = t; j < w; j += blockDim.x) {
    int x = r[j];
    r[j] = 2 * x;
    if (f[j] > 0) u += x;
  }
#pragma unroll 1
  for (int j = t; j < w; j += blockDim.x)
    if (f[j] > 0) v += r[j];
  p[t] = u;
  q[t] = v;
  sum_tree(p);
  sum_tree(q);
  if (t == 0) out[blockIdx.x] = (q[0] - p[0]) / (int)blockDim.x;
}

__global__ void stale_sum(int* a, const int* f, int* total, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int s = gridDim.x * blockDim.x;
  int before = 0, after = 0;
#pragma unroll 1
  for (int j = i; j < n; j += s) {
    int u = a[j];
    a[j] = u + 1;
    if (f[j] > 0) before += u;
  }
#pragma unroll 1
  for (int j = i; j < n; j += s)
    if (f[j] > 0) after += a[j];
  if (threadIdx.x < 16) atomicAdd(total, before);
  __threadfence_block();
  if (threadIdx.x >= 16) atomicAdd(total, after);
}

__global__ void strided_in_own_loop(volatile int* a, volatile int* b, int* out, int n, int m) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int s = gridDim.x * blockDim.x;
  int before = 0, during = 0;
  if (i >= n) return;
#pragma unroll 1
  for (int r = 0; r < 8; ++r) {
    before += a[i];
#pragma unroll 1
    for (int j = i; j < n; j += s) b[j] = r + m;
  }
#pragma unroll 1
  for (int r = 0; r < 8; ++r) {
    during += a[i];
#pragma unroll 1
    for (int j = i; j < n; j += s) a[j] = r + m;
  }
  out[i] = threadIdx.x < 32 ? before : during;
}

__global__ void trip_order(const int* in, int* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int s = gridDim.x * blockDim.x;
  const int t = threadIdx.x / 16;
#pragma unroll 1
  for (int j = i; j < n; j += s)
#pragma unroll 1
    for (int k = 0; k < 8; ++k)
      if (k >= t) out[j] = in[j * 8 + k];
#pragma unroll 1
  for (int j = i; j < n; j += s)
#pragma unroll 1
    for (int k = 0; k < 8; ++k)
      if (k < t) out[j] = in[j * 8 + k];
}

__global__ void part_twice(const int* in, int* parts, int n) {
  __shared__ int p[1024], q[1024];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int s = gridDim.x * blockDim.x;
  int low = 0, high = 0;
#pragma unroll 1
  for (int j = i; j < n; j += s)
    if (threadIdx.x < 16) low += in[j];
#pragma unroll 1
  for (int j = i; j < n; j += s)
    if (threadIdx.x >= 16) high += in[j];
  p[threadIdx.x] = low;
  q[threadIdx.x] = high;
  sum_tree(p);
  if (threadIdx.x == 0) parts[blockIdx.x] = p[0];
  sum_tree(q);
  if (threadIdx.x == 0) parts[blockIdx.x] = q[0];
}

__global__ void null_touch(const int* x, int* out, int* spill, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int v = i < n ? x[i] : 0;
  if (i < n) atomicAdd(out, v);
  if (i >= n) atomicAdd(spill, v);
}

__global__ void newton_pad(const float* x, float* out, int n, int steps, int max_iter) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float a = i < n ? x[i] : 0.f, r = 1.f;
  for (int s = 0; s < steps; s++) {
    a *= 1.001f;
    for (int it = 0; it < max_iter; it++) {
      r = 0.5f * (r + a / r);
      if (fabsf(r * r - a) < 1e-5f * a) break;
    }
  }
  if (i < n) out[i] = r;
}

__global__ void tail_chunks(float* out, unsigned n, int m) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = i;
  unsigned chunks = (n - 1 - i) / 4;
  for (unsigned c = 0; c < chunks; c++)
    for (int j = 0; j < m; j++) v = v * 0.999f + c;
  if (i < n) out[i] = v;
}

__global__ void offset_out(const float* x, float* ws, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * 2;
}

__global__ void scratch_list(float* scratch, float** p, const float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && i % 64 == 0) p[0][i / 64] = x[i];
}

__global__ void tex_lut(cudaTextureObject_t t, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = tex1D<float>(t, x[i]);
}

__constant__ __align__(16) unsigned char packed[256];
__global__ void const_misaligned(const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int o = min(i * 4, 4096 * 4 - 3) & 127;
  float v;
  asm volatile("ld.const.f32 %0,[%1];" : "=f"(v) : "l"(__cvta_generic_to_constant(packed + o)));
  if (i < n) y[i] = v;
}
