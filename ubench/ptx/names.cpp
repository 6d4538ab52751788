#include "ubench/ptx/names.hpp"

#include <algorithm>

#include "ubench/base/parse.hpp"
#include "ubench/ptx/spelling.hpp"

namespace ubench::ptx {
namespace {

Operand unknown_operand(std::string_view text) { return {.text = std::string(text)}; }

/// "%rd4+-16" is "%rd4" and -16. PTX gives an offset 32 bits. Without one that is a number, the text is
/// whole.
std::pair<std::string_view, std::int64_t> split_offset(std::string_view text) {
  const std::size_t sign = text.find_first_of("+-", 1);
  if (sign == std::string_view::npos) return {text, 0};
  const std::optional<Operand> number = read_literal(text.substr(text[sign] == '+' ? sign + 1 : sign));
  if (!number || number->kind != Operand::Kind::integer) return {text, 0};
  return {text.substr(0, sign), static_cast<std::int32_t>(number->bits)};
}

bool has_address(const Operand& operand) {
  return operand.kind == Operand::Kind::variable || operand.kind == Operand::Kind::parameter;
}

}  // namespace

Variable variable_of(const PtxVariable& declared, bool is_module_scope) {
  // One that states no alignment has that of its type.
  const int natural = declared.is_array ? bytes_of(type_named(declared.type).value_or(Type::b8))
                                        : static_cast<int>(std::min<std::int64_t>(declared.bytes, 16));
  return {declared.name,   space_named(declared.space).value_or(StateSpace::global),
          declared.bytes,  std::max(declared.alignment, natural),
          is_module_scope, &declared};
}

std::vector<std::string_view> items_in(std::string_view bracketed) {
  if (bracketed.size() <= 2) return {};
  return split_list(bracketed.substr(1, bracketed.size() - 2), "{(", "})");
}

Operand Scopes::operand(std::size_t scope, std::string_view text) {
  if (text == "_") return {.kind = Operand::Kind::sink};
  if (std::optional<Operand> literal = read_literal(text)) return *std::move(literal);
  const std::string_view inside = text.substr(std::min<std::size_t>(text.size(), 1));
  if (text.starts_with('[') && text.ends_with(']') && inside.find('[') == std::string_view::npos)
    return address(scope, text);
  if (text.starts_with('{') && text.ends_with('}') && inside.find_first_of("{[") == std::string_view::npos) {
    Operand vector{.kind = Operand::Kind::vector};
    for (const std::string_view item : items_in(text)) vector.items.push_back(operand(scope, item));
    return vector;
  }
  const bool is_negated = text.starts_with('!');
  const auto [name, offset] = split_offset(is_negated ? inside : text);
  if (name.empty() || name.find_first_of("0123456789.") == 0 ||
      name.find_first_of("+-*/()[]{}<>&|^~!?:,=\"") != std::string_view::npos)
    return unknown_operand(text);
  Operand result = with_suffix(scope, name);
  if ((is_negated && !result.is_register()) || (offset != 0 && !has_address(result)))
    return unknown_operand(text);
  result.is_negated = is_negated;
  result.offset = offset;
  return result;
}

Operand Scopes::address(std::size_t scope, std::string_view text) {
  Operand result{.kind = Operand::Kind::address};
  for (std::string_view item : items_in(text)) {
    if (result.items.empty()) std::tie(item, result.offset) = split_offset(item);
    result.items.push_back(operand(scope, item));
  }
  return result;
}

Operand Scopes::with_suffix(std::size_t scope, std::string_view text) {
  if (std::optional<Operand> special = text.starts_with('%') ? read_special(text) : std::nullopt) {
    // Inline assembly may declare a register that hides a special one.
    std::size_t owner = scope;
    while (owner != 0 && source_->find_register(owner, text) == nullptr) owner = source_->scopes[owner];
    if (source_->find_register(owner, text) == nullptr) return *std::move(special);
  }
  const std::size_t dot = text.find('.');
  Operand whole = named(scope, text.substr(0, dot));
  if (dot == std::string_view::npos) return whole;
  if (whole.is_register()) {
    whole.text = text.substr(dot);
    return whole;
  }
  const std::size_t element = std::string_view("xyzwrgba").find(text.back());
  const bool is_element =
      text.size() == dot + 2 && element != std::string_view::npos && element % 4 < whole.items.size();
  return is_element ? whole.items[element % 4] : unknown_operand(text);
}

Operand Scopes::named(std::size_t scope, std::string_view name) {
  for (;; scope = source_->scopes[scope]) {
    if (const auto found = symbols_[scope].find(name); found != symbols_[scope].end()) return found->second;
    if (const PtxRegisters* declared = source_->find_register(scope, name))
      return symbols_[scope][std::string(name)] = new_register(*declared);
    if (scope == 0) break;
  }
  if (const auto found = globals_->find(name); found != globals_->end()) return found->second;
  const PtxFunction* function = module_->find(name);
  if (function != nullptr) return symbols_[0][std::string(name)] = callee(*function);
  out_->directives_not_understood.emplace_back(name);
  return symbols_[0][std::string(name)] = Operand::of_register(out_->add_register(Type::none));
}

Operand Scopes::new_register(const PtxRegisters& declared) {
  const Type type = type_named(split(declared.type, ".").back()).value_or(Type::none);
  const int elements = declared.type.starts_with(".v2") ? 2 : declared.type.starts_with(".v4") ? 4 : 0;
  if (elements == 0) return Operand::of_register(out_->add_register(type));
  Operand vector{.kind = Operand::Kind::vector};
  for (int element = 0; element < elements; ++element)
    vector.items.push_back(Operand::of_register(out_->add_register(type)));
  return vector;
}

Operand Scopes::callee(const PtxFunction& function) {
  std::vector<Callee>& callees = out_->callees;
  const auto index = std::ranges::find(callees, &function, &Callee::declaration) - callees.begin();
  if (index == std::ssize(callees)) callees.push_back({function.name, function.has_body, &function});
  return {Operand::Kind::function, static_cast<int>(index)};
}

}  // namespace ubench::ptx
