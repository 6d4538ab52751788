#include "ubench/tune/variable_copies.hpp"

#include <elf.h>

#include "ubench/compile/cubin.hpp"
#include "ubench/compile/kernel_name.hpp"
#include "ubench/kernel/variables.hpp"

namespace ubench {
namespace {

/// Enough to tell a table of addresses, which differ from one load of the code to the next.
constexpr std::size_t kBeginningBytes = 4096;

/// PTX gives an array no type. It is compared bit by bit, unless atomics may add floats to it in any order.
ScalarType compared_type(const PtxVariable& variable, std::string_view ptx) {
  const auto holds = [&](std::string_view type, int bytes) {
    if (!variable.is_array) return variable.type == type;
    return variable.alignment >= bytes && ptx.find(".add." + std::string(type)) != std::string_view::npos;
  };
  if (holds("f64", 8)) return ScalarType::f64;
  return holds("f32", 4) ? ScalarType::f32 : variable.alignment >= 4 ? ScalarType::u32 : ScalarType::u8;
}

Bytes beginning_of(std::span<const std::byte> place) {
  Bytes bytes(std::min(place.size(), kBeginningBytes));
  copy_bytes(bytes.data(), place.data(), bytes.size());
  return bytes;
}

/// The symbol of a variable with internal linkage changes from one compilation to the next.
std::span<std::byte> find_by_name(cudaLibrary_t library, std::string_view binary, const std::string& name) {
  if (!binary.starts_with(ELFMAG)) return {};
  for (const std::string& symbol : variables_in_cubin(binary)) {
    if (demangle_kernel(symbol).qualified == name) return find_variable(library, symbol);
  }
  return {};
}

void enqueue_variable_copy(std::byte* to, const std::byte* from, const Allocation& allocation) {
  if (to == nullptr || from == nullptr) return;
  check(cudaMemcpyAsync(to, from, static_cast<std::size_t>(allocation.buffer.bytes()), cudaMemcpyDefault,
                        nullptr),
        "copy the variable " + allocation.name);
}

}  // namespace

std::vector<DeviceVariable> device_variables(const Kernel& kernel) {
  std::vector<DeviceVariable> all;
  if (kernel.ptx.empty()) {
    for (const Symbol& symbol : kernel.symbols) all.push_back({symbol.name});
    return all;
  }
  const PtxModule module = parse_ptx(kernel.ptx, kernel.name);
  for (const PtxVariable* variable : variables_used(module, *module.find(kernel.entry))) {
    if (variable->space == "global") all.push_back({variable->name, compared_type(*variable, kernel.ptx)});
  }
  return all;
}

std::span<std::byte> find_variable(cudaLibrary_t library, const std::string& symbol) {
  void* address = nullptr;
  std::size_t bytes = 0;
  cudaError_t status = cudaLibraryGetGlobal(&address, &bytes, library, symbol.c_str());
  if (status == cudaErrorSymbolNotFound && cudaGetLastError() == status &&
      cudaLibraryGetManaged(&address, &bytes, library, symbol.c_str()) == cudaSuccess)
    status = cudaSuccess;
  if (status == cudaErrorSymbolNotFound && cudaGetLastError() != cudaSuccess) return {};
  check(status, "find the variable " + symbol);
  return {static_cast<std::byte*>(address), bytes};
}

void VariableCopies::create(std::span<const DeviceVariable> variables, cudaLibrary_t library,
                            const MemoryImage& image) {
  for (const auto& [symbol, wanted_type] : variables) {
    const std::span<std::byte> place = find_variable(library, symbol);
    if (place.empty()) continue;
    const ScalarType type = std::ssize(place) % size_of(wanted_type) == 0 ? wanted_type : ScalarType::u8;
    const std::size_t position = image.parameters.size() + image.variables.size() + copies_.size();
    const auto given = std::ranges::find(image.variables, symbol, &Datum::name);
    const Copy& copy = copies_.emplace_back(
        Copy{symbol,
             {demangle_kernel(symbol).qualified, position, position,
              Buffer{type, std::ssize(place) / size_of(type)},
              given == image.variables.end() ? std::vector<Relocation>{} : given->relocations},
             allocate(place.size() + 2 * kGuardBytes)});
    copy_bytes(copy.memory(), place.data(), place.size());
    beginnings_.push_back(beginning_of(place));
  }
}

void VariableCopies::add_code(cudaLibrary_t library, std::string_view binary) {
  for (std::size_t at = 0; Copy & copy : copies_) {
    std::span<std::byte> place = find_variable(library, copy.symbol);
    if (place.empty()) place = find_by_name(library, binary, copy.allocation.name);
    const bool is_alike =
        std::ssize(place) == copy.allocation.buffer.bytes() && beginning_of(place) == beginnings_[at];
    copy.places.push_back(is_alike ? place.data() : nullptr);
    ++at;
  }
}

void VariableCopies::send(std::size_t copy, std::size_t code) const {
  enqueue_variable_copy(copies_[copy].places.at(code), copies_[copy].memory(), copies_[copy].allocation);
}

void VariableCopies::fetch(std::size_t copy, std::size_t code) const {
  enqueue_variable_copy(copies_[copy].memory(), copies_[copy].places.at(code), copies_[copy].allocation);
}

}  // namespace ubench
