#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <functional>
#include "geometry/config.hpp"
#include "ubench/kernel/kernel.hpp"

namespace ubench {

inline constexpr int kMaxSharedBytes = 1 << 20;
inline constexpr int kMaxRegisters = 255;
inline constexpr int kMaxTop = 1 << 20;
inline constexpr int kMaxRestarts = 10000;

/// One more dimension of the search.
struct Tunable {
  std::string name;
  std::vector<std::int64_t> values;  ///< The first is the one that the user ships.
};

/// Which variants are searched.
enum class VariantScope : std::uint8_t {
  none,
  automatic,  ///< Those that the model points to.
  source,     ///< The same, of those that an edit to the source can make.
  all,
  launch_only,  ///< Those that need no other code.
};

/// Code as a running program had it.
struct CapturedCode {
  Kernel kernel;       ///< Its names, its resources, and its PTX, which is empty if the program has none.
  std::string cubin;   ///< Empty if the driver compiled the PTX.
  int capability = 0;  ///< Of the device that ran it, such as 90.
  std::string why_not_rewritten{};  ///< Set if rewritten code might not compute what the cubin does.
};

/// An integer among the arguments, or the length of a buffer, that the job gives as a function of the extent.
struct SizeFormula {
  std::string expression;  ///< Of X, Y and Z.
  bool is_length = false;  ///< It is the bytes of the buffer to whose start the field points.
  int offset = 0;          ///< Of the field.
  std::size_t argument = 0;
  std::string symbol{};  ///< If set, the field is in this variable and not in an argument.
};

struct Proof;

/// How a running program launches the kernel.
struct ProgramContext {
  /// Drops what the program keeps changing. Without it only integers among the arguments are specialised to.
  std::function<void(Specialisation&)> keep_steady{};
  bool is_on_stream = false;  ///< And not in a graph.
  double chained_share = 0;   ///< Of its launches, those that follow a kernel with nothing in between,
  double repeated_share = 0;  ///< and those for which the last kernel was itself.
  /// A smaller buffer takes too little of L2 for a hint to matter.
  std::int64_t large_buffer_bytes = 4 << 20;
  /// Whether `apply` could see that what it assumes holds, at the launch that is tuned.
  std::function<bool(const Proof&)> can_check{};

  bool follows_itself() const { return repeated_share >= 0.9; }
};

/// A user's kernel and what to do with it, from flags or a job file. docs/reference.md lists the keys.
struct KernelJob {
  std::filesystem::path source;  ///< A .cu or a .ptx file, or the capture that the job is from.
  std::string kernel;            ///< May be empty if the file has one kernel.
  Extent extent;
  std::vector<Argument> arguments;
  std::vector<std::filesystem::path> include;
  std::vector<std::string> define;  ///< "K=3" or "K".
  std::vector<std::string> nvcc_options;
  int shared_bytes = 0;
  int shared_bytes_per_thread = 0;
  std::optional<int> registers;           ///< In place of the compiler's count.
  std::vector<std::string> block_macros;  ///< One for each axis of the block.

  std::optional<std::string> shapes;  ///< As `--shapes` takes it.
  std::vector<std::string> where;     ///< Conditions on x, y, z and threads.
  std::optional<Shape> reference;     ///< The block that the user ships.
  std::vector<Shape> blocks;          ///< To compare with.
  int top = 10;

  std::optional<double> tolerance;
  std::vector<int> ignored_outputs;  ///< Arguments, counted from 1, whose contents are not compared.
  bool verify_all = false;
  std::optional<double> budget_s;
  std::optional<double> deadline_s;  ///< For one launch.
  int max_restarts = 10;

  std::optional<Grid> reference_grid{};  ///< The grid that the user ships.
  bool has_own_extent = true;            ///< If not, the extent is the threads of the launch that is shipped.
  LaunchRule rule{};                     ///< What the user states of it. A grid that is left out is inferred.
  std::vector<Tunable> parameters{};
  std::vector<Symbol> symbols{};    ///< Under the names that the source gives them.
  std::vector<Parameter> macros{};  ///< Like block macros, they replace the source's own definitions.
  std::optional<std::filesystem::path> compile_commands{};  ///< For `apply_compile_commands`.
  VariantScope variants = VariantScope::automatic;
  std::shared_ptr<const CapturedCode> captured{};  ///< If set, nothing is compiled.
  /// Whether blocks of the launches that are not proved are run, to tell the wrong from the unknown.
  bool seeks_counterexamples = true;
  bool accepts_tested = false;  ///< `tune` may take a launch that is not proved, if its output was equal.
  bool keeps_bits = false;      ///< `tune` takes no launch whose proof reorders a floating-point sum.
  bool is_for_plan = false;     ///< Variants of the shipped launch come first, since they hold at any size.
  bool has_whole_allocations = true;  ///< False if its buffers may be parts of one.
  std::vector<SizeFormula> sizes{};
  /// "TARGET" or "TARGET/CONFIG", in CMake's words. Its command in `compile_commands` must be followed in
  /// full.
  std::string build_target{};
  /// Options of the user's build that change the code, and that it is compiled without.
  std::vector<std::string> options_left_out{};
  ProgramContext context{};  ///< For a plan.

  int block_rank() const { return rule.block_rank > 0 ? rule.block_rank : extent.rank; }
};

/// What flags say in place of a job file. `launch` may change all that the arguments' sizes can depend on.
struct JobOverrides {
  std::optional<Extent> extent{};  ///< Also where the arguments name X, Y or Z.
  std::function<void(KernelJob&)> launch{};
  bool replaces_arguments = false;
};

/// Paths in the file are relative to it. Unknown keys add to `notes`. Throws InputError.
KernelJob load_job(const std::filesystem::path& path, std::vector<std::string>& notes,
                   const JobOverrides& overrides = {});

/// Whether the job's source is a PTX file.
bool is_ptx(const KernelJob& job);

/// "all" or "top". Throws InputError, which starts with `what`.
bool verifies_all(std::string_view scope, std::string_view what);
/// "proved" or "tested", likewise.
bool accepts_tested(std::string_view level, std::string_view what);
/// "auto", "none", "source" or "all", likewise.
VariantScope parse_variant_scope(std::string_view scope, std::string_view what);

}  // namespace ubench
