#include "model/encoder.h"

#include <numeric>

#include "core/fail.h"
#include "device/cpu/encoder_ops.h"
#include "device/cpu/instruction_set.h"
#include "device/cpu/vector_ops.h"

namespace rollmark {

Encoder::Encoder(const EncoderConfig& config, const Checkpoint& checkpoint, Dtype dtype,
                 cpu::ComputePool& pool, const std::stop_token& stop)
    : config_(config),
      pool_(pool),
      products_(pool, cpu::best_precision(dtype)),
      root_(checkpoint.has("bert.embeddings.word_embeddings.weight") ? "bert." : ""),
      words_(load_table(checkpoint, "word_embeddings", config.vocabulary_size)),
      positions_(load_table(checkpoint, "position_embeddings", config.max_context)),
      segments_(load_table(checkpoint, "token_type_embeddings", config.segment_kinds)),
      embedding_norm_(load_norm(checkpoint, root_ + "embeddings.LayerNorm")),
      cache_({.layers = 1,
              .heads = config.heads,
              .head_size = config.hidden_size / config.heads,
              .dtype = Dtype::f32}),
      attention_(pool, cache_, config.heads),
      input_(products_.precision().input),
      inner_(products_.precision().input) {
  const auto prefix = [&](int layer) { return fmt::format("{}encoder.layer.{}.", root_, layer); };
  if (checkpoint.has(prefix(config.layers) + "output.dense.weight"))
    refuse_more_layers(config.layers);
  for (int layer = 0; layer < config.layers; ++layer) {
    throw_if_stopped(stop);
    layers_.push_back(load_layer(checkpoint, prefix(layer)));
  }
}

Embedding Encoder::load_table(const Checkpoint& checkpoint, const std::string& name,
                              int rows) const {
  return {read_rows(checkpoint, root_ + "embeddings." + name, rows, config_.hidden_size),
          Dtype::f32, pool_};
}

Encoder::Norm Encoder::load_norm(const Checkpoint& checkpoint, const std::string& name) const {
  // The first BERT checkpoints have TensorFlow's names.
  const bool is_old = checkpoint.has(name + ".gamma");
  return {.weight = checkpoint.vector(name + (is_old ? ".gamma" : ".weight"), config_.hidden_size),
          .bias = checkpoint.vector(name + (is_old ? ".beta" : ".bias"), config_.hidden_size)};
}

Encoder::Layer Encoder::load_layer(const Checkpoint& checkpoint, const std::string& prefix) {
  const int hidden = config_.hidden_size;
  const int inner = config_.intermediate_size;
  const auto rows = [&](const char* name, int outputs, int inputs) {
    return read_rows(checkpoint, prefix + name, outputs, inputs, /*has_bias=*/true);
  };
  return {
      .query_key_value = {products_, cpu::stacked({rows("attention.self.query", hidden, hidden),
                                                   rows("attention.self.key", hidden, hidden),
                                                   rows("attention.self.value", hidden, hidden)})},
      .attention_output = {products_, rows("attention.output.dense", hidden, hidden)},
      .attention_norm = load_norm(checkpoint, prefix + "attention.output.LayerNorm"),
      .up = cpu::Linear::with_gelu(products_, rows("intermediate.dense", inner, hidden)),
      .down = {products_, rows("output.dense", hidden, inner)},
      .output_norm = load_norm(checkpoint, prefix + "output.LayerNorm")};
}

const cpu::Matrix& Encoder::forward(std::span<const EncoderInput> texts,
                                    const std::stop_token& stop) {
  lay_out(texts);
  embed();
  for (const Layer& layer : layers_) {
    throw_if_stopped(stop);
    attend(layer);
    normalise(layer.attention_norm);
    layer.up.apply(input_, inner_);
    layer.down.add_to(inner_, hidden_);
    normalise(layer.output_norm);
  }
  return hidden_;
}

void Encoder::lay_out(std::span<const EncoderInput> texts) {
  const auto pages_of = [](const EncoderInput& text) {
    return divide_up(static_cast<int>(text.tokens.size()), page_tokens);
  };
  batch_ = {};
  viewpoints_.clear();
  segment_of_row_.clear();
  for (const EncoderInput& text : texts) batch_.page_count += pages_of(text);
  pages_.resize(batch_.page_count);
  std::iota(pages_.begin(), pages_.end(), 0);

  std::span<const PageId> pages = pages_;
  for (const EncoderInput& text : texts) {
    const int length = static_cast<int>(text.tokens.size());
    for (int position = 0; position < length; ++position) {
      batch_.rows.push_back({.token = text.tokens[position], .position = position, .pages = pages});
      viewpoints_.push_back({.position = length - 1, .pages = pages});
      const bool is_second = text.second_text > 0 && position >= text.second_text;
      segment_of_row_.push_back(is_second && config_.segment_kinds > 1 ? 1 : 0);
    }
    pages = pages.subspan(pages_of(text));
  }
  cache_.prepare(batch_, pool_);
}

void Encoder::embed() {
  const int rows = static_cast<int>(batch_.rows.size());
  hidden_.resize(rows, config_.hidden_size);
  query_key_value_.resize(rows, config_.hidden_size);
  for_each_row(pool_, rows, [&](int index) {
    float* spare = query_key_value_.row(index);
    const auto add = [&](const Embedding& table, int entry) {
      table.look_up(entry, spare);
      cpu::add_rows({spare, 0}, {hidden_.row(index), 0}, 1, config_.hidden_size);
    };
    words_.look_up(batch_.rows[index].token, hidden_.row(index));
    add(segments_, segment_of_row_[index]);
    add(positions_, batch_.rows[index].position);
  });
  normalise(embedding_norm_);
}

void Encoder::attend(const Layer& layer) {
  layer.query_key_value.apply(input_, query_key_value_);
  for_each_row(pool_, hidden_.rows(), [&](int index) {
    const float* key = query_key_value_.row(index) + config_.hidden_size;
    for (int head = 0; head < config_.heads; ++head, key += cache_.shape().head_size) {
      cache_.store(batch_.rows[index], 0, head, key, key + config_.hidden_size);
    }
  });
  attention_.apply(viewpoints_, /*layer=*/0, /*window=*/0, query_key_value_, input_);
  layer.attention_output.add_to(input_, hidden_);
}

void Encoder::normalise(const Norm& norm) {
  input_.resize(hidden_.rows(), hidden_.columns());
  for_each_row(pool_, hidden_.rows(), [&](int index) {
    cpu::layer_norm(hidden_.row(index), norm.weight, norm.bias.data(), config_.norm_epsilon);
    input_.put_row(index, hidden_.row(index));
  });
}

}  // namespace rollmark
