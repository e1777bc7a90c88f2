// The layout that gives the input's rows back, each with its pass rate.
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "export/layout.h"
#include "io/columns.h"
#include "io/rollout_row.h"
#include "io/verdicts.h"

namespace rollmark {
namespace {

class Problems final : public Layout {
 public:
  Problems(const ExportOptions& options, const DataOptions& data, InputNames names)
      : options_(options), data_(data), names_(std::move(names)) {}

  void survey(const StoredRollout& rollout) override {
    has_verdicts_ |= rollout.correct.has_value();
  }

  std::vector<Json> rows_of(std::vector<StoredRollout> group) override {
    std::erase_if(group, [](const StoredRollout& one) { return !is_last_part(*one.row); });
    double right = 0;
    double wrong = 0;
    for (const StoredRollout& one : group) {
      if (one.correct) (*one.correct ? right : wrong) += one.weight;
    }
    if (right + wrong == 0) return leave_out("problems with no verdict");
    const double rate = right / (right + wrong);
    if (rate < options_.min_pass_rate) return leave_out("problems below --min-pass-rate");
    if (rate > options_.max_pass_rate) return leave_out("problems above --max-pass-rate");
    std::vector<Json> rows(1, with_input_names(shared_columns(group)));
    rows[0]["pass_rate"] = rate;
    return rows;
  }

  std::vector<OutputColumn> columns(const Json& /*row*/) const override { return {}; }

  const char* why_empty() const override {
    return has_verdicts_ ? "Widen the range of pass rates."
                         : "A pass rate needs a verifier. Score the run with one.";
  }

 private:
  std::vector<Json> leave_out(const char* reason) {
    ++left_out[reason];
    return {};
  }

  Json columns_of(const Json& row) const {
    if (is_stored_rollout(row)) return problem_columns_of(row);
    Json columns = row;
    for (const Column& column : candidate_columns(row, Meaning::response, data_.response_field))
      columns.erase(column.name);
    for (const char* key : {"reward", "scores", correct_field}) columns.erase(key);
    return columns;
  }

  /// A column that differs within the group, such as a label, is a response's and not the
  /// problem's.
  Json shared_columns(const std::vector<StoredRollout>& group) const {
    Json shared = columns_of(*group.front().row);
    for (const StoredRollout& rollout : group) {
      Json same = Json::object();
      for (auto& [name, value] : shared.items()) {
        const auto own = rollout.row->find(name);
        if (own != rollout.row->end() && *own == value) same[name] = std::move(value);
      }
      shared = std::move(same);
    }
    return shared;
  }

  Json with_input_names(const Json& columns) const {
    Json row = Json::object();
    for (const auto& [name, value] : columns.items()) {
      // Such a prompt's text is only what its ids spell, and would be used in their place.
      if (name == "prompt" && columns.contains("prompt_ids")) continue;
      const std::string& own = names_.contains(name) ? names_.at(name) : name;
      if (!own.empty() && (name != "reference" || !value.is_null())) row[own] = value;
    }
    return row;
  }

  const ExportOptions& options_;
  const DataOptions& data_;
  InputNames names_;
  bool has_verdicts_ = false;
};

}  // namespace

std::unique_ptr<Layout> problems_layout(const ExportOptions& options, const DataOptions& data,
                                        InputNames names) {
  return std::make_unique<Problems>(options, data, std::move(names));
}

}  // namespace rollmark
