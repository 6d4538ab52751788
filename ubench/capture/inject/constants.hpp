#pragma once

#include "ubench/capture/conditions.hpp"
#include "ubench/capture/inject/allocations.hpp"
#include "ubench/capture/inject/modules.hpp"

namespace ubench {

/// The values of the `__constant__` variables that a plan's conditions name. Each is read once, in the order
/// of the launch's stream, and is kept until the program does anything that may write to it.
class Constants {
 public:
  static bool follows(Api api) { return is_among(api, Api::launch_graph, Api::write_anywhere); }
  void follow(const ApiCall& call, const Allocations& allocations);
  /// A kernel that is given a variable's address may write there.
  void follow_launch(const LoadedFunction& function, std::span<void* const> parameters);

  bool is_watching() const { return !watched_.empty(); }
  /// Of any variable. The function must outlive this object.
  std::optional<AddressRange> place(ContextId context, const LoadedFunction& function,
                                    const std::string& symbol);
  /// As the next launch on the stream will find it. Empty if that is not known.
  std::span<const std::byte> contents(ContextId context, const LoadedFunction& function,
                                      const std::string& symbol, CUstream stream);

 private:
  struct Watched {
    std::optional<MemoryBlock> place;
    Bytes contents{};  ///< Empty while they are not known.

    bool holds(std::uint64_t address) const {
      return place && place->address <= address && address < place->end();
    }
  };

  Watched& watched(ContextId context, const LoadedFunction& function, const std::string& symbol);
  void note_write(std::uint64_t address, std::span<const std::byte> known = {});
  bool becomes_idle(CUstream stream);

  std::map<std::tuple<ContextId, const LoadedFunction*, std::string>, Watched> watched_;
  std::int64_t waits_ = 0;
};

}  // namespace ubench
