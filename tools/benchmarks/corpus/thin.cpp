#include <fmt/core.h>

#include "tools/benchmarks/corpus/corpus.hpp"
#include "ubench/capture/capture_file.hpp"
#include "ubench/capture/replay.hpp"
#include "ubench/messages/trace_note.hpp"
#include "ubench/verify/judged_problem.hpp"

namespace ubench {
namespace {

/// A multiple of the sizes that elements and small structs have.
constexpr std::int64_t kPieceBytes = 3840;
constexpr std::int64_t kDecidingPieceBytes = 16 * kPieceBytes;
constexpr std::int64_t kMostWholeBytes = 64 << 20;
constexpr double kMostDrift = 0.02;

/// The piece is from the middle, since edges are often zero.
void repeat_piece(MemoryBlock& block, std::int64_t piece_bytes) {
  if (block.bytes <= 2 * piece_bytes) return;
  const auto piece =
      block.given_bytes().subspan(static_cast<std::size_t>(block.bytes / 2 / piece_bytes * piece_bytes),
                                  static_cast<std::size_t>(piece_bytes));
  Bytes contents;
  contents.reserve(static_cast<std::size_t>(block.bytes + piece_bytes));
  while (std::ssize(contents) < block.bytes) contents.insert(contents.end(), piece.begin(), piece.end());
  contents.resize(static_cast<std::size_t>(block.bytes));
  block.contents = std::make_shared<const Bytes>(std::move(contents));
}

bool holds_pointers(const Capture& capture, const MemoryBlock& block) {
  bool has_one = false;
  if (block.may_hold_pointers)
    for_each_address(block.given_bytes(), [&](std::int64_t, std::uint64_t address) {
      has_one = has_one || block_at(capture.memory, address);
    });
  return has_one;
}

/// Whether an address or a branch follows what it holds.
bool decides(const Trace& trace, const MemoryBlock& block) {
  const std::string name = fmt::format("{:#x}", block.address);
  return std::ranges::any_of(trace.notes, [&](const Diagnostic& note) {
    return note.code == TraceNote::depends_on_file && std::get<std::string>(note.data.at(1)) == name;
  });
}

double shipped_us(const TracedKernel& traced) { return traced.time_us(traced.reference()); }

}  // namespace

std::unique_ptr<TracedKernel> trace_capture(const Capture& capture, const Model& model,
                                            std::span<const Shape> blocks) {
  KernelJob job = replay_job(capture, kCorpusCapture);
  job.shapes = to_string(capture.key.shape.block);
  const Problem problem = make_ruled_problem(job, model.device.limits);
  LaunchSetting setting{problem.layout, problem.judged_by()};
  for (int axis = 0; axis < 3; ++axis) {
    const int side = capture.key.shape.block[axis];
    if (std::ranges::all_of(blocks, [&](Shape block) { return block[axis] == side; }))
      setting.pinned_sides[axis] = side;
  }
  return std::make_unique<TracedKernel>(predictor_of(model), model.device.limits, problem.kernel(), setting);
}

void save_thin_capture(const Capture& capture, const Model& model, const std::filesystem::path& path) {
  const std::array shipped{capture.key.shape.block};
  const std::unique_ptr<TracedKernel> whole = trace_capture(capture, model, shipped);
  Capture thin = capture;
  thin.module_ptx.clear();
  std::vector<std::size_t> deciding;
  for (std::size_t number = 0; number < thin.memory.size(); ++number) {
    MemoryBlock& block = thin.memory[number];
    block.checksum.reset();
    if (holds_pointers(capture, block)) continue;
    const bool is_deciding = decides(whole->trace(), block);
    if (is_deciding) deciding.push_back(number);
    repeat_piece(block, is_deciding ? kDecidingPieceBytes : kPieceBytes);
  }
  const double drift = shipped_us(*trace_capture(thin, model, shipped)) / shipped_us(*whole);
  for (const std::size_t number : std::abs(drift - 1) > kMostDrift ? deciding : std::vector<std::size_t>{}) {
    if (capture.memory[number].bytes > kMostWholeBytes)
      throw Error("too much of its data decides what it does");
    thin.memory[number].contents = capture.memory[number].contents;
  }
  const ReadMemory read = [&](std::uint64_t address, std::span<std::byte> out) {
    const MemoryBlock& block = thin.memory.at(block_at(thin.memory, address).value());
    std::ranges::copy(block.given_bytes().subspan(address - block.address, out.size()), out.begin());
  };
  share_large_blocks(thin, read);
  save_capture(thin, read, path);
}

}  // namespace ubench
