#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "policy/token_policy.h"
#include "strategy/task.h"

namespace rollmark {

/// A rollout so far.
struct Prefix {
  /// The running rollout as it was when its current turn began.
  std::shared_ptr<const Trajectory> turn_start;
  Segment turn{.origin = Origin::sampled, .ids = {}};
  /// The bytes of the turn's decoded text that its steps account for.
  std::size_t text_size = 0;

  Sequence sequence() const;
};

/// The ids that follow a prefix, up to a step's boundary. Within a turn it holds no prefix, so that
/// the steps of a response take no more memory than the response.
struct Extension {
  Segment segment{.origin = Origin::sampled, .ids = {}};
  /// Without the separator, and with the results of any calls that it completes. Empty only if the
  /// response ended before it wrote anything more.
  std::string text{};
  /// Set if the rollout ended.
  std::optional<FinishReason> finish{};
  /// The `text_size` of the prefix that ends with it.
  std::size_t text_size = 0;
  /// If it ends a turn: the rollout, with the environment's reply.
  std::shared_ptr<const Trajectory> after{};
};

/// Where a step ends among the response's ids, given where the step before it does.
int end_after(const Extension& before, int its_end, const Extension& step);

void append_to(Segment& segment, const Segment& more);

/// The prefix of a whole rollout that holds its response's first `end` ids. If they end a turn, it
/// also holds the reply.
Prefix prefix_of(const Trajectory& whole, int end);

/// Writes one problem's rollouts step by step, and counts what that costs. What it samples stays
/// cached while it lives. Each function throws if any of its rollouts fails.
class Stepper {
 public:
  explicit Stepper(const Task& task);

  struct Request {
    Prefix prefix;
    std::uint64_t seed;
    /// The rollout ends with this step.
    bool is_last = false;
  };

  /// One step after each prefix. White space alone is no step: it joins the text after it.
  std::vector<Extension> extend(std::vector<Request> requests);

  /// A whole rollout from each prefix. Nothing goes on from these, so they do not stay cached.
  std::vector<Trajectory> complete(std::span<const Request> requests);

  /// Whole rollouts, the same as plain sampling gives.
  std::vector<Trajectory> sample_whole(int count);

  /// The steps of a rollout that was sampled whole, by the same rules.
  std::vector<Extension> cut(const Trajectory& whole) const;

  const TokenPolicy& policy() const { return policy_; }
  const Cost& cost() const { return cost_; }

 private:
  std::vector<Generation> generate(std::vector<GenerateRequest> requests);

  /// Adds ids to a prefix and its last step. False if that has yet to reach a boundary.
  bool add(const Segment& more, Prefix& prefix, Extension& extension) const;

  /// Cuts what was sampled after the start of a turn at a stop text that began in that start,
  /// which the engine cannot have seen.
  Segment up_to_stop(std::vector<Token> start, const Segment& sampled) const;

  std::optional<FinishReason> finish_of(const Prefix& prefix) const;
  std::span<const Token> whole_characters(std::span<const Token> ids) const;
  bool ends_on_stop(std::span<const Token> ids) const;
  bool ends_on_text(std::span<const Token> ids, std::string_view text) const;

  const Task& task_;
  const TokenPolicy& policy_;
  Cost cost_;
  std::stop_source lease_;
};

}  // namespace rollmark
