#pragma once

#include "ubench/tune/variant_trials.hpp"

namespace ubench {

/// Every variant of every starting point that is not hopeless, and then combinations with the leaders.
void search_all_variants(VariantTrials& trials);

/// At most `most` variants, which the model and the times so far point to.
void search_variants_with_model(VariantTrials& trials, const LaunchPredictor& predictor, std::size_t most);

}  // namespace ubench
