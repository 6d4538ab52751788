#pragma once

// inject/: the library that is loaded into a program. It stands between the program and the driver, and calls
// the driver that the program has loaded.

#include <array>
#include <cstdint>
#include <optional>
#include <tuple>

#include "ubench/capture/preload/hooked_functions.hpp"

namespace ubench {

/// Functions that start with the same parameters and mean the same to ubench. Each topic's are together.
// clang-format off
enum class Api : std::uint8_t {
  get_address, launch, launch_extended, launch_cooperative, end_context,
  load_library, load_library_file, load_module, load_module_with_options, load_module_file, unload,
  module_of_library, function_of_kernel,
  link_data, link_file, link_complete, link_destroy, nvrtc_cubin,
  jit_link_create, jit_link_data, jit_link_file, jit_link_cubin, jit_link_destroy,
  allocate, allocate_pitched, allocate_in_stream, allocate_from_pool, allocate_host, register_host, map, unmap, free,
  instantiate, instantiate_with_flags, instantiate_with_parameters, update_graph, destroy_source,
  set_kernel_node, set_node, edit_graph, destroy_graph, launch_graph,
  upload, upload_in_stream, write_at, write_anywhere,
  queue_other, wait,
};
// clang-format on

constexpr bool is_among(Api api, Api first, Api last) { return first <= api && api <= last; }

/// A call that the program makes, before or after the library that it is meant for has run it.
struct ApiCall {
  Api api;
  bool is_per_thread;  ///< A null stream is the thread's own.
  HookedFunction* function;
  std::array<Word, 11> words;
  std::optional<int> result{};

  bool is_exit() const { return result.has_value(); }
  bool has_succeeded() const { return result == 0; }
  /// Runs it with the words as they are now.
  int forward() { return *(result = std::apply(function, words)); }

  template <class Function>
  Function* function_as() const {
    return reinterpret_cast<Function*>(reinterpret_cast<void (*)()>(function));
  }

  template <class T>
  T argument(std::size_t position) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr, modernize-avoid-c-style-cast): whatever the caller passed.
    return (T)words[position];
  }
  /// In the types of a function's parameters.
  template <class Function>
  auto arguments() const {
    return converted(static_cast<Function*>(nullptr));
  }

 private:
  template <class Result, class... Types>
  std::tuple<Types...> converted(Result (* /*function*/)(Types...)) const {
    return [this]<std::size_t... kPositions>(std::index_sequence<kPositions...>) {
      return std::tuple<Types...>{argument<Types>(kPositions)...};
    }
    (std::index_sequence_for<Types...>());
  }
};

}  // namespace ubench
