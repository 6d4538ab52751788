#include "reports/export.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "reports/table.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/output_file.hpp"
#include "ubench/base/files.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/sweep/choose_probes.hpp"
#include "ubench/sweep/sweep_file.hpp"

namespace ubench {
namespace {

enum class ExportFormat { csv, t4, kernel_tuner };
constexpr std::array<std::string_view, 3> kExportFormats{"csv", "t4", "kernel-tuner"};

std::string name_of(const KernelSweep& sweep) { return sweep.kernel.name; }

class Export : public Command {
 public:
  std::vector<Option> options() override {
    return {{"sweep", "SWEEP", &sweep_, "A *.sweep.json, or the id of a bundled measured model", true},
            {"--format", "csv|t4|kernel-tuner", &format_name_, "T4 and a Kernel Tuner cache hold one kernel",
             true},
            {"--probe", "NAME[:k=v,...]", &probes_, "Only this probe or kernel"},
            {"-o,--output", "FILE", &output_, "Write here, not to standard output"}};
  }

  int run() override {
    format_name_ = lower_case(trim(format_name_));
    const std::string file = find_sweep(sweep_);
    read_flags(file);
    const SweepReader reader(file);
    const std::vector<KernelSweep> chosen = chosen_kernels(reader, file);
    const auto produce = [&](const TextSink& append) { write(reader, chosen, append); };
    if (!output_) {
      produce([](std::string_view part) { fmt::print("{}", part); });
      return 0;
    }
    write_file_in_parts(*output_, produce);
    fmt::print(stderr, "Wrote {}\n", printable(*output_));
    const std::vector<std::string> kernels = map_to_vector(chosen, name_of);
    if (json) fmt::print("{}", to_text({{"file", *output_}, {"format", format_name_}, {"kernels", kernels}}));
    return 0;
  }

 private:
  void read_flags(const std::string& file) {
    const auto* found = std::ranges::find(kExportFormats, format_name_);
    if (found == kExportFormats.end())
      throw InputError(fmt::format("--format must be csv, t4 or kernel-tuner, not '{}'", format_name_));
    format_ = static_cast<ExportFormat>(found - kExportFormats.begin());
    if (json && format_ == ExportFormat::csv && !output_)
      throw InputError("--json and --format csv both want standard output; give the CSV a file with -o");
    if (output_)
      require_output_file("-o", *output_, {file},
                          format_ == ExportFormat::csv ? OutputKind::csv : OutputKind::tuner_results);
  }

  /// The kernels to export, with only their names and metrics, to save memory.
  std::vector<KernelSweep> chosen_kernels(const SweepReader& reader, const std::string& file) const {
    std::vector<KernelSweep> kernels;
    reader.for_each_kernel([&](const KernelSweep& sweep) {
      if (!sweep.timings.empty())
        kernels.push_back({.kernel = {sweep.kernel.name}, .counters = {sweep.counters.metrics}});
    });
    if (kernels.empty()) throw InputError(fmt::format("{} has no timed kernel to export", file));
    keep_named_probes(kernels, probes_, name_of);
    if (format_ != ExportFormat::csv && kernels.size() > 1) {
      fmt::print(stderr,
                 "This format holds one kernel, so of {} only {} is exported. --probe picks another.\n",
                 kernels.size(), printable(name_of(kernels.front())));
      kernels.resize(1);
    }
    return kernels;
  }

  void write(const SweepReader& reader, std::span<const KernelSweep> chosen, const TextSink& append) const {
    const Sweep& head = reader.head();
    const std::vector<std::string> keys = counter_keys(chosen);
    if (format_ == ExportFormat::csv) append(csv_heading(keys));
    reader.for_each_kernel([&](const KernelSweep& sweep) {
      if (chosen.empty() || sweep.timings.empty() || name_of(sweep) != name_of(chosen.front())) return;
      chosen = chosen.subspan(1);
      append(format_ == ExportFormat::csv  ? csv_rows(head.device, sweep, keys)
             : format_ == ExportFormat::t4 ? to_t4(head.device, head.run, sweep)
                                           : to_kernel_tuner_cache(head.device, head.run, sweep));
    });
  }

  std::string sweep_;
  std::string format_name_;
  ExportFormat format_ = ExportFormat::csv;
  std::vector<std::string> probes_;
  std::optional<std::string> output_;
};

const RegisterCommand<Export> kExport(
    120, "export", "Write a sweep as CSV, T4 results or a Kernel Tuner cache; needs no GPU",
    {"ubench export my.sweep.json --format csv -o my.csv",
     "ubench export h100 --format kernel-tuner --probe stencil3d -o cache.json"});

}  // namespace
}  // namespace ubench
