#pragma once

#include <nlohmann/json.hpp>

#include "engine/embedded_engine.h"
#include "support/support.h"

namespace rollmark {

/// A random Llama whose token i spells the letter 'a' + i mod 26. Token 0 ends a response.
class TinyModel {
 public:
  static constexpr int vocabulary = 100;
  static constexpr int context = 200;
  /// In f32.
  static constexpr std::uint64_t page_bytes = std::uint64_t{2} * 2 * 2 * 16 * 16 * 4;

  TinyModel() {
    const nlohmann::json config = {
        {"model_type", "llama"},       {"vocab_size", vocabulary},
        {"hidden_size", 64},           {"intermediate_size", 96},
        {"num_hidden_layers", 2},      {"num_attention_heads", 4},
        {"num_key_value_heads", 2},    {"eos_token_id", 0},
        {"tie_word_embeddings", true}, {"max_position_embeddings", context}};
    folder_.write("config.json", config.dump());
    add("embed_tokens", {vocabulary, 64});
    add("norm", {64});
    add_layer("layers.0.");
    add_layer("layers.1.");
    const std::string header = header_.dump();
    const std::uint64_t length = header.size();
    folder_.write("model.safetensors",
                  std::string(reinterpret_cast<const char*>(&length), 8) + header + data_);
  }

  ModelConfig config() const { return read_model_config(folder_.path()); }
  Checkpoint checkpoint() const { return Checkpoint({folder_.path() / "model.safetensors"}); }

  std::unique_ptr<DecoderEngine> engine(const EngineOptions& options = {},
                                        std::shared_ptr<Device> device = nullptr) const {
    const auto letter = [](Token id) { return std::string(1, static_cast<char>('a' + id % 26)); };
    return make_embedded_engine(config(), checkpoint(), options, letter, {}, std::move(device));
  }

 private:
  void add_layer(const std::string& prefix) {
    add(prefix + "input_layernorm", {64});
    add(prefix + "post_attention_layernorm", {64});
    add(prefix + "self_attn.q_proj", {64, 64});
    add(prefix + "self_attn.k_proj", {32, 64});
    add(prefix + "self_attn.v_proj", {32, 64});
    add(prefix + "self_attn.o_proj", {64, 64});
    add(prefix + "mlp.gate_proj", {96, 64});
    add(prefix + "mlp.up_proj", {96, 64});
    add(prefix + "mlp.down_proj", {64, 96});
  }

  void add(const std::string& name, const Shape& shape) {
    const bool is_norm = shape.size() == 1;
    const auto values =
        normal_values(is_norm ? shape[0] : shape[0] * shape[1], header_.size(), is_norm ? 1 : 0.2F);
    const std::size_t start = data_.size();
    data_.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
    header_["model." + name + ".weight"] = {
        {"dtype", "F32"}, {"shape", shape}, {"data_offsets", {start, data_.size()}}};
  }

  TempFolder folder_;
  nlohmann::json header_;
  std::string data_;
};

}  // namespace rollmark
