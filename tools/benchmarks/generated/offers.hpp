#pragma once

#include "tools/benchmarks/generated/batch.hpp"
#include "ubench/kernel/problem.hpp"

namespace ubench::generated {

/// A launch that ubench claims is correct.
struct Offer {
  Config config;
  std::shared_ptr<const Proof> proof{};
  std::optional<BuiltKernel> rewritten{};
};

/// With verdicts on about a dozen blocks.
Problem judge(const Batch& batch, const GeneratedKernel& kernel, const Inputs& inputs,
              const DeviceLimits& limits, Dice& dice);

/// At most `most_launches` proved ones, and a few variants.
std::vector<Offer> choose_offers(const Problem& problem, const DeviceLimits& limits,
                                 std::size_t most_launches, Dice& dice);

std::string commonest_refusal(const Problem& problem);

/// A remapped launch that is proved and built for a user's job on an H100, or else why there is none.
std::variant<Config, std::string> find_remap(const std::filesystem::path& job_file);

}  // namespace ubench::generated
