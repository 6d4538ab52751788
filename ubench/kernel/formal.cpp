#include "ubench/kernel/formal.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <utility>

#include "ubench/analysis/provenance.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/compile/kernel_name.hpp"

namespace ubench {
namespace {

std::string_view unqualified(std::string_view type) {
  for (const std::string_view word : {" restrict", " volatile", " const"}) {
    if (type.ends_with(word)) type.remove_suffix(word.size());
  }
  return type;
}

std::optional<ScalarType> scalar_spelt(std::string_view type) {
  using enum ScalarType;
  static const std::map<std::string_view, ScalarType> kTypes{
      {"bool", u8},           {"char", i8},
      {"signed char", i8},    {"unsigned char", u8},
      {"short", i16},         {"unsigned short", u16},
      {"int", i32},           {"unsigned int", u32},
      {"long", i64},          {"long long", i64},
      {"unsigned long", u64}, {"unsigned long long", u64},
      {"__half", f16},        {"__nv_bfloat16", bf16},
      {"float", f32},         {"double", f64}};
  const auto found = kTypes.find(type);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

struct VectorType {
  ScalarType element;
  int count = 0;
};

/// CUDA's own, such as "uchar3" and "double4_32a".
std::optional<VectorType> vector_spelt(std::string_view type) {
  using enum ScalarType;
  static const std::map<std::string_view, ScalarType> kStems{
      {"uchar", u8},  {"ushort", u16},   {"uint", u32},     {"dim", u32},
      {"ulong", u64}, {"longlong", i64}, {"ulonglong", u64}};
  if (type.ends_with("_16a") || type.ends_with("_32a")) type.remove_suffix(4);
  if (type.empty() || type.back() < '1' || type.back() > '4') return std::nullopt;
  const std::string_view stem = type.substr(0, type.size() - 1);
  const std::optional<ScalarType> element = kStems.contains(stem) ? kStems.at(stem) : scalar_spelt(stem);
  return element ? std::optional(VectorType{*element, type.back() - '0'}) : std::nullopt;
}

/// What a pointer or a reference leads to, past the bounds of any array: "float" for "float (*) [64]".
std::optional<std::string> pointee_of(std::string_view spelling) {
  std::string type(unqualified(spelling));
  if (type.ends_with('*') || type.ends_with('&'))
    return std::string(unqualified(type.substr(0, type.size() - 1)));
  const std::size_t open = type.rfind('(');
  const std::size_t close = type.rfind(')');
  if (!type.ends_with(']') || open == std::string::npos || close == std::string::npos || close < open + 2)
    return std::nullopt;
  const std::string marks(unqualified(type.substr(open + 1, close - open - 1)));
  if (marks.size() > 1) return type.replace(open + 1, close - open - 1, marks.substr(0, marks.size() - 1));
  return std::string(unqualified(trim(type.substr(0, open))));
}

/// The product of the bounds in "float (*) [4][16]".
std::int64_t array_elements(std::string_view type) {
  std::int64_t product = 1;
  for (std::size_t open = 0; type.ends_with(']') && (open = type.rfind('[')) != std::string_view::npos;
       type = type.substr(0, open)) {
    int bound = 1;
    std::from_chars(type.begin() + open + 1, type.end(), bound);
    product = std::min(product * std::clamp(bound, 1, 1 << 20), kMaxExtentSize);
  }
  return product;
}

/// `char*`, `void*` and pointers to structs take a buffer of any type; `float4*` takes floats.
Formal from_pointer(const std::string& spelling, std::string pointee) {
  Formal formal{spelling, Formal::Kind::pointer, {}, 8, 1, array_elements(spelling)};
  for (; const auto next = pointee_of(pointee); ++formal.depth) pointee = *next;
  if (pointee == "char") return formal;
  const bool is_vector = !pointee.empty() && pointee.find_last_of("1234") == pointee.size() - 1;
  formal.type = scalar_spelt(is_vector ? pointee.substr(0, pointee.size() - 1) : pointee);
  if (const std::optional<VectorType> vector = vector_spelt(pointee)) {
    formal.likely_type = vector->element;
    formal.elements *= vector->count;
  }
  return formal;
}

/// PTX calls most integers unsigned, and its untyped "b32" may be a float.
std::optional<ScalarType> scalar_in_ptx(std::string_view type) {
  if (type.empty()) return std::nullopt;
  return scalar_type_named((type.starts_with('f') ? "f" : "i") + std::string(type.substr(1)));
}

void note_use(LoadedField& field, const std::vector<std::string_view>& opcode) {
  if (field.type != ScalarType::i64) return;
  field.is_address = field.is_address || opcode[0] == "cvta";
  if (opcode[0] != "tex" && opcode[0] != "tld4") return;
  for (const std::string_view word : opcode) {
    if (word == "1d" || word == "2d" || word == "3d") field.texture_rank = word[0] - '0';
  }
}

/// Whether the kernel turns the parameter into a global address.
bool is_address(const PtxFunction& entry, const PtxVariable& declared) {
  return std::ranges::any_of(fields_loaded(entry, declared), &LoadedField::is_address);
}

Formal from_ptx(const PtxFunction& entry, const PtxVariable& declared) {
  if (declared.is_array) return {"a struct", Formal::Kind::value, {}, declared.bytes};
  if (is_address(entry, declared)) return Formal::inferred_pointer({}, declared.bytes);
  const std::string& type = declared.type;
  const bool may_point = declared.bytes == 8 && type != "f64";
  return {"." + type, may_point ? Formal::Kind::either : Formal::Kind::value,
          type.starts_with('b') ? std::nullopt : scalar_in_ptx(type), declared.bytes};
}

Formal from_type(const std::string& spelling, const PtxFunction& entry, const PtxVariable& declared) {
  const std::optional<std::string> pointee = pointee_of(spelling);
  if (pointee && declared.bytes == 8) return from_pointer(spelling, *pointee);
  const std::optional<ScalarType> scalar = scalar_spelt(unqualified(spelling));
  if (pointee || (scalar && size_of(*scalar) != declared.bytes)) return from_ptx(entry, declared);
  // An enum, or a name that another language's compiler made up, says nothing. An integer may be an address.
  const bool may_point = declared.bytes == 8 && !declared.is_array && declared.type != "f64" &&
                         (!scalar || is_address(entry, declared));
  Formal formal{spelling, may_point ? Formal::Kind::either : Formal::Kind::value, scalar, declared.bytes};
  const std::optional<VectorType> vector = vector_spelt(unqualified(spelling));
  if (vector && std::int64_t{vector->count} * size_of(vector->element) == declared.bytes) {
    formal.likely_type = vector->element;
    formal.elements = vector->count;
  }
  return formal;
}

using ptx::Instruction;
using ptx::Operand;

bool is_operand(const Operand& operand, int reg) { return operand.is_register() && operand.index == reg; }

bool is_addend(const Instruction& reader, int reg) {
  return reader.opcode == ptx::Opcode::add ||
         (reader.opcode == ptx::Opcode::mad && is_operand(reader.inputs.back(), reg));
}

bool only_copies(const Instruction& reader) {
  return reader.is({ptx::Opcode::mov, ptx::Opcode::cvt, ptx::Opcode::cvta}) ||
         (reader.opcode == ptx::Opcode::add && reader.inputs.back().kind == Operand::Kind::integer);
}

/// By offset, the registers that a parameter's parts are loaded into.
std::map<std::int64_t, std::set<int>> registers_loaded(const KernelInfo& info, int parameter) {
  std::map<std::int64_t, std::set<int>> loaded;
  for (const Instruction& load : info.function().instructions) {
    for (const auto& [field, reg] : ptx::fields_loaded(info, load)) {
      if (field.variable.empty() && std::cmp_equal(field.argument, parameter))
        loaded[field.offset].insert(reg);
    }
  }
  return loaded;
}

/// These registers, and those to which readers that `pass` take them.
template <class Passes>
std::set<int> registers_reached(const KernelInfo& info, std::set<int> reached, const Passes& passes) {
  const std::vector<Instruction>& code = info.function().instructions;
  std::vector<int> pending(reached.begin(), reached.end());
  const auto reach = [&](int reg) {
    if (reached.insert(reg).second) pending.push_back(reg);
  };
  while (!pending.empty()) {
    const int reg = pending.back();
    pending.pop_back();
    for (const int at : info.def_use().readers[reg]) {
      if (passes(code[at], reg)) code[at].for_each_written(reach);
    }
  }
  return reached;
}

/// Untyped words are taken for floats. Integers may be indices, for which zeros are the safe contents.
ScalarType element_of(ptx::Type type) {
  using enum ScalarType;
  const bool is_whole = type >= ptx::Type::u8 && type <= ptx::Type::s64;
  switch (ptx::bytes_of(type)) {
    case 1:
      return u8;
    case 2:
      return is_whole ? i16 : f16;
    case 8:
      return is_whole ? i64 : f64;
    default:
      return is_whole ? i32 : f32;
  }
}

/// An index is scaled on its way to an address, and a pointer is only added to.
std::optional<ScalarType> type_accessed(const KernelInfo& info, const std::set<int>& loaded) {
  const std::set<int> bases = registers_reached(info, loaded, [](const Instruction& reader, int reg) {
    return reader.is({ptx::Opcode::mov, ptx::Opcode::cvta, ptx::Opcode::selp}) || is_addend(reader, reg);
  });
  for (const Instruction& access : info.function().instructions) {
    for (const Operand& address : access.inputs) {
      if (address.kind == Operand::Kind::address && address.items.size() == 1 &&
          address.items[0].is_register() && bases.contains(address.items[0].index))
        return element_of(access.type);
    }
  }
  return std::nullopt;
}

std::set<int> copies_of(const KernelInfo& info, const std::set<int>& loaded) {
  return registers_reached(info, loaded, [](const Instruction& reader, int) { return only_copies(reader); });
}

bool is_compared(const KernelInfo& info, const std::set<int>& loaded) {
  return std::ranges::any_of(copies_of(info, loaded), [&](int reg) {
    return std::ranges::any_of(info.def_use().readers[reg], [&](int at) {
      const Instruction& reader = info.function().instructions[at];
      return reader.is({ptx::Opcode::setp, ptx::Opcode::sub}) &&
             std::ranges::all_of(reader.inputs, &Operand::is_register);
    });
  });
}

/// What a loop adds to its index is a step, and a step of 0 would never end it.
bool is_only_offset(const KernelInfo& info, const std::set<int>& loaded) {
  const ptx::ControlFlow& flow = info.control_flow();
  bool is_added = false;
  for (const int reg : copies_of(info, loaded)) {
    for (const int at : info.def_use().readers[reg]) {
      const Instruction& reader = info.function().instructions[at];
      if (only_copies(reader)) continue;
      if (!is_addend(reader, reg) || flow.blocks[flow.block_of[at]].loop != ptx::kNone ||
          (info.uniformity().of_instruction[at] & (ptx::all_axes(ptx::kTid) | ptx::all_axes(ptx::kCtaid))) ==
              0)
        return false;
      is_added = true;
    }
  }
  return is_added;
}

}  // namespace

std::vector<LoadedField> fields_loaded(const PtxFunction& entry, const PtxVariable& holder) {
  std::map<std::int64_t, LoadedField> fields;
  std::map<std::string_view, std::int64_t> offset_in;  // By register.
  std::set<std::string_view> bases{holder.name};       // The holder, and registers that have its address.
  for (const PtxInstruction& instruction : entry.instructions) {
    if (instruction.operands.size() < 2) continue;
    const std::vector<std::string_view> opcode = split(instruction.opcode, ".");
    const std::string_view written = instruction.operands[0];
    const std::string_view read = instruction.operands[1];
    const std::vector<std::string_view> place = split(read.substr(read.starts_with('[') ? 1 : 0), "+,]");
    if (opcode[0] == "ld" && bases.contains(place[0])) {
      std::int64_t offset = 0;
      if (place.size() > 1) std::from_chars(place[1].begin(), place[1].end(), offset);
      const ScalarType type = scalar_in_ptx(opcode.back()).value_or(ScalarType::u8);
      for (const std::string_view name : split(written, "{,}")) {
        if (name.empty()) continue;
        fields.emplace(offset, LoadedField{offset, type});
        offset_in[name] = offset;
        offset += size_of(type);
      }
    } else if (opcode[0] == "mov" && bases.contains(read)) {
      bases.insert(written);
    } else if (const auto found = offset_in.find(place[0]); found != offset_in.end()) {
      note_use(fields.at(found->second), opcode);
      if (opcode[0] == "mov") offset_in[written] = found->second;
    }
  }
  std::vector<LoadedField> all;
  all.reserve(fields.size());
  for (const auto& [offset, field] : fields) all.push_back(field);
  return all;
}

std::vector<Formal> formals_of(const PtxFunction& entry) {
  return formals_of(entry, demangle_kernel(entry.name).parameter_types.value_or(std::vector<std::string>{}));
}

std::vector<Formal> formals_of(const PtxFunction& entry, const std::vector<std::string>& types) {
  std::vector<Formal> formals;
  formals.reserve(entry.parameters.size());
  for (const PtxVariable& declared : entry.parameters)
    formals.push_back(types.size() == entry.parameters.size()
                          ? from_type(types[formals.size()], entry, declared)
                          : from_ptx(entry, declared));
  return formals;
}

std::vector<ParameterGuess> guess_parameters(const KernelInfo& info) {
  std::vector<ParameterGuess> uses(info.function().parameters.size());
  for (int number = 0; ParameterGuess & use : uses) {
    std::map<std::int64_t, std::set<int>> loaded = registers_loaded(info, number++);
    for (const auto& [offset, registers] : loaded) {
      if (const std::optional<ScalarType> type = type_accessed(info, registers)) use.accessed[offset] = *type;
    }
    use.is_offset = is_only_offset(info, loaded[0]);
    use.is_limit = use.accessed.empty() && is_compared(info, loaded[0]);
  }
  return uses;
}

}  // namespace ubench
