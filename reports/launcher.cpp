#include "reports/launcher.hpp"

#include <fmt/format.h>

#include <ranges>

#include "reports/cpp_text.hpp"
#include "reports/header/header_template.hpp"
#include "reports/header/proof_checks.hpp"
#include "reports/variant_text.hpp"
#include "ubench/base/build_info.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/compile/kernel_name.hpp"
#include "ubench/compile/standalone_ptx.hpp"
#include "ubench/kernel/launch.hpp"
#include "ubench/kernel/variables.hpp"
#include "ubench/passes/rewriter.hpp"
#include "ubench/ptx/lexer.hpp"

namespace ubench {
namespace {

constexpr std::string_view kLauncher = R"(
// A kernel's code and its launcher, from ubench {version}. It needs the runtime of CUDA 12.8 or later.
// {driver}
{changes}//
// Where `kernel<<<grid, {name}::variant::block(), shared_bytes, stream>>>(a, b)` is right, this computes the same:
//
//   {name}::variant::launch(grid, shared_bytes, stream, a, b);
//
// The code is a copy. Make this file again whenever the kernel's source changes.
#if __has_include(<cuda_runtime_api.h>)
#include <cuda_runtime_api.h>

#include <atomic>
#include <cstring>
#include <type_traits>
#include <utility>

namespace {name} {{
namespace variant {{

/// The launch that this was chosen for, as the kernel is written.
inline dim3 block() {{ return dim3({block}); }}
inline dim3 grid() {{ return dim3({grid}); }}
inline size_t shared_bytes() {{ return {shared}; }}

namespace detail {{

inline const char* ptx() {{
  return
{ptx};
}}

struct Code {{
  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  cudaKernel_t general = nullptr;  // If `kernel` is specialised, with its other changes alone.
  cudaKernel_t as_written = nullptr;
  cudaError_t status;
  std::atomic<bool> is_known[{variable_count} + 1] = {{}};

  Code() : status(cudaLibraryLoadData(&library, ptx(), nullptr, nullptr, 0, nullptr, nullptr, 0)) {{
    if (status == cudaSuccess) status = cudaLibraryGetKernel(&kernel, library, {entry});
{load_fallback}  }}
}};

inline Code& code() {{
  static Code loaded;
  return loaded;
}}

constexpr const char* kVariables[] = {{{variables}nullptr}};
constexpr const char* kSymbols[] = {{{symbols}nullptr}};
constexpr bool kIsManaged[] = {{{managed}false}};

template <size_t...>
struct Sizes {{}};

{check_helpers}
// What the variant assumes of a launch over X, Y and Z points, whose arguments are `a`.
struct Call {{
  Int X, Y, Z;
  const Argument* a;

  bool is(Int x, Int y, Int z) const {{ return X == x && Y == y && Z == z; }}
  bool is_at_most(Int x, Int y, Int z) const {{ return X <= x && Y <= y && Z <= z; }}
  bool holds() const {{
    return {assumptions};
  }}
  bool suits_block() const {{
    return {block_assumptions};
  }}
}};

// Whether the changes other than specialisation are right.
inline bool suits_changes(dim3 grid, const Argument* a) {{
  static_cast<void>(a);
  return {suits_changes};
}}

// Whether the launch has the values that are in the code.
inline bool has_fixed_values(dim3 grid, const Argument* a) {{
  static_cast<void>(grid);
  static_cast<void>(a);
  return {has_fixed_values};
}}

}}  // namespace detail

/// The code has its own copy of each of `kVariables`, apart from the program's. This gives its address on the
/// current device, to write or read. `launch` fails with cudaErrorInvalidSymbol until each has been asked for.
inline cudaError_t variable(const char* name, void** address, size_t* bytes = nullptr) {{
  detail::Code& code = detail::code();
  if (code.status != cudaSuccess) return code.status;
  for (int at = 0; detail::kVariables[at] != nullptr; ++at) {{
    if (std::strcmp(detail::kVariables[at], name) != 0 && std::strcmp(detail::kSymbols[at], name) != 0) continue;
    code.is_known[at] = true;
    if (detail::kIsManaged[at]) return cudaLibraryGetManaged(address, bytes, code.library, detail::kSymbols[at]);
    return cudaLibraryGetGlobal(address, bytes, code.library, detail::kSymbols[at]);
  }}
  return cudaErrorInvalidSymbol;
}}

/// Whether `launch` runs the variant. If not, it {otherwise}.
template <class... Arguments>
bool applies(dim3 grid, Arguments... arguments) {{
  static_assert(sizeof...(Arguments) == {argument_count}, "give all {argument_count} of the kernel's arguments");
  const detail::Argument a[] = {{detail::Argument(arguments)..., detail::Argument()}};
  return detail::suits_changes(grid, a) && detail::has_fixed_values(grid, a);
}}

/// The arguments are not converted, so each must have its parameter's type.
template <class... Arguments>
cudaError_t launch(dim3 grid, size_t shared_bytes, cudaStream_t stream, Arguments... arguments) {{
  static_assert(std::is_same<detail::Sizes<sizeof(Arguments)...>, detail::Sizes<{sizes}>>::value,
                "the kernel's parameters have these sizes in bytes: {sizes}");
  detail::Code& code = detail::code();
  cudaError_t status = code.status;
  for (int at = 0; detail::kVariables[at] != nullptr; ++at) {{
    if (status == cudaSuccess && !code.is_known[at]) status = cudaErrorInvalidSymbol;
  }}
  // If block() is not the one that is shipped, the kernel itself is right with it only at some sizes.
  const detail::Argument a[] = {{detail::Argument(arguments)..., detail::Argument()}};
  if (status == cudaSuccess && !({suits_block})) status = cudaErrorInvalidConfiguration;
  const cudaKernel_t changed = detail::has_fixed_values(grid, a) ? code.kernel : code.general;
  const bool is_variant = changed != nullptr && detail::suits_changes(grid, a);
  const void* kernel = is_variant ? changed : code.as_written;
  if (status == cudaSuccess && kernel == nullptr) status = cudaErrorInvalidConfiguration;
  if (is_variant) shared_bytes += {extra_shared};
  if (status == cudaSuccess && shared_bytes > {default_shared})
    status = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(shared_bytes));
  unsigned words[] = {{grid.x, grid.y, grid.z, {factor}}};
  void* pointers[] = {{&arguments..., words, words + 1, words + 2, words + 3}};
  if (!is_variant)
    return status != cudaSuccess ? status : cudaLaunchKernel(kernel, grid, block(), pointers, shared_bytes, stream);
  detail::Int sides[] = {{grid.x, grid.y, grid.z}};
{launch_code}  if (status != cudaSuccess) return status;
  grid = dim3(static_cast<unsigned>(sides[0]), static_cast<unsigned>(sides[1]), static_cast<unsigned>(sides[2]));
  return cudaLaunchKernel(kernel, grid, dim3({real_block}), pointers, shared_bytes, stream);
}}

}}  // namespace variant
}}  // namespace {name}
#endif
)";

std::string sides(const auto& box) { return fmt::format("{}, {}, {}", box[0], box[1], box[2]); }

std::string ptx_lines(std::string_view ptx) {
  std::vector<std::string> lines;
  for (const std::string_view part : split(ptx, "\n")) {
    std::string line(part);
    std::ranges::replace(line, '\t', ' ');
    if (line.empty() || line.starts_with("//")) continue;
    std::string& quoted = lines.emplace_back("      " + string_literal(line));
    quoted.insert(quoted.size() - 1, "\\n");
  }
  return join(lines, "\n");
}

/// The driver compiles the PTX, and refuses a version that is newer than itself.
std::string driver_needed(std::string_view ptx) {
  PtxLexer lexer(ptx, "PTX");
  while (lexer.take() != ".version") {
  }
  const std::string_view isa = lexer.take();
  // From the release history in the PTX ISA: 8.7 came with CUDA 12.8, 8.8 with 12.9, and 9.N with 13.N.
  const std::string release = isa.starts_with("9.")               ? fmt::format("13{}", isa.substr(1))
                              : isa == "8.8"                      ? "12.9"
                              : parse_number(isa, ".version") < 9 ? "12.8"
                                                                  : "";
  return fmt::format(
      "The code is PTX {}, so the driver must {}.", isa,
      release.empty() ? "know that version" : fmt::format("support CUDA {} or later", release));
}

bool is_managed(std::string_view ptx, std::string_view variable) {
  bool is_in_declaration = false;
  for (PtxLexer lexer(ptx, "PTX"); !lexer.peek().empty();) {
    const std::string_view word = lexer.take();
    if (is_in_declaration && word == variable) return true;
    is_in_declaration = word == ".managed" || (is_in_declaration && word != ";" && word != "=");
  }
  return false;
}

/// The longest side of the kernel's grid for which the variant's grid is still legal. The axes are
/// independent.
std::int64_t longest_side(const Variant& variant, int axis) {
  const auto is_taken = [&](std::int64_t side) {
    Index sides{1, 1, 1};
    sides.at(axis) = side;
    return !check_grid({}, launched_grid(variant, {sides[0], sides[1], sides[2]}));
  };
  return *std::ranges::partition_point(std::views::iota(std::int64_t{1}, std::int64_t{INT32_MAX} + 2),
                                       is_taken) -
         1;
}

/// The condition that a `Call` with this grid passes `check`. Under the default launch rule, the extent is
/// taken to be the grid times the block.
std::string call_code(const Launch& launch, const Config& config, std::string_view check) {
  const Grid& own = launch.kernel_grid;
  std::string code =
      fmt::format("(grid.x == {} && grid.y == {} && grid.z == {} && detail::Call{{{}, a}}.{}())", own.x,
                  own.y, own.z, sides(launch.kernel->extent), check);
  const Shape block = config.kernel_block();
  if (launch.kernel->rule.grid.empty() && !config.settings.grid)
    code += fmt::format(" ||\n          detail::Call{{grid.x * {}LL, grid.y * {}LL, grid.z * {}LL, a}}.{}()",
                        block.x, block.y, block.z, check);
  return code;
}

std::string suits_changes_code(const Launch& launch, const Config& config, bool has_assumptions) {
  const Variant& variant = launch.variant;
  const std::string code =
      fmt::format("grid.x <= {}U && grid.y <= {}U && grid.z <= {}U", longest_side(variant, 0),
                  longest_side(variant, 1), longest_side(variant, 2));
  return code +
         (has_assumptions ? fmt::format(" &&\n         ({})", call_code(launch, config, "holds")) : "");
}

/// The entry under another name, to stand in one module with the variant and share its variables.
std::string fallback_entry(const std::string& ptx, const std::string& entry, const std::string& name) {
  const std::shared_ptr<const PtxModule> module = shared_module(ptx);
  const PtxFunction& function = *module->find(entry);
  std::string text = ptx.substr(function.begin, function.end - function.begin);
  constexpr std::string_view kKeyword = ".entry";
  return '\n' + text.replace(text.find(entry, text.find(kKeyword) + kKeyword.size()), entry.size(), name) +
         '\n';
}

std::vector<std::size_t> argument_sizes(const Launch& launch) {
  std::vector<std::size_t> sizes;
  for (const Argument& argument : launch.arguments()) {
    const auto* passed = std::get_if<Value>(&argument);
    sizes.push_back(passed != nullptr ? passed->bytes.size() : sizeof(void*));
  }
  return sizes;
}

/// The size conditions under which the kernel is right with another block. The launcher gets a grid but no
/// extent, so `variant_for` checks the remaining assumptions.
std::vector<std::string> size_checks(const VariantOffer& offer) {
  Proof proof = offer.verdict.is_proved() ? *offer.verdict.proof : Proof{};
  if (proof.largest_extent && !offer.code.kernel.rule.grid.empty()) return {};
  std::erase_if(proof.assumes, [](const Assumption& one) {
    return !std::holds_alternative<assume::InRange>(one) &&
           !std::holds_alternative<assume::WithinExtent>(one);
  });
  return proof_checks(proof, offer.code.kernel).by_arguments;
}

/// Any rewriting needs the proof of race freedom if only that shows that no unset register is used.
bool changes_need_proof(const VariantOffer& offer) {
  const Variant& variant = offer.config.settings.variant;
  return assumes_race_freedom(variant) ||
         (!variant.code().empty() && !offer.ptx_as_written.empty() &&
          Rewriter(offer.ptx_as_written, offer.code.kernel.entry).hazards().has_path_to_unset_register);
}

std::string all_of_code(const std::vector<std::string>& conditions) {
  return conditions.empty() ? "true" : join(conditions, " &&\n           ");
}

}  // namespace

std::string launcher_code(const VariantOffer& offer, const std::string& name, bool is_as_shipped) {
  const Config& config = offer.config;
  Kernel code = offer.code.kernel;
  const auto standalone = [&](const std::string& ptx) {
    return standalone_ptx(ptx, code.entry, code.assembly.nvcc_options);
  };
  code.ptx = standalone(code.ptx);
  std::vector<std::string> assumptions;
  if (offer.verdict.is_proved() && changes_need_proof(offer))
    assumptions = proof_checks(*offer.verdict.proof, code).by_arguments;
  const auto block_assumptions = is_as_shipped ? std::vector<std::string>{} : size_checks(offer);
  const Launch launch = resolve(code, config);
  const Variant& variant = launch.variant;
  std::string changes;
  for (const std::string& change : variant_changes(variant)) changes += "// " + change + '\n';
  if (const std::string needs = specialisation_needs(launch); !needs.empty())
    changes += "// `launch` runs that code only where " + needs + ".\n";
  const std::vector<std::string> variables = module_variables(code);
  std::string names;
  std::string symbols;
  std::string managed;
  for (const std::string& variable : variables) {
    names += string_literal(demangle_kernel(variable).qualified) + ", ";
    symbols += string_literal(variable) + ", ";
    managed += fmt::format("{}, ", is_managed(code.ptx, variable));
  }
  std::string launch_code;
  for (const Transform* transform : transforms_in(variant)) launch_code += transform->launch_code(variant);
  const std::vector<std::string> fixed_values =
      variant.specialised ? specialisation_checks(*variant.specialised, code) : std::vector<std::string>{};
  std::string fallbacks;
  std::string load_fallback;
  std::string otherwise = "fails";
  const auto add_fallback = [&](const std::string& ptx, const std::string& member) {
    fallbacks += fallback_entry(standalone(ptx), code.entry, "ub_" + member);
    load_fallback += fmt::format(
        "    if (status == cudaSuccess) status = cudaLibraryGetKernel(&{0}, library, \"ub_{0}\");\n", member);
  };
  if (!offer.ptx_as_written.empty() &&
      (variant.remaps_blocks() || !assumptions.empty() || !fixed_values.empty())) {
    add_fallback(offer.ptx_as_written, "as_written");
    otherwise = "runs the kernel as it is written";
  }
  if (!offer.ptx_general.empty() && !fixed_values.empty()) {
    add_fallback(offer.ptx_general, "general");
    otherwise = "makes the other changes alone where they are right, and else\n/// " + otherwise;
  }
  return fmt::format(
      fmt::runtime(kLauncher), fmt::arg("version", version()), fmt::arg("changes", changes),
      fmt::arg("name", namespace_for(code.name, name)), fmt::arg("block", sides(config.kernel_block())),
      fmt::arg("real_block", sides(launch.block)), fmt::arg("grid", sides(launch.kernel_grid)),
      fmt::arg("shared", launch.shared_bytes - variant.extra_shared_bytes),
      fmt::arg("ptx", ptx_lines(code.ptx + fallbacks)), fmt::arg("entry", string_literal(code.entry)),
      fmt::arg("variable_count", variables.size()), fmt::arg("variables", names),
      fmt::arg("symbols", symbols), fmt::arg("managed", managed), fmt::arg("driver", driver_needed(code.ptx)),
      fmt::arg("sizes", fmt::to_string(fmt::join(argument_sizes(launch), ", "))),
      fmt::arg("extra_shared", variant.extra_shared_bytes),
      fmt::arg("default_shared",
               std::max<std::int64_t>(kDefaultSharedBytes - code.resources.static_shared_bytes, 0)),
      fmt::arg("load_fallback", load_fallback), fmt::arg("check_helpers", kCheckHelpers),
      fmt::arg("assumptions", all_of_code(assumptions)), fmt::arg("otherwise", otherwise),
      fmt::arg("argument_count", launch.arguments().size()),
      fmt::arg("block_assumptions", all_of_code(block_assumptions)),
      fmt::arg("suits_block", block_assumptions.empty() ? "true" : call_code(launch, config, "suits_block")),
      fmt::arg("suits_changes", suits_changes_code(launch, config, !assumptions.empty())),
      fmt::arg("has_fixed_values", all_of_code(fixed_values)), fmt::arg("factor", variant.factor),
      fmt::arg("launch_code", launch_code));
}

}  // namespace ubench
