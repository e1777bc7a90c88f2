#include "commands/fit.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/fail.h"
#include "base/machine.h"
#include "base/seeds.h"
#include "commands/head_examples.h"
#include "io/data_files.h"
#include "loading/model_store.h"
#include "metrics/calibration_error.h"
#include "metrics/logistic.h"
#include "options/options.h"
#include "rollout/format_version.h"
#include "rollout/names.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t least_problems = 5;
constexpr std::array penalties{10.0, 1.0, 0.1, 0.01, 0.001};

/// A fifth of the problems are held out. A fifth of the rest choose the penalty, and then join it.
enum class Part { held_out, tuning, training };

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

using Examples = std::vector<const Example*>;

Examples examples_in(const std::vector<std::vector<Example>>& by_row,
                     const std::vector<Part>& parts, const std::set<Part>& wanted) {
  Examples chosen;
  for (std::size_t i = 0; i < by_row.size(); ++i) {
    if (!wanted.contains(parts[i])) continue;
    for (const Example& example : by_row[i]) chosen.push_back(&example);
  }
  return chosen;
}

double best_penalty(const Examples& training, const Examples& tuning, bool has_bias,
                    const std::stop_token& stop) {
  std::pair best(HUGE_VAL, penalties[0]);
  for (const double penalty : penalties) {
    const double loss = mean_log_loss(fit_logistic(training, penalty, has_bias, stop), tuning);
    if (loss > best.first) break;
    best = {loss, penalty};
  }
  return best.second;
}

void measure(const LinearModel& model, const Examples& held_out, bool is_pairs,
             FitSummary& summary) {
  std::vector<Bin> bins(10);
  const std::vector<double> edges = bin_edges({}, 10, Binning::uniform);
  const auto count = static_cast<double>(held_out.size());
  double true_share = 0;
  for (const Example* example : held_out) {
    const double chance = sigmoid(model(example->features));
    const double is_right = chance == 0.5 ? 0.5 : ((chance > 0.5) == example->label ? 1 : 0);
    summary.accuracy += is_right / count;
    summary.brier += std::pow(chance - (example->label ? 1 : 0), 2) / count;
    true_share += (example->label ? 1 : 0) / count;
    bins[bin_of(chance, edges)].add(chance, example->label);
    // A pair is as likely to come in the other order.
    if (is_pairs) bins[bin_of(1 - chance, edges)].add(1 - chance, false);
  }
  summary.held_out = std::ssize(held_out);
  summary.baseline_accuracy = is_pairs ? 0.5 : std::max(true_share, 1 - true_share);
  summary.calibration_error = calibration_error(bins).value().expected;
  summary.log_loss = mean_log_loss(model, held_out);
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
          {"log_loss", summary.log_loss}};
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
  const std::vector<Part> parts = split_by_problem(rows, config.seed);
  ModelStore models(config, stop, observer.on_note);
  const HeadInput input(Scorer(models.policy(), models), kind, separator_for(config));
  check_labels(rows, parts, kind, input.scorer().info().hidden_size);
  const fs::path folder = config.out;
  claim_folder(folder);
  models.load();

  using enum Part;
  const auto by_row = read_examples(rows, input, observer, stop);
  const bool is_pairs = kind == HeadKind::reward;
  const double penalty = best_penalty(examples_in(by_row, parts, {training}),
                                      examples_in(by_row, parts, {tuning}), !is_pairs, stop);
  const Examples fitted = examples_in(by_row, parts, {training, tuning});
  const LinearModel model = fit_logistic(fitted, penalty, !is_pairs, stop);
  FitSummary summary{.kind = name_of(kind), .fitted = std::ssize(fitted)};
  measure(model, examples_in(by_row, parts, {held_out}), is_pairs, summary);

  if (summary.baseline_accuracy > 1 - 1e-9)
    observer.on_note("The held-out labels are all of one class, so their figures say little.");
  const std::string& base = config.engine.model;
  write_weights(folder / head_weights_file, model);
  write_json_file(folder / head_description_file,
                  {{"format_version", head_format_version},
                   {"kind", summary.kind},
                   {"base_model", fs::is_directory(base) ? fs::absolute(base).string() : base},
                   {"base_fingerprint", models.weights_fingerprint({base})},
                   {"step_separator", input.separator()},
                   {"penalty", penalty},
                   {"examples", summary.fitted},
                   {"held_out", figures_of(summary)}});
  return summary;
}

}  // namespace rollmark
