// A corpus of real kernels, which is recorded on a GPU and scored without one.
//   ubench_corpus record CORPUS FOLDER...
//   ubench_corpus score MODEL CORPUS [--json]
// Each FOLDER is from `ubench capture`, and is named after its program.

#include <fmt/core.h>

#include <atomic>
#include <nlohmann/json.hpp>
#include <thread>

#include "tools/benchmarks/corpus/corpus.hpp"
#include "ubench/base/parallel.hpp"
#include "ubench/gpu/device.hpp"
#include "ubench/kernel/load_kernel.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/model/device_model.hpp"
#include "ubench/sweep/sweep_file.hpp"
#include "ubench/tune/child.hpp"
#include "ubench/tune/cuda_rig.hpp"

namespace ubench {
namespace {

namespace fs = std::filesystem;

void record_corpus(const fs::path& corpus, std::span<const std::string> programs) {
  std::vector<std::pair<fs::path, fs::path>> queue;
  for (const fs::path program : programs) {
    try {
      for (int number = 0; const fs::path& capture : corpus_captures(load_profile(program)))
        queue.emplace_back(
            capture,
            corpus / fmt::format("{}.{}", std::filesystem::canonical(program).stem().string(), ++number));
    } catch (const Error& failure) {
      fmt::print("{}: {}\n", program.string(), failure.what());
    }
  }
  // Every program's first kernel comes first, in case the run is cut short. Another run goes on from there.
  std::ranges::stable_sort(queue, {}, [](const auto& item) { return item.second.extension(); });
  std::erase_if(queue, [](const auto& item) { return fs::exists(item.second / kCorpusSweep); });
  ProgramTuneOptions options{.device = attached_devices().at(0)};
  options.model = model_for(options.device).model;
  options.runners = [](const KernelJob& job) {
    thread_local SpareProcess spare;
    return cuda_rigs(job, 0, CacheState::back_to_back, &spare);
  };
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> threads(std::thread::hardware_concurrency());
  for (std::jthread& thread : threads)
    thread = std::jthread([&] {
      for (std::size_t index = next++; index < queue.size(); index = next++) {
        const auto& [capture, folder] = queue[index];
        std::string outcome = "recorded";
        try {
          record_kernel(capture, folder, options);
        } catch (const std::exception& failure) {
          outcome = failure.what();
        }
        fmt::print("{}: {}\n", folder.filename().string(), outcome);
        std::fflush(stdout);
      }
    });
}

Json score_corpus(const Model& model, const fs::path& corpus) {
  std::vector<fs::path> folders;
  for (const fs::path& folder : fs::directory_iterator(corpus)) {
    if (fs::exists(folder / kCorpusSweep)) folders.push_back(folder);
  }
  if (folders.empty()) throw InputError(corpus.string() + " holds no kernel to score");
  std::ranges::sort(folders);
  Json::array_t scores(folders.size());
  parallel_for(folders.size(),
               [&](std::size_t index) { scores[index] = score_kernel(model, folders[index]); });
  return scores;
}

/// The model has been fitted to these, if it is the sweep's own.
Json score_probes(const Model& model, const Sweep& sweep) {
  std::vector<KernelSweep> probes = sweep.generated;
  for (KernelSweep probe : sweep.kernels) {
    std::erase_if(probe.timings, [](const Timing& timing) { return !is_round(timing.block); });
    if (!probe.timings.empty()) probes.push_back(std::move(probe));
  }
  Json::array_t scores(probes.size());
  parallel_for(probes.size(), [&](std::size_t index) {
    const TracedKernel traced(model, with_machine_code(probes[index].kernel, model.device.limits));
    scores[index] = score_sweep(model, traced, probes[index]);
  });
  return scores;
}

void run_corpus_command(std::vector<std::string> words) {
  const bool is_json = std::erase(words, "--json") > 0;
  if (words.size() > 2 && words[0] == "record") return record_corpus(words[1], std::span(words).subspan(2));
  if (words.size() != 3 || words[0] != "score")
    throw InputError("usage: ubench_corpus record CORPUS FOLDER... | score MODEL CORPUS [--json]");
  const Model model = load_model(words[1]);
  const Json scores =
      fs::is_directory(words[2]) ? score_corpus(model, words[2]) : score_probes(model, load_sweep(words[2]));
  fmt::print("{}", is_json ? scores.dump() + '\n' : scores_text(scores));
}

}  // namespace
}  // namespace ubench

int main(int argc, char** argv) try {
  ubench::run_corpus_command({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "ubench_corpus: %s\n", failure.what());
  return 2;
}
