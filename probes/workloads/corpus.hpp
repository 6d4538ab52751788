#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ubench::workloads {

/// The sizes of a Continuous Space Language Model.
struct Topology {
  int context = 4;        ///< The words that a prediction looks back on.
  int vocabulary = 8192;  ///< Words that have a projection. The last stands for all the rarer ones.
  int projection = 256;
  int hidden = 512;
  int shortlist = 4096;  ///< The commonest words, which are the ones that it predicts.

  int inputs() const { return context * projection; }
};

struct Batch {
  std::vector<int> contexts;  ///< By example, then by word, oldest first.
  std::vector<int> targets;
};

/// A text as numbered words, commonest first. An example is the position of a word in the shortlist.
struct Corpus {
  Topology topology;  ///< As asked for, with the vocabulary and the shortlist cut to the words there are.
  std::vector<int> words;
  std::vector<int> training;  ///< From the first nine tenths, in seeded random order.
  std::vector<int> held_out;  ///< From the last tenth, in order.
  double coverage = 0;        ///< The share of that tenth's words that are in the shortlist.

  /// `size` of `examples`, from `first` on. After the last comes the first again.
  Batch batch(std::span<const int> examples, std::int64_t first, int size) const;

  /// The perplexity on `examples` of predicting from the training examples' word counts alone.
  double unigram_perplexity(std::span<const int> examples) const;
};

/// Words are what ASCII or no-break spaces separate, with A to Z made lower case. Throws an InputError that
/// names `source` if the text is binary or too short.
Corpus make_corpus(std::string_view text, std::string_view source, Topology topology, std::uint64_t seed);

/// Text from a seeded grammar, in which a word's class depends on those of the two words before it.
std::string synthetic_text(std::uint64_t seed);

}  // namespace ubench::workloads
