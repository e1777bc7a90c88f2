#pragma once

#include <memory>

#include "hub/model_source.h"
#include "remote/server_pool.h"
#include "reward/models.h"

namespace rollmark {

/// A reward model of any family on servers. It has no tensors.
class ServedModel final : public Model {
 public:
  ServedModel(const ModelSource& source, Tokenizer tokenizer, const ServerOptions& server,
              HeadScope scope, const ModelSource::Note& note);

  /// Checks the servers, once. It has no evaluator before that.
  void connect(const std::stop_token& stop);

  const ModelInfo& info() const override { return info_; }
  Evaluator& evaluator() override { return *head_; }

  Shape shape_of(const std::string& /*tensor*/) const override { return {}; }
  std::vector<float> tensor(const std::string& /*name*/, const Shape& /*shape*/) const override {
    refuse();
  }
  std::vector<float> output_row(Token /*id*/) const override { refuse(); }
  Pooling pooling() const override { refuse(); }
  Engine& engine() override { refuse(); }
  std::future<std::vector<float>> next_logprobs(std::vector<Token> /*tokens*/,
                                                std::vector<Token> /*candidates*/,
                                                const Caller& /*caller*/) override {
    refuse();
  }

 private:
  [[noreturn]] void refuse() const;

  ModelInfo info_;
  Tokenizer tokenizer_;
  ServerKind kind_;
  HeadScope scope_;
  ServerPool::Options options_;
  std::unique_ptr<Evaluator> head_;
};

}  // namespace rollmark
