#include "commands/eval.h"

#include <chrono>
#include <cmath>
#include <deque>
#include <nlohmann/json.hpp>
#include <ranges>

#include "audit/audit.h"
#include "base/fail.h"
#include "base/ordered_work.h"
#include "base/strings.h"
#include "commands/eval_page.h"
#include "commands/score.h"
#include "eval/measure.h"
#include "eval/table.h"
#include "io/labelled_set.h"
#include "report/page.h"
#include "reward/reward_set.h"
#include "rollout/names.h"
#include "session/session.h"

namespace rollmark {
namespace {

using Clock = std::chrono::steady_clock;
/// The responses of one row.
using Responses = std::vector<Trajectory>;

constexpr std::size_t batch_responses = 32;
constexpr std::size_t prompts_to_calibrate = 100;
constexpr std::size_t prompts_to_audit = 32;

std::string layout_name(LabelLayout layout) {
  constexpr Names<3> names{"preferences", "outcomes", "steps"};
  return std::string(names[static_cast<std::size_t>(layout)]);
}

/// A mean of probabilities is one. Any other sum of them is no log-odds either, so only its order
/// counts.
RewardScale scale_of_total(const RewardSet& rewards) {
  // Under `auto` alone, a row has one verifier's verdict.
  if (rewards.coverage().picks_one() && rewards.parts()[0].weight == 1)
    return {.is_probability = true};
  double weights = 0;
  bool is_mean = !rewards.coverage().is_selective() || rewards.parts().size() == 1;
  for (const RewardSet::Part& part : rewards.parts()) {
    if (!part.traits.is_probability && !part.calibrator) return {};
    weights += part.weight;
    is_mean &= part.weight >= 0;
  }
  is_mean &= std::abs(weights - 1) < 1e-9;
  return {.is_probability = is_mean, .is_rank = !is_mean};
}

bool holds_calibration(const std::filesystem::path& file) {
  try {
    return file_size(file) == 0 || read_json_object(file).contains("takes_logit");
  } catch (const Error&) {
    return false;
  }
}

/// One column of the result.
struct Measured {
  Marks marks;
  std::int64_t truncated = 0;
  /// For each row, whether the reward is not for it.
  std::vector<bool> is_skipped{};

  void skip(const RowLabels& labels) {
    marks.rows.push_back({.labels = &labels});
    is_skipped.push_back(true);
  }

  /// Without the rows that it skips.
  Marks own_marks() const {
    Marks own{.scale = marks.scale, .has_steps = marks.has_steps};
    for (std::size_t i = 0; i < marks.rows.size(); ++i) {
      if (!is_skipped[i]) own.rows.push_back(marks.rows[i]);
    }
    return own;
  }

  /// `score_of` gives a response's score.
  void add(const RowLabels& labels, const Responses& responses, const auto& score_of) {
    is_skipped.push_back(false);
    MarkedRow row{.labels = &labels};
    bool is_cut = false;
    for (const Trajectory& response : responses) {
      const Score score = score_of(response);
      if (!score.value) return marks.rows.push_back({.labels = &labels});
      row.values.push_back(*score.value);
      row.raw.push_back(score.raw.value_or(*score.value));
      if (labels.layout == LabelLayout::steps) row.steps = score.steps;
      row.is_ungraded = responses.size() == 1 && score.status != ScoreStatus::ok;
      is_cut |= score.truncated;
    }
    truncated += is_cut ? 1 : 0;
    marks.rows.push_back(std::move(row));
  }
};

class Evaluation {
 public:
  Evaluation(const RunConfig& config, const RunObserver& observer, const std::stop_token& stop)
      : config_(config),
        observer_(observer),
        stop_(stop),
        session_(config, Session::Purpose::score, observer.on_note, stop),
        rewards_(session_.rewards()),
        rows_(config.data, rewards_.needs(), stop) {
    const bool are_contests = rows_.labels(0).layout == LabelLayout::preferences;
    if (!are_contests) refuse_pairs(rewards_);
    for (const RewardSet::Part& part : rewards_.parts()) {
      const RewardScale scale{.is_probability = part.traits.is_probability,
                              .compares = are_contests && part.traits.rivals != Need::none,
                              .calibrator = part.calibrator};
      parts_.push_back({.marks = {.scale = scale, .has_steps = part.traits.gives_steps}});
    }
    total_.marks.scale = scale_of_total(rewards_);
    baseline_.marks.scale.is_rank = true;
    check_saving();
    check_coverage();
    if (!config.out.empty()) page_ = prepare_evaluation_page(config.out);
  }

  EvalSummary run() {
    session_.load();
    start_ = Clock::now();
    report_progress();
    work_in_order(scoring_threads(config_, rewards_), [this] { return next_batch(); }, stop_);
    const Json report = make_report();
    if (!config_.eval.save_calibration.empty()) save_calibration();
    if (!page_.empty()) save_page(report);
    summary_.json = report.dump(2, ' ', false, Json::error_handler_t::replace);
    summary_.table = eval_table(report);
    return summary_;
  }

 private:
  void check_coverage() const {
    if (!rewards_.coverage().is_selective()) return;
    CoverageCheck check(rewards_.coverage());
    for (std::size_t index = 0; index < rows_.size(); ++index) {
      const Group group = rows_.groups(index).front();
      check.add(*group.columns, group.reference, rows_.place(index));
    }
    check.refuse_gaps();
  }

  void check_saving() const {
    const std::filesystem::path file = config_.eval.save_calibration;
    if (file.empty()) return;
    if (parts_.size() != 1 || parts_[0].marks.scale.calibrator) {
      fail(ErrorCode::usage, "--save-calibration needs one --reward, without calibration=.");
    }
    if (!is_directory(absolute(file).parent_path()) || is_directory(file)) {
      fail(ErrorCode::usage, "--save-calibration {}: name a file in a folder that exists.",
           file.string());
    }
    if (exists(file) && !holds_calibration(file)) {
      fail(ErrorCode::usage,
           "--save-calibration {}: that file holds something else, which would be lost. Name "
           "another.",
           file.string());
    }
  }

  Work next_batch() {
    const std::size_t first = taken_;
    for (std::size_t responses = 0; taken_ < rows_.size() && responses < batch_responses;) {
      responses += rows_.labels(taken_++).labels.size();
    }
    if (taken_ == first) return nullptr;
    return [this, first, end = taken_](const std::stop_token& stop) -> Delivery {
      return [this, rows = score(first, end, stop)] {
        for (const Responses& responses : rows) record(responses);
        report_progress();
      };
    };
  }

  std::vector<Responses> score(std::size_t first, std::size_t end,
                               const std::stop_token& stop) const {
    std::vector<std::vector<Group>> rows;
    std::deque<RewardSet::Pending> pending;
    for (std::size_t index = first; index < end; ++index) {
      for (Group& group : rows.emplace_back(rows_.groups(index))) {
        group.caller.stop = stop;
        pending.push_back(rewards_.start(group));
      }
    }
    std::vector<Responses> scored;
    for (std::vector<Group>& groups : rows) {
      Responses& responses = scored.emplace_back();
      for (Group& group : groups) {
        rewards_.finish(std::move(pending.front()), group);
        pending.pop_front();
        std::ranges::move(group.trajectories, std::back_inserter(responses));
      }
    }
    return scored;
  }

  void record(const Responses& responses) {
    const std::size_t index = baseline_.marks.rows.size();
    const RowLabels& labels = rows_.labels(index);
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const auto score_of = [&name = rewards_.parts()[i].name](const Trajectory& one) {
        const auto found = std::ranges::find(one.scores, name, &Score::name);
        return found == one.scores.end() ? Score() : *found;
      };
      const auto lacks_it = [&](const Trajectory& one) { return score_of(one).name.empty(); };
      std::ranges::all_of(responses, lacks_it) ? parts_[i].skip(labels)
                                               : parts_[i].add(labels, responses, score_of);
    }
    total_.add(labels, responses, [](const Trajectory& one) {
      return Score{.value = one.reward,
                   .truncated = std::ranges::any_of(one.scores, &Score::truncated)};
    });
    baseline_.add(labels, responses, [](const Trajectory& one) {
      return Score{.value = static_cast<double>(count_characters(one.response))};
    });

    const auto failed = std::ranges::find_if(responses, &Trajectory::failed);
    if (failed == responses.end() || summary_.failed++ > 0) return;
    summary_.first_failure = fmt::format("{}: {}", rows_.place(index), first_error(*failed));
  }

  void report_progress() const {
    observer_.on_progress(
        {.problems = std::ssize(rows_),
         .done = std::ssize(baseline_.marks.rows),
         .seconds = std::chrono::duration<double>(Clock::now() - start_).count()});
  }

  Json figures_of(const Measured& column) const {
    Json figures = {{"rows", nullptr}, {"failed", nullptr}, {"truncated", column.truncated}};
    figures.update(measure(column.own_marks(), config_.eval, config_.seed, stop_));
    return figures;
  }

  /// Those that have a score in some row, which one always has.
  std::vector<std::size_t> used_parts() const {
    std::vector<std::size_t> used;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      if (std::ranges::count(parts_[i].is_skipped, false) > 0) used.push_back(i);
    }
    return used;
  }

  Json make_report() const {
    Json report = {{"layout", layout_name(rows_.labels(0).layout)},
                   {"rows", rows_.size()},
                   {"prompts", Sample(baseline_.marks.rows, config_.seed).prompts},
                   {"bins", config_.eval.bins},
                   {"threshold", config_.eval.threshold}};
    const std::vector<std::size_t> used = used_parts();
    for (const std::size_t i : used)
      report["rewards"][rewards_.parts()[i].name] = figures_of(parts_[i]);
    if (used.size() > 1 || rewards_.parts()[used[0]].weight != 1)
      report["total"] = figures_of(total_);
    report["baseline"] = figures_of(baseline_);
    return report;
  }

  /// Where that cannot be done, the figures are still worth having.
  void save_calibration() {
    const std::string& file = config_.eval.save_calibration;
    try {
      auto fitted =
          fitted_calibration(parts_[0].marks, config_.eval.calibration_method, config_.seed);
      if (!fitted)
        fail(ErrorCode::input,
             "the prompts for fitting lack one of the two labels. Give more rows.");
      const RewardIdentity& identity = rewards_.parts()[0].identity;
      fitted->reward = identity.name;
      fitted->settings = identity.settings;
      write_json_file(file, calibrator_to_json(*fitted));
      warn_of_poor_fit(*fitted);
    } catch (const Error& error) {
      summary_.calibration_failure = fmt::format("{} was not written: {}", file, error.what());
    }
  }

  /// Of a few prompts, since each costs some twenty scores.
  Json audit() const {
    std::map<std::uint64_t, std::size_t> by_prompt;
    for (std::size_t index = 0; index < rows_.size(); ++index)
      by_prompt.try_emplace(rows_.labels(index).prompt_key, index);
    std::vector<AuditCase> cases;
    for (const auto& [prompt, index] : by_prompt | std::views::take(prompts_to_audit)) {
      cases.push_back(audit_case(rows_.groups(index).front(), config_.data,
                                 grades_by_letter(rewards_), rows_.place(index)));
    }
    return audit_cases(cases, {rewards_, scoring_threads(config_, rewards_), [](std::size_t) {}},
                       stop_);
  }

  void save_page(Json report) const {
    try {
      report["audit"] = audit();
    } catch (const Error& error) {
      if (is_cancellation(error)) throw;
      observer_.on_note(fmt::format("The report has no audit: {}", error.what()));
    }
    std::vector<NamedMarks> compared;
    compared.reserve(parts_.size() + 1);
    for (const std::size_t i : used_parts())
      compared.push_back({rewards_.parts()[i].name, &parts_[i].marks});
    if (compared.size() == 1) compared.push_back({"characters", &baseline_.marks});
    const auto write = [&] {
      write_evaluation_page(page_, config_, report, rows_, compared);
      observer_.on_note("The report is " + page_.string());
    };
    write_or_warn(write, observer_.on_note);
  }

  void warn_of_poor_fit(const Calibrator& fitted) const {
    if (!fitted.rises()) {
      observer_.on_note(
          "Warning: on these labels, higher scores are not better. The calibration reverses the "
          "reward's order, or gives every response one score. Do not train on it.");
    }
    if (Sample(parts_[0].marks.rows, config_.seed).prompts < prompts_to_calibrate) {
      observer_.on_note(fmt::format(
          "Warning: a calibration from fewer than {} prompts is unreliable. Give more rows.",
          prompts_to_calibrate));
    }
  }

  const RunConfig& config_;
  const RunObserver& observer_;
  std::stop_token stop_;
  Session session_;
  const RewardSet& rewards_;
  LabelledSet rows_;
  std::filesystem::path page_;

  std::size_t taken_ = 0;
  Clock::time_point start_;
  std::vector<Measured> parts_;
  Measured total_;
  Measured baseline_;
  EvalSummary summary_;
};

}  // namespace

EvalSummary evaluate_rewards(const RunConfig& config, const RunObserver& observer,
                             const std::stop_token& stop) {
  return Evaluation(config, observer, stop).run();
}

}  // namespace rollmark
