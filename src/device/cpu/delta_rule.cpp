#include "device/cpu/delta_rule.h"

#include "device/cpu/vector_ops.h"

namespace rollmark::cpu {
namespace {

/// Shares too small to matter become 0, because denormal numbers are slow.
float faded(float share, float fade) { return share * fade < 1e-15F ? 0 : share * fade; }

}  // namespace

Rows DeltaRule::advance(float* state, const DeltaTokens& tokens) {
  const ConstRows vectors = tokens.keys_and_queries;
  float* keys = state + layout_.keys;
  for (int index = 0; index < tokens.count; ++index) {
    const float* key = vectors.data + index * vectors.stride;
    for (int i = 0; i < layout_.key_size; ++i)
      keys[i * chunk_tokens + tokens.first + index] = key[i];
  }
  const int rows = 2 * tokens.count;
  reads_.resize(rows, layout_.width);
  overlaps_.resize(rows, chunk_tokens);
  const ProductSize size{rows, layout_.key_size, layout_.width};
  if (reads_bf16_) {
    put_product_by_bf16(vectors, reinterpret_cast<std::byte*>(state), size, reads_.from(0));
  } else {
    put_product(vectors, {state, layout_.width}, size, reads_.from(0));
  }
  put_product(vectors, {keys, chunk_tokens}, {rows, layout_.key_size, chunk_tokens},
              overlaps_.from(0));

  if (tokens.first == 0) state[layout_.fades + chunk_tokens] = 1;
  for (int index = 0; index < tokens.count; ++index) {
    correct(state, tokens, index);
    complete_read(state, tokens.count + index, tokens.first + index + 1);
  }
  if (tokens.first + tokens.count == chunk_tokens) close_chunk(state);
  return reads_.from(tokens.count);
}

/// correction = strength * (value - what the faded state has at the key)
void DeltaRule::correct(float* state, const DeltaTokens& tokens, int index) {
  const int place = tokens.first + index;
  float* fades = state + layout_.fades;
  for (int i = 0; i < place; ++i) fades[i] = faded(fades[i], tokens.fades[index]);
  fades[place] = 1;
  fades[chunk_tokens] = faded(fades[chunk_tokens], tokens.fades[index]);
  complete_read(state, index, place);

  const float* known = reads_.row(index);
  const float* value = tokens.values.data + index * tokens.values.stride;
  float* correction = state + layout_.corrections + std::ptrdiff_t{place} * layout_.width;
  scale_row({known, known + layout_.width}, -1, correction);
  add_rows({value, 0}, {correction, 0}, 1, layout_.width);
  scale_row({correction, correction + layout_.width}, tokens.strengths[index], correction);
}

/// Turns a product with the matrix into one with the whole state.
void DeltaRule::complete_read(const float* state, int row, int corrections) {
  const float* fades = state + layout_.fades;
  float* read = reads_.row(row);
  scale_row({read, read + layout_.width}, fades[chunk_tokens], read);
  for (int i = 0; i < corrections; ++i) overlaps_.row(row)[i] *= fades[i];
  add_product(overlaps_.read_from(row), {state + layout_.corrections, layout_.width},
              {1, corrections, layout_.width}, reads_.from(row));
}

void DeltaRule::close_chunk(float* state) {
  auto* halves = reinterpret_cast<std::byte*>(state);
  if (reads_bf16_) join_halves(halves, joined_);
  float* matrix = reads_bf16_ ? joined_.data() : state;
  const float* fades = state + layout_.fades;
  scale_row({matrix, matrix + layout_.keys}, fades[chunk_tokens], matrix);
  float* corrections = state + layout_.corrections;
  for (std::ptrdiff_t i = 0; i < chunk_tokens; ++i) {
    float* one = corrections + i * layout_.width;
    scale_row({one, one + layout_.width}, fades[i], one);
  }
  add_product({state + layout_.keys, chunk_tokens}, {corrections, layout_.width},
              {layout_.key_size, chunk_tokens, layout_.width}, {matrix, layout_.width});
  if (reads_bf16_) split_halves(joined_, halves);
}

}  // namespace rollmark::cpu
