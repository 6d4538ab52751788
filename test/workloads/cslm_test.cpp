#include "probes/workloads/cslm.hpp"

#include <cmath>
#include <numeric>

#include "probes/workloads/random.hpp"
#include "test/support/catch.hpp"
#include "test/workloads/setting.hpp"
#include "ubench/sweep/registry.hpp"

namespace ubench::workloads {
namespace {

using test::contains;
using Exact = Layers<std::vector<double>>;

constexpr Topology kTiny{.context = 3, .vocabulary = 7, .projection = 4, .hidden = 5, .shortlist = 6};
constexpr Topology kOdd{.context = 3, .vocabulary = 701, .projection = 67, .hidden = 131, .shortlist = 523};

template <class T>
auto arrays_of(T& layers) {
  return std::array{&layers.projection, &layers.hidden_weights, &layers.hidden_bias, &layers.output_weights,
                    &layers.output_bias};
}

std::vector<double> affine(const std::vector<double>& weights, std::vector<double> sums,
                           const std::vector<double>& inputs) {
  for (std::size_t at = 0; at < weights.size(); ++at)
    sums[at % sums.size()] += weights[at] * inputs[at / sums.size()];
  return sums;
}

/// The objective from its definition, sharing no code with the network.
double objective(const Exact& net, const Batch& batch, double decay) {
  double total = 0;
  for (std::size_t example = 0; example < batch.targets.size(); ++example) {
    std::vector<double> inputs;
    for (int at = 0; at < kTiny.inputs(); ++at) {
      const int word = batch.contexts[example * kTiny.context + at / kTiny.projection];
      inputs.push_back(net.projection[word * kTiny.projection + at % kTiny.projection]);
    }
    std::vector<double> hidden = affine(net.hidden_weights, net.hidden_bias, inputs);
    for (double& unit : hidden) unit = std::tanh(unit);
    const std::vector<double> logits = affine(net.output_weights, net.output_bias, hidden);
    double sum = 0;
    for (const double logit : logits) sum += std::exp(logit);
    total += (std::log(sum) - logits[batch.targets[example]]) / static_cast<double>(batch.targets.size());
  }
  for (const auto* weights : {&net.projection, &net.hidden_weights, &net.output_weights})
    total += decay / 2 * std::inner_product(weights->begin(), weights->end(), weights->begin(), 0.0);
  return total;
}

void check_gradients(Place place, const Blas& blas) {
  constexpr Descent kDescent{.batch = 37, .rate = 0.5F, .decay = 0.1F};
  Random random(5);
  Weights before = initial_weights(kTiny, 3);
  before.hidden_bias = random.values<float>(kTiny.hidden, 1);
  before.output_bias = random.values<float>(kTiny.shortlist, 1);
  Batch batch;
  for (int at = 0; at < kDescent.batch * kTiny.context; ++at)
    batch.contexts.push_back(random.below(kTiny.vocabulary));
  for (int at = 0; at < kDescent.batch; ++at) batch.targets.push_back(random.below(kTiny.shortlist));
  Exact exact;
  for (std::size_t layer = 0; auto* array : arrays_of(exact)) {
    const std::vector<float>& values = *arrays_of(before)[layer++];
    array->assign(values.begin(), values.end());
  }

  Network network(kTiny, before, kDescent, place, blas);
  network.evaluate(batch);  // This must leave the weights alone.
  CHECK(network.train(batch) == Approx(objective(exact, batch, 0)).epsilon(1e-5));
  const Weights after = network.weights();
  for (std::size_t layer = 0; auto* array : arrays_of(exact)) {
    for (std::size_t at = 0; at < array->size(); ++at) {
      constexpr double kNudge = 1e-5;
      const double weight = (*array)[at];
      const auto nudged = [&](double by) {
        (*array)[at] = weight + by;
        return objective(exact, batch, kDescent.decay);
      };
      const double slope = (nudged(kNudge) - nudged(-kNudge)) / (2 * kNudge);
      (*array)[at] = weight;
      CAPTURE(layer, at);
      CHECK((weight - (*arrays_of(after)[layer])[at]) / kDescent.rate == Approx(slope).margin(2e-6));
    }
    ++layer;
  }
}

Corpus synthetic_corpus(Topology topology) {
  return make_corpus(synthetic_text(1), "synthetic", topology, 1);
}

TEST_CASE("a step moves every weight as finite differences of the objective say") {
  check_gradients({}, open_openblas());
}

TEST_CASE("on a GPU, a step moves every weight as finite differences say", "[gpu]") {
  check_gradients({.gpu = true}, open_cublas(CublasMath::standard));
}

TEST_CASE("training learns from context: it beats word counts on held-out text") {
  const Corpus corpus =
      synthetic_corpus({.context = 2, .vocabulary = 257, .projection = 16, .hidden = 32, .shortlist = 256});
  const Training training = run_cslm({.steps = 1500}, corpus, test::ignore_progress).training;
  REQUIRE(training.loss.size() == 1500);
  CHECK(training.loss.back() < training.loss.front() - 0.5);
  CHECK(training.perplexity_before > 256);
  CHECK(training.perplexity < 0.9 * training.unigram_perplexity);
}

TEST_CASE("the stages give the same losses on one thread and on several") {
  const Corpus corpus = synthetic_corpus(kOdd);
  const CpuBlas blas = open_openblas();
  const auto loss_with = [&](int threads) {
    Network network(kOdd, initial_weights(kOdd, 1), {.batch = 1001}, {.cpu_threads = threads}, blas);
    network.train(corpus.batch(corpus.training, 0, 1001));
    return network.evaluate(corpus.batch(corpus.held_out, 0, 1001));
  };
  CHECK(loss_with(1) == loss_with(3));
}

TEST_CASE("each shape-free stage is described to the model as its PTX takes it") {
  Network network(kOdd, initial_weights(kOdd, 1), {.batch = 50}, {}, open_openblas());
  int described = 0;
  for (const Stage& stage : network.stages()) {
    if (!stage.shape_free) continue;
    ++described;
    Kernel kernel = stage.shape_free->kernel;
    attach_ptx(kernel, stage.shape_free->function);
    test::check_arguments(kernel);
  }
  CHECK(described == 7);
  const Kernel& gather = network.stages().front().shape_free.value().kernel;
  CHECK(gather.extent == Extent{67, 150, 1, 2});
  CHECK(std::get<Buffer>(gather.arguments[1]).fill == randint(0, 701));
}

TEST_CASE("words are ranked by their counts in the training part, and only the shortlist is predicted") {
  const Corpus corpus = make_corpus(
      "\xef\xbb\xbf"
      "c A\r\nb a\tb a d a b e\u00a0a b a b a b a a new A\n",
      "text", {.context = 2, .vocabulary = 4, .shortlist = 2}, 1);
  CHECK(corpus.words == std::vector{2, 0, 1, 0, 1, 0, 3, 0, 1, 3, 0, 1, 0, 1, 0, 1, 0, 0, 3, 0});
  CHECK(corpus.training.size() == 14);
  CHECK(corpus.held_out == std::vector{19});
  CHECK(corpus.coverage == 0.5);
  const Batch batch = corpus.batch(corpus.held_out, 0, 2);
  CHECK(batch.contexts == std::vector{0, 3, 0, 3});
  CHECK(batch.targets == std::vector{0, 0});
  CHECK(corpus.unigram_perplexity(corpus.held_out) == Approx(16.0 / 9));
}

TEST_CASE("a text that cannot be trained on is refused with the cause") {
  CHECK_THROWS_WITH(make_corpus(" \n", "f.txt", {}, 1), contains("f.txt has 0 words"));
  CHECK_THROWS_WITH(make_corpus(std::string("a\0b\0", 4), "f.txt", {}, 1), contains("UTF-16"));
  CHECK_THROWS_WITH(make_corpus("a b c d e f g h i j", "f.txt", {}, 1), contains("held-out"));
}

TEST_CASE("on a GPU, 100 steps at odd sizes and shapes give the CPU's losses", "[gpu]") {
  const CslmResult result =
      run_cslm({.descent = {.batch = 77}, .steps = 100, .batches = {45}}, synthetic_corpus(kOdd),
               test::odd_shapes_on_gpu(), test::ignore_progress);
  INFO(result.cpu_missing_reason);
  REQUIRE(result.cpu_loss.size() == 100);
  CHECK(result.loss_difference.value_or(1) < 1e-3);
  CHECK(result.training.perplexity < result.training.perplexity_before);
  CHECK(result.speeds.at(0).shape_free.size() == 7);
  CHECK(result.speeds.at(0).fixed.size() == 7);
}

}  // namespace
}  // namespace ubench::workloads
