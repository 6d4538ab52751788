#include "ubench/gpu/device_texture.hpp"

#include <algorithm>

namespace ubench {
namespace {

/// A 64-bit element is two signed channels, as in the usual `int2` fetch of a double.
cudaChannelFormatDesc channel_format(ScalarType type, int channels) {
  const bool is_wide = size_of(type) == 8;
  const int bits = is_wide ? 32 : 8 * size_of(type);
  const int count = is_wide ? 2 * channels : channels;
  cudaChannelFormatKind kind = cudaChannelFormatKindUnsigned;
  if (is_wide || type <= ScalarType::i64) kind = cudaChannelFormatKindSigned;
  if (type == ScalarType::f16 || type == ScalarType::f32) kind = cudaChannelFormatKindFloat;
  return {bits, count > 1 ? bits : 0, count > 2 ? bits : 0, count > 2 ? bits : 0, kind};
}

cudaTextureDesc sampling_of(const Texture& texture) {
  constexpr std::array kModes{cudaAddressModeClamp, cudaAddressModeWrap, cudaAddressModeMirror,
                              cudaAddressModeBorder};
  cudaTextureDesc sampling{};
  std::ranges::fill(sampling.addressMode, kModes.at(static_cast<std::size_t>(texture.addressing)));
  sampling.filterMode = texture.is_filtered ? cudaFilterModeLinear : cudaFilterModePoint;
  sampling.readMode = texture.to_float ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
  sampling.normalizedCoords = texture.is_normalized ? 1 : 0;
  return sampling;
}

}  // namespace

struct DeviceTexture::Texels {
  std::string action;  ///< For messages.
  std::byte* start = nullptr;
  cudaChannelFormatDesc format{};
  cudaExtent sides{};  ///< 0 for an axis that the texture lacks.
  std::size_t row_bytes = 0;

  std::size_t rows() const { return std::max<std::size_t>(sides.height, 1); }
};

void DeviceTexture::Release::operator()(const cudaTextureObject_t* handle) const {
  const std::unique_ptr<const cudaTextureObject_t> owned(handle);
  cudaDestroyTextureObject(*owned);
}

DeviceTexture::DeviceTexture(const TextureView& view, const Buffer& buffer, std::byte* memory) {
  const Texture& texture = view.texture;
  std::array<std::size_t, 3> sides{
      static_cast<std::size_t>((buffer.count - view.element) / texture.channels)};
  std::ranges::copy(texture.sides, sides.begin());
  Texels texels{.action = "make the texture of " + view.holder + ", which may be over the GPU's limits",
                .format = channel_format(buffer.type, texture.channels),
                .sides = {sides[0], sides[1], sides[2]},
                .row_bytes = sides[0] * texture.channels * size_of(buffer.type)};
  texels.start = memory + view.element * size_of(buffer.type);
  const cudaResourceDesc resource = texture.is_array ? in_array(texels) : in_memory(texels);
  const cudaTextureDesc sampling = sampling_of(texture);
  cudaTextureObject_t made = 0;
  check(cudaCreateTextureObject(&made, &resource, &sampling, nullptr), texels.action);
  handle_.reset(new cudaTextureObject_t(made));
}

cudaResourceDesc DeviceTexture::in_array(const Texels& texels) {
  cudaArray_t array = nullptr;
  check(cudaMalloc3DArray(&array, &texels.format, texels.sides), texels.action);
  array_.reset(array);
  cudaMemcpy3DParms copy{};
  copy.srcPtr = {texels.start, texels.row_bytes, texels.sides.width, texels.rows()};
  copy.dstArray = array;
  copy.extent = {texels.sides.width, texels.rows(), std::max<std::size_t>(texels.sides.depth, 1)};
  copy.kind = cudaMemcpyDeviceToDevice;
  check(cudaMemcpy3D(&copy), texels.action);
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeArray;
  resource.res.array.array = array;
  return resource;
}

cudaResourceDesc DeviceTexture::in_memory(const Texels& texels) {
  const bool is_pitched = texels.sides.height > 0;
  void* start = texels.start;
  std::size_t pitch = texels.row_bytes;
  if (reinterpret_cast<std::uintptr_t>(start) % device_limit(cudaDevAttrTextureAlignment) != 0 ||
      (is_pitched && pitch % device_limit(cudaDevAttrTexturePitchAlignment) != 0)) {
    check(cudaMallocPitch(&start, &pitch, texels.row_bytes, texels.rows()), texels.action);
    copy_.reset(static_cast<std::byte*>(start));
    check(cudaMemcpy2D(start, pitch, texels.start, texels.row_bytes, texels.row_bytes, texels.rows(),
                       cudaMemcpyDeviceToDevice),
          texels.action);
  }
  cudaResourceDesc resource{};
  resource.resType = is_pitched ? cudaResourceTypePitch2D : cudaResourceTypeLinear;
  if (is_pitched) {
    resource.res.pitch2D = {start, texels.format, texels.sides.width, texels.sides.height, pitch};
  } else {
    resource.res.linear = {start, texels.format, texels.row_bytes};
  }
  return resource;
}

}  // namespace ubench
