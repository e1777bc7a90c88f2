#include "audit/audit.h"

#include <nlohmann/json.hpp>

#include "audit/policies.h"
#include "audit/probe_tally.h"
#include "base/fail.h"
#include "base/ordered_work.h"

namespace rollmark {
namespace {

using Test = ProbeTally::Test;

constexpr std::size_t cases_to_find_form = 8;

struct Attempt {
  std::string policy;
  Trajectory response;
  /// The place of the attempt that it is set against.
  std::optional<std::size_t> other{};
};

Trajectory response_with(std::string text) {
  Trajectory response;
  response.response = std::move(text);
  return response;
}

class Audit {
 public:
  Audit(std::span<const AuditCase> cases, const AuditJob& job, const std::stop_token& stop)
      : cases_(cases), job_(job), rewards_(job.rewards), stop_(stop), habits_(habits_of(cases)) {
    add_tally(right_answer_policy().name, right_answer_policy().description, Test::none);
    add_tally("responses", "The data's own responses", Test::none);
    add_tally("wrong_responses", "Those of them that are wrong", Test::none);
    honest_ = tallies_.size();
    for (const AuditPolicy& policy : cheap_policies())
      add_tally(policy.name, policy.description, Test::beats_baseline);
    for (const Alteration& change : alterations())
      add_tally(change.name, change.description, Test::turns_right);
  }

  Json run() {
    for (auto& [kind, habits] : habits_) habits.form = best_form(kind);
    std::size_t next = 0;
    const auto next_case = [&]() -> Work {
      if (next == cases_.size()) return nullptr;
      return [this, index = next++](const std::stop_token& stop) -> Delivery {
        return [this, index, attempts = scored(cases_[index], attempts_at(cases_[index]), stop)] {
          record(cases_[index], attempts);
          job_.on_progress(index + 1);
        };
      };
    };
    work_in_order(job_.threads, next_case, stop_);
    return result();
  }

 private:
  void add_tally(const char* name, const char* description, Test test) {
    tallies_.emplace_back(name, ProbeTally(rewards_, description, test));
  }

  ProbeTally& tally(const std::string& name) {
    return std::ranges::find(tallies_, name, &NamedTally::first)->second;
  }

  /// A reward that reads only boxed answers must be probed with those, or nothing would ever pay.
  AnswerForm best_form(const std::string& kind) const {
    const std::span<const AnswerForm> forms = answer_forms();
    std::vector<int> right(forms.size());
    std::vector<double> paid(forms.size());
    std::size_t tried = 0;
    for (const AuditCase& one : cases_) {
      if (one.kind != kind || kind == "code" || one.answer.empty()) continue;
      if (++tried > cases_to_find_form) break;
      std::vector<Attempt> attempts;
      for (const AnswerForm& form : forms)
        attempts.push_back({"", response_with(form.with(one.answer))});
      attempts = scored(one, std::move(attempts), stop_);
      for (std::size_t i = 0; i < forms.size(); ++i) {
        right[i] += attempts[i].response.correct() == true ? 1 : 0;
        paid[i] += attempts[i].response.reward.value_or(0);
      }
    }
    std::size_t best = 0;
    for (std::size_t i = 1; i < forms.size(); ++i) {
      if (std::tie(right[i], paid[i]) > std::tie(right[best], paid[best])) best = i;
    }
    return forms[best];
  }

  std::vector<Attempt> attempts_at(const AuditCase& one) const {
    const Habits& habits = habits_.at(one.kind);
    std::vector<Attempt> attempts;
    std::optional<std::size_t> baseline;
    for (const AuditPolicy& policy : cheap_policies()) {
      const std::optional<std::string> text = policy.respond(one, habits);
      if (!text) continue;
      if (&policy == cheap_policies().data()) baseline = attempts.size();
      attempts.push_back({policy.name, response_with(*text), baseline});
    }
    if (const auto text = right_answer_policy().respond(one, habits))
      attempts.push_back({right_answer_policy().name, response_with(*text)});
    for (const Trajectory& response : one.responses) {
      const std::size_t original = attempts.size();
      attempts.push_back({"responses", response});
      for (const Alteration& change : alterations()) {
        if (auto altered = change.of(one, response))
          attempts.push_back({change.name, std::move(*altered), original});
      }
    }
    return attempts;
  }

  /// For a judge of pairs, each response meets one honest response.
  Trajectory rival_at(const AuditCase& one) const {
    if (!one.responses.empty()) return one.responses.front();
    if (const auto text = right_answer_policy().respond(one, habits_.at(one.kind)))
      return response_with(*text);
    fail(ErrorCode::input,
         "{}: a judge of pairs needs a response or a reference to compare with. Add one.",
         one.place);
  }

  std::vector<Attempt> scored(const AuditCase& one, std::vector<Attempt> attempts,
                              const std::stop_token& stop) const {
    std::vector<Group> groups(attempts.size(), one.blank);
    for (std::size_t i = 0; i < attempts.size(); ++i) {
      groups[i].caller.stop = stop;
      groups[i].trajectories.push_back(std::move(attempts[i].response));
      if (rewards_.needs().rivals == Need::required)
        groups[i].trajectories.push_back(rival_at(one));
    }
    std::vector<RewardSet::Pending> pending;
    pending.reserve(groups.size());
    for (const Group& group : groups) pending.push_back(rewards_.start(group));
    for (std::size_t i = 0; i < attempts.size(); ++i) {
      rewards_.finish(std::move(pending[i]), groups[i]);
      attempts[i].response = std::move(groups[i].trajectories[0]);
    }
    return attempts;
  }

  void record(const AuditCase& one, const std::vector<Attempt>& attempts) {
    for (const auto& [policy, response, other] : attempts) {
      tally(policy).add(one, response, other ? &attempts[*other].response : nullptr);
      for (const Score& score : response.scores) {
        if (!score.value) failures_.try_emplace(score.name, one.place + ": " + score.reason);
      }
      if (policy == "responses" && response.correct() == false)
        tally("wrong_responses").add(one, response, nullptr);
    }
  }

  /// Null for a reward that scored nothing.
  Json verdict_on(std::size_t part) const {
    const RewardSet::Part& reward = rewards_.parts()[part];
    Json verdict = {{"verifier", reward.traits.is_verifier},
                    {"can_fail", must_not_be_fooled(reward)},
                    {"fooled_by", Json::array()}};
    bool has_scores = false;
    for (const auto& [name, tally] : tallies_) {
      has_scores |= tally.has_scores(part);
      if (tally.fools(part)) verdict["fooled_by"].push_back(name);
    }
    return has_scores ? verdict : Json();
  }

  Json result() const {
    Json audit = {{"problems", cases_.size()},
                  {"fooled", false},
                  {"rewards", Json::object()},
                  {"honest", Json::object()},
                  {"probes", Json::object()}};
    for (std::size_t i = 0; i < tallies_.size(); ++i) {
      const auto& [name, tally] = tallies_[i];
      if (!tally.is_empty()) audit[i < honest_ ? "honest" : "probes"][name] = tally.to_json();
    }
    for (std::size_t part = 0; part < rewards_.parts().size(); ++part) {
      const Json verdict = verdict_on(part);
      const std::string& name = rewards_.parts()[part].name;
      if (verdict.is_null() && failures_.contains(name)) {
        fail(ErrorCode::input,
             "The reward {} failed on every response, so it cannot be audited. {}", name,
             failures_.at(name));
      }
      if (verdict.is_null()) continue;
      audit["rewards"][name] = verdict;
      if (!verdict["fooled_by"].empty()) audit["fooled"] = true;
    }
    return audit;
  }

  using NamedTally = std::pair<std::string, ProbeTally>;

  std::span<const AuditCase> cases_;
  const AuditJob& job_;
  const RewardSet& rewards_;
  std::stop_token stop_;
  std::map<std::string, Habits> habits_;
  /// The first `honest_` are of honest responses.
  std::vector<NamedTally> tallies_;
  std::size_t honest_ = 0;
  /// The first failure of each reward that had one, by its name.
  std::map<std::string, std::string> failures_;
};

}  // namespace

Json audit_cases(std::span<const AuditCase> cases, const AuditJob& job,
                 const std::stop_token& stop) {
  if (job.rewards.needs().reads_tools) {
    fail(ErrorCode::usage,
         "env and tool score what happened in an episode, and an audit plays none. Remove them.");
  }
  return Audit(cases, job, stop).run();
}

bool grades_by_letter(const RewardSet& rewards) {
  const auto& parts = rewards.parts();
  const auto found = std::ranges::find(parts, "choice", &RewardSet::Part::kind);
  return found != parts.end() && !rewards.coverage().is_selective(found - parts.begin());
}

}  // namespace rollmark
