#include "ubench/kernel/signature.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/compile/kernel_name.hpp"
#include "ubench/kernel/formal.hpp"

namespace ubench {
namespace {

/// Signed and unsigned integers of one size are passed alike.
bool agrees(ScalarType given, std::optional<ScalarType> wanted) {
  if (!wanted || given == *wanted) return true;
  return !is_float(given) && !is_float(*wanted) && size_of(given) == size_of(*wanted);
}

/// The pointer that the argument is, as against one that a struct holds.
const Pointer* bare_pointer(const Argument& argument) {
  const auto* passed = std::get_if<Value>(&argument);
  return passed != nullptr && passed->type && passed->pointers.size() == 1 ? passed->pointers.data()
                                                                           : nullptr;
}

/// The buffer that the argument is, or brings and points into.
const Buffer* fresh_buffer(const Argument& argument) {
  const Pointer* pointer = bare_pointer(argument);
  if (pointer == nullptr) return std::get_if<Buffer>(&argument);
  return pointer->texture || pointer->target.empty() ? nullptr : pointer->target.data();
}

bool buffer_fits(const Buffer& memory, std::optional<ScalarType> type, int depth) {
  if (depth == 1) return agrees(memory.type, type);
  // Any other number would be a wild pointer.
  if (!agrees(memory.type, ScalarType::u64) || !memory.given_bytes().empty() || memory.fill != constant(0))
    return false;
  return std::ranges::all_of(memory.pointers, [&](const Pointer& pointer) {
    return !pointer.texture &&
           (pointer.target.empty() || buffer_fits(pointer.target.front(), type, depth - 1));
  });
}

bool fits(const Formal& parameter, const Argument& argument) {
  if (const Buffer* memory = fresh_buffer(argument)) {
    return parameter.kind == Formal::Kind::either ||
           (parameter.kind == Formal::Kind::pointer && buffer_fits(*memory, parameter.type, parameter.depth));
  }
  const auto& passed = std::get<Value>(argument);
  const Pointer* pointer = bare_pointer(argument);
  // Another argument's buffer may be taken as any type, as a workspace is.
  if (pointer != nullptr && !pointer->texture) return parameter.kind != Formal::Kind::value;
  if (parameter.kind == Formal::Kind::pointer) return argument == value(std::uint64_t{0});
  return std::ssize(passed.bytes) == parameter.bytes &&
         (passed.type ? agrees(*passed.type, parameter.type) : !parameter.type);
}

bool is_exact(const Formal& parameter, const Argument& argument) {
  const Buffer* memory = fresh_buffer(argument);
  if (memory == nullptr) return std::get<Value>(argument).type == parameter.type;
  if (parameter.kind != Formal::Kind::pointer) return false;
  return parameter.depth > 1 ? !memory->pointers.empty() : memory->type == parameter.type;
}

std::string described(const Buffer& memory) {
  if (memory.pointers.empty()) return fmt::format("a buffer of {}", to_string(memory.type));
  const Pointer& first = memory.pointers.front();
  return first.target.empty() ? "a list with pointers"
                              : "a list that points to " + described(first.target.front());
}

std::string described(const Argument& argument) {
  if (const Buffer* memory = fresh_buffer(argument)) return described(*memory);
  if (const Pointer* pointer = bare_pointer(argument)) return pointer->texture ? "a texture" : "a pointer";
  const auto& passed = std::get<Value>(argument);
  return passed.type ? fmt::format("one {}", to_string(*passed.type))
                     : fmt::format("a struct of {} bytes", passed.bytes.size());
}

std::string remedy(const Formal& parameter) {
  if (parameter.kind == Formal::Kind::pointer) {
    std::string spec = fmt::format("{}[COUNT]", parameter.type ? to_string(*parameter.type) : "TYPE");
    for (int level = 1; level < parameter.depth; ++level) spec = fmt::format("[N*{}]", spec);
    return parameter.depth > 1 ? fmt::format("a list of buffers, '{}'", spec)
                               : fmt::format("'{}', @FILE.npy or null", spec);
  }
  if (parameter.type)
    return fmt::format("{}=VALUE", parameter.spelling == "bool" ? "bool" : to_string(*parameter.type));
  return fmt::format("{} bytes, padding included, as TYPE=VALUE or '{{MEMBER,...}}'", parameter.bytes);
}

}  // namespace

Fit fit_of(const PtxFunction& entry, const std::vector<Argument>& arguments) {
  const std::vector<Formal> parameters = formals_of(entry);
  const std::vector<std::string> spellings = map_to_vector(parameters, &Formal::spelling);
  const std::string signature = fmt::format("{}({})", demangle_kernel(entry.name).qualified, join(spellings));
  if (arguments.size() != parameters.size()) {
    return {
        fmt::format("{} has {} parameters, but {} arguments were given; pass one --arg for each, in order",
                    signature, parameters.size(), arguments.size())};
  }
  Fit fit;
  for (std::size_t position = 0; position < parameters.size(); ++position) {
    const Formal& parameter = parameters[position];
    if (!fits(parameter, arguments[position])) {
      return {fmt::format("parameter {} of {} is {}, but its argument is {}; pass {}", position + 1,
                          signature, parameter.spelling, described(arguments[position]), remedy(parameter))};
    }
    fit.exact += is_exact(parameter, arguments[position]) ? 1 : 0;
  }
  return fit;
}

}  // namespace ubench
