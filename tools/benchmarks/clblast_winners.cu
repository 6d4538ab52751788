// The access patterns of the kernels behind CLBlast's tuning results, for clblast_winners.py.

// NOLINTBEGIN(readability-non-const-parameter): the check misses stores at a dependent index.

#define GLOBAL_INDEX(axis) static_cast<int>(blockIdx.axis * blockDim.axis + threadIdx.axis)
// NOLINTNEXTLINE(bugprone-macro-parentheses): `index` is declared.
#define UNROLLED(index, count) _Pragma("unroll") for (int index = 0; index < (count); ++index)

// Inputs are not __restrict__, since Fermi and the GTX 680 have no read-only path.

/// OpenCL's floatN. No access is wider than 16 B.
template <int Width>
struct alignas(Width < 4 ? 4 * Width : 16) Floats {
  float at[Width];
};

template <int Rows, int Width>
__global__ void copy(const Floats<Width>* in, Floats<Width>* out, int n) {
  Floats<Width> values[Rows];
  const unsigned pitch = n / Width;
  const unsigned first = (blockIdx.y * Rows * blockDim.y + threadIdx.y) * pitch + GLOBAL_INDEX(x);
  UNROLLED(row, Rows) values[row] = in[first + row * blockDim.y * pitch];
  UNROLLED(row, Rows) {
    UNROLLED(i, Width) values[row].at[i] *= 2;
    out[first + row * blockDim.y * pitch] = values[row];
  }
}

template <int Columns, int Rows>
__global__ void pad(const float* in, float* out, int in_side, int n) {
  float values[Columns * Rows];
  const auto x = [](int i) {
    return static_cast<int>((blockIdx.x * Columns + i / Rows) * blockDim.x + threadIdx.x);
  };
  const auto y = [](int i) {
    return static_cast<int>((blockIdx.y * Rows + i % Rows) * blockDim.y + threadIdx.y);
  };
  UNROLLED(i, Columns * Rows) values[i] = x(i) < in_side && y(i) < in_side ? in[y(i) * in_side + x(i)] : 0;
  UNROLLED(i, Columns * Rows) if (x(i) < n && y(i) < n) out[y(i) * n + x(i)] = 2 * values[i];
}

/// A thread moves a square of Side x Side floats. With `diagonal`, blocks take their tiles along diagonals.
template <int Side>
__global__ void transpose(const Floats<Side>* in, Floats<Side>* out, int n, int padding, int diagonal) {
  extern __shared__ float4 storage[];
  auto* tile = reinterpret_cast<Floats<Side>*>(storage);
  const unsigned tile_pitch = blockDim.x + padding;
  const unsigned pitch = n / Side;
  const unsigned row = blockIdx.x * blockDim.x;
  const unsigned column = (diagonal ? (blockIdx.x + blockIdx.y) % gridDim.x : blockIdx.y) * blockDim.x;
  UNROLLED(i, Side) {
    tile[(threadIdx.x * Side + i) * tile_pitch + threadIdx.y] =
        in[((row + threadIdx.y) * Side + i) * pitch + column + threadIdx.x];
  }
  __syncthreads();
  Floats<Side> square[Side];
  UNROLLED(i, Side) square[i] = tile[(threadIdx.y * Side + i) * tile_pitch + threadIdx.x];
  UNROLLED(i, Side) {
    Floats<Side> turned;
    UNROLLED(k, Side) turned.at[k] = 2 * square[k].at[i];
    out[((column + threadIdx.y) * Side + i) * pitch + row + threadIdx.x] = turned;
  }
}

template <int Side>
__global__ void padtranspose(const float* in, float* out, int n, int padding) {
  extern __shared__ float4 storage[];
  auto* tile = reinterpret_cast<float*>(storage);
  const unsigned tile_pitch = blockDim.x * Side + padding;
  const auto place = [](unsigned block, int step, unsigned thread) {
    return static_cast<int>((block * Side + step) * blockDim.x + thread);
  };
  UNROLLED(i, Side) UNROLLED(k, Side) {
    const int x = place(blockIdx.y, k, threadIdx.x);
    const int y = place(blockIdx.x, i, threadIdx.y);
    tile[(threadIdx.y * Side + k) * tile_pitch + threadIdx.x * Side + i] = x < n && y < n ? in[y * n + x] : 0;
  }
  __syncthreads();
  UNROLLED(i, Side) UNROLLED(k, Side) {
    const int x = place(blockIdx.x, i, threadIdx.x);
    const int y = place(blockIdx.y, k, threadIdx.y);
    if (x < n && y < n)
      out[y * n + x] = 2 * tile[(threadIdx.x * Side + k) * tile_pitch + threadIdx.y * Side + i];
  }
}

template <int Items, int Width>
__global__ void xaxpy(const Floats<Width>* x, Floats<Width>* y) {
  UNROLLED(item, Items) {
    const unsigned at = item * gridDim.x * blockDim.x + GLOBAL_INDEX(x);
    const Floats<Width> term = x[at];
    Floats<Width> sum = y[at];
    UNROLLED(i, Width) sum.at[i] += 2 * term.at[i];
    y[at] = sum;
  }
}

// NOLINTEND(readability-non-const-parameter)
