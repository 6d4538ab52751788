// Each takes (int* out, const int* in, int nx, int ny), and is hard to coarsen in a way of its own.

#define PARAMETERS int *out, [[maybe_unused]] const int *in, [[maybe_unused]] int nx, [[maybe_unused]] int ny
#define KERNEL(name) extern "C" __global__ void name(PARAMETERS)
#define POINT                                           \
  const int x = blockIdx.x * blockDim.x + threadIdx.x;  \
  const int y = blockIdx.y * blockDim.y + threadIdx.y;  \
  const int i = (blockIdx.z * ny + y) * nx + x;         \
  const int t = threadIdx.y * blockDim.x + threadIdx.x; \
  const bool inside = x < nx && y < ny

KERNEL(stencil) {
  POINT;
  if (!inside) return;
  int sum = in[i] + in[t];
  if (x > 0) sum += 2 * in[i - 1];
  if (y + 1 < ny) sum += 3 * in[i + nx];
  out[i] = sum;
}

KERNEL(reads_grid) {
  POINT;
  if (inside) out[i] += gridDim.x + 100 * gridDim.y + 10000 * gridDim.z;
}

KERNEL(reads_all_indices) {
  POINT;
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  const int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (inside)
    out[(z * ny + y) * nx + x] =
        lane + 32 * t + 5000 * threadIdx.z + 7 * blockIdx.x + 11 * blockIdx.y + gridDim.z;
}

KERNEL(moves_parameters) {
  POINT;
  out += i;
  nx += t;
  if (inside) *out = in[i] + nx;
}

KERNEL(loops_on_data) {
  POINT;
  if (!inside) return;
  int sum = 0;
  for (int k = 0; k < in[i] % 7; ++k) {
    if (in[i + k] > 90) break;
    sum += in[i + k];
  }
  out[i] = sum;
  if (x % 3 == 0) atomicAdd(out + gridDim.z * ny * nx + sum % 5, 1);
}

KERNEL(reads_own_stores) {
  POINT;
  for (int k = 0; inside && k < nx % 5 + 2; ++k) {
    volatile int* own = out + i;
    *own = *own * 3 + in[k];
    if ((x + k) % 4 == 0) return;
  }
}

KERNEL(counts_blocks) { atomicAdd(out + threadIdx.x % 3, 1); }

KERNEL(local_array) {
  POINT;
  int counts[8] = {};
  for (int k = 0; k < 6; ++k) ++counts[in[inside ? i + k : k] % 8];
  if (inside) out[i] = counts[x % 8];
}

__device__ __noinline__ int mixed(int a, int b) { return a * 7 + b; }

KERNEL(calls) {
  POINT;
  if (inside) out[i] = mixed(in[i], x) + mixed(nx, in[i + 1]);
}

__device__ __noinline__ int column() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ __noinline__ int2 point_or_exit(int2 sides) {
  const int2 point{column(), static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y)};
  if (point.x >= sides.x || point.y >= sides.y) asm volatile("exit;");
  return point;
}

KERNEL(exits_in_call) {
  const int2 point = point_or_exit({nx, ny});
  const int i = (blockIdx.z * ny + point.y) * nx + point.x;
  out[i] = in[i] + column();
}

KERNEL(inline_scopes) {
  POINT;
  int v = inside ? in[i] : 0;
  for (int k = 0; k < 2; ++k)
    asm("{ .reg .pred p; .reg .b32 %%r1; setp.gt.s32 p, %0, 50; @p bra BIG; mov.b32 %%r1, 9; add.s32 %0, %0, "
        "%%r1; BIG: }"
        : "+r"(v));
  if (inside) out[i] = v;
}

KERNEL(shared_tile) {
  POINT;
  __shared__ int tile[1024];
  tile[t] = inside ? in[i] : 0;
  __syncthreads();
  if (inside) out[i] = tile[blockDim.x * blockDim.y - 1 - t];
}

__device__ __noinline__ int from_first(int value, int t) {
  __shared__ int first;
  if (t == 0) first = value;
  __syncthreads();
  const int seen = first;
  __syncthreads();
  return seen;
}

KERNEL(returns_before_barrier) {
  POINT;
  if (!inside) return;
  const int first = from_first(in[i], t);
  if (t % 5 == 4) return;
  out[i] = first + from_first(in[i + 1], t);
}

KERNEL(warp_sum) {
  POINT;
  int sum = inside ? in[i] : 0;
  for (int d = 16; d > 0; d /= 2) sum += __shfl_down_sync(~0U, sum, d);
  if (inside && t % 32 == 0) out[i] = sum;
}

KERNEL(first_warp_sums) {
  POINT;
  if (threadIdx.x >= 32) return;
  const int sum = __shfl_xor_sync(~0U, inside ? in[i] : 0, 1);
  if (inside) out[i] = sum;
}

KERNEL(retries) {
  POINT;
  for (int seen = out[0], expected = ~seen; inside && seen != expected;)
    seen = atomicCAS(out, expected = seen, max(seen, in[i]));
}

// These are left alone.

KERNEL(spins) {
  POINT;
  while (blockIdx.x > 0 && *static_cast<volatile int*>(out + blockIdx.x - 1) == 0) {
  }
  out[blockIdx.x] = 1;
}

KERNEL(locks_by_version) {
  int old = 0;
  for (int seen = 0; (seen = atomicCAS(out, old, old | 1)) != old;) old = seen & ~1;
  out[1] += in[blockIdx.x];
  atomicExch(out, old + 2);
}

KERNEL(locks_by_retrying) {
  int seen = out[0];
  for (int old = ~seen; seen != old || (old & 1) != 0;) seen = atomicCAS(out, old = seen, seen | 1);
  out[1] += in[blockIdx.x];
  atomicExch(out, 0);
}

KERNEL(spins_through_shared) {
  __shared__ int ready;
  do {
    __syncthreads();
    if (threadIdx.x == 0) ready = atomicAdd(out, 0) >= blockIdx.x;
    __syncthreads();
  } while (!ready);
  if (threadIdx.x == 0) atomicAdd(out, 1);
}

extern "C" __global__ void __cluster_dims__(2) in_clusters(PARAMETERS) { out[blockIdx.x] = in[threadIdx.x]; }

KERNEL(shuffles_after_return) {
  POINT;
  if (inside) out[i] = __shfl_sync(~0U, in[i], 0);
}

KERNEL(named_barrier) {
  asm volatile("bar.sync 1, 32;");
  out[blockIdx.x] = in[threadIdx.x];
}
