// The recurrence of one value head of Gated DeltaNet.
//
// The matrix of the state is brought up to date only at every 16th position of the sequence. Until
// then the chunk's keys and corrections wait beside it. Prompts and single tokens take this one
// form, so a token has the same bits however it is batched or computed again.
#pragma once

#include "device/batch.h"
#include "device/cpu/memory.h"
#include "device/cpu/small_product.h"
#include "device/model_data.h"

namespace rollmark::cpu {

inline constexpr int chunk_tokens = column_step;

/// Where the parts of a head's state lie, in floats.
struct DeltaLayout {
  explicit DeltaLayout(const RecurrentShape& shape)
      : key_size(shape.key_size), width(round_up(shape.value_size, column_step)) {}

  int key_size;
  /// A value, padded with zeros.
  int width;
  /// After the matrix of key_size x width: key_size x chunk_tokens.
  int keys = key_size * width;
  /// chunk_tokens x width.
  int corrections = keys + key_size * chunk_tokens;
  /// How much each correction has faded since, and then how much the matrix has.
  int fades = corrections + chunk_tokens * width;
  int size = fades + 2 * chunk_tokens;
};

/// Some tokens within one chunk.
struct DeltaTokens {
  /// The place of the first in its chunk.
  int first;
  int count;
  /// A row for each key, and then one for each query.
  ConstRows keys_and_queries;
  /// `width` numbers for each token.
  ConstRows values;
  const float* strengths;
  const float* fades;
};

/// Holds the room for one thread's work.
class DeltaRule {
 public:
  /// Decoding is bound by reading the matrix. With `reads_bf16` it is stored by `split_halves`, so
  /// that tokens read half of its bytes. It still grows in f32.
  DeltaRule(const RecurrentShape& shape, bool reads_bf16)
      : layout_(shape), reads_bf16_(reads_bf16), joined_(reads_bf16 ? layout_.keys : 0) {}

  /// Returns a row with each token's result, which is valid until the next call.
  Rows advance(float* state, const DeltaTokens& tokens);

 private:
  void correct(float* state, const DeltaTokens& tokens, int index);
  void complete_read(const float* state, int row, int corrections);
  void close_chunk(float* state);

  DeltaLayout layout_;
  bool reads_bf16_;
  /// The matrix in f32, while its chunk is closed.
  std::vector<float> joined_;
  /// For each key and query: its product with the matrix, and with the chunk's keys.
  Matrix reads_;
  Matrix overlaps_;
};

}  // namespace rollmark::cpu
