#include "io/earlier_rollouts.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "io/rollout_row.h"
#include "io/verdicts.h"
#include "rollout/format_version.h"
#include "text/response_splitter.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

ResponseSplitter splitter_of(const Json& manifest) {
  SamplingOptions sampling;
  sampling.stop = manifest.value("/config/stop"_json_pointer, sampling.stop);
  sampling.stop_ids = manifest.value("/config/stop_id"_json_pointer, sampling.stop_ids);
  const fs::path folder = manifest.value("tokenizer_folder", manifest.value("model_folder", ""));
  std::error_code ignored;
  const bool has_tokenizer = !folder.empty() && fs::exists(folder / "tokenizer.json", ignored);
  return {has_tokenizer ? std::optional(Tokenizer(folder)) : std::nullopt, sampling};
}

class EarlierRollouts final : public FormatReader {
 public:
  EarlierRollouts(std::unique_ptr<FormatReader> rows, const Json& manifest)
      : rows_(std::move(rows)), splitter_(splitter_of(manifest)) {}

  bool next(std::string& json) override {
    const bool has_row = rows_->next(json);
    number_ = rows_->number();
    if (has_row) add_later_fields(json);
    return has_row;
  }

  bool is_ready() const override { return rows_->is_ready(); }

 private:
  void add_later_fields(std::string& json) const {
    // A damaged row is refused where it is parsed, with its place.
    Json row = Json::parse(json, nullptr, /*allow_exceptions=*/false);
    if (!row.contains("response") || !row["response"].is_string()) return;
    const std::string response = row["response"];
    const std::string text = splitter_.final_response(stored_sequence(row), response);
    rename_later_fields(row);
    if (text != response) row[final_response_field] = text;
    add_correct(row);
    json = dump_json(row);
  }

  std::unique_ptr<FormatReader> rows_;
  ResponseSplitter splitter_;
};

}  // namespace

std::unique_ptr<FormatReader> with_final_responses(std::unique_ptr<FormatReader> rows,
                                                   const fs::path& file) {
  const fs::path run_json = file.parent_path() / "run.json";
  if (file.filename() != "rollouts.jsonl" || !fs::exists(run_json)) return rows;
  const Json manifest = read_json_object(run_json);
  try {
    if (reward_version_of(manifest) > 1) return rows;
    return std::make_unique<EarlierRollouts>(std::move(rows), manifest);
  } catch (const Json::exception& error) {
    fail(ErrorCode::input, "{}: it is damaged ({})", run_json.string(), error.what());
  }
}

}  // namespace rollmark
