#include "ubench/ptx/module.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <map>
#include <set>

#include <span>
#include <utility>
#include "ubench/base/error.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/base/recent.hpp"
#include "ubench/ptx/lexer.hpp"
#include "ubench/ptx/opcode.hpp"

namespace ubench {
namespace {

constexpr std::int64_t kMaxVariableBytes = std::int64_t{1} << 40;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_space(std::string_view word) {
  return is_one_of(word, {".param", ".shared", ".local", ".global", ".const"});
}

/// 0 if the word is no type with a size.
int type_bytes(std::string_view type) {
  return ptx::bytes_of(ptx::type_named(type).value_or(ptx::Type::none));
}

class Parser {
 public:
  Parser(std::string_view text, std::string_view source) : lexer_(text, source) {}

  PtxModule module() {
    if (lexer_.peek() != ".version") lexer_.reject("this is not PTX, which starts with .version");
    PtxModule result;
    while (!lexer_.peek().empty()) {
      const std::size_t begin = lexer_.token_begin();
      while (is_one_of(lexer_.peek(), {".visible", ".extern", ".weak", ".common"})) lexer_.take();
      const std::string_view word = lexer_.peek();
      if (word == ".entry" || word == ".func") {
        result.functions.push_back(function(begin));
      } else if (is_space(word)) {
        declarations(result.variables);
      } else if (lexer_.accept(".target")) {
        result.target = lexer_.peek();
        lexer_.take_line();
      } else if (lexer_.accept(".address_size")) {
        if (lexer_.take() != "64") result.directives_not_understood.emplace_back(word);
      } else if (is_one_of(word, {".version", ".file"})) {
        lexer_.take_line();
      } else if (word.starts_with('.')) {
        if (!is_one_of(word, {".section", ".pragma"})) result.directives_not_understood.emplace_back(word);
        skip_past(word == ".section" ? "}" : ";");
      } else {
        lexer_.reject(fmt::format("expected a directive but found '{:.40}'", word));
      }
    }
    return result;
  }

 private:
  void skip_past(std::string_view last) {
    while (!lexer_.accept(last)) lexer_.take();
  }

  /// PTX writes whole numbers as C does.
  std::int64_t number(std::int64_t low, std::int64_t high) {
    const std::string token(lexer_.peek());
    char* end = nullptr;
    const std::int64_t value = std::strtoll(token.c_str(), &end, 0);
    if (!token.empty() && (!is_one_of(end, {"", "U"}) || end == token.c_str() || value < low || value > high))
      lexer_.reject(fmt::format("expected a number from {} to {} but found '{:.40}'", low, high, token));
    lexer_.take();
    return value;
  }

  /// The directives before a variable's name; `bytes` is one element's.
  PtxVariable variable_kind() {
    PtxVariable kind;
    std::int64_t lanes = 1;
    while (lexer_.peek().starts_with('.')) {
      // Directives may be run together: ".ptr.global.align 4".
      for (const std::string_view word : split(lexer_.take().substr(1), ".")) {
        if (word == "align") {
          kind.alignment = static_cast<int>(number(1, 1 << 20));
        } else if (word == "attribute") {
          skip_past(")");
        } else if (word == "ptr") {
          kind.is_pointer = true;
        } else if (word == "v2" || word == "v4") {
          lanes = word[1] - '0';
        } else if (kind.space.empty()) {
          kind.space = word;
        } else if (type_bytes(word) > 0) {
          kind.type = word;
        }
      }
    }
    kind.bytes = lanes * type_bytes(kind.type);
    return kind;
  }

  PtxVariable variable(PtxVariable result) {
    result.name = lexer_.take();
    result.scope = scope_;
    const std::int64_t element_bytes = result.bytes;
    while (lexer_.accept("[")) {
      result.is_array = true;
      result.bytes *=
          lexer_.peek() == "]" ? 0 : number(0, kMaxVariableBytes / std::max<std::int64_t>(result.bytes, 1));
      lexer_.expect("]");
    }
    if (lexer_.accept("=")) {
      std::string list = operand();
      std::erase_if(list, [](char c) { return c == '{' || c == '}'; });
      for (const std::string_view item : split(list, ",")) result.initial_values.emplace_back(item);
      result.bytes = std::max(result.bytes, element_bytes * std::ssize(result.initial_values));
    }
    return result;
  }

  void declarations(std::vector<PtxVariable>& variables) {
    const PtxVariable kind = variable_kind();
    do {
      variables.push_back(variable(kind));
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  std::vector<PtxVariable> parameter_list() {
    std::vector<PtxVariable> list;
    if (!lexer_.accept("(")) return list;
    while (!lexer_.accept(")")) {
      if (!list.empty()) lexer_.expect(",");
      list.push_back(variable(variable_kind()));
    }
    return list;
  }

  Shape thread_counts(int most = 1024) {
    std::array counts{1, 1, 1};
    for (int& count : counts) {
      count = static_cast<int>(number(1, most));
      if (!lexer_.accept(",")) break;
    }
    return {counts[0], counts[1], counts[2]};
  }

  void function_directive(PtxFunction& owner) {
    const std::string_view directive = lexer_.take();
    if (directive.find("cluster") != std::string_view::npos) owner.uses_clusters = true;
    if (directive == ".blocksareclusters") owner.grid_counts_clusters = true;
    if (directive == ".maxntid") {
      // A bound may exceed what any device launches.
      const Shape bound = thread_counts(INT32_MAX);
      owner.max_threads = static_cast<int>(std::min<double>(1.0 * bound.x * bound.y * bound.z, INT32_MAX));
    } else if (directive == ".reqntid") {
      owner.required_block = thread_counts();
    } else if (directive == ".reqnctapercluster") {
      owner.cluster = thread_counts();
    } else if (directive == ".maxclusterrank") {
      owner.max_cluster_blocks = static_cast<int>(number(0, INT32_MAX));
    } else if (directive == ".explicitcluster") {
      owner.needs_cluster = true;
    } else if (directive == ".pragma") {
      skip_past(";");
    } else if (is_one_of(directive, {".minnctapersm", ".maxnctapersm", ".maxnreg"})) {
      number(0, INT32_MAX);
    } else if (directive != ".noreturn") {
      owner.directives_not_understood.emplace_back(directive);
    }
  }

  PtxFunction function(std::size_t begin) {
    PtxFunction result;
    result.is_entry = lexer_.take() == ".entry";
    result.results = parameter_list();
    result.name = lexer_.take();
    result.parameters = parameter_list();
    result.directives_begin = lexer_.previous_end();
    while (lexer_.peek() != "{" && lexer_.peek() != ";") function_directive(result);
    result.body_begin = lexer_.token_begin();
    result.has_body = lexer_.take() == "{";
    for (int depth = result.has_body ? 1 : 0; depth > 0;) {
      if (lexer_.accept("{")) {
        ++depth;
        result.scopes.push_back(std::exchange(scope_, result.scopes.size()));
      } else if (lexer_.accept("}")) {
        --depth;
        scope_ = result.scopes[scope_];
      } else {
        statement(result);
      }
    }
    std::ranges::stable_sort(result.registers, {}, &PtxRegisters::scope);
    result.begin = begin;
    result.end = lexer_.previous_end();
    return result;
  }

  void registers(PtxFunction& owner) {
    std::string type(lexer_.take().substr(std::string_view(".reg").size()));
    while (lexer_.peek().starts_with('.')) type += lexer_.take();
    do {
      PtxRegisters& declared =
          owner.registers.emplace_back(PtxRegisters{std::string(lexer_.take()), type, std::nullopt, scope_});
      if (!lexer_.accept("<")) continue;
      declared.count = number(0, kMaxVariableBytes);
      lexer_.expect(">");
    } while (lexer_.accept(","));
    skip_past(";");
  }

  void statement(PtxFunction& owner) {
    if (lexer_.peek() == ".reg" || lexer_.peek().starts_with(".reg.")) return registers(owner);
    if (is_space(lexer_.peek())) return declarations(owner.variables);
    if (lexer_.peek() == ".loc") {
      is_inlined_ = lexer_.take_line().find("inlined_at") != std::string_view::npos;
      return;
    }
    if (lexer_.accept(";")) return;
    // These two are kept as if they were instructions.
    if (lexer_.peek().starts_with('.') && !is_one_of(lexer_.peek(), {".branchtargets", ".pragma"})) {
      owner.directives_not_understood.emplace_back(lexer_.peek());
      return skip_past(";");
    }

    PtxInstruction instruction;
    instruction.line = lexer_.line();
    instruction.scope = scope_;
    instruction.is_inlined = is_inlined_;
    if (lexer_.accept("@")) {
      instruction.guard_negated = lexer_.accept("!");
      instruction.guard = lexer_.take();
    }
    instruction.opcode = lexer_.take();
    if (lexer_.accept(":")) {
      owner.labels.push_back({instruction.opcode, owner.instructions.size(), scope_});
      return;
    }
    while (!lexer_.accept(";")) {
      if (!instruction.operands.empty()) lexer_.expect(",");
      instruction.operands.push_back(operand());
    }
    owner.instructions.push_back(std::move(instruction));
  }

  /// Up to the next comma or semicolon outside brackets.
  std::string operand() {
    std::string text;
    for (int depth = 0; lexer_.peek() != ";" && (depth > 0 || lexer_.peek() != ",");) {
      const std::string_view token = lexer_.take();
      if (is_one_of(token, {"{", "[", "("})) ++depth;
      if (is_one_of(token, {"}", "]", ")"})) --depth;
      text += token;
    }
    return text;
  }

  PtxLexer lexer_;
  std::size_t scope_ = 0;
  bool is_inlined_ = false;
};

/// The entries whose addresses `entry`, a device function or a variable takes, and so on from those.
std::set<std::string_view> entries_needed(const PtxModule& module, std::string_view entry) {
  std::multimap<std::string_view, const PtxFunction*> unneeded;
  std::vector<const PtxFunction*> pending;
  for (const PtxFunction& function : module.functions) {
    if (function.is_entry && function.name != entry) {
      unneeded.emplace(function.name, &function);
    } else {
      pending.push_back(&function);
    }
  }
  std::set<std::string_view> needed{entry};
  const auto need = [&](std::string_view name) {
    const auto [first, last] = unneeded.equal_range(name);
    for (auto found = first; found != last; ++found) {
      needed.insert(found->first);
      pending.push_back(found->second);
    }
    unneeded.erase(first, last);
  };
  for (const PtxVariable& variable : module.variables) std::ranges::for_each(variable.initial_values, need);
  while (!pending.empty() && !unneeded.empty()) {
    const PtxFunction* function = pending.back();
    pending.pop_back();
    for (const PtxInstruction& instruction : function->instructions)
      std::ranges::for_each(instruction.operands, need);
  }
  return needed;
}

}  // namespace

const PtxRegisters* PtxFunction::find_register(std::size_t scope, std::string_view wanted) const {
  for (const PtxRegisters& declared :
       std::span(std::ranges::lower_bound(registers, scope, {}, &PtxRegisters::scope),
                 std::ranges::upper_bound(registers, scope, {}, &PtxRegisters::scope))) {
    if (!wanted.starts_with(declared.name)) continue;
    const std::string_view rest = wanted.substr(declared.name.size());
    std::int64_t number = 0;
    const bool is_numbered =
        !rest.empty() && std::from_chars(rest.begin(), rest.end(), number).ptr == rest.end();
    if (declared.count ? is_numbered && number < *declared.count : rest.empty()) return &declared;
  }
  return nullptr;
}

const PtxFunction* PtxModule::find(std::string_view name) const {
  const PtxFunction* found = nullptr;
  for (const PtxFunction& function : functions) {
    if (function.name == name && (found == nullptr || function.has_body)) found = &function;
  }
  return found;
}

PtxModule parse_ptx(std::string_view text, std::string_view source) {
  if (text.size() > kMaxPtxBytes)
    throw InputError(
        fmt::format("{} has {} bytes of PTX; the limit is {}", source, text.size(), kMaxPtxBytes));
  return Parser(text, source).module();
}

std::shared_ptr<const PtxModule> shared_module(std::string_view text, std::string_view source) {
  static Recent<PtxModule> recent;
  return recent.get(text, {}, [&] { return std::make_shared<const PtxModule>(parse_ptx(text, source)); });
}

std::string keep_only_entry(std::string_view text, const PtxModule& module, std::string_view entry) {
  const std::set<std::string_view> needed = entries_needed(module, entry);
  std::string kept;
  std::size_t from = 0;
  for (const PtxFunction& function : module.functions) {
    if (!function.is_entry || needed.contains(function.name)) continue;
    kept += text.substr(from, function.begin - from);
    from = function.end;
  }
  return kept.append(text.substr(from));
}

}  // namespace ubench
