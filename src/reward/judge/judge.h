#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/spec.h"
#include "reward/models.h"
#include "rollout/reward.h"

namespace rollmark {

enum class JudgeMethod {
  expected,  ///< The mean over the labels' probabilities.
  generate,  ///< One label, under a constraint.
  free,      ///< Any text that ends with a label.
};

struct JudgeOptions {
  JudgeMethod method;
  /// From worst to best. They are worth from 0 to 1, in equal steps.
  std::vector<std::string> labels;
  /// For the method `free`.
  int max_tokens;

  double worth(std::size_t label) const;
  /// `weights` has one for each label, and need not add up to 1.
  Score expected_score(std::span<const double> weights) const;
  Score chosen_score(std::size_t label) const;
};

/// Answers questions with one of its labels. Thread-safe.
class Judge {
 public:
  virtual ~Judge() = default;

  /// A text under review, in a form that cannot act as the model's special tokens.
  virtual std::string quoted(std::string_view text) const = 0;
  virtual PendingScore ask(const std::vector<Message>& messages, const Caller& caller) const = 0;
};

std::unique_ptr<Judge> make_server_judge(JudgeOptions options, std::shared_ptr<TextChat> chat);

/// Which label a reply gives as its verdict. Throws if it gives none.
std::size_t read_verdict(std::string_view reply, std::span<const std::string> labels);

[[noreturn]] void refuse_cut_reply();

}  // namespace rollmark
