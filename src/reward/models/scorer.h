#pragma once

#include <future>
#include <string_view>
#include <vector>

#include "base/spec.h"
#include "reward/models.h"
#include "rollmark/trajectory.h"

namespace rollmark {

/// A model as one reward uses it: with a tokenizer, and a limit on the length of its input.
class Scorer {
 public:
  /// Takes the spec's model, and its settings `tokenizer`, `template` and `device`.
  Scorer(Spec& spec, Models& models);
  Scorer(const ModelName& name, Models& models);
  /// As the first, but the setting `server` may say where the model and its head run.
  Scorer(Spec& spec, Models& models, HeadScope scope);

  /// Sets the limit from the setting `max_length`. The model's own bounds the fallback.
  void take_limit(Spec& spec, std::optional<int> fallback = {});

  Model& model() const { return *model_; }
  const ModelInfo& info() const { return model_->info(); }
  const ChatFormat& chat() const { return text_->chat; }
  const Quoting& quoting() const { return quoting_; }
  Quoting& quoting() { return quoting_; }
  int limit() const { return limit_; }

  /// These throw, and say that `user` needs what the model lacks.
  void require_text_writer(std::string_view user) const;
  void require_template(std::string_view user) const;

  /// The id of `bos_token` or the like, if the tokenizer has it.
  std::optional<Token> special_id(const char* key) const;

  /// Reads each position, also in a text beyond the limit: there the model sees the text's start
  /// and what comes before the position. The readout must give one output for each position.
  std::future<std::vector<float>> read_all(const EvaluateRequest& request) const;

  /// The mean of the states that `read_all` would give.
  std::future<std::vector<float>> read_mean(EvaluateRequest request) const;

  /// Says in a score that its input, of so many tokens, was cut.
  void note_cut(std::size_t tokens, std::string_view dropped, Score& score) const;

 private:
  Scorer(Model& model, const ModelName& name, Models& models);

  EvaluateRequest window_at(const EvaluateRequest& whole, std::size_t first_read) const;

  Model* model_;
  const ModelText* text_;
  Quoting quoting_;
  int limit_;
};

/// BERT's marks before and after a text.
struct EncoderMarks {
  explicit EncoderMarks(const Scorer& scorer);

  Token start;
  Token separator;
};

void keep_last(std::vector<Token>& tokens, int count);
void append(std::vector<Token>& tokens, const std::vector<Token>& more);
std::vector<int> all_positions(const std::vector<Token>& tokens);

}  // namespace rollmark
