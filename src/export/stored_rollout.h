#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "rollmark/config.h"

namespace rollmark {

/// A line of rollouts.jsonl, or one that `score` printed.
struct StoredRollout {
  std::shared_ptr<const Json> row;
  /// Empty if the row has none.
  std::string id{};
  /// With the system message that the run added.
  std::vector<Message> prompt{};
  /// The assistant's turns, and the tools' between them.
  std::vector<Message> reply{};
  /// What an agent's requests gave the chat template beside the messages: JSON, by its column.
  std::map<std::string, std::string> template_columns{};
  std::string response{};
  std::string reference{};
  std::optional<double> reward{};
  /// It could not be generated or scored.
  bool has_failed = false;
  /// The model ended it, and no limit did.
  bool is_whole = true;
  /// A verifier did not find it right.
  bool is_wrong = false;
  /// Unset if it has failed, or has no verifier.
  std::optional<bool> correct{};
  /// See `DrawRecord`.
  double weight = 1;
};

/// Throws if the row is neither.
StoredRollout read_rollout(Json row, const DataOptions& columns);

}  // namespace rollmark
