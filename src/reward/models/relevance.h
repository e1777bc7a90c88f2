#pragma once

#include <future>
#include <map>
#include <mutex>

#include "reward/models/scorer.h"
#include "rollout/reward.h"

namespace rollmark {

/// Compares two texts by a BERT's pooled states. Thread-safe.
class Relevance {
 public:
  /// Takes the spec's model, and its settings `similarity` and `max_length`.
  Relevance(Spec& spec, Models& models);

  PendingScore start(const std::string& anchor, const std::string& response,
                     const Caller& caller) const;

  /// For `RewardTraits`. Version 1 took the mean of every model.
  int changed_in() const { return pooling_ == Pooling::mean ? 1 : 2; }

 private:
  struct Embedding {
    std::shared_future<std::vector<float>> values;
    /// Before any cut.
    std::size_t tokens;
  };

  Embedding embed(const std::string& text, const Caller& caller) const;
  Embedding embed_anchor(const std::string& text, const Caller& caller) const;

  Scorer scorer_;
  EncoderMarks marks_;
  Pooling pooling_;
  bool is_cosine_;

  mutable std::mutex mutex_;
  /// The last few, since the responses to one prompt come together.
  mutable std::map<std::string, Embedding> anchors_;
};

}  // namespace rollmark
