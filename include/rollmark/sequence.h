#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace rollmark {

using Token = std::int32_t;

/// Who wrote a run of tokens. Only sampled tokens are trained on. `chat_template` also stands for
/// other given text in a response: a prefill, a solution to label, or a tool's turn read from a
/// stored row.
enum class Origin { prompt, sampled, chat_template, tool };

/// Token ids of one origin.
struct Segment {
  Origin origin = Origin::prompt;
  std::vector<Token> ids;
  /// One for each id of a sampled segment; otherwise empty. NaN where a server gave none.
  std::vector<float> logprobs{};
  /// If asked for, one for each sampled id: the raw log-probability of the likeliest token there.
  std::vector<float> best_logprobs{};
};

/// A stretch of a sequence as a trainer takes it. The four lists have one length.
struct TokenRecord {
  std::vector<Token> ids;
  /// 1 where the id was sampled, else 0.
  std::vector<int> loss_mask;
  /// All 1, since nothing is padded.
  std::vector<int> attention_mask;
  /// From 0 at the prompt's first id, rising by one.
  std::vector<int> positions;
};

/// The exact tokens of one rollout: prompt segments, then the response. Segments are immutable
/// and shared, so a copy is a cheap fork. Masks and positions are derived, so they cannot slip.
class Sequence {
 public:
  /// Throws if the log-probabilities do not match the ids, or a prompt follows the response.
  void append(Segment segment);

  const std::vector<std::shared_ptr<const Segment>>& segments() const { return segments_; }
  std::size_t size() const;

  std::vector<Token> ids() const;
  std::vector<Token> prompt_ids() const;
  std::vector<Token> response_ids() const;

  /// One for each response id: 1 where it was sampled, else 0.
  std::vector<int> loss_mask() const;
  /// One for each response id: its log-probability where it was sampled, else 0.
  std::vector<float> logprobs() const;

  enum class Part { prompt, response, whole };
  TokenRecord record(Part part) const;

 private:
  std::vector<std::shared_ptr<const Segment>> segments_;
};

}  // namespace rollmark
