// The layouts that have one row for each rollout.
#include <nlohmann/json.hpp>
#include <set>

#include "base/fail.h"
#include "export/layout.h"
#include "export/token_batch.h"
#include "io/columns.h"
#include "io/rollout_row.h"
#include "rollout/messages.h"

namespace rollmark {
namespace {

using Type = OutputColumn::Type;

class RolloutLayout : public Layout {
 public:
  std::vector<Json> rows_of(std::vector<StoredRollout> group) final {
    std::vector<Json> rows;
    for (const StoredRollout& rollout : group) {
      if (Json row = row_of(rollout); !row.is_null()) rows.push_back(std::move(row));
    }
    return rows;
  }

 private:
  /// Null leaves the rollout out.
  virtual Json row_of(const StoredRollout& rollout) const = 0;
};

class Stepwise final : public RolloutLayout {
 public:
  void survey(const StoredRollout& rollout) override {
    const Json steps = rollout.row->value("steps", Json());
    const Json labels = rollout.row->value("labels", Json());
    if (rollout.has_failed) return;
    if (labels.is_array() && std::ranges::all_of(labels, &Json::is_boolean) && steps.is_array() &&
        std::ranges::all_of(steps, &Json::is_string) &&
        (labels.empty() || labels.size() == steps.size()))
      return;
    fail(ErrorCode::input,
         "the row has no labelled steps. Give a folder of rollmark label, or of mcts with no "
         "guide.");
  }

  std::vector<OutputColumn> columns(const Json& /*row*/) const override {
    return {{"id"}, {"prompt"}, {"completions", Type::text, true}, {"labels", Type::truth, true}};
  }

  const char* why_empty() const override { return "None has a labelled step. Resume the run."; }

 private:
  Json row_of(const StoredRollout& rollout) const override {
    const Json& row = *rollout.row;
    if (rollout.has_failed || row["labels"].empty()) return nullptr;
    return {{"id", rollout.id},
            {"prompt", prompt_text(rollout.prompt)},
            {"completions", row["steps"]},
            {"labels", row["labels"]}};
  }
};

class Verl final : public RolloutLayout {
 public:
  explicit Verl(Token pad_id) : pad_id_(pad_id) {}

  void survey(const StoredRollout& rollout) override {
    if (!rollout.has_failed) batch_.measure(*rollout.row);
  }

  std::vector<OutputColumn> columns(const Json& row) const override {
    std::vector<OutputColumn> columns{{"uid"}};
    for (const auto& [name, list] : row.items()) {
      if (!list.is_array()) continue;
      const bool has_integers = !list.empty() && list[0].is_number_integer();
      columns.push_back({name, has_integers ? Type::integer : Type::number, true});
    }
    return columns;
  }

 private:
  static Json to_json(const std::vector<float>& values) { return floats_to_json(values); }
  static Json to_json(const std::vector<std::int64_t>& values) { return values; }

  Json row_of(const StoredRollout& rollout) const override {
    if (rollout.has_failed) return nullptr;
    Json row = {{"uid", rollout.id}};
    for (const auto& [name, values] : batch_.padded(*rollout.row, pad_id_))
      row[name] = std::visit([](const auto& list) { return to_json(list); }, values);
    return row;
  }

  Token pad_id_;
  TokenBatch batch_;
};

class SummaryTable final : public RolloutLayout {
 public:
  void survey(const StoredRollout& rollout) override {
    const Json scores = scores_of(rollout);
    for (const auto& [name, score] : scores.items()) names_.insert(name);
    // One changed reward changes the advantages of its whole group.
    has_advantages_ &= member(*rollout.row, stale_advantage_field) != true;
    if (names_.size() > 1000)
      fail(ErrorCode::input, "the rows have over 1000 scores. Remove some.");
  }

  std::vector<OutputColumn> columns(const Json& row) const override {
    std::vector<OutputColumn> columns;
    for (const auto& [name, value] : row.items()) columns.push_back({name});
    return columns;
  }

 private:
  static Json scores_of(const StoredRollout& rollout) {
    const Json scores = rollout.row->value("scores", Json());
    return scores.is_object() ? scores : Json::object();
  }

  static Json member(const Json& object, const std::string& key) {
    return object.contains(key) ? object[key] : Json();
  }

  static Json cell(const Json& object, const std::string& key) {
    const Json value = member(object, key);
    return value.is_null() || value.is_number() ? value : Json(text_of(value));
  }

  Json row_of(const StoredRollout& rollout) const override {
    const Json& fields = *rollout.row;
    Json row = {{"id", rollout.id}};
    for (const char* key : {"sample", "reward", "advantage"}) row[key] = cell(fields, key);
    if (!has_advantages_) row["advantage"] = nullptr;
    const Json scores = scores_of(rollout);
    Json answer;
    Json error = cell(fields, "error");
    for (const std::string& name : names_) {
      const Json score = member(scores, name);
      row["score_" + name] = cell(score, "value");
      if (answer.is_null()) answer = cell(score, "answer");
      if (error.is_null() && member(score, "status") == "error") error = cell(score, "reason");
    }
    row["answer"] = answer;
    row["reference"] = rollout.reference;
    row["finish_reason"] = cell(fields, "finish_reason");
    const Json ids = member(fields, "response_ids");
    row["tokens"] = ids.is_array() ? Json(ids.size()) : Json();
    row["error"] = error;
    row["prompt"] = prompt_text(rollout.prompt);
    row["response"] = rollout.response;
    return row;
  }

  std::set<std::string> names_;
  bool has_advantages_ = true;
};

}  // namespace

std::unique_ptr<Layout> stepwise_layout() { return std::make_unique<Stepwise>(); }

std::unique_ptr<Layout> verl_layout(Token pad_id) { return std::make_unique<Verl>(pad_id); }

std::unique_ptr<Layout> summary_layout() { return std::make_unique<SummaryTable>(); }

}  // namespace rollmark
