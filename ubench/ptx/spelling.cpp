#include "ubench/ptx/spelling.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <map>
#include <span>

#include "geometry/shape.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/ptx/opcode_table.hpp"

namespace ubench::ptx {
namespace {

template <class Value>
using Names = std::map<std::string_view, Value>;

template <class Value>
std::optional<Value> look_up(const Names<Value>& names, std::string_view word) {
  const auto found = names.find(word);
  return found == names.end() ? std::nullopt : std::optional(found->second);
}

// clang-format off
std::optional<Comparison> comparison_named(std::string_view word) {
  using enum Comparison;
  static const Names<Comparison> names{
      {"eq", eq}, {"ne", ne}, {"lt", lt}, {"le", le}, {"gt", gt}, {"ge", ge}, {"lo", lt}, {"ls", le}, {"hi", gt},
      {"hs", ge}, {"equ", equ}, {"neu", neu}, {"ltu", ltu}, {"leu", leu}, {"gtu", gtu}, {"geu", geu}, {"num", num},
      {"nan", nan}};
  return look_up(names, word);
}

std::optional<Rounding> rounding_named(std::string_view word) {
  using enum Rounding;
  static const Names<Rounding> names{
      {"rn", rn}, {"rna", rna}, {"rz", rz}, {"rm", rm}, {"rp", rp}, {"rni", rni}, {"rzi", rzi}, {"rmi", rmi}, {"rpi", rpi}};
  return look_up(names, word);
}

std::optional<Operation> operation_named(std::string_view word) {
  using enum Operation;
  static const Names<Operation> names{
      {"add", add}, {"min", min}, {"max", max}, {"inc", inc}, {"dec", dec}, {"and", bit_and}, {"or", bit_or},
      {"xor", bit_xor}, {"exch", exch}, {"cas", cas}, {"popc", popc}};
  return look_up(names, word);
}

std::optional<Modifier> modifier_named(std::string_view word) {
  using enum Modifier;
  static const Names<Modifier> names{
      {"lo", lo}, {"hi", hi}, {"wide", wide}, {"cc", cc}, {"sat", sat}, {"satfinite", satfinite}, {"relu", relu},
      {"ftz", ftz}, {"noftz", noftz}, {"approx", approx}, {"full", full}, {"NaN", nan}, {"xorsign", xorsign},
      {"abs", abs}, {"oob", oob}, {"pack", pack}, {"shiftamt", shiftamt}, {"l", left}, {"r", right}, {"wrap", wrap},
      {"clamp", clamp}, {"f4e", f4e}, {"b4e", b4e}, {"rc8", rc8}, {"ecl", ecl}, {"ecr", ecr}, {"rc16", rc16},
      {"to", to}, {"weak", weak}, {"volatile", is_volatile}, {"relaxed", relaxed}, {"acquire", acquire},
      {"release", release}, {"acq_rel", acq_rel}, {"sc", sc}, {"mmio", mmio}, {"cta", cta}, {"cluster", cluster},
      {"shared::cluster", cluster}, {"gpu", gpu}, {"gl", gpu}, {"sys", sys}, {"nc", nc}, {"ca", ca}, {"cg", cg},
      {"cs", cs}, {"lu", lu}, {"cv", cv}, {"wb", wb}, {"wt", wt}, {"L2::cache_hint", cache_hint}, {"sync", sync},
      {"arrive", arrive}, {"red", red}, {"aligned", aligned}, {"uni", uni}, {"up", up}, {"down", down},
      {"bfly", bfly}, {"idx", idx}, {"all", all}, {"any", any}, {"ballot", ballot}, {"trans", trans}, {"row", row},
      {"col", col}, {"x1", x1}, {"x2", x2}, {"x4", x4}, {"a", fragment_a}, {"b", fragment_b}};
  return look_up(names, word);
}

std::optional<Special> special_named(std::string_view name) {
  using enum Special;
  static const Names<Special> names{
      {"%tid", tid}, {"%ntid", ntid}, {"%ctaid", ctaid}, {"%nctaid", nctaid}, {"%laneid", laneid},
      {"%lanemask_eq", lanemask_eq}, {"%lanemask_le", lanemask_le}, {"%lanemask_lt", lanemask_lt},
      {"%lanemask_ge", lanemask_ge}, {"%lanemask_gt", lanemask_gt}, {"%warpid", warpid}, {"%nwarpid", nwarpid},
      {"%smid", smid}, {"%nsmid", nsmid}, {"%gridid", gridid}, {"%clock", clock}, {"%clock_hi", clock},
      {"%clock64", clock}, {"%globaltimer", clock}, {"%globaltimer_lo", clock}, {"%globaltimer_hi", clock},
      {"%dynamic_smem_size", smem_size}, {"%total_smem_size", smem_size}, {"%aggr_smem_size", smem_size},
      {"%is_explicit_cluster", cluster}};
  if (name.starts_with("%envreg")) return envreg;
  if (name.starts_with("%cluster") || name.starts_with("%ncluster")) return cluster;
  return look_up(names, name);
}
// clang-format on

/// Words that set no field are told apart by the spelling alone.
void read_word(std::string_view word, Instruction& instruction) {
  const bool compares = instruction.is({Opcode::set, Opcode::setp, Opcode::video});
  if (const auto comparison = compares ? comparison_named(word) : std::nullopt) {
    instruction.comparison = *comparison;
    return;
  }
  if (const auto modifier = modifier_named(word)) instruction.modifiers.add(*modifier);
  if (const auto space = space_named(word.substr(0, word.find(':')))) instruction.space = *space;
  if (const auto rounding = rounding_named(word)) instruction.rounding = *rounding;
  if (const auto operation = operation_named(word)) instruction.operation = *operation;
  if (word == "v2" || word == "v4" || word == "v8") instruction.vector_size = word[1] - '0';
  if (const auto shape = matrix_shape_named(word); shape[0] > 0) instruction.matrix_shape = shape;
}

Type result_type_of(const Instruction& instruction) {
  if (instruction.is({Opcode::setp, Opcode::testp, Opcode::isspacep})) return Type::pred;
  if (instruction.is({Opcode::popc, Opcode::clz, Opcode::bfind})) return Type::u32;
  if (instruction.types.empty()) return Type::none;
  const Type first = instruction.types.front();
  // The next type of the enumeration is twice as wide.
  const bool widens = instruction.has(Modifier::wide) && is_integer(first) && bits_of(first) < 64;
  return widens ? static_cast<Type>(static_cast<int>(first) + 1) : first;
}

bool is_value(const Operand& operand) {
  return operand.kind >= Operand::Kind::reg && operand.kind <= Operand::Kind::function && !operand.is_negated;
}

bool is_place(const Operand& operand) {
  return (operand.is_register() && !operand.is_negated) || operand.kind == Operand::Kind::sink;
}

bool fits_letter(char letter, const Operand& operand) {
  const bool is_vector = operand.kind == Operand::Kind::vector && !operand.items.empty();
  const bool is_address = operand.kind == Operand::Kind::address && !operand.items.empty();
  switch (letter) {
    case 'd':
    case 'q':
      return is_place(operand);
    case 'D':
      return is_place(operand) || (is_vector && std::ranges::all_of(operand.items, is_place));
    case 'a':
      return is_value(operand);
    case 'A':
      return is_value(operand) || (is_vector && std::ranges::all_of(operand.items, is_value));
    case 'p':
      return is_value(operand) || operand.is_register();
    case 'i':
      return operand.kind == Operand::Kind::integer;
    case 'm':
      return is_address && operand.items.size() == 1 && is_value(operand.items[0]);
    default:
      return is_address && operand.items.size() > 1 &&
             std::ranges::all_of(operand.items, [](const Operand& item) { return fits_letter('A', item); });
  }
}

bool fits_form(std::string form, const Instruction& instruction) {
  if (form == "-") form.clear();
  if (instruction.has(Modifier::cache_hint)) form += 'a';
  const std::size_t results = std::min(form.find_first_not_of("dDq"), form.size());
  return std::ranges::equal(form.substr(0, results), instruction.results, fits_letter) &&
         std::ranges::equal(form.substr(results), instruction.inputs, fits_letter);
}

/// Where a modifier says which of the table's forms it must be.
bool modifiers_suit_operands(const Instruction& instruction) {
  const std::size_t inputs = instruction.inputs.size() - (instruction.has(Modifier::cache_hint) ? 1 : 0);
  if (instruction.is({Opcode::set, Opcode::setp}))
    return instruction.comparison != Comparison::none &&
           (inputs == 3) == (instruction.operation != Operation::none);
  if (instruction.is({Opcode::min, Opcode::max})) return inputs == 2 || instruction.type == Type::f32;
  if (instruction.opcode == Opcode::bar) return instruction.has(Modifier::red) != instruction.results.empty();
  if (instruction.opcode == Opcode::cvt)
    return inputs == 1 || instruction.has(Modifier::pack) || !is_integer(instruction.result_type);
  if (!instruction.is({Opcode::ld, Opcode::ldu, Opcode::st, Opcode::atom, Opcode::red})) return true;
  if (instruction.kind() == OpcodeClass::atomic &&
      (instruction.operation == Operation::none ||
       (inputs == 3) != (instruction.operation == Operation::cas)))
    return false;
  const Operand& data = instruction.results.empty() ? instruction.inputs[1] : instruction.results[0];
  return std::max<std::int64_t>(std::ssize(data.items), 1) == instruction.vector_size;
}

template <class Number, class... Base>
std::optional<Number> whole_text_as(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

std::optional<Operand> unsigned_literal(std::string_view text) {
  const char prefix = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | ('a' - 'A')) : '0';
  if (prefix == 'f' || prefix == 'd') {
    const auto bits = whole_text_as<std::uint64_t>(text.substr(2), 16);
    if (!bits) return std::nullopt;
    return Operand{
        .kind = Operand::Kind::floating, .type = prefix == 'f' ? Type::f32 : Type::f64, .bits = *bits};
  }
  if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    const auto number = whole_text_as<double>(text);
    if (!number) return std::nullopt;
    return Operand{
        .kind = Operand::Kind::floating, .type = Type::f64, .bits = std::bit_cast<std::uint64_t>(*number)};
  }
  if (text.ends_with('U')) text.remove_suffix(1);
  const auto bits = prefix == 'x' || prefix == 'b'
                        ? whole_text_as<std::uint64_t>(text.substr(2), prefix == 'x' ? 16 : 2)
                        : whole_text_as<std::uint64_t>(text, text.starts_with('0') ? 8 : 10);
  return bits ? std::optional(Operand::of_integer(static_cast<std::int64_t>(*bits))) : std::nullopt;
}

}  // namespace

std::optional<StateSpace> space_named(std::string_view word) {
  using enum StateSpace;
  for (const StateSpace space : {global, shared, local, constant, param}) {
    if (name_of(space) == word) return space;
  }
  return std::nullopt;
}

Instruction read_spelling(std::string_view spelling) {
  const OpcodeRow& row = row_for(spelling);
  Instruction instruction{.opcode = row.opcode, .spelling = std::string(spelling)};
  instruction.is_understood = row.opcode != Opcode::unknown;
  const std::vector<std::string_view> words = split(spelling, ".");
  for (const std::string_view word : std::span(words).subspan(1 + std::ranges::count(row.name, '.'))) {
    if (const std::optional<Type> type = type_named(word)) {
      instruction.types.push_back(instruction.type = *type);
    } else {
      read_word(word, instruction);
      instruction.is_understood = instruction.is_understood && allows_word(row, word);
    }
  }
  if (row.name == "bar") instruction.modifiers.add(Modifier::aligned);  // It is short for `barrier.aligned`.
  instruction.result_type = result_type_of(instruction);
  if (instruction.types.size() > 9 ||
      row.type_counts.find(static_cast<char>('0' + instruction.types.size())) == std::string_view::npos)
    instruction.is_understood = false;
  return instruction;
}

bool writes_first_operand(const Instruction& instruction) {
  if (instruction.opcode == Opcode::bar) return instruction.has(Modifier::red);
  return instruction.opcode == Opcode::unknown ||
         row_for(instruction.spelling).forms.find_first_of("dD") == 0;
}

bool has_known_operands(const Instruction& instruction) {
  const auto selects = [](const Operand& leaf) { return leaf.is_register() && !leaf.text.empty(); };
  const bool has_selector = any_leaf(instruction.results, selects) || any_leaf(instruction.inputs, selects);
  return (!has_selector || instruction.opcode == Opcode::video) &&
         std::ranges::any_of(
             split(row_for(instruction.spelling).forms, " "),
             [&](std::string_view form) { return fits_form(std::string(form), instruction); }) &&
         modifiers_suit_operands(instruction);
}

std::optional<Operand> read_literal(std::string_view text) {
  if (text == "WARP_SZ") return Operand::of_integer(kWarpSize);
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  std::optional<Operand> literal =
      text.find_first_of("0123456789") == 0 ? unsigned_literal(text) : std::nullopt;
  if (literal && is_negative)
    literal->bits = literal->kind == Operand::Kind::integer
                        ? 0 - literal->bits
                        : literal->bits ^ (std::uint64_t{1} << (bits_of(literal->type) - 1));
  return literal;
}

Operand as_floating(const Operand& literal, Type type) {
  if (literal.type == type) return literal;
  const double number = literal.type == Type::f64 ? std::bit_cast<double>(literal.bits)
                        : literal.type == Type::f32
                            ? std::bit_cast<float>(static_cast<std::uint32_t>(literal.bits))
                            : static_cast<double>(static_cast<std::int64_t>(literal.bits));
  return {.kind = Operand::Kind::floating,
          .type = type,
          .bits = type == Type::f64 ? std::bit_cast<std::uint64_t>(number)
                                    : std::bit_cast<std::uint32_t>(static_cast<float>(number))};
}

std::optional<Operand> read_special(std::string_view name) {
  const std::size_t dot = std::min(name.find('.'), name.size());
  const std::optional<Special> special = special_named(name.substr(0, dot));
  const bool is_other = name.starts_with("%reserved_smem") || name == "%current_graph_exec" ||
                        (name.starts_with("%pm") && name.find_first_of("01234567") == 3);
  if (!special) return is_other ? std::optional(Operand{.text = std::string(name)}) : std::nullopt;
  const std::string_view suffix = name.substr(dot);
  const bool has_axis = suffix.size() == 2 && suffix[1] >= 'x' && suffix[1] <= 'z';
  if (*special <= Special::nctaid ? !has_axis : !suffix.empty() && *special != Special::cluster)
    return Operand{.text = std::string(name)};
  return Operand{.kind = Operand::Kind::special,
                 .special = *special,
                 .axis = has_axis ? suffix[1] - 'x' : 0,
                 .text = std::string(name)};
}

}  // namespace ubench::ptx
