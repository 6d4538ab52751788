// tune_job JOB: tunes a job file or a capture on the GPU, or predicts for an H100 if there is none.

#include <iostream>
#include <reports/answer.hpp>
#include <ubench/capture/capture_job.hpp>
#include <ubench/tune/cuda_rig.hpp>
#include <ubench/tune/tune.hpp>
#include <ubench/ubench.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) throw ubench::InputError("usage: tune_job JOB");
  const std::filesystem::path file = argv[1];
  std::vector<std::string> notes;
  const ubench::KernelJob job =
      file.extension() == ".json" ? ubench::load_job(file, notes) : ubench::load_capture_job(file);
  try {
    const ubench::SweepOptions options{.counters = ubench::CounterScope::none};
    std::cout << answer_text(
        ubench::tune_with_variants(job, options, ubench::cuda_rigs(job, 0, options.cache)));
  } catch (const ubench::NoGpuError&) {
    const ubench::Model model = ubench::load_model("h100");
    std::cout << answer_text(ubench::choose(std::array{ubench::question_for(model, job)}, {.job = &job}));
  }
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
