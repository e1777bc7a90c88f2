// What rewards need from outside: models, tokenizers, files and servers.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rollmark/config.h"
#include "rollout/encoder_head.h"
#include "rollout/evaluator.h"
#include "rollout/text_chat.h"
#include "text/chat_format.h"
#include "text/quoting.h"

namespace rollmark {

/// What the config of a model that OpenRLHF trained says of its head.
struct ValueHead {
  /// Empty if the config does not name it.
  std::string name;
  /// Of the rewards on the evaluation set.
  double mean = 0;
  double deviation = 1;
};

/// How an encoder's states become one embedding.
enum class Pooling { mean, max, first_token, last_token };

struct ModelInfo {
  std::string name;
  /// Its class in transformers, if the config names one.
  std::string architecture;
  bool is_encoder = false;
  bool writes_text = false;
  int hidden_size = 0;
  int vocabulary_size = 0;
  int max_context = 0;
  std::optional<Token> pad_id{};
  std::vector<Token> end_tokens{};
  std::optional<ValueHead> value_head{};
  EncoderHead encoder_head{};
  /// A classifier's, in order, if the config names them.
  std::vector<std::string> labels{};
  /// A server runs it and its head, so its "states" are the head's outputs.
  bool is_served = false;
  /// Its device runs the head of a request, so that no state has to leave it.
  bool runs_heads = false;
};

/// A checkpoint. Its body is loaded once all rewards have been checked, and before any is used.
class Model {
 public:
  using Shape = std::vector<std::int64_t>;

  virtual ~Model() = default;

  virtual const ModelInfo& info() const = 0;
  /// Empty if there is no such tensor.
  virtual Shape shape_of(const std::string& tensor) const = 0;
  virtual std::vector<float> tensor(const std::string& name, const Shape& shape) const = 0;
  /// The weights that give a token's logit. Only for a model that writes text.
  virtual std::vector<float> output_row(Token id) const = 0;

  /// That of its sentence-transformers files, or else the mean. Throws if they ask for another.
  virtual Pooling pooling() const = 0;

  virtual Evaluator& evaluator() = 0;
  /// Only for a model that writes text.
  virtual Engine& engine() = 0;
  /// The log-probability of each candidate as the next token. Only for a model that writes text.
  virtual std::future<std::vector<float>> next_logprobs(std::vector<Token> tokens,
                                                        std::vector<Token> candidates,
                                                        const Caller& caller) = 0;
};

/// How a model's input is written.
struct ModelText {
  ChatFormat chat;
  Quoting quoting;
  /// The tokenizer's own limit.
  std::optional<int> max_length;
};

/// Names a model. An empty `tokenizer` or `chat_template` is the model's own, and an empty
/// `device` is the command's.
struct ModelName {
  std::string model;
  std::string tokenizer{};
  std::string chat_template{};
  std::string device{};
};

/// Gives each model once for each device, however often it is named. What it gives lives as long as
/// it does.
class Models {
 public:
  virtual ~Models() = default;

  virtual Model& model(const ModelName& name) = 0;
  /// A reward model on servers. Only its config is read here.
  virtual Model& served_model(const ModelName& name, const ServerOptions& server,
                              HeadScope scope) = 0;
  virtual const ModelText& text(const ModelName& name) = 0;
  /// The model that wrote the responses. Its name is empty if that is not known.
  virtual const ModelName& policy() const = 0;

  /// The content of a file that shapes the scores.
  virtual std::string file(const std::string& path) = 0;
  /// A tensor in a safetensors file that shapes the scores.
  virtual std::vector<float> tensor(const std::string& path, const std::string& name,
                                    const Model::Shape& shape) = 0;
  /// Equal for models whose weight files are equal.
  virtual std::string weights_fingerprint(const ModelName& name) = 0;
  /// The same for a model that has been asked for. Empty for any other, such as one on a server.
  virtual std::string stored_weights_fingerprint(const std::string& model) const = 0;
  virtual std::unique_ptr<TextChat> connect(const ChatServer& server) = 0;
};

}  // namespace rollmark
