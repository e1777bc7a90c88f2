#include "model/encoder.h"

#include <numeric>

#include "base/fail.h"
#include "device/cpu/encoder_ops.h"
#include "device/cpu/instruction_set.h"
#include "device/cpu/vector_ops.h"

namespace rollmark {

Encoder::Encoder(const EncoderConfig& config, const EncoderTensors& tensors, Dtype dtype,
                 cpu::ComputePool& pool, const std::stop_token& stop)
    : config_(config),
      pool_(pool),
      products_(pool, cpu::best_precision(dtype)),
      words_(read_rows(tensors.words), Dtype::f32, pool),
      positions_(read_rows(tensors.positions), Dtype::f32, pool),
      segments_(read_rows(tensors.segments), Dtype::f32, pool),
      embedding_norm_(load_norm(tensors.embedding_norm)),
      cache_({.layers = 1,
              .heads = config.heads,
              .head_size = config.hidden_size / config.heads,
              .dtype = Dtype::f32}),
      attention_(pool, cache_, config.heads),
      input_(products_.precision().input),
      inner_(products_.precision().input) {
  for (const EncoderTensors::Layer& layer : tensors.layers) {
    throw_if_stopped(stop);
    layers_.push_back(load_layer(layer));
  }
}

Encoder::Norm Encoder::load_norm(const SavedLayer& norm) {
  return {.weight = all_floats(norm.weight), .bias = all_floats(norm.bias.value())};
}

Encoder::Layer Encoder::load_layer(const EncoderTensors::Layer& layer) {
  return {.query_key_value = {products_, cpu::stacked({read_rows(layer.query), read_rows(layer.key),
                                                       read_rows(layer.value)})},
          .attention_output = {products_, read_rows(layer.attention_output)},
          .attention_norm = load_norm(layer.attention_norm),
          .up = cpu::Linear::with_gelu(products_, read_rows(layer.up)),
          .down = {products_, read_rows(layer.down)},
          .output_norm = load_norm(layer.output_norm)};
}

void Encoder::run(std::span<const EncoderInput> texts, const OutputRequests& wanted,
                  OutputSink& sink, const std::stop_token& stop) {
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
  for (int asked = 0; asked < std::ssize(wanted.states); ++asked)
    sink.take_state(asked, std::span(hidden_.row(wanted.states[asked].row), hidden_.columns()));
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
      segment_of_row_.push_back(text.is_in_second_text(position) && config_.segment_kinds > 1 ? 1
                                                                                              : 0);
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
