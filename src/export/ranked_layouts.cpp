// The layouts that choose among a problem's rollouts by their rewards.
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "base/fail.h"
#include "base/strings.h"
#include "export/layout.h"
#include "rollout/messages.h"

namespace rollmark {
namespace {

using Type = OutputColumn::Type;

/// Best first, without failed rollouts or repeats.
std::vector<StoredRollout> ranked(std::vector<StoredRollout> group) {
  std::erase_if(group, [](const StoredRollout& rollout) { return rollout.has_failed; });
  // Of two equal replies, the one that the model ended comes first.
  std::ranges::stable_sort(group, std::greater(), [](const StoredRollout& rollout) {
    return std::pair(rollout.reward, rollout.is_whole);
  });
  std::unordered_set<std::string> seen;
  std::erase_if(group, [&seen](const StoredRollout& rollout) {
    return !seen.insert(dump_json(messages_to_json(rollout.reply))).second;
  });
  return group;
}

void require_reward(const StoredRollout& rollout) {
  if (rollout.reward || rollout.has_failed) return;
  fail(ErrorCode::input, "the row has no reward. Export what rollmark score prints for it.");
}

/// Writes conversations as TRL's trainers read them.
class ChatLayout : public Layout {
 public:
  ChatLayout(const ExportOptions& given, const Json& template_columns)
      : options(given), template_columns_(given.plain_text ? Json::object() : template_columns) {}

  void survey(const StoredRollout& rollout) override {
    if (options.plain_text && (rollout.reply.size() > 1 || rollout.prompt.size() > 1)) {
      fail(ErrorCode::input,
           "the conversation has a system message or further turns. Remove --plain-text.");
    }
    // Every row has the same columns.
    for (const auto& [name, value] : rollout.template_columns) {
      if (!options.plain_text) template_columns_.emplace(name, nullptr);
    }
    for (const auto* messages : {&rollout.prompt, &rollout.reply}) {
      for (const Message& message : *messages) has_other_fields_ |= !message.other_fields.empty();
    }
  }

  std::vector<OutputColumn> columns(const Json& row) const override {
    std::vector<OutputColumn> columns;
    for (const auto& [name, value] : row.items()) {
      Type type = value.is_string() ? Type::text : Type::number;
      if (value.is_array()) type = has_other_fields_ ? Type::json : Type::message;
      if (template_columns_.contains(name)) type = Type::json;
      columns.push_back({name, type, value.is_array()});
    }
    return columns;
  }

 protected:
  Json turns(const std::vector<Message>& messages) const {
    return options.plain_text ? Json(prompt_text(messages)) : messages_to_json(messages);
  }

  Json row_for(const StoredRollout& rollout) const {
    Json row = {{"id", rollout.id}, {"prompt", turns(rollout.prompt)}};
    row.update(template_columns_);
    for (const auto& [name, value] : rollout.template_columns) {
      if (!options.plain_text) row[name] = parse_json(value);
    }
    return row;
  }

  std::vector<StoredRollout> candidates(std::vector<StoredRollout> group) {
    const std::int64_t failed = std::ranges::count_if(group, &StoredRollout::has_failed);
    const std::int64_t size = std::ssize(group);
    group = ranked(std::move(group));
    leave_out("failed", failed);
    leave_out("repeated", size - failed - std::ssize(group));
    return group;
  }

  /// Why a model should not learn from a rollout. Empty if it may.
  std::string_view objection_to(const StoredRollout& rollout) const {
    if (!rollout.is_whole) return "cut off";
    if (trimmed(rollout.response).empty()) return "empty";
    if (options.min_reward) return rollout.reward < options.min_reward ? "below --min-reward" : "";
    return rollout.is_wrong ? "wrong" : "";
  }

  void leave_out(std::string_view reason, std::int64_t count = 1) {
    if (count > 0) left_out[std::string(reason)] += count;
  }

  ExportOptions options;

 private:
  Json template_columns_;
  bool has_other_fields_ = false;
};

class Sft final : public ChatLayout {
 public:
  using ChatLayout::ChatLayout;

  void survey(const StoredRollout& rollout) override {
    if (options.min_reward || !rollout.row->contains("response_ids")) require_reward(rollout);
    ChatLayout::survey(rollout);
  }

  std::vector<Json> rows_of(std::vector<StoredRollout> group) override {
    std::vector<Json> rows;
    for (const StoredRollout& rollout : candidates(std::move(group))) {
      std::string_view reason = objection_to(rollout);
      if (reason.empty() && std::ssize(rows) == options.per_problem) reason = "past --per-problem";
      if (!reason.empty()) {
        leave_out(reason);
        continue;
      }
      Json& row = rows.emplace_back(row_for(rollout));
      row["completion"] = turns(rollout.reply);
      row["reward"] = number_or_null(rollout.reward);
    }
    return rows;
  }

  const char* why_empty() const override {
    return "An example must end by itself, and be correct or reach --min-reward. Run with a larger "
           "--n or --max-tokens, or lower that.";
  }
};

class Preference final : public ChatLayout {
 public:
  using ChatLayout::ChatLayout;

  void survey(const StoredRollout& rollout) override {
    require_reward(rollout);
    ChatLayout::survey(rollout);
  }

  /// The best against the worst, the second best against the second worst, and so on.
  std::vector<Json> rows_of(std::vector<StoredRollout> group) override {
    const std::vector<StoredRollout> order = candidates(std::move(group));
    std::vector<Json> rows;
    auto rejected = order.rbegin();
    for (const StoredRollout& chosen : order) {
      if (!objection_to(chosen).empty()) continue;
      const double margin = *chosen.reward - *rejected->reward;
      if (margin <= 0 || margin < options.min_margin) break;
      Json& row = rows.emplace_back(row_for(chosen));
      row["chosen"] = turns(chosen.reply);
      row["rejected"] = turns(rejected->reply);
      row["score_chosen"] = *chosen.reward;
      row["score_rejected"] = *rejected->reward;
      ++rejected;
      if (std::ssize(rows) == options.per_problem.value_or(1)) break;
    }
    leave_out("in no pair", std::ssize(order) - 2 * std::ssize(rows));
    return rows;
  }

  const char* why_empty() const override {
    return "A pair needs two rewards of one problem that differ, and the better rollout must be "
           "correct and end by itself. Lower --min-margin or --min-reward, or run with a larger "
           "--n or "
           "--max-tokens.";
  }
};

class Apo final : public Layout {
 public:
  void survey(const StoredRollout& rollout) override { require_reward(rollout); }

  std::vector<Json> rows_of(std::vector<StoredRollout> group) override {
    constexpr std::string_view separator = "<sep>";
    const std::string id = group[0].id;
    const std::string query = dialogue_text(group[0].prompt) + "\n\nAssistant: ";
    Json texts = Json::array();
    Json scores = Json::array();
    for (const StoredRollout& rollout : ranked(std::move(group))) {
      // APO splits a text at its only separator.
      if ((query + rollout.response).find(separator) != std::string::npos) continue;
      texts.push_back(fmt::format("{}{}{}", query, separator, rollout.response));
      scores.push_back(*rollout.reward);
    }
    std::vector<Json> rows;
    if (!scores.empty() && scores.front() != scores.back())
      rows.push_back({{"query_id", id}, {"text", texts}, {"scores", scores}});
    return rows;
  }

  std::vector<OutputColumn> columns(const Json& /*row*/) const override {
    return {{"query_id"}, {"text", Type::text, true}, {"scores", Type::number, true}};
  }

  const char* why_empty() const override {
    return "A row needs two rewards of one problem that differ. Run with a larger --n.";
  }
};

}  // namespace

std::unique_ptr<Layout> sft_layout(const ExportOptions& options, const Json& template_columns) {
  return std::make_unique<Sft>(options, template_columns);
}

std::unique_ptr<Layout> preference_layout(const ExportOptions& options,
                                          const Json& template_columns) {
  return std::make_unique<Preference>(options, template_columns);
}

std::unique_ptr<Layout> apo_layout() { return std::make_unique<Apo>(); }

}  // namespace rollmark
