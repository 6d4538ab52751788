#include "ubench/kernel/kernel_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "geometry/baselines.hpp"
#include "ubench/base/files.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/compile/kernel_name.hpp"
#include "ubench/kernel/entry.hpp"
#include "ubench/kernel/formal.hpp"
#include "ubench/kernel/variables.hpp"

namespace ubench {
namespace {

constexpr std::size_t kMostFields = 128;  // More would not fit in an argument's text.

using KernelFormals = std::map<const PtxFunction*, std::vector<Formal>>;

/// The parameters of each entry. Those of `extern "C"` kernels get their types from the source.
KernelFormals declared_formals(const KernelJob& job, int architecture,
                               const std::vector<const PtxFunction*>& entries) {
  std::vector<std::string> unmangled;
  for (const PtxFunction* entry : entries) {
    if (!demangle_kernel(entry->name).parameter_types && !entry->parameters.empty())
      unmangled.push_back(entry->name);
  }
  const auto types = declared_types(job, architecture, unmangled);
  KernelFormals formals;
  for (const PtxFunction* entry : entries)
    formals[entry] =
        types.contains(entry->name) ? formals_of(*entry, types.at(entry->name)) : formals_of(*entry);
  return formals;
}

/// Where no type is known, the code shows which parameters are pointers, and to what.
void add_uses(std::vector<Formal>& formals, const PtxFunction& entry,
              const std::vector<ParameterGuess>& uses) {
  // A byte offset is used just as a pointer is, so uses count only if no parameter is known to be a pointer.
  const bool has_marks = std::ranges::any_of(entry.parameters, &PtxVariable::is_pointer) ||
                         std::ranges::count(formals, Formal::Kind::pointer, &Formal::kind) > 0;
  for (std::size_t at = 0; Formal & formal : formals) {
    const std::optional<ScalarType>& accessed = uses.at(at).accessed;
    const bool is_marked =
        (entry.parameters[at++].is_pointer && formal.kind == Formal::Kind::either) || formal.is_inferred;
    if (is_marked || (formal.kind == Formal::Kind::either && accessed && !has_marks))
      formal = Formal::inferred_pointer(accessed, formal.bytes);
  }
}

ListedKernel listed_kernel(const PtxModule& module, const PtxFunction& entry,
                           const std::vector<Formal>& formals) {
  ListedKernel kernel{demangle_kernel(entry.name).qualified, entry.name, {}, {}};
  for (const Formal& formal : formals) kernel.parameters.push_back(formal.spelling);
  for (const PtxVariable* variable : settable_variables(module, entry))
    kernel.variables.push_back(demangle_kernel(variable->name).qualified);
  return kernel;
}

/// The axes along which the kernel reads its indices.
int rank_used(const PtxFunction& entry) {
  int rank = 1;
  for (const PtxInstruction& instruction : entry.instructions) {
    for (const std::string& operand : instruction.operands) {
      if (operand.starts_with("%tid.") || operand.starts_with("%ctaid."))
        rank = std::clamp(operand.back() - 'x' + 1, rank, 3);
    }
  }
  return rank;
}

/// Writes arguments with an element for each thread, and takes an integer to be a size unless it is an
/// offset.
class SpecGuesser {
 public:
  SpecGuesser(const PtxFunction& entry, int rank)
      : entry_(&entry), points_(std::string_view("X*Y*Z").substr(0, 2 * rank - 1)) {}

  std::string argument(const Formal& formal, const PtxVariable& declared, const ParameterGuess& use) const {
    if (formal.kind == Formal::Kind::pointer) {
      std::string spec = fmt::format("{}[{}{}]", to_string(formal.type.value_or(ScalarType::f32)), points_,
                                     formal.elements > 1 ? fmt::format("*{}", formal.elements) : "");
      for (int level = 1; level < formal.depth; ++level) spec = fmt::format("[4*{}]", spec);
      return spec;
    }
    if (formal.spelling == "bool") return "bool=true";
    const std::vector<LoadedField> fields = fields_loaded(*entry_, declared);
    const bool is_handle = !fields.empty() && (fields[0].is_address || fields[0].texture_rank > 0);
    if (formal.type && !is_handle && !is_float(*formal.type) && use.is_offset)
      return fmt::format("{}=0", to_string(*formal.type));
    return formal.type && !is_handle ? scalar(*formal.type) : contents(declared);
  }

  std::string contents(const PtxVariable& holder) const {
    std::vector<LoadedField> fields = fields_loaded(*entry_, holder);
    fields.resize(std::min(fields.size(), kMostFields));
    if (!holder.is_array && !fields.empty() && size_of(fields[0].type) == holder.bytes) {
      const bool needs_braces = holder.space != "param" && fields[0].is_address;
      return needs_braces ? "{" + member(fields[0]) + "}" : member(fields[0]);
    }
    std::vector<std::string> members;
    std::int64_t end = 0;
    const auto pad_to = [&](std::int64_t offset) {
      if (offset > end) members.push_back(fmt::format("{}*u8=0", offset - end));
    };
    for (const LoadedField& field : fields) {
      const int bytes = size_of(field.type);
      // A packed struct's member cannot be written with natural alignment.
      if (field.offset < end || field.offset % bytes != 0 || holder.bytes % bytes != 0 ||
          field.offset + bytes > holder.bytes)
        continue;
      pad_to(field.offset);
      members.push_back(member(field));
      end = field.offset + bytes;
    }
    if (members.empty() && holder.space != "param") return fmt::format("u8[{}]=0", holder.bytes);
    pad_to(holder.bytes);
    return "{" + join(members, ",") + "}";
  }

 private:
  static std::string scalar(ScalarType type) {
    return fmt::format("{}={}", to_string(type), is_float(type) || size_of(type) < 4 ? "1" : "X");
  }

  std::string member(const LoadedField& field) const {
    if (field.texture_rank == 1) return fmt::format("tex1d(f32[{}])", points_);
    if (field.texture_rank == 2) return "tex2d(f32[1024*1024],1024,1024)";
    if (field.texture_rank == 3) return "tex3d(f32[128*128*128],128,128,128)";
    return field.is_address ? fmt::format("f32[{}]", points_) : scalar(field.type);
  }

  const PtxFunction* entry_;
  std::string_view points_;
};

/// The usual block, within what the kernel declares.
Shape likely_block(const PtxFunction& entry, int rank) {
  if (entry.required_block) return *entry.required_block;
  const Shape usual = usual_block(rank);
  return usual.threads() > entry.max_threads.value_or(usual.threads())
             ? Shape{entry.max_threads.value_or(1), 1, 1}
             : usual;
}

/// With one space in place of each run of comments and white space.
std::string on_one_line(std::string_view source) {
  std::string text;
  while (!source.empty()) {
    std::size_t blank = std::isspace(static_cast<unsigned char>(source[0])) != 0 ? 1 : 0;
    if (source.starts_with("//")) blank = source.find('\n');
    if (source.starts_with("/*")) blank = std::min(source.find("*/", 2), source.size()) + 2;
    if (blank == 0 || !text.ends_with(' ')) text += blank == 0 ? source[0] : ' ';
    source.remove_prefix(std::clamp<std::size_t>(blank, 1, source.size()));
  }
  return text;
}

/// Takes the brackets with which `text` starts off it, and returns what was between them.
std::string_view take_bracketed(std::string_view& text, char open, char close) {
  std::size_t at = 0;
  for (int depth = 0; at < text.size(); ++at) {
    depth += text[at] == open ? 1 : 0;
    if (text[at] == close && --depth == 0) break;
  }
  const std::string_view inside = text.substr(1, at - 1);
  text.remove_prefix(std::min(at + 1, text.size()));
  return inside;
}

/// The name in a declaration that starts here, if it is a kernel's.
std::string_view kernel_declared(std::string_view text) {
  text = text.substr(0, text.find_first_of(";{"));
  if (text.find("__global__") == std::string_view::npos) return {};
  std::string_view name;
  while (!text.empty()) {
    if (text[0] == '(') {
      if (!name.ends_with("__") && name != "requires" && name != "void") return name;
      take_bracketed(text, '(', ')');
      continue;
    }
    const std::string_view word = leading_identifier(text);
    if (!word.empty()) name = word;
    text.remove_prefix(std::max<std::size_t>(word.size(), 1));
  }
  return {};
}

struct KernelTemplate {
  std::string name;        ///< Without its namespace.
  std::string parameters;  ///< "class T, int N".

  friend bool operator==(const KernelTemplate&, const KernelTemplate&) = default;
};

/// The `__global__` templates that a source's text shows. The compiler emits nothing for one that is not
/// instantiated, so this reads the text alone, and misses what macros write.
std::vector<KernelTemplate> kernel_templates(std::string_view source) {
  constexpr std::string_view kKeyword = "template";
  const std::string text = on_one_line(source);
  std::vector<KernelTemplate> found;
  for (std::string_view rest = text; rest.find(kKeyword) != std::string_view::npos;) {
    rest = trim(rest.substr(rest.find(kKeyword) + kKeyword.size()));
    if (!rest.starts_with('<')) continue;
    const std::string parameters(trim(take_bracketed(rest, '<', '>')));
    const KernelTemplate kernel{std::string(kernel_declared(rest)), parameters};
    if (!kernel.name.empty() && !parameters.empty() && std::ranges::count(found, kernel) == 0)
      found.push_back(kernel);
  }
  return found;
}

}  // namespace

KernelList list_kernels(const KernelJob& job, int architecture) {
  const Translation translation = translate(job, architecture, {});
  KernelList list;
  for (const auto& [entry, formals] : declared_formals(job, architecture, own_entries(translation.module)))
    list.kernels.push_back(listed_kernel(translation.module, *entry, formals));
  std::ranges::stable_sort(list.kernels, {}, &ListedKernel::name);
  for (const KernelTemplate& found : kernel_templates(read_file(job.source))) {
    if (entries_named(translation.module, found.name).empty())
      list.templates.push_back(fmt::format("{}<{}>", found.name, found.parameters));
  }
  return list;
}

JobSkeleton job_skeleton(const KernelJob& job, int architecture) {
  const Translation translation = translate(job, architecture, {});
  const PtxFunction& entry = choose_entry(translation, job.source.string());
  const std::vector<ParameterGuess> uses =
      guess_parameters(*kernel_info(translation.ptx, entry.name, job.source.string()));
  std::vector<Formal> formals = declared_formals(job, architecture, {&entry}).at(&entry);
  add_uses(formals, entry, uses);
  const ListedKernel kernel = listed_kernel(translation.module, entry, formals);
  const int rank = std::max(rank_used(entry), rank_of(entry.required_block.value_or(Shape{1, 1, 1})));
  constexpr std::array<Extent, 3> kExtents{{{1 << 20, 1, 1, 1}, {1024, 1024, 1, 2}, {128, 128, 128, 3}}};
  // A template keeps the user's spelling, which is known to compile.
  const bool is_instance = trim(job.kernel).ends_with('>');
  JobSkeleton skeleton{.kernel = is_instance ? job.kernel : kernel.name,
                       .signature = fmt::format("{}({})", kernel.name, join(kernel.parameters)),
                       .extent = kExtents.at(rank - 1),
                       .reference = likely_block(entry, rank)};
  if (!is_instance && entries_named(translation.module, kernel.name).size() != 1)
    skeleton.kernel = entry.name;
  const SpecGuesser guess(entry, rank);
  for (std::size_t at = 0; at < formals.size(); ++at)
    skeleton.arguments.push_back(guess.argument(formals[at], entry.parameters[at], uses[at]));
  for (const PtxVariable* variable : settable_variables(translation.module, entry)) {
    if (variable->initial_values.empty() && variable->bytes > 0)
      skeleton.symbols.push_back(
          fmt::format("{}={}", demangle_kernel(variable->name).qualified, guess.contents(*variable)));
  }
  return skeleton;
}

}  // namespace ubench
