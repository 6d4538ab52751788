#include <fmt/core.h>

#include "reports/numbers.hpp"
#include "reports/table.hpp"
#include "reports/workloads.hpp"
#include "ubench/base/statistics.hpp"

namespace ubench {
namespace {

using namespace workloads;
using Cells = std::vector<std::string>;

/// The first `labels` columns are aligned left, and the rest right.
Table table_of(std::size_t labels, const Cells& headings) {
  Table table;
  for (const std::string& heading : headings)
    table.columns.push_back({heading, table.columns.size() < labels ? Align::left : Align::right});
  return table;
}

std::string heading(std::string_view title, const WorkloadRun& run) {
  return paragraph(fmt::format(
      "{} on {}", title, run.device ? run.device->name + ", with shapes from " + run.model : "the CPU"));
}

std::string median_time(const std::vector<double>& samples_us) {
  return samples_us.empty() ? "-" : format_time(median(samples_us));
}

/// Studies side by side, each under a label, and below them whatever qualifies one.
class ShapeTable {
 public:
  explicit ShapeTable(const std::string& label)
      : table_(table_of(2, {label, "extent", "baseline", "time", "recommended", "time", "best", "time",
                            "baseline/best", "rec./best"})) {}

  void add(const std::string& label, const ShapeStudy& study) {
    Cells row{label, to_string(study.extent)};
    for (const std::optional<Timing>& timing : {{study.usual}, {study.recommended}, study.best}) {
      row.push_back(timing ? to_string(timing->block, study.extent.rank) : "-");
      row.push_back(timing ? format_time(timing->time_us()) : "-");
    }
    for (const Timing* timing : {&study.usual, &study.recommended}) {
      const std::optional<double> fraction = study.fraction_of_best(*timing);
      row.push_back(fraction ? fmt::format("{:.1f}%", 100 * *fraction) : "-");
    }
    table_.rows.push_back(row);
    if (!study.best)
      notes_ += paragraph(fmt::format("{}: no best, since {}", label, study.best_missing_reason));
    for (const std::string& flag : study.disturbances)
      notes_ += paragraph(fmt::format("{}: {}", label, flag));
  }

  std::string text() const { return to_text(table_) + notes_; }

 private:
  Table table_;
  std::string notes_;
};

std::string gemm_rows(const GemmResult& result) {
  Table table =
      table_of(2, {"type and MxNxK", "implementation", "time", "GFLOP/s", "with transfers", "error"});
  std::string notes;
  for (const GemmCase& one : result.cases) {
    for (const GemmRow& row : one.rows) {
      table.rows.push_back({&row == one.rows.data() ? label_of(one) : "", row.implementation,
                            median_time(row.samples_us), format_number(one.gflops(row.samples_us)),
                            format_number(one.gflops(row.with_transfers_us)),
                            row.error ? fmt::format("{:.1e}", *row.error) : "-"});
      // A row that never ran has its reason beside its implementation's name.
      if (row.error && !row.missing_reason.empty())
        notes += paragraph(fmt::format("{}, {}: {}", label_of(one), row.implementation, row.missing_reason));
    }
  }
  return to_text(table) + notes;
}

std::string training_summary(const CslmReport& report) {
  const Corpus& corpus = report.corpus;
  const Topology& net = corpus.topology;
  const Descent& descent = report.request.descent;
  const CslmResult& result = report.result;
  const Training& training = result.training;
  Table table = table_of(2, {"", ""});
  table.rows = {
      {"text",
       fmt::format("{}: {} words, {} training examples", report.text, format_count(std::ssize(corpus.words)),
                   format_count(std::ssize(corpus.training)))},
      {"network",
       fmt::format("{} words of context from {}, projection {}, hidden {}, shortlist {}", net.context,
                   format_count(net.vocabulary), net.projection, net.hidden, format_count(net.shortlist))},
      {"training",
       fmt::format("{} steps of {} examples, rate {}, decay {}: {} examples/s", training.loss.size(),
                   descent.batch, descent.rate, descent.decay, format_number(training.examples_per_s))},
      {"loss", fmt::format("{:.3f} at the first step, {:.3f} at the last", training.loss.front(),
                           training.loss.back())},
      {"held-out perplexity",
       fmt::format("{} before, {} after; word counts alone give {}",
                   format_number(training.perplexity_before), format_number(training.perplexity),
                   format_number(training.unigram_perplexity))},
      {"", fmt::format("on {} examples; the shortlist covers {} of the held-out words",
                       format_count(training.evaluated_examples), format_percent(corpus.coverage))}};
  if (report.run.device) table.rows.push_back({"GPU products", result.gpu_blas});
  table.rows.push_back(
      {"CPU products", result.cpu_blas.empty() ? "none: " + result.cpu_missing_reason : result.cpu_blas});
  if (result.loss_difference) {
    table.rows.push_back(
        {"GPU against CPU", fmt::format("losses differ by at most {:.1e} (relative) over {} steps",
                                        *result.loss_difference, result.cpu_loss.size())});
  }
  return to_text(table);
}

std::string speed_rows(const std::vector<BatchSpeed>& speeds) {
  Table table = table_of(0, {"batch", "CPU", "GPU, baseline", "GPU, recommended", "GPU/CPU",
                             "gain over baseline", "95% interval"});
  const auto change = [](double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); };
  for (const BatchSpeed& speed : speeds) {
    Cells row{format_count(speed.batch), format_number(speed.examples_per_s(speed.cpu_us))};
    if (const std::vector<double> gains = speed.gains(); !gains.empty()) {
      const Interval interval = median_interval(gains);
      row.insert(row.end(), {format_number(speed.examples_per_s(speed.usual_us)),
                             format_number(speed.examples_per_s(speed.recommended_us)),
                             format_number(speed.gpu_over_cpu()), change(median(gains)),
                             change(interval.low) + " to " + change(interval.high)});
    }
    table.rows.push_back(row);
  }
  table.columns.resize(table.rows.front().size());
  return to_text(table);
}

std::string fixed_stage_rows(const std::vector<BatchSpeed>& speeds) {
  Cells headings{"stage"};
  for (const BatchSpeed& speed : speeds) headings.push_back("batch of " + format_count(speed.batch));
  Table table = table_of(1, headings);
  for (std::size_t index = 0; index < speeds.front().fixed.size(); ++index) {
    Cells& row = table.rows.emplace_back(Cells{speeds.front().fixed[index].name});
    for (const BatchSpeed& speed : speeds) row.push_back(median_time(speed.fixed.at(index).samples_us));
  }
  return to_text(table);
}

}  // namespace

std::string workload_text(const GemmReport& report) {
  Table legend = table_of(2, {"", ""});
  for (const auto& [name, description, missing_reason] : report.result.implementations) {
    if (!description.empty()) legend.rows.push_back({name, description});
    if (!missing_reason.empty()) legend.rows.push_back({name, "missing: " + missing_reason});
  }
  legend.rows.push_back(
      {"error", fmt::format("the worst of up to {} elements against long double, over the sum of "
                            "its terms' magnitudes",
                            format_count(report.checked_elements))});
  std::string text = fmt::format("{}\n{}\n{}", heading("Matrix multiplication", report.run),
                                 gemm_rows(report.result), to_text(legend));
  if (!report.run.device) return text;
  ShapeTable shapes("type and MxNxK");
  for (const GemmCase& one : report.result.cases) {
    if (one.naive) shapes.add(label_of(one), *one.naive);
  }
  return text + "\nThe naive kernel's block. Percentages are of the best legal shape's speed.\n" +
         shapes.text();
}

std::string workload_text(const CslmReport& report) {
  const CslmResult& result = report.result;
  std::string text = heading("Language-model training", report.run) + "\n" + training_summary(report);
  if (result.speeds.empty()) return text;
  text += "\nExamples per second, over whole steps\n" + speed_rows(result.speeds);
  if (!result.timer_floor_us) return text;
  for (const BatchSpeed& speed : result.speeds) {
    ShapeTable shapes("kernel");
    for (const ShapeStudy& study : speed.shape_free) shapes.add(study.kernel, study);
    text +=
        fmt::format("\nShape-free kernels at a batch of {}\n{}", format_count(speed.batch), shapes.text());
  }
  return text +
         paragraph(
             fmt::format("Percentages are of the best legal shape's speed. The timer reads {} for an empty "
                         "kernel, so times near that say little about a shape.",
                         format_time(*result.timer_floor_us)),
             0) +
         "\nThe other stages\n" + fixed_stage_rows(result.speeds);
}

}  // namespace ubench
