#include "ubench/capture/inject/shortcuts.hpp"

#include <cstring>

#include "ubench/capture/inject/per_thread.hpp"

namespace ubench {
namespace {

/// Then a launch goes the long way, where code that was asked for may have come.
constexpr int kUsesOfShortcut = 1024;
constexpr std::size_t kMostExtraArguments = 5;

struct KeptShortcut {
  unsigned generation = 0;
  int uses_left = 0;
  Shortcut shortcut;
};

/// A function may need several, as when it swaps its buffers.
struct Place {
  std::array<KeptShortcut, 4> ways;
  std::size_t added = 0;
};

Place& place_of(CUfunction function) {
  constexpr int kPlaceBits = 7;
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  auto& places = per_thread<Place, std::array<Place, 1U << kPlaceBits>>();
  return places[reinterpret_cast<std::uintptr_t>(function) * kGoldenRatio >> (64 - kPlaceBits)];
}

std::uint64_t bits_at(const Shortcut::Word& word, void* const* parameters) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const std::byte*>(parameters[word.parameter]) + word.offset, word.bytes);
  return bits;
}

bool suits(const Shortcut& own, const LaunchCall& asked) {
  if (own.code == nullptr) return true;
  const LaunchShape& shape = asked.shape;
  return own.asked ==
             LaunchShape{own.suits_any_grid ? own.asked.grid : shape.grid, shape.block, shape.shared_bytes} &&
         asked.parameters != nullptr && std::ranges::all_of(own.words, [&](const Shortcut::Word& word) {
           return bits_at(word, asked.parameters) == word.bits;
         });
}

bool launch_changed(Shortcut& own, ApiCall& call, const LaunchCall& asked) {
  if (asked.obstacle() || (own.overlaps && asked.names_dependency()) || own.context != current_context() ||
      graph_being_captured(asked.stream) != nullptr)
    return false;
  std::array<void*, Shortcut::kMostParameters + kMostExtraArguments>
      parameters;  // NOLINT(cppcoreguidelines-pro-type-member-init): all that is read is set.
  auto* next = std::copy_n(asked.parameters, own.parameters, parameters.data());
  if (own.alternates) own.extra_arguments.back() = direction_word(asked.follows_forward);
  for (std::uint32_t& word : own.extra_arguments) *next++ = &word;
  const LaunchCall changed{.function = own.code,
                           .shape = own.suits_any_grid ? asked.shape : own.changed,
                           .stream = asked.stream,
                           .parameters = parameters.data(),
                           .config = asked.config,
                           .overlaps = own.overlaps,
                           .is_backward = own.alternates && asked.follows_forward};
  if (changed.launch(call) != CUDA_SUCCESS) return false;
  own.count->fetch_add(1, std::memory_order_relaxed);
  call.result = CUDA_SUCCESS;
  return true;
}

}  // namespace

void Shortcut::depend_on(const ArgumentField& field, void* const* given) {
  if (!field.variable.empty()) return;
  Word word{field.argument, static_cast<std::size_t>(field.offset), static_cast<std::size_t>(field.bytes)};
  word.bits = bits_at(word, given);
  if (std::ranges::count(words, word) == 0) words.push_back(word);
}

void Shortcuts::prepare() { place_of(nullptr); }

void Shortcuts::add(Shortcut shortcut) {
  if (shortcut.parameters > Shortcut::kMostParameters ||
      shortcut.extra_arguments.size() > kMostExtraArguments)
    return;
  Place& place = place_of(shortcut.function);
  place.ways[place.added++ % place.ways.size()] = {generation_, kUsesOfShortcut, std::move(shortcut)};
}

bool Shortcuts::take(ApiCall& call, const LaunchCall& asked) {
  const unsigned generation = generation_.load(std::memory_order_acquire);
  for (KeptShortcut& kept : place_of(asked.function).ways) {
    Shortcut& own = kept.shortcut;
    if (own.function != asked.function || kept.generation != generation || kept.uses_left == 0 ||
        !suits(own, asked))
      continue;
    --kept.uses_left;
    if (own.code != nullptr) return launch_changed(own, call, asked);
    call.forward();
    return true;
  }
  return false;
}

}  // namespace ubench
