#include <array>
#include <type_traits>

#include "probes/domain.cuh"
#include "probes/generated/layout.hpp"

// The host's compiler does not know the pragma.
#ifdef __CUDA_ARCH__
#define UBENCH_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define UBENCH_UNROLL(...) UBENCH_PRAGMA(unroll __VA_OPT__((__VA_ARGS__)))
#else
#define UBENCH_UNROLL(...)
#endif

namespace ubench::probes {

__constant__ float generated_table[kTableSize];

template <int N>
struct TypesOf {
  static constexpr Element kElement = recipe_of(N).element;
  using Real = std::conditional_t<kElement == Element::f64, double, float>;
  using In = std::conditional_t<kElement == Element::u8, unsigned char,
                                std::conditional_t<kElement == Element::f32x4, float4, Real>>;
  using Out = std::conditional_t<recipe_of(N).has_plain_sink(), In, Real>;
};

/// From 0 to 1, and without rounding for bytes.
__host__ __device__ inline float real_of(unsigned char byte) { return static_cast<float>(byte) / 256; }
__host__ __device__ inline float real_of(float4 four) { return (four.x + four.y + four.z + four.w) / 4; }
template <class Real>
__host__ __device__ inline Real real_of(Real real) {
  return real;
}

__host__ __device__ inline void put_real(unsigned char& out, float real) {
  out = static_cast<unsigned char>(static_cast<int>(real));
}
__host__ __device__ inline void put_real(float4& out, float real) {
  out = {real, real + 1, real + 2, real + 3};
}
template <class Real>
__host__ __device__ inline void put_real(Real& out, Real real) {
  out = real;
}

__host__ __device__ inline int place_of(Strides strides, Point p) {
  return p.x * strides.x + p.y * strides.y + p.z * strides.z;
}

/// None makes a rounding error grow, so the host's result stays near the GPU's.
template <Math kMath, class Real>
__host__ __device__ inline Real step_of(Real state, Real operand, int chain) {
  const auto weight = static_cast<Real>(0.5 - chain / 256.0);
  if constexpr (kMath == Math::special) {
#ifdef __CUDA_ARCH__
    return __expf(static_cast<float>(-state * weight)) + operand;
#else
    return expf(static_cast<float>(-state * weight)) + operand;
#endif
  } else if constexpr (kMath == Math::divide) {
    return (operand + weight) / (state + 1);
  } else if constexpr (kMath == Math::library) {
    return chain % 2 == 0 ? log(state * weight + operand + 1) : sqrt(state * weight + operand);
  } else {
    return state * weight + operand;
  }
}

/// The arithmetic of one trip.
template <int N, class Real>
__host__ __device__ __forceinline__ void run_steps(Real operand, Real* states, unsigned* hashes) {
  constexpr Recipe kRecipe = recipe_of(N);
  UBENCH_UNROLL()
  for (int step = 0; step < kRecipe.steps * kRecipe.chains; ++step) {
    const int chain = step % kRecipe.chains;
    if (kRecipe.math == Math::integer) {
      const unsigned mixed = hashes[chain] + static_cast<unsigned>(operand * 1024) + chain;
      hashes[chain] = (mixed ^ mixed >> 15) * 0x2c1b3c6dU;
    } else {
      states[chain] = step_of<kRecipe.math>(states[chain], operand, chain);
    }
  }
}

/// All of a thread's trips. `table` is null on the host, where every entry counts as the 0 that it is.
template <int N>
__host__ __device__ inline auto run_trips(const Sizes& sizes, Point p, int thread,
                                          const typename TypesOf<N>::In* in, const int* indices,
                                          typename TypesOf<N>::Out* out,
                                          [[maybe_unused]] const float* table) {
  constexpr Recipe kRecipe = recipe_of(N);
  using Real = TypesOf<N>::Real;
  const int offsets[] = {
      0, 1, -1, sizes.row, -sizes.row, sizes.plane, -sizes.plane, sizes.row + 1, -sizes.row - 1};
  if (kRecipe.taps > 1) in += sizes.plane + sizes.row + 1;
  const int even =
      kRecipe.source == Source::gathered ? indices[thread] * sizes.even.x : place_of(sizes.even, p);
  const int odd = place_of(sizes.odd, p);
  int trips = kRecipe.unroll > 0 ? sizes.trips : 1;
  if (kRecipe.divergence == Divergence::uneven_trips) trips -= trips * (thread * 5 & 7) / 8;
  if (kRecipe.divergence == Divergence::triangle)
    trips = static_cast<int>((thread + 1LL) * trips / (sizes.nx * sizes.ny * sizes.nz));

  Real states[kRecipe.chains] = {};
  unsigned hashes[kRecipe.chains] = {};
  UBENCH_UNROLL(kRecipe.unroll > 1 ? kRecipe.unroll : 1)
  for (int trip = 0; trip < trips; ++trip) {
    Real operand = 0;
    UBENCH_UNROLL()
    for (int array = 0; array < kRecipe.arrays; ++array) {
      const auto* centre = in + array * sizes.array +
                           (array % 2 == 0 ? even + trip * sizes.even.trip : odd + trip * sizes.odd.trip);
      UBENCH_UNROLL()
      for (int tap = 0; tap < kRecipe.taps; ++tap) operand += real_of(centre[offsets[tap]]);
    }
#ifdef __CUDA_ARCH__
    if (kRecipe.source == Source::shared_table || kRecipe.source == Source::constant_table)
      operand += table[(trip + (thread * 37 & sizes.table_mask)) % kTableSize];
#endif
    if (kRecipe.math == Math::none) {
      states[0] += operand;
    } else if (kRecipe.divergence != Divergence::by_data || 2 * operand > kRecipe.arrays * kRecipe.taps) {
      run_steps<N>(operand, states, hashes);
    }
    if constexpr (kRecipe.sink == Sink::each_trip)
      out[place_of(sizes.out, p) + trip * sizes.out.trip] = operand + states[0];
  }
  Real sum = 0;
  UBENCH_UNROLL()
  for (int chain = 0; chain < kRecipe.chains; ++chain)
    sum += kRecipe.math == Math::integer ? static_cast<Real>(hashes[chain] >> 24) / 256 : states[chain];
  return sum;
}

/// For the sinks that no other thread shares.
template <int N>
__host__ __device__ inline void store_sum(const Sizes& sizes, Point p, typename TypesOf<N>::Real sum,
                                          typename TypesOf<N>::Out* out) {
  constexpr Sink kSink = recipe_of(N).sink;
  const int place = place_of(sizes.out, p);
  if constexpr (kSink == Sink::three_stores) {
    for (int array = 0; array < 3; ++array) out[place + array * sizes.out_array] = sum + array;
  } else if constexpr (kSink == Sink::in_place) {
    out[place] += sum;
  } else {
    put_real(out[place], sum);
  }
}

template <int N>
__global__ void generated(Sizes sizes, const typename TypesOf<N>::In* in, const int* indices,
                          typename TypesOf<N>::Out* out) {
  constexpr Recipe kRecipe = recipe_of(N);
  using Real = TypesOf<N>::Real;
  const Domain domain{sizes.nx, sizes.ny, sizes.nz};
  Point p = global_point();
  if (kRecipe.rank < 3) p.z = 0;
  if (kRecipe.rank < 2) p.y = 0;
  const int thread = domain.index(p);
  if (kRecipe.decodes) p = {thread % sizes.nx, thread / sizes.nx % sizes.ny, thread / sizes.nx / sizes.ny};
  const int in_block = static_cast<int>(
      threadIdx.x + (kRecipe.rank > 1 ? blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z) : 0));
  const int threads = static_cast<int>(blockDim.x * (kRecipe.rank > 1 ? blockDim.y * blockDim.z : 1));

  const float* table = generated_table;
  if constexpr (kRecipe.source == Source::shared_table) {
    __shared__ float copy[kTableSize];
    for (int entry = in_block; entry < kTableSize; entry += threads) copy[entry] = 0;
    __syncthreads();
    table = copy;
  }
  const bool has_point = domain.contains(p);
  const Real sum = has_point ? run_trips<N>(sizes, p, thread, in, indices, out, table) : 0;
  if constexpr (kRecipe.sink == Sink::block_sum) {
    __shared__ Real sums[1024];
    sums[in_block] = sum;
    for (int half = threads > 1 ? 1 << (31 - __clz(threads - 1)) : 0; half > 0; half /= 2) {
      __syncthreads();
      if (in_block < half && in_block + half < threads) sums[in_block] += sums[in_block + half];
    }
    if (in_block == 0) atomicAdd(out, sums[0]);
  } else if constexpr (kRecipe.sink == Sink::atomic) {
    if (has_point) atomicAdd(out + (thread * 7 & sizes.bin_mask), sum);
  } else if (has_point) {
    store_sum<N>(sizes, p, sum, out);
  }
}

/// A vector is four of its scalars.
template <class T>
Argument elements(std::int64_t count, bool is_input) {
  if constexpr (std::is_same_v<T, float4>) {
    return elements<float>(4 * count, is_input);
  } else {
    return buffer<T>(count, !is_input               ? constant(0)
                            : std::is_integral_v<T> ? randint(0, 256)
                                                    : uniform(0, 1));
  }
}

template <int N>
ProbeLaunch generated_launch(const GeneratedLayout& layout) {
  const std::int64_t indices = recipe_of(N).source == Source::gathered ? layout.extent.size() : 1;
  return {{reinterpret_cast<KernelHandle>(&generated<N>), "generated<" + std::to_string(N) + ">"},
          {value(layout.sizes), elements<typename TypesOf<N>::In>(layout.in_elements, true),
           buffer<int>(indices, randint(0, layout.gathered_range)),
           elements<typename TypesOf<N>::Out>(layout.out_elements, false)},
          layout.dynamic_shared_bytes};
}

template <int N>
void generated_reference(const Sizes& sizes, HostBuffers& buffers) {
  constexpr Sink kSink = recipe_of(N).sink;
  const Domain domain{sizes.nx, sizes.ny, sizes.nz};
  const auto* in = buffers.at<typename TypesOf<N>::In>(1).data();
  const int* indices = buffers.at<int>(2).data();
  auto* out = buffers.at<typename TypesOf<N>::Out>(3).data();
  for_each_point(domain, [&](Point p) {
    const int thread = domain.index(p);
    const auto sum = run_trips<N>(sizes, p, thread, in, indices, out, nullptr);
    if constexpr (kSink == Sink::atomic || kSink == Sink::block_sum) {
      out[kSink == Sink::atomic ? thread * 7 & sizes.bin_mask : 0] += sum;
    } else {
      store_sum<N>(sizes, p, sum, out);
    }
  });
}

struct CompiledRecipe {
  ProbeLaunch (*launch)(const GeneratedLayout&);
  void (*reference)(const Sizes&, HostBuffers&);
};

template <int... N>
constexpr std::array<CompiledRecipe, kRecipes> compile_recipes(std::integer_sequence<int, N...> /*numbers*/) {
  return {CompiledRecipe{generated_launch<N>, generated_reference<N>}...};
}

const CompiledRecipe& compiled_for(const ProbeContext& context) {
  static const auto all = compile_recipes(std::make_integer_sequence<int, kRecipes>{});
  return all.at(static_cast<std::size_t>(recipe_number(context["seed"])));
}

GeneratedLayout layout_for(const ProbeContext& context) {
  return generated_layout(context["seed"], context.machine);
}

UBENCH_PROBE("generated")
    .isolates("nothing: each seed mixes an access pattern, a loop, arithmetic, divergence and an extent")
    .generated([](const ProbeContext& c) { return layout_for(c).extent; })
    .launch([](const ProbeContext& c) { return compiled_for(c).launch(layout_for(c)); })
    .reference([](const ProbeContext& c, Shape,
                  HostBuffers& buffers) { compiled_for(c).reference(layout_for(c).sizes, buffers); },
               2e-3);

}  // namespace ubench::probes
