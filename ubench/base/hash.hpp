#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#ifdef __CUDACC__
#define UBENCH_HOST_DEVICE __host__ __device__
#else
#define UBENCH_HOST_DEVICE
#endif

namespace ubench {

/// The finaliser of Vigna's SplitMix64: consecutive inputs give independent-looking outputs.
UBENCH_HOST_DEVICE constexpr std::uint64_t mix_bits(std::uint64_t value) {
  value += 0x9e3779b97f4a7c15ULL;
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9ULL;
  value = (value ^ (value >> 27)) * 0x94d049bb133111ebULL;
  return value ^ (value >> 31);
}

/// 64-bit FNV-1a. Unlike std::hash it is the same in every build, so it can be stored.
constexpr std::uint64_t hash_bytes(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325ULL;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3ULL;
  return hash;
}

/// `hash_bytes` as 16 hexadecimal digits.
std::string digest(std::string_view bytes);

}  // namespace ubench
