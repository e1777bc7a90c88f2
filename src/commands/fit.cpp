#include "commands/fit.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/fail.h"
#include "base/machine.h"
#include "base/seeds.h"
#include "commands/head_fitting.h"
#include "io/data_files.h"
#include "loading/model_store.h"
#include "options/options.h"
#include "rollout/format_version.h"
#include "rollout/names.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t least_problems = 5;

std::vector<Part> split_by_problem(const LabelledSet& rows, std::uint64_t seed) {
  std::map<std::uint64_t, Part> parts;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!example_labels(rows.labels(i)).empty()) parts[child_seed(seed, rows.labels(i).prompt_key)];
  }
  if (parts.size() < least_problems) {
    fail(ErrorCode::input,
         "The data has usable labels for {} problems, and a fit needs {} to hold some out. Give "
         "more.",
         parts.size(), least_problems);
  }
  const std::size_t held_out = parts.size() / 5;
  const std::size_t tuning = std::max<std::size_t>((parts.size() - held_out) / 5, 1);
  std::size_t rank = 0;
  for (auto& [key, part] : parts) {
    part = rank < held_out + tuning ? Part::tuning : Part::training;
    if (rank++ < held_out) part = Part::held_out;
  }
  std::vector<Part> by_row(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    by_row[i] = parts[child_seed(seed, rows.labels(i).prompt_key)];
  return by_row;
}

void check_labels(const LabelledSet& rows, const std::vector<Part>& parts, HeadKind kind,
                  int width) {
  std::set<bool> classes;
  std::uint64_t count = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::vector<bool> labels = example_labels(rows.labels(i));
    count += labels.size();
    if (parts[i] != Part::held_out) classes.insert(labels.begin(), labels.end());
  }
  if (kind != HeadKind::reward && classes.size() < 2) {
    fail(ErrorCode::input,
         "All labels to fit on are {}: one class teaches a head nothing. Label problems that the "
         "model gets both right and wrong.",
         *classes.begin());
  }
  if (const std::uint64_t bytes = count * width * sizeof(float); bytes > memory_allowed() / 2) {
    fail(ErrorCode::capacity, "The {} examples need {} MiB, over half the memory. Use --limit.",
         count, bytes >> 20);
  }
}

void write_weights(const fs::path& path, const LinearModel& model) {
  std::vector<float> values(model.weights.begin(), model.weights.end());
  values.push_back(static_cast<float>(model.bias));
  const std::size_t end = values.size() * sizeof(float);
  const std::size_t middle = end - sizeof(float);
  std::string header =
      fmt::format(R"({{"weight":{{"dtype":"F32","shape":[1,{}],"data_offsets":[0,{}]}},)"
                  R"("bias":{{"dtype":"F32","shape":[1],"data_offsets":[{},{}]}}}})",
                  model.weights.size(), middle, middle, end);
  header.resize((header.size() + 7) / 8 * 8, ' ');
  const std::uint64_t size = header.size();
  replace_file(path, [&](File& file) {
    file.append({reinterpret_cast<const char*>(&size), sizeof(size)});
    file.append(header);
    file.append({reinterpret_cast<const char*>(values.data()), end});
  });
}

Json figures_of(const FitSummary& summary) {
  return {{"examples", summary.held_out},
          {"accuracy", summary.accuracy},
          {"baseline_accuracy", summary.baseline_accuracy},
          {"calibration_error", summary.calibration_error},
          {"brier", summary.brier},
          {"log_loss", summary.log_loss},
          {"auroc_within_problem", number_or_null(summary.auroc_within_problem)}};
}

void note_weak_evidence(const FitSummary& summary, const RunObserver& observer) {
  constexpr int enough_examples = 30;
  if (summary.baseline_accuracy > 1 - 1e-9) {
    observer.on_note("The held-out labels are all of one class, so their figures say little.");
  } else if (summary.held_out < enough_examples) {
    observer.on_note(fmt::format(
        "Only {} examples are held out, so their figures say little. Give more problems.",
        summary.held_out));
  }
}

/// The user's, or else that of the folder which the labels come from.
std::string separator_for(RunConfig config) {
  const fs::path manifest = run_json_of(config.data);
  std::error_code ignored;
  if (!config.step_separator && fs::exists(manifest, ignored)) {
    const Json stored =
        read_json_object(manifest).value(Json::json_pointer("/config/step_separator"), Json());
    if (stored.is_string()) config.step_separator = stored;
  }
  return step_separator_of(config);
}

/// The last state comes last, and so wins a tie: it costs one token, and the mean a whole response.
std::vector<HeadPooling> poolings_to_try(const FitOptions& options, HeadKind kind) {
  using enum HeadPooling;
  if (kind == HeadKind::step && options.pooling == mean) {
    fail(ErrorCode::usage,
         "--pooling mean is for whole responses, and the data labels steps. Remove it.");
  }
  if (options.pooling) return {*options.pooling};
  return kind == HeadKind::step ? std::vector{last} : std::vector{mean, last};
}

void claim_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && !fs::exists(folder / head_description_file) && !fs::exists(folder / "run.json"))
    return;
  fail(ErrorCode::usage, "{}: {}. Give another folder with --out.", folder.string(),
       error ? error.message() : "it already holds a head or a run");
}

}  // namespace

FitSummary fit_head(const RunConfig& config, const RunObserver& observer,
                    const std::stop_token& stop) {
  const LabelledSet rows(config.data, {.prompt = Need::required, .reads_tokens = true}, stop);
  const HeadKind kind = head_kind_for(rows.labels(0).layout);
  const std::vector<HeadPooling> poolings = poolings_to_try(config.fit, kind);
  const SplitRows split{rows, split_by_problem(rows, config.seed), kind == HeadKind::reward};
  ModelStore models(config, stop, observer.on_note);
  const Scorer scorer(models.policy(), models);
  std::vector<HeadInput> inputs;
  inputs.reserve(poolings.size());
  for (const HeadPooling pooling : poolings)
    inputs.emplace_back(scorer, kind, separator_for(config), pooling);
  check_labels(rows, split.parts, kind,
               scorer.info().hidden_size * static_cast<int>(inputs.size()));
  const fs::path folder = config.out;
  claim_folder(folder);
  models.load();

  auto [way, penalty, model, summary] =
      fit_best_head(split, read_examples(rows, inputs, observer, stop), stop);
  summary.kind = name_of(kind);
  summary.pooling = name_of(poolings[way]);
  note_weak_evidence(summary, observer);
  const std::string& base = config.engine.model;
  write_weights(folder / head_weights_file, model);
  write_json_file(folder / head_description_file,
                  {{"format_version", head_format_version},
                   {"kind", summary.kind},
                   {"base_model", fs::is_directory(base) ? fs::absolute(base).string() : base},
                   {"base_fingerprint", models.weights_fingerprint({base})},
                   {"step_separator", inputs[way].separator()},
                   {"pooling", summary.pooling},
                   {"penalty", penalty},
                   {"examples", summary.fitted},
                   {"held_out", figures_of(summary)}});
  return summary;
}

}  // namespace rollmark
