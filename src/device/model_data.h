// A model as a device receives it: its sizes, and its blocks with their checked tensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "rollmark/engine.h"

namespace rollmark {

/// Rotary position embeddings: pair i of a head turns by `frequencies[i]` at each position.
struct Rope {
  /// One for each pair. A pair with 0 stays as it is.
  std::vector<float> frequencies;
  /// Those of a span that `is_long`. They differ only under LongRoPE.
  std::vector<float> long_frequencies{};
  /// Multiplies the pairs that turn (YaRN's attention factor).
  float scale = 1;

  float scale_of(std::size_t pair) const { return frequencies[pair] == 0 ? 1 : scale; }
};

/// What a model's Gated DeltaNet layers have in common.
struct RecurrentShape {
  int layers = 0;
  int key_heads = 0;
  /// A multiple of `key_heads`. Each has a state of key_size x value_size.
  int value_heads = 0;
  int key_size = 0;
  int value_size = 0;
  /// How many tokens the convolution reads.
  int taps = 0;

  /// The queries, the keys and the values of one token.
  int channels() const { return 2 * key_heads * key_size + value_heads * value_size; }
};

/// What all layers of a model have in common.
struct ModelShape {
  int vocabulary_size = 0;
  int hidden_size = 0;
  int layers = 0;
  int query_heads = 0;
  int kv_heads = 0;
  int head_size = 0;
  /// A token sees only those before it, so its keys and values are cached. Otherwise it sees all of
  /// its span.
  bool is_causal = true;
  /// Empty if the model has none.
  std::vector<Rope> ropes{};
  RecurrentShape recurrent{};

  int attention_layers() const { return layers - recurrent.layers; }
};

/// A matrix, or one row, that has not been read yet.
struct SavedTensor {
  int rows = 0;
  int columns = 0;
  Dtype dtype = Dtype::f32;
  /// Copies its bytes from `offset` on. Thread-safe. Throws if they are on a GPU.
  std::function<void(std::uint64_t offset, std::span<std::byte> into)> read;
  /// Where its bytes are, if they are in memory: on that GPU, or with -1 on the host.
  const void* address = nullptr;
  int gpu = -1;
  /// If there are any, the tensor consists of these equal pieces of what lies at `address`.
  std::vector<std::int64_t> pieces{};
};

/// A linear layer, with a row for each output.
struct SavedLayer {
  SavedTensor weight;
  std::optional<SavedTensor> bias{};
};

/// A row's first state is the sum of its entries in these tables.
struct EmbeddingBlock {
  SavedTensor tokens;
  /// For the first and the second text of a pair.
  std::optional<SavedTensor> segments{};
  std::optional<SavedTensor> positions{};
  float scale = 1;

  bool is_sum() const { return segments || positions; }
};

/// With a bias it is a layer norm, and without one an RMS norm.
struct NormBlock {
  SavedTensor weight;
  std::optional<SavedTensor> bias{};
  float epsilon = 0;
  /// Added to each weight.
  float offset = 0;
};

/// What is done to a block's result before it is added to the state.
struct BlockResult {
  std::optional<NormBlock> norm{};
  float scale = 1;
};

/// How a query's products with the keys become its attention.
struct AttentionForm {
  /// A token sees those that are less than this far away. 0 is all.
  int window = 0;
  /// Multiplies the products.
  float scale = 1;
  /// Unless it is 0, a score x becomes cap * tanh(x / cap).
  float cap = 0;
};

/// DeBERTa's: a query also meets its distance as a key, and a key meets it as a query.
struct RelativePositions {
  /// It goes through the block's own query and key layers.
  SavedTensor table;
  std::optional<NormBlock> norm{};
  /// The table's row for each distance from key to query. The distance 0 is in the middle.
  std::vector<int> rows{};
};

struct AttentionBlock {
  SavedLayer query;
  SavedLayer key;
  SavedLayer value;
  SavedLayer output;
  /// RMS norms, of each head or, if they are larger, of all together. A model has both or neither.
  std::optional<NormBlock> query_norm{};
  std::optional<NormBlock> key_norm{};
  /// Its sigmoid multiplies what the output layer reads.
  std::optional<SavedLayer> gate{};
  AttentionForm form{};
  /// An index into the model's `ropes`.
  int rope = 0;
  std::optional<RelativePositions> relative{};
  BlockResult result{};
};

/// Gated DeltaNet. At each token a head's state fades, and is corrected towards the token's value
/// at the token's key.
struct RecurrentBlock {
  /// The queries, the keys and the values.
  SavedLayer channels;
  /// Its SiLU multiplies what the output layer reads.
  SavedLayer gate;
  /// Each has one output for each value head: the size of its correction, and its step in time.
  SavedLayer strength;
  SavedLayer step;
  /// Channels x taps, the oldest token first.
  SavedTensor convolution;
  /// A state fades by exp(-exp(log_rate) * softplus(step + step_bias)).
  SavedTensor log_rate;
  SavedTensor step_bias;
  /// Of each head's result.
  NormBlock norm;
  SavedLayer output;
};

enum class Nonlinearity : std::uint8_t { silu, gelu, gelu_tanh };

/// down(f(gate x) * up x), or with no gate, down(gelu(up x)).
struct FeedForwardBlock {
  std::optional<SavedLayer> gate;
  SavedLayer up;
  SavedLayer down;
  Nonlinearity nonlinearity = Nonlinearity::silu;
  BlockResult result{};
};

/// A row goes through its likeliest experts, and their results are weighted by those likelihoods.
struct ExpertsBlock {
  /// A logit for each expert.
  SavedLayer router;
  std::vector<FeedForwardBlock> experts;
  int chosen = 0;
  /// The weights of the chosen experts add up to 1.
  bool renormalises = false;
};

struct OutputBlock {
  /// Applied to each state that is read.
  std::optional<NormBlock> norm{};
  /// Gives the logits. A model that only scores has none.
  std::optional<SavedTensor> table{};
  /// The table is that of the embedding's tokens, so a device may hold it once.
  bool is_tied = false;
  /// As those of `AttentionForm`, for the logits.
  float scale = 1;
  float cap = 0;
};

}  // namespace rollmark
