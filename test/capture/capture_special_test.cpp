// `ubench capture` of launches with clusters, cooperative grids and textures, on the mock driver.

#include "test/capture/captured.hpp"
#include "ubench/capture/replay.hpp"
#include "ubench/kernel/load_kernel.hpp"
#include "ubench/kernel/memory_image.hpp"
#include "ubench/model/bundled.hpp"

namespace ubench::test {
namespace {

/// The kernel as the GPU's worker gets it.
Kernel replayed(const Capture& capture) { return uncompiled_kernel(replay_job(capture, "a.capture")); }

TEST_CASE("A launch in clusters is captured with their shape, and is replayed only as it is") {
  const Workplace shell;
  // The interpreter has no clusters.
  const Json profile = shell.json("MOCK_CUDA=runs_nothing ubench capture --json -o out -- programs clusters");
  for (const auto& [name, blocks] :
       {std::pair{"in_pairs", 2}, {"in_sixteens", 16}, {"in_fours", 4}, {"in_graph", 8}}) {
    INFO(name);
    Capture capture = last_capture(shell, kernel_named(profile, name));
    CHECK(to_string(why_launch_stays(capture).value()) == "it is launched with clusters");
    CHECK(build_kernel(replay_job(capture, "a.capture"), load_model("h100").device.limits, {})
              .kernel.resources.cluster == Shape{blocks});
    for (const bool has_ptx : {true, false}) {
      if (!has_ptx) capture.ptx.clear();
      const KernelJob job = replay_job(capture, "a.capture");
      CHECK(uncompiled_kernel(job).resources.cluster == Shape{blocks});
      CHECK(job.variants == VariantScope::none);
      CHECK(job.shapes == to_string(Shape{64}));
      CHECK(job.rule.grid == std::vector<std::string>{"64"});
    }
  }
  CHECK(last_capture(shell, kernel_named(profile, "in_pairs")).key.shape.shared_bytes == 213 << 10);
}

TEST_CASE("A cooperative launch is captured, unless it has an attribute that a replay lacks") {
  const Workplace shell;
  const std::string line = "ubench capture --json -o out -- programs cooperative";
  const Capture capture = last_capture(shell, shell.json(line)["kernels"][0]);
  CHECK(replayed(capture).resources.is_cooperative);
  CHECK(why_launch_stays(capture));
  CHECK(shell.json("PROGRAM_GOES_ON=1 " + line)["kernels"][0]["not_captured"] ==
        "it is launched with launch attribute 1");
}

TEST_CASE("Textures in parameters, structs and constants are captured with their texels") {
  using enum Texture::Addressing;
  const Workplace shell;
  const Json profile = shell.json("ubench capture --json -o out -- programs textures");
  MemoryImage image;
  const auto replay = [&](const std::string& name) {
    const Capture capture = last_capture(shell, kernel_named(profile, name));
    CHECK(!why_launch_stays(capture));
    const Kernel kernel = replayed(capture);
    image = memory_image(kernel.arguments, kernel.symbols);
  };
  const auto view_at = [&](const Datum& holder, int offset) {
    const auto found = std::ranges::find(holder.relocations, offset, &Relocation::offset);
    REQUIRE(found != holder.relocations.end());
    return image.textures.at(found->texture.value());
  };
  const auto texels = [&](const TextureView& view) { return image.allocations.at(view.allocation).buffer; };
  const auto float_at = [&](const TextureView& view, std::size_t element) {
    float number = 0;
    std::memcpy(&number, &texels(view).contents->at(element * sizeof number), sizeof number);
    return number;
  };

  replay("fetch_linear");
  const TextureView line = view_at(image.parameters[0], 0);
  CHECK(line.texture == Texture{});
  CHECK(texels(line).count == 2000);
  CHECK(float_at(line, 1999) == 1 + 1999 % 251);

  replay("fetch_in_struct");
  const TextureView pitched = view_at(image.parameters[0], 8);
  CHECK(pitched.texture == Texture{.sides = {20, 6}, .addressing = border});
  CHECK(float_at(pitched, 5 * 20 + 19) == 1 + (5 * 128 + 19) % 251);
  CHECK(view_at(image.parameters[1], 0).allocation == pitched.allocation);
  CHECK(view_at(image.parameters[2], 0).texture == Texture{.sides = {8, 4}, .channels = 4, .is_array = true});

  replay("fetch_in_constant");
  const Datum table = image.variables.at(0);
  CHECK(table.relocations.size() == 3);
  CHECK(view_at(table, 0).texture ==
        Texture{.sides = {32}, .channels = 4, .is_array = true, .to_float = true});
  CHECK(view_at(table, 8).texture.sides == std::vector<std::int64_t>{16});
  const TextureView volume = view_at(table, 32);
  CHECK(volume.texture == Texture{{4, 3, 2}, 4, wrap, true, true, true, true});
  CHECK(texels(volume).type == ScalarType::u8);
  CHECK(texels(volume).contents->back() == std::byte{96});
}

TEST_CASE("A texture that cannot be replayed is named, and one that a pointer reaches keeps its launch") {
  const Workplace shell;
  const auto kernel_with = [&](const std::string& kind) {
    return shell.json("MOCK_CUDA=runs_nothing PROGRAM_TEXTURE=" + kind +
                      " ubench capture --json -o out --max-bytes 2M -- programs odd_texture")["kernels"][0];
  };
  for (const auto& [kind, reason] : {std::pair{"layered", "a layered texture"},
                                     {"srgb", "an sRGB texture"},
                                     {"mipmap", "a mipmapped texture"},
                                     {"modes", "different address modes"},
                                     {"surface", "a surface"},
                                     {"memory", "neither a parameter nor a variable"},
                                     {"stale", "cannot read its texture"},
                                     {"large", "it can reach 5 MiB"}})
    CHECK_THAT(kernel_with(kind)["not_captured"].dump(), contains(reason));
  Capture aliased = last_capture(shell, kernel_with("aliased"));
  CHECK_THAT(to_string(why_launch_stays(aliased).value()), contains("both a texture and a pointer"));

  aliased.memory.clear();
  aliased.textures.at(0).places[0].offset = 1;
  save_capture(aliased, {}, shell.path() / "bad.capture");
  CHECK_THROWS_WITH(load_capture(shell.path() / "bad.capture"), contains("offset"));
}

}  // namespace
}  // namespace ubench::test
